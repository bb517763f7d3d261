"""The hooks of SystemZ."""

from .branches import SystemZBranchHooks
from .frame import SystemZFrameHooks
from .predication import SystemZPredicationHooks


class SystemZHooks(SystemZBranchHooks, SystemZFrameHooks, SystemZPredicationHooks):
    passes = ("early-ifcvt", "if-converter")
