"""The smallest test that keeps what mirls says of a branch, or what goes wrong in the user's llc."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ...ir.text.llc_printer import new_names
from ...passes.decisions import Verdict
from ...passes.framework.findings import Finding, InstrRef
from ..crosscheck.verify import verify
from ..errors import USER_ERRORS, InputError
from ..explain.cross_check import Result
from ..explain.explanation import Explanation
from ..explain.wording.text import plain
from ..toolchain.tools import Tool
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot
from .check_lines import check_lines
from .draft import Case, first_draft
from .effect import effect_of
from .reducer import Goal, Reducer, error_count
from .results import Body, by_llc, by_mirls

Progress = Callable[[int], None]
_FAULTS = {
    Result.BOTH_RIGHT: "a disagreement with",
    Result.OTHER_CHOICE: "a disagreement with",
    Result.MISCOMPILE: "a miscompile by",
    Result.INVALID_OUTPUT: "invalid code from",
    Result.CRASH: "a crash of",
}


class Reduced(NamedTuple):
    text: str
    kept: str
    """What the test shows, in a few words."""
    warning: str = ""


def reduce_branch(
    snapshot: Snapshot, line: int, llc: Tool | None, seconds: float, progress: Progress = lambda _: None
) -> Reduced:
    """`llc`, if there is one, must take the test and agree. Blocks, and must not run on an event loop."""
    analysis = _function_at(snapshot, line)
    finding = _finding_at(snapshot, analysis, line)
    marks = [finding.line, _culprit(finding), _test_of(analysis, finding.line)]
    route = [pass_.name for pass_ in (*analysis.pipeline.passes, *analysis.pipeline.finishing)]
    if finding.verdict is Verdict.UNKNOWN or finding.pass_name not in route:
        raise InputError(
            f"no pass decides about line {line + 1}, so a test would keep nothing; see `mirls explain`"
        )
    start = first_draft(snapshot, analysis, route[: route.index(finding.pass_name) + 1], marks).read()

    def same_finding(case: Case) -> Finding | None:
        row, culprit, _ = case.draft.marks
        findings = case.analysis.findings_at(row) if row is not None else []
        return next((f for f in findings if _gist(f) == _gist(finding) and _culprit(f) == culprit), None)

    if error_count(start) or not (first := same_finding(start)):
        raise InputError(
            "cannot make a test: the verdict depends on more than this function and llc's options"
        )
    effect = effect_of(start.analysis, first)

    def keeps_verdict(case: Case) -> bool:
        return bool((found := same_finding(case)) and effect_of(case.analysis, found) >= effect)

    reducer = Reducer(start, keeps_verdict, progress)
    case, warning = reducer.run(), ""
    if llc:
        case, warning = _agreeable(reducer.history, keeps_verdict, llc, seconds, progress)
    case = _tidied(case)
    body = (llc and not warning and _agreed_body(case, llc, seconds)) or by_mirls(
        case.analysis, case.draft.passes
    )
    last = same_finding(case)
    assert last
    told = Explanation(case.snapshot, case.analysis, last)
    point = f"Tests {last.pass_name} on the {told.instr.opcode} in {told.block}. {plain(told.headline)}."
    return Reduced(_with_checks(case, body, point), " ".join(filter(None, _gist(finding))), warning)


def reduce_fault(
    snapshot: Snapshot, line: int, llc: Tool, seconds: float, progress: Progress = lambda _: None
) -> Reduced:
    """For the function that holds the line. The checks are of mirls's result, so that this llc fails them."""
    analysis = _function_at(snapshot, line)
    first = asyncio.run(verify(llc, seconds, snapshot, analysis))
    if first.result not in _FAULTS:
        raise InputError(f"{llc} shows no fault to keep. {first.message}")

    def keeps_fault(case: Case) -> bool:
        check = asyncio.run(verify(llc, seconds, case.snapshot, case.analysis))
        same_crash = check.result is not Result.CRASH or check.message == first.message
        return (
            _FAULTS.get(check.result) == _FAULTS[first.result]
            and same_crash
            and bool(check.diff) == bool(first.diff)
        )

    passes = [pass_.name for pass_ in analysis.pipeline.passes]
    start = first_draft(snapshot, analysis, passes, [line - snapshot.start_of(analysis)]).read()
    if error_count(start) or not keeps_fault(start):
        raise InputError("cannot make a test: the fault depends on more than this function and llc's options")
    case = _tidied(Reducer(start, keeps_fault, progress).run())
    # The cross-check works round the keys that this llc lacks, and a `RUN:` line cannot.
    if lacking := sorted(case.draft.keys.keys() & llc.unknown_keys):
        smaller = replace(
            case.draft, keys={k: v for k, v in case.draft.keys.items() if k not in lacking}
        ).read()
        case, lacking = (smaller, []) if keeps_fault(smaller) else (case, lacking)
    warning = (
        f"the fault needs `{lacking[0]}`, which {llc} cannot read; --verify-with shows it" if lacking else ""
    )
    if first.result is Result.MISCOMPILE and not first.diff:
        warning = "mirls follows LLVM in this miscompile, so the checks are of the wrong code"
    # Where mirls cannot tell what a mended llc would do, the test only asks that it finishes.
    is_known = all(branch.verdict is not Verdict.UNKNOWN for branch in case.analysis.branches)
    body = by_mirls(case.analysis, case.draft.passes) if is_known else []
    kept = f"{_FAULTS[first.result]} {llc}"
    return Reduced(
        _with_checks(case, body, f"Reproduces {kept} in {', '.join(case.draft.passes)}."), kept, warning
    )


def _function_at(snapshot: Snapshot, line: int) -> FunctionAnalysis:
    if not (analysis := snapshot.function_at(line)):
        raise InputError(f"line {line + 1} is not in a machine function")
    if analysis.section.is_dump:
        raise InputError("a dump lacks what a test needs; write MIR with -stop-before=PASS")
    if analysis.inputs.subtarget is None:
        raise InputError(analysis.inputs.target_error)
    for error in analysis.errors:
        raise InputError(f"line {snapshot.start_of(analysis) + error.line + 1} has an error: {error.message}")
    return analysis


def _finding_at(snapshot: Snapshot, analysis: FunctionAnalysis, line: int) -> Finding:
    start = snapshot.start_of(analysis)
    if finding := analysis.branch_at(line - start) or next(iter(analysis.findings_at(line - start)), None):
        return finding
    nearest = min(
        (start + branch.line for branch in analysis.branches), key=lambda n: abs(n - line), default=None
    )
    hint = "" if nearest is None else f"; the nearest is on line {nearest + 1}"
    raise InputError(f"line {line + 1} has no conditional branch{hint}")


def _gist(finding: Finding) -> tuple[str, str, str, str]:
    shape = finding.attempt and finding.attempt.shape
    return finding.pass_name, finding.verdict, shape or "", finding.reasons[0].code if finding.reasons else ""


def _culprit(finding: Finding) -> int | None:
    at = finding.reasons[0].at if finding.reasons else None
    return at.line if isinstance(at, InstrRef) else None


def _test_of(analysis: FunctionAnalysis, row: int) -> int | None:
    """The line of the compare that a branch reads, which no verdict needs but a reader looks for."""
    block, branch = analysis.instrs[row]
    read = {op.reg for op in branch.operands if op.reads_reg and op.is_physical}
    earlier = (mi for mi in reversed(block.instrs) if mi.line is not None and mi.line < row)
    return next((mi.line for mi in earlier if any(op.is_def and op.reg in read for op in mi.operands)), None)


def _agreed_body(case: Case, llc: Tool, seconds: float) -> Body | None:
    try:
        theirs = asyncio.run(by_llc(llc, case.draft.text(), case.draft.words, seconds))[
            case.draft.function.name
        ]
    except USER_ERRORS:
        return None
    return theirs if _opcodes(theirs) == _opcodes(by_mirls(case.analysis, case.draft.passes)) else None


def _opcodes(body: Body) -> list[str]:
    return [words[0] for line in body if (words := line.rpartition(" = ")[2].split())]


def _agreeable(
    history: list[Case], goal: Goal, llc: Tool, seconds: float, progress: Progress
) -> tuple[Case, str]:
    """llc's verifier knows more than ours. Where it objects, go back, and then ask it at each step."""

    def agrees(case: Case) -> bool:
        return _agreed_body(case, llc, seconds) is not None

    if agrees(history[-1]):
        return history[-1], ""
    if not (good := next((case for case in reversed(history) if agrees(case)), None)):
        return history[
            -1
        ], f"{llc} refuses this function or decides otherwise; the checks are of mirls's result"
    return Reducer(good, lambda case: goal(case) and agrees(case), progress).run(), ""


def _tidied(case: Case) -> Case:
    """With virtual registers numbered from 0, as llc will print them."""
    if not case.draft.function.has_virtual_registers or case.draft.keys.keys() & {"registers", "liveins"}:
        return case
    names, function = new_names(case.draft.function, case.draft.function), case.draft.function.clone()
    for block in function:
        block.instrs = [
            mi.with_operands(op._replace(reg=names[op.reg]) if op.is_virtual else op for op in mi.operands)
            for mi in block.instrs
        ]
    return replace(case.draft, function=function).read()


def _with_checks(case: Case, body: Body, point: str) -> str:
    return case.draft.text(check_lines("CHECK", case.draft.function.name, body), point)
