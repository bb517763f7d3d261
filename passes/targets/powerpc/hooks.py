"""The hooks of PowerPC."""

from ...hooks.pipeline import Pipeline
from .branches import NO_CTR_ANALYSIS
from .frame import PowerPCFrameHooks
from .predication import PowerPCPredicationHooks
from .selects import PowerPCSelectHooks


class PowerPCHooks(PowerPCFrameHooks, PowerPCPredicationHooks, PowerPCSelectHooks):
    pipeline = Pipeline(ssa=("early-ifcvt",), allocated=("if-converter",), finishing=("ppc-early-ret",))
    options = (NO_CTR_ANALYSIS,)
    unrecorded_reserved = ("$x2",)  # the TOC pointer
