"""Which branches get no edits tried when a whole function is explained.

Only a run of the passes shows that an edit converts a branch, and what else it gains or loses. Where that run
cannot be kept to a few blocks, trying every branch would take quadratic time, so a function gets a fixed
number of such runs. A hover asks about one branch, and has no limit.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ....passes.decisions import Verdict
from ....passes.framework.findings import Finding
from ...workspace.analysis import FunctionAnalysis
from ...workspace.shortcuts.nearby import LONG_RUN, Nearby
from ..explanation import Explanation
from ..wording.text import Text

_LONG_SSA_FUNCTION = 2000
"""In lines."""
_MOST_EDITED = 32
_MOST_LONG_RUNS = 32


class _Account:
    """What the edits of one function have cost."""

    def __init__(self, analysis: FunctionAnalysis) -> None:
        self.served: set[int] = set()
        """The lines of the branches that have had their edits. Asking about them again is free."""
        self.long_runs = 0


def _has_shape(finding: Finding) -> bool:
    return finding.verdict is Verdict.KEPT and bool(finding.attempt and finding.attempt.shape)


def _farther_misses(analysis: FunctionAnalysis) -> frozenset[int]:
    """The lines of the kept branches with a shape, but for the most promising: the nearest by cost, and
    then those with the fewest obstacles."""
    kept = filter(_has_shape, analysis.branches)
    ranked = sorted(kept, key=lambda f: (0, -f.cost.saving) if f.cost else (1, len(f.reasons)))
    return frozenset(finding.line for finding in ranked[_MOST_EDITED:])


def is_past_limit(explanation: Explanation) -> bool:
    analysis, finding = explanation.analysis, explanation.finding
    if analysis.function.has_virtual_registers:
        # Costs follow a trace through the whole function, so every edit is known to take a whole run.
        is_long = len(analysis.section.body_rows) > _LONG_SSA_FUNCTION
        return is_long and finding.line in analysis.derived(_farther_misses)
    account = analysis.derived(_Account)
    return account.long_runs >= _MOST_LONG_RUNS and finding.line not in account.served and _has_shape(finding)


def about_limit(explanation: Explanation) -> Text:
    say = explanation.speaker.phrase
    if explanation.analysis.function.has_virtual_registers:
        return say("what-if-past-limit", lines=_LONG_SSA_FUNCTION, count=_MOST_EDITED)
    return say("what-if-out-of-runs", runs=_MOST_LONG_RUNS, blocks=LONG_RUN)


@contextmanager
def charging(explanation: Explanation) -> Iterator[None]:
    """Counts the long runs that are made meanwhile against the function's limit."""
    account, nearby = explanation.analysis.derived(_Account), explanation.analysis.derived(Nearby)
    before = nearby.long_runs
    yield
    if explanation.finding.line not in account.served:
        account.served.add(explanation.finding.line)
        account.long_runs += nearby.long_runs - before
