"""The hooks of the function's back end."""

from ..hooks.table import TARGETS
from ..hooks.target import TargetHooks
from . import Analyses, immutable


@immutable
def target_hooks(analyses: Analyses) -> TargetHooks | None:
    subtarget = analyses.function.subtarget
    hooks = TARGETS.get(subtarget.backend.name) if subtarget else None
    return hooks(analyses.function, analyses.options) if hooks else None
