"""One module or package of hooks for each target, by the name of its back end."""

from ..analyses import Analyses, immutable
from ..plugins import Table
from .hooks import TargetHooks

TARGETS = Table[TargetHooks](
    "mirls.targets",
    {
        "AArch64": f"{__name__}.aarch64.hooks:AArch64Hooks",
        "ARM": f"{__name__}.arm.hooks:ARMHooks",
        "Hexagon": f"{__name__}.hexagon.hooks:HexagonHooks",
        "PowerPC": f"{__name__}.powerpc.hooks:PowerPCHooks",
        "SystemZ": f"{__name__}.systemz.hooks:SystemZHooks",
        "X86": f"{__name__}.x86.hooks:X86Hooks",
    },
)


@immutable
def target_hooks(analyses: Analyses) -> TargetHooks | None:
    subtarget = analyses.function.subtarget
    hooks = TARGETS.get(subtarget.backend.name) if subtarget else None
    return hooks(analyses.function, analyses.options) if hooks else None


# LLVM if-converts for these back ends too, but mirls has no hooks for them.
_WITHOUT_HOOKS = {
    "AMDGPU": ("early-ifcvt",),
    "R600": ("if-converter",),
}


def pipeline_of(backend: str) -> tuple[str, ...]:
    """The if-conversion passes in a back end's pipeline, in order."""
    hooks = TARGETS.get(backend)
    return hooks.passes if hooks else _WITHOUT_HOOKS.get(backend, ())
