"""The verifier, given what only a target's hooks know."""

from collections.abc import Iterator

from ..ir.verifier.cfg import check_cfg
from ..ir.verifier.finding import Finding
from ..ir.verifier.liveness import check_liveness
from .analyses import Analyses
from .liveness import pristine_registers
from .targets import target_hooks


def verify(analyses: Analyses) -> Iterator[Finding]:
    """For a function that was read without errors."""
    function, hooks = analyses.function, analyses.get(target_hooks)
    yield from check_cfg(function)
    if hooks:
        yield from check_liveness(function, hooks.reserved, pristine_registers(hooks))
