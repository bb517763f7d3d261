"""A function's trip through its if-conversion passes, and what each of them found."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...ir.model.function import MachineFunction
from ...passes.analyses import Analyses
from ...passes.decisions import Outcome
from ...passes.framework.base import IfConversionPass
from ...passes.framework.findings import Findings
from ...passes.framework.manager import PassManager


class Run(NamedTuple):
    findings: list[Findings]
    """The findings of each pass, in the order of the pipeline."""
    result: MachineFunction | None = None
    """None where the passes could not run, or where what they made rests on a guess."""


def run_passes(
    passes: Sequence[IfConversionPass],
    start: Analyses,
    manager: PassManager,
    earlier: Sequence[Findings] = (),
    review: Callable[[dict[int, Outcome]], dict[int, Outcome]] = lambda outcomes: outcomes,
) -> Run:
    """Runs the passes on a clone of the function of `start`, which stays as it is."""
    function = start.function.clone()
    findings: list[Findings] = []
    for pass_ in passes:
        before = Analyses(function.clone(), manager.options) if findings else start
        context = manager.context(function, before)
        context.earlier = [run.record for run in (*earlier, *findings)]
        manager.run([pass_], [context])
        findings.append(
            Findings(pass_.name, review(pass_.outcomes(before.function, context)), context.record)
        )
        if context.record.crash():
            break
    return Run(findings, function)
