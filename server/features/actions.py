"""Code actions that convert branches. Each result is read back and verified before it is offered."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from ...ir.model.function import MachineFunction
from ...ir.syntax.parser import changed_span
from ...ir.text.document import Position
from ...passes.decisions import Verdict
from ...passes.framework.manager import PassManager
from ...passes.options import FOR_EDIT
from ..explain.explanation import Explanation, explanations
from ..explain.regions import flattening, nested_around
from ..explain.wording.catalogue import Category
from ..explain.wording.text import Text, plain
from ..ranges import Range, TextEdit
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot

_log = logging.getLogger(__name__)
# A selection may span a whole file, and each action costs a run.
_MOST_BRANCHES = 8


class Action(NamedTuple):
    title: str
    kind: str
    """As in LSP: `quickfix` or `refactor.rewrite`."""
    edits: list[TextEdit]
    line: int | None = None
    """The line of the diagnostic that it answers."""
    preferred: bool = False


def actions(snapshot: Snapshot, first: int, last: int) -> list[Action]:
    """For the branches on these lines, or whose block's label or arm's label is."""
    analysis = snapshot.function_at(first)
    if analysis is None or analysis.section.is_dump:
        return []
    start = snapshot.start_of(analysis)
    rows = range(first - start, last - start + 1)
    everything = explanations(snapshot, analysis)
    chosen = [e for e in everything if e.finding.line in rows] or [
        e for e in everything if _labels(e) & set(rows[:1])
    ]
    found: list[Action | None] = []
    for explanation in chosen[:_MOST_BRANCHES]:
        # A pass that did not come nearest may still be forced, and a finishing one may convert.
        for each in explanation.passes if explanation.verdict is Verdict.KEPT else [explanation]:
            found += [conversion_action(each), _probability_action(each)]
    # The branches of one region all have the same action.
    nests = {nested_around(analysis, e.block): e for e in chosen[:_MOST_BRANCHES]}
    offered = [action.edits for action in found if action]
    found += (
        action for action in map(_region_action, nests.values()) if action and action.edits not in offered
    )
    converted = [e for e in everything if e.verdict is Verdict.CONVERTED]
    if converted and (rows.start < analysis.section.body_rows.start or any(e in converted for e in chosen)):
        found.append(_function_action(converted[0]))
    return [action for action in found if action]


def _labels(explanation: Explanation) -> set[int | None]:
    arms = explanation.attempt.arms if explanation.attempt and explanation.shape else ()
    return {explanation.block.line, *(arm.line for arm in arms)}


def conversion_action(explanation: Explanation) -> Action | None:
    """Convert this one branch: as LLVM would, or anyway where LLVM only declines."""
    is_forced = explanation.verdict is not Verdict.CONVERTED
    for title, changed in _conversions(explanation):
        if action := _rewrite(explanation, changed, title):
            kind = "refactor.rewrite" if is_forced else "quickfix"
            return action._replace(kind=kind, line=explanation.line, preferred=not is_forced)
    return None


def conversion_title(explanation: Explanation) -> str | None:
    """That action's. Printing a long function and reading it back would take longer than a hover may."""
    analysis = explanation.analysis
    if analysis.function.has_virtual_registers:
        # Only the printer brings `registers:` up to date with their new classes.
        sound = (title for title, changed in _conversions(explanation) if _read_back(analysis, changed))
    else:
        sound = (title for title, changed in _conversions(explanation) if not analysis.is_spoilt_in(changed))
    return next(sound, None)


def _conversions(explanation: Explanation) -> Iterator[tuple[str, MachineFunction]]:
    """Of the branch alone, and then with those that made its shape. Each comes with its title."""
    forced = explanation.category in (Category.UNPROFITABLE, Category.MISSED)
    if explanation.analysis.section.is_dump or not (forced or explanation.verdict is Verdict.CONVERTED):
        return
    analysis, finding, say = explanation.analysis, explanation.finding, explanation.speaker.phrase
    inner = _needed_first(explanation)
    for lines in [[finding.line], [*inner, finding.line]][: 1 + bool(inner)]:
        context = analysis.context()
        try:
            # The verdict stands even where folding, which is left out here, made the sums come out right.
            converted = explanation.pass_.convert_only(lines, context, force=True)
        except Exception:
            _log.debug("converting line %d failed", explanation.line + 1, exc_info=True)
            return
        if converted:
            # The action does not fold first, so it may convert another shape than the pass does. The title
            # still names the hover's shape, which is the one that the user has read about.
            title = say(f"action-{finding.pass_name}", shape=explanation.shape_name)
            title = say("action-anyway", action=title) if forced else title
            title = say("action-nested", action=title, count=len(inner)) if len(lines) > 1 else title
            yield plain(title), context.function


def _needed_first(explanation: Explanation) -> list[int]:
    """The lines of the conversions that made this one's shape, each after those that made its own."""
    analysis, needed, seen = explanation.analysis, [], {explanation.finding.line}
    stack = [(explanation.finding.line, iter(explanation.inner_conversions))]
    while stack:
        line, inner = stack[-1]
        if (conversion := next(inner, None)) is None:
            needed.append(line)
            stack.pop()
        elif conversion.line not in seen and (finding := analysis.branch_at(conversion.line or 0)):
            seen.add(finding.line)
            stack.append((finding.line, iter(replace(explanation, finding=finding).inner_conversions)))
    return needed[:-1]


def _region_action(explanation: Explanation) -> Action | None:
    found = flattening(explanation)
    return _rewrite(explanation, found.result, found.title) if found and found.result else None


def region_note(explanation: Explanation) -> Text:
    """On a kept branch among nested conditions: that action, or the one thing that prevents it."""
    analysis = explanation.analysis
    found = flattening(explanation) if explanation.verdict is Verdict.KEPT else None
    if not (found and found.result):
        return found.blocker if found else ()
    in_ssa = analysis.function.has_virtual_registers
    is_sound = _read_back(analysis, found.result) if in_ssa else not analysis.is_spoilt_in(found.result)
    return explanation.speaker.phrase("region-offered", action=found.title) if is_sound else ()


def _probability_action(explanation: Explanation) -> Action | None:
    from ..explain.what_if.break_even import break_even

    for change in break_even(explanation) if explanation.verdict is Verdict.KEPT else ():
        document = explanation.snapshot.document
        edits = [TextEdit(Range.on_line(n, 0, len(document.line(n))), text or "") for n, text in change.edits]
        return Action(plain(change.action), "refactor.rewrite", edits, explanation.line)
    return None


def _function_action(explanation: Explanation) -> Action | None:
    analysis = explanation.analysis
    if analysis.reading.problems:
        return None
    context = analysis.context(FOR_EDIT)
    PassManager(context.options).run(analysis.pipeline.passes, [context])
    return _rewrite(explanation, context.function, plain(explanation.speaker.phrase("action-function")))


def _read_back(analysis: FunctionAnalysis, changed: MachineFunction) -> FunctionAnalysis | None:
    """The text that gives `changed`; none if it would be less sound than it is."""
    from ...ir.text.printer import print_function
    from ...ir.verifier.cfg import stranded_edges

    result = analysis.of_text(print_function(analysis.section, analysis.function, changed))
    if len(result.errors) > len(analysis.errors):
        return None
    if len(list(stranded_edges(result.function))) > len(list(stranded_edges(analysis.function))):
        return None
    return result


def _rewrite(explanation: Explanation, changed: MachineFunction, title: str) -> Action | None:
    """None where the new text computes something else. Where that is not known, the title says so."""
    from ...passes.validation import Status, validate  # hovers and start-up do without it

    analysis = explanation.analysis
    if not (result := _read_back(analysis, changed)):
        return None
    start = explanation.snapshot.start_of(analysis)
    # Nobody knows what an unknown opcode computes.
    found = None if analysis.reading.problems else validate(analysis.function, result.function, (start, None))
    if found and found.status is Status.DIFFERS:
        _log.warning("'%s' is withheld, since it would miscompile. %s", title, found.message)
        return None
    edits = line_edits(analysis.section.lines, result.section.lines, start)
    title += " (not validated)" * (not found or found.status is Status.UNKNOWN)
    return Action(title, "refactor.rewrite", edits) if edits else None


def line_edits(old: Sequence[str], new: Sequence[str], first_line: int) -> list[TextEdit]:
    def position(row: int) -> Position:
        # There is no line after one that lacks its line end.
        if row == len(old) and not old[-1].endswith(("\n", "\r")):
            return Position(first_line + row - 1, len(old[-1]))
        return Position(first_line + row, 0)

    start, old_end, new_end = changed_span(old, new)
    matcher = SequenceMatcher(None, old[start:old_end], new[start:new_end], autojunk=False)
    return [
        TextEdit(Range(position(start + i), position(start + j)), "".join(new[start + k : start + m]))
        for tag, i, j, k, m in matcher.get_opcodes()
        if tag != "equal"
    ]
