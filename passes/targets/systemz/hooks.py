"""The hooks of SystemZ."""

from ...hooks.pipeline import Pipeline
from .branches import SystemZBranchHooks
from .frame import SystemZFrameHooks
from .predication import SystemZPredicationHooks
from .selects import SystemZSelectHooks


class SystemZHooks(SystemZBranchHooks, SystemZFrameHooks, SystemZPredicationHooks, SystemZSelectHooks):
    pipeline = Pipeline(ssa=("early-ifcvt",), allocated=("if-converter",))
