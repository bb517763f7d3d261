"""The summary above each function."""

from collections import Counter
from collections.abc import Iterator

from ...passes.decisions import Verdict
from ..explain.explanation import explanations
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot


def lenses(snapshot: Snapshot) -> Iterator[tuple[int, str]]:
    """The line of each function's name, with its summary."""
    for analysis in snapshot.functions():
        if name := analysis.section.header.spans.get("name"):
            yield snapshot.start_of(analysis) + name.start, lens_title(snapshot, analysis)


def lens_title(snapshot: Snapshot, analysis: FunctionAnalysis) -> str:
    """Such as "3 converted, 2 near misses, 14 kept"."""
    found = explanations(snapshot, analysis)
    counts = Counter("near miss" if e.is_near_miss else e.verdict.value for e in found)
    order = (Verdict.CONVERTED, "near miss", Verdict.KEPT, Verdict.FOLDED, Verdict.UNKNOWN)
    parts = [f"{n} {what}{'es' * (what == 'near miss' and n > 1)}" for what in order if (n := counts[what])]
    return ", ".join(parts) or "no conditional branches"
