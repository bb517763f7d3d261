"""Makes a draft smaller, move by move, for as long as it shows what it should."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ...ir.problem import Severity
from ...passes.analyses import Analyses
from ...passes.analyses.target import target_hooks
from ..workspace.problems import section_problems
from .draft import Case, ReducedFunction
from .moves import FIRST_MOVES, LAST_MOVE, MOVES, Move
from .surgery import recompute_live_ins

Goal = Callable[[Case], bool]


def error_count(case: Case) -> int:
    problems = section_problems(case.snapshot, case.analysis.section)
    return sum(problem.severity is Severity.ERROR for problem in problems)


def with_live_ins(case: Case) -> Case:
    """They depend on the keys and attributes too, so they are worked out from the text as read."""
    function = case.analysis.function.clone()
    if case.analysis.reading.problems or not function.tracks_liveness:
        return case
    if hooks := Analyses(function, case.analysis.inputs.options).get(target_hooks):
        recompute_live_ins(function, hooks)
    if all(block.live_ins == case.analysis.function.blocks[block.id].live_ins for block in function):
        return case
    return replace(case.draft, function=function).read()


class Reducer:
    def __init__(self, start: Case, goal: Goal, progress: Callable[[int], None]) -> None:
        """`progress` gets the number of lines after each attempt, and may raise to cancel."""
        self.history = [start]
        self._goal, self._progress = goal, progress
        self._seen = {start.draft.text()}
        # A fault may lie in the very live-ins, which must then stay as they are.
        self._mends_live_ins = self._holds(with_live_ins(start))

    def run(self) -> Case:
        for move in FIRST_MOVES:
            self._apply(move)
        # One move often makes way for another, so all run again until none helps.
        while sum(map(self._apply, MOVES)):
            pass
        # It may bring back a text that was given up for a smaller one.
        self._seen.clear()
        self._apply(LAST_MOVE)
        return self.history[-1]

    def _holds(self, case: Case) -> bool:
        return not error_count(case) and self._goal(case)

    def _apply(self, move: Move) -> bool:
        """Tries all parts at once, then halves of them, and so on."""
        before, parts = len(self.history), move.parts(self.history[-1].draft)
        size = len(parts) if move.at_once else min(len(parts), 1)
        while size:
            start = 0
            while start < len(parts):
                if self._keeps(move.without(self.history[-1].draft, parts[start : start + size])):
                    parts = move.parts(self.history[-1].draft)
                else:
                    start += size
            size = min(size // 2, len(parts))
        return len(self.history) > before

    def _keeps(self, draft: ReducedFunction | None) -> bool:
        if draft is None or (text := draft.text()) in self._seen:
            return False
        self._seen.add(text)
        case = with_live_ins(draft.read()) if self._mends_live_ins else draft.read()
        if holds := self._holds(case):
            self.history.append(case)
            self._seen.add(case.draft.text())
        self._progress(self.history[-1].snapshot.document.line_count)
        return holds
