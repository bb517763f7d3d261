"""The hooks of PowerPC."""

from .branches import NO_CTR_ANALYSIS
from .frame import PowerPCFrameHooks
from .predication import PowerPCPredicationHooks


class PowerPCHooks(PowerPCFrameHooks, PowerPCPredicationHooks):
    passes = ("early-ifcvt", "if-converter")
    options = (NO_CTR_ANALYSIS,)
