"""The hooks of X86."""

from collections.abc import Sequence

from ...hooks.pipeline import Pipeline
from .branches import X86BranchHooks
from .expansion import X86ExpansionHooks
from .frame import X86FrameHooks
from .selects import ENABLE, X86SelectHooks


class X86Hooks(X86BranchHooks, X86FrameHooks, X86SelectHooks, X86ExpansionHooks):
    pipeline = Pipeline(ssa=("early-ifcvt", "x86-cmov-conversion"), expands_ssa="finalize-isel")
    options = (ENABLE,)

    def other_cpus(self) -> Sequence[str]:
        return [cpu for cpu in ("znver4", "skylake", "alderlake") if cpu != self.subtarget.tune_cpu]
