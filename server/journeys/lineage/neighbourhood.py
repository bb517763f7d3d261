"""The few blocks of a dump that show what a pass did to a condition."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ..model import Form, Neighbourhood
from .sites import Site, State

_LINES_AROUND = 12
_MOST_BLOCKS = 6
_NOISE = re.compile(
    r",? (?:![a-z][\w.]*|debug-location) !\d+|\s+; preds = .*| :: \(.*\)(?=;|$)|<regmask[^>]*>"
)
_BOOKKEEPING = ("; predecessors:", "liveins:", "#dbg_", "DBG_", "uselistorder")


def neighbourhood(state: State, sites: Sequence[Site], other: State, theirs: Sequence[Site]) -> Neighbourhood:
    """With the blocks that stand for those around the condition's sites in the other dump."""
    chosen = list(dict.fromkeys([*_labels_around(state, sites), *_counterparts(other, theirs, state)]))
    order = {label: number for number, label in enumerate(state.block_names)}
    chosen = sorted([label for label in chosen if label in order][:_MOST_BLOCKS], key=order.__getitem__)
    marked = {offset for site in sites for offset in site.members or [site.offset]}
    shown: list[str] = []
    marks, start = [], None
    for label in chosen:
        lines = [
            (at, s) for at, s in state.lines(label) if s.strip() and not s.lstrip().startswith(_BOOKKEEPING)
        ]
        start = next((at for at, _ in lines if at >= 0), None) if start is None else start
        centres = [index for index, (offset, _) in enumerate(lines) if offset in marked] or [0]
        first, last = max(centres[0] - _LINES_AROUND, 1), centres[-1] + _LINES_AROUND
        for index, (offset, line) in enumerate(lines[: last + 1]):
            if index == last or (first > 2 and index == first - 1):
                shown.append("  ; ...")
            elif index == 0 or index >= first or first <= 2:
                marks += [len(shown)] * (offset in marked)
                shown.append(_without_noise(line))
        shown.append("")
    row = state.row_of(min(marked, default=start or 0))
    return Neighbourhood("mir" if state.is_machine else "llvm", "\n".join(shown), tuple(marks), row)


def _labels_around(state: State, sites: Iterable[Site]) -> list[str]:
    known = (site for site in sites if site.label in state.block_names)
    return [
        label
        for site in known
        for label in (site.label, *(state.successors(site.label) if site.form is Form.BRANCH else ()))
    ]


def _counterparts(state: State, sites: Sequence[Site], other: State) -> list[str]:
    labels = _labels_around(state, sites[:2])
    names = {state.block_names[label] for label in labels}
    if state.is_machine and (same := [label for label in labels if other.block_names.get(label) in names]):
        return same
    return [label for label, name in other.block_names.items() if name in names and name]


@lru_cache(maxsize=4096)
def _without_noise(line: str) -> str:
    """Each pass shows mostly the lines that the one before did."""
    return _NOISE.sub("", line).rstrip()
