"""The hooks of SystemZ."""

from .branches import SystemZBranchHooks
from .frame import SystemZFrameHooks
from .predication import SystemZPredicationHooks
from .selects import SystemZSelectHooks


class SystemZHooks(SystemZBranchHooks, SystemZFrameHooks, SystemZPredicationHooks, SystemZSelectHooks):
    passes = ("early-ifcvt", "if-converter")
