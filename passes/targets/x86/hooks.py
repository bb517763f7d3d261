"""The hooks of X86."""

from collections.abc import Sequence

from ...hooks.pipeline import Pipeline
from .branches import X86BranchHooks
from .frame import X86FrameHooks
from .selects import ENABLE, X86SelectHooks


class X86Hooks(X86BranchHooks, X86FrameHooks, X86SelectHooks):
    pipeline = Pipeline(ssa=("early-ifcvt", "x86-cmov-conversion"))
    options = (ENABLE,)

    def other_cpus(self) -> Sequence[str]:
        return [cpu for cpu in ("znver4", "skylake", "alderlake") if cpu != self.subtarget.tune_cpu]
