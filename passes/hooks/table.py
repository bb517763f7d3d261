"""Which class holds the hooks of each back end."""

from ..plugins import Table
from .expansion import ExpansionHooks
from .pipeline import Pipeline
from .target import TargetHooks

TARGETS = Table[TargetHooks](
    "mirls.targets",
    TargetHooks,
    {
        "AArch64": "mirls.passes.targets.aarch64.hooks:AArch64Hooks",
        "ARM": "mirls.passes.targets.arm.hooks:ARMHooks",
        "Hexagon": "mirls.passes.targets.hexagon.hooks:HexagonHooks",
        "PowerPC": "mirls.passes.targets.powerpc.hooks:PowerPCHooks",
        "RISCV": "mirls.passes.targets.riscv.hooks:RISCVHooks",
        "SystemZ": "mirls.passes.targets.systemz.hooks:SystemZHooks",
        "X86": "mirls.passes.targets.x86.hooks:X86Hooks",
    },
)


def built_in_hooks(backend: str) -> type[TargetHooks]:
    """For a plug-in to subclass."""
    return TARGETS.own(backend)


# LLVM if-converts for these back ends too, but mirls has no hooks for them.
_WITHOUT_HOOKS = {
    "AMDGPU": Pipeline(ssa=("early-ifcvt",)),
    "R600": Pipeline(allocated=("if-converter",)),
}


def declared_pipeline(backend: str) -> Pipeline:
    hooks = TARGETS.get(backend)
    return hooks.pipeline if hooks else _WITHOUT_HOOKS.get(backend, Pipeline())


def selects_of(backend: str) -> frozenset[str]:
    """The opcodes on which the passes that expand select pseudos give a verdict."""
    hooks = TARGETS.get(backend)
    return hooks.selects if hooks and issubclass(hooks, ExpansionHooks) else frozenset()


def pipeline_of(backend: str) -> tuple[str, ...]:
    """The if-conversion passes in a back end's pipeline, in order."""
    return declared_pipeline(backend).converting
