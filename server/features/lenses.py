"""The summary above each function."""

from collections import Counter

from ...passes.decisions import Verdict
from ..explain.explanation import explanations
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot


def lens(snapshot: Snapshot, analysis: FunctionAnalysis) -> tuple[int, str] | None:
    """The line of the function's name, with its summary."""
    name = analysis.section.header.spans.get("name")
    return (snapshot.start_of(analysis) + name.start, lens_title(snapshot, analysis)) if name else None


def lens_title(snapshot: Snapshot, analysis: FunctionAnalysis) -> str:
    """Such as "3 converted, 2 near misses, 14 kept"."""
    found = explanations(snapshot, analysis)
    counts = Counter("near miss" if e.is_near_miss else e.verdict.value for e in found)
    order = (Verdict.CONVERTED, "near miss", Verdict.KEPT, Verdict.FOLDED, Verdict.UNKNOWN)
    parts = [f"{n} {what}{'es' * (what == 'near miss' and n > 1)}" for what in order if (n := counts[what])]
    return ", ".join(parts) or "no conditional branches"
