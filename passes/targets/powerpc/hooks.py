"""The hooks of PowerPC."""

from .branches import NO_CTR_ANALYSIS
from .frame import PowerPCFrameHooks
from .predication import PowerPCPredicationHooks
from .selects import PowerPCSelectHooks


class PowerPCHooks(PowerPCFrameHooks, PowerPCPredicationHooks, PowerPCSelectHooks):
    passes = ("early-ifcvt", "if-converter")
    options = (NO_CTR_ANALYSIS,)
