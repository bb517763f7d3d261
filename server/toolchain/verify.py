"""Asks the user's llc whether it makes the same code of a function as mirls does."""

from __future__ import annotations

import difflib

from ...ir.model.function import MachineFunction
from ...ir.text.section import Section
from ...passes.decisions import Verdict
from ..errors import InputError
from ..explain.cross_check import Check, Status, not_checked
from ..explain.explanation import explanations
from ..explain.wording.text import plain, printable
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot
from .code import code_of
from .runner import Runner
from .tools import Tool


async def verify(llc: Tool, seconds: float, snapshot: Snapshot, analysis: FunctionAnalysis) -> Check:
    """Whatever goes wrong with llc is an answer, not an error."""
    try:
        _check_comparable(snapshot, analysis)
        return await _compare(Runner(llc, seconds, snapshot, analysis))
    except InputError as error:
        return not_checked(error)


def _check_comparable(snapshot: Snapshot, analysis: FunctionAnalysis) -> None:
    if analysis.run.result is None:
        for explanation in explanations(snapshot, analysis):
            if explanation.verdict is Verdict.UNKNOWN:
                raise InputError(f"mirls has no verdict. {plain(explanation.reasons[0].text)}")
    if analysis.inputs.target_error:
        raise InputError(analysis.inputs.target_error)
    if not analysis.pipeline.passes or (analysis.run.result is None and not analysis.branches):
        raise InputError("mirls runs no if-conversion pass on this function")


def _result(analysis: FunctionAnalysis) -> MachineFunction:
    """Where the pipeline leaves the passes out, the function stays as it is."""
    return analysis.run.result or analysis.function


def _verdicts(analysis: FunctionAnalysis) -> list[Verdict]:
    return [branch.verdict for branch in analysis.branches]


def _read(runner: Runner, section: Section) -> FunctionAnalysis:
    lines = section.lines
    if "isSSA" not in section.header.spans and not runner.analysis.function.is_ssa:
        lines = (lines[0], "isSSA: false\n", *lines[1:])
    analysis = runner.analysis.of_text(lines)
    for problem in analysis.reading.problems:
        raise InputError(f"mirls cannot read what {runner.llc} printed: {problem.message}")
    return analysis


async def _compare(runner: Runner) -> Check:
    written, llc = runner.analysis, runner.llc
    confirmed = Check(Status.CONFIRMED, f"Confirmed by {llc}")
    passes, options = written.pipeline.passes, written.inputs.options
    theirs = code_of(_read(runner, await runner.after([pass_.name for pass_ in passes])).function)
    if theirs == code_of(_result(written)):
        return confirmed
    for option in (o for pass_ in passes for o in pass_.counting_options if o in options):
        raise InputError(f"-{option.name} counts through the whole file, and llc gets one function")

    # llc has read a mended function, respelled it and rounded its probabilities. Only a difference on that
    # very input is a difference between the passes.
    as_read = _read(runner, await runner.after([]))
    if Verdict.UNKNOWN in _verdicts(as_read):
        raise InputError(f"mirls has no verdict on the function as {llc} reads it")
    ours = code_of(_result(as_read))
    if ours != theirs:
        diff = difflib.unified_diff(ours, theirs, "mirls", str(llc), lineterm="")
        mends = f"; it was sent with {', '.join(runner.changes)}" * bool(runner.changes)
        message = f"Your llc decides otherwise ({llc}{mends})"
        return Check(Status.DIFFERS, message, "".join(f"{printable(line)}\n" for line in diff))
    outlines = [code_of(_result(analysis), outline=True) for analysis in (written, as_read)]
    if outlines[0] == outlines[1] and _verdicts(written) == _verdicts(as_read):
        return confirmed
    how = f"only with {', '.join(runner.changes)}" if runner.changes else "with small changes"
    raise InputError(f"{llc} reads the function {how}, which alters the result; mirls agrees on that text")
