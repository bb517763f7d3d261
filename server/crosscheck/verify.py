"""Asks the user's llc whether it makes the same code of a function as mirls, and whether that is right."""

from __future__ import annotations

import asyncio
import difflib

from ...ir.model.function import MachineFunction
from ...ir.text.section import Section
from ...passes.decisions import Verdict
from ...passes.validation import Status, Validation, validate
from ..errors import InputError
from ..explain.cross_check import CrossCheck, Result, not_checked
from ..explain.explanation import explanations
from ..explain.wording.text import plain
from ..printable import printable
from ..toolchain.process import ToolError
from ..toolchain.tools import Tool
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot
from .code import code_of
from .llc import LlcFailure, Runner


async def verify(llc: Tool, seconds: float, snapshot: Snapshot, analysis: FunctionAnalysis) -> CrossCheck:
    """Whatever goes wrong with llc is an answer, not an error."""
    try:
        _check_comparable(snapshot, analysis)
        runner = Runner(llc, seconds, snapshot, analysis)
        try:
            check = await _compare(runner, snapshot.start_of(analysis))
        except LlcFailure as failure:
            check = not_checked(failure, await _kind_of(failure, runner))._replace(llc_failed=True)
        return check._replace(changes=tuple(runner.changes))
    except InputError as error:
        return not_checked(error)._replace(llc_failed=isinstance(error, ToolError))


def _check_comparable(snapshot: Snapshot, analysis: FunctionAnalysis) -> None:
    if analysis.run.result is None:
        for explanation in explanations(snapshot, analysis):
            if explanation.verdict is Verdict.UNKNOWN:
                raise InputError(f"mirls has no verdict. {plain(explanation.reasons[0].text)}")
    if analysis.inputs.target_error:
        raise InputError(analysis.inputs.target_error)
    if not analysis.pipeline.passes or (analysis.run.result is None and not analysis.branches):
        raise InputError("mirls runs no if-conversion pass on this function")
    for pass_ in analysis.pipeline.passes:
        if omission := analysis.inputs.omission(pass_.name):
            raise InputError(
                f"with {omission.option}, llc {'never runs' if omission.is_certain else 'may not run'} "
                f"{pass_.name}; -run-pass={pass_.name} asks about it all the same"
            )


async def _kind_of(failure: LlcFailure, runner: Runner) -> Result:
    try:
        await runner.after([])
    except LlcFailure:
        return Result.UNREADABLE
    except InputError:
        return Result.UNTRIED
    return Result.CRASH if failure.is_crash else Result.UNTRIED


def _result(analysis: FunctionAnalysis) -> MachineFunction:
    """Where the pipeline leaves the passes out, the function stays as it is."""
    return analysis.run.result or analysis.function


def _verdicts(analysis: FunctionAnalysis) -> list[Verdict]:
    return [branch.verdict for branch in analysis.branches]


def _read(runner: Runner, section: Section) -> FunctionAnalysis:
    lines = section.lines
    if "isSSA" not in section.header.spans:
        lines = (lines[0], f"isSSA: {str(runner.analysis.function.is_ssa).lower()}\n", *lines[1:])
    analysis = runner.analysis.of_text(lines)
    # A pass that loses an edge is for the validator to judge.
    for problem in (p for p in analysis.reading.problems if p.code != "missing-successor"):
        raise InputError(f"mirls cannot read what {runner.llc} printed: {problem.message}")
    return analysis


async def _validate(before: MachineFunction, after: MachineFunction, start: int | None = None) -> Validation:
    """Only the file has lines that the user can look up. A long function must not hold up the server."""
    return await asyncio.to_thread(validate, before, after, (start, None))


async def _converted(runner: Runner) -> tuple[MachineFunction, str]:
    """llc's result, and what llc's verifier has against it."""
    names = [pass_.name for pass_ in runner.analysis.pipeline.passes]
    try:
        return _read(runner, await runner.after(names, verified=True)).function, ""
    except LlcFailure as failure:
        if not failure.bad_code:
            raise
        return _read(runner, await runner.after(names)).function, failure.bad_code


def _sent(runner: Runner) -> str:
    return f"; it was sent the function with {', '.join(runner.changes)}" * bool(runner.changes)


async def _compare(runner: Runner, start: int) -> CrossCheck:
    written, llc = runner.analysis, runner.llc
    theirs, bad_code = await _converted(runner)
    if code_of(theirs) == code_of(_result(written)):
        return await _agreement(runner, bad_code, start)
    for option in (o for pass_ in written.pipeline.passes for o in pass_.counting_options):
        if option in written.inputs.options:
            raise InputError(f"-{option.name} counts through the whole file, and llc gets one function")

    # llc has read a mended function, respelled it and rounded its probabilities. Only a difference on that
    # very input is a difference between the passes.
    as_read = _read(runner, await runner.after([]))
    if Verdict.UNKNOWN in _verdicts(as_read):
        raise InputError(f"mirls has no verdict on the function as {llc} reads it")
    if code_of(_result(as_read)) != code_of(theirs):
        return await _disagreement(runner, as_read, theirs, bad_code, start)
    outlines = [code_of(_result(analysis), outline=True) for analysis in (written, as_read)]
    if outlines[0] == outlines[1] and _verdicts(written) == _verdicts(as_read):
        return await _agreement(runner, bad_code, start)
    how = f"only with {', '.join(runner.changes)}" if runner.changes else "with small changes"
    raise InputError(f"{llc} reads the function {how}, which alters the result; mirls agrees on that text")


async def _agreement(runner: Runner, bad_code: str, start: int) -> CrossCheck:
    """mirls follows LLVM even where LLVM is wrong, so the same code may not be right."""
    written, llc = runner.analysis, runner.llc
    found = await _validate(written.function, _result(written), start)
    if found.status is Status.DIFFERS:
        message = (
            f"Your llc's result is wrong, and mirls makes the same ({llc}{_sent(runner)}). {found.message}"
        )
        return CrossCheck(Result.MISCOMPILE, printable(message), validation=found)
    if bad_code:
        message = f"Not confirmed: {llc} makes the same code, but it fails the verifier: {bad_code}"
        return CrossCheck(Result.INVALID_OUTPUT, printable(message), validation=found)
    return CrossCheck(Result.AGREES, printable(f"Confirmed by {llc}{_sent(runner)}"), validation=found)


async def _disagreement(
    runner: Runner, as_read: FunctionAnalysis, theirs: MachineFunction, bad_code: str, start: int
) -> CrossCheck:
    llc, ours = runner.llc, _result(as_read)
    lines = difflib.unified_diff(code_of(ours), code_of(theirs), "mirls", str(llc), lineterm="")
    diff, who = "".join(f"{printable(line)}\n" for line in lines), f"({llc}{_sent(runner)})"
    found = await _validate(as_read.function, theirs)
    if found.status is Status.DIFFERS:
        # Told again with the file's lines, unless a mend is in the way.
        in_file = await _validate(runner.analysis.function, theirs, start) if not runner.changes else found
        found = in_file if in_file.status is Status.DIFFERS else found
        return CrossCheck(
            Result.MISCOMPILE, printable(f"Your llc's result is wrong {who}. {found.message}"), diff, found
        )
    result, own = Result.OTHER_CHOICE, await _validate(as_read.function, ours)
    if bad_code:
        rest = f", and its result fails the verifier: {bad_code}"
    elif own.status is Status.DIFFERS:
        rest = f", and mirls's result is wrong. {own.message}"
    elif found.status is own.status is Status.EQUIVALENT:
        result, rest = Result.BOTH_RIGHT, ", and both are right"
    elif found.status is Status.EQUIVALENT:
        rest = ", and its result is right"
    else:
        rest = f". Whether it is right is not known. {found.message}"
    return CrossCheck(result, printable(f"Your llc decides otherwise {who}{rest}"), diff, found)
