"""The hooks of AArch64."""

from collections.abc import Sequence

from ...hooks.pipeline import Pipeline
from .branches import AArch64BranchHooks
from .frame import AArch64FrameHooks
from .selects import ENABLE, IN_PIPELINE, AArch64SelectHooks


class AArch64Hooks(AArch64BranchHooks, AArch64FrameHooks, AArch64SelectHooks):
    pipeline = Pipeline(ssa=("aarch64-ccmp", "early-ifcvt"))
    options = (ENABLE, IN_PIPELINE)

    def other_cpus(self) -> Sequence[str]:
        cpus = ("neoverse-v2", "apple-a14", "neoverse-n1", "cortex-a55")
        return [cpu for cpu in cpus if cpu != self.subtarget.tune_cpu]
