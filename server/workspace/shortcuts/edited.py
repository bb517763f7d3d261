"""After an edit to a long function, the passes run only on the region that the edit can affect.

The findings of the last whole run are kept. Each edit runs the passes on an excerpt around its blocks (see
nearby.py), whose findings replace the old ones on those lines. Edits also shift lines, so a look-up maps the
line back through the later shifts, and maps the finding's lines forward. The result always equals that of a
whole run. Where that cannot be shown, as when edges or keys change, the whole function is run.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple, TypeVar

from ....ir.model.function import Block, MachineFunction
from ....ir.syntax.parser import changed_span
from ....ir.text.section import Section
from ....passes.decisions import Verdict
from ....passes.framework.findings import Finding, Remark, relocated
from ..analysis import FunctionAnalysis
from .nearby import Excerpt, Nearby

T = TypeVar("T")

LONG_FUNCTION = 8000
"""In lines. In compiled code, a shorter one runs whole in the time that its excerpts take."""
# After this many, the whole function is run again: each edit slows every look-up and keeps an excerpt.
_MOST_EDITS = 100


class _Move(NamedTuple):
    """The lines from `start` on move by `distance`."""

    start: int
    distance: int


def _moved(value: T, moves: Sequence[_Move]) -> T:
    return relocated(value, lambda line: _forward(line, moves)) if moves else value


def _forward(line: int, moves: Sequence[_Move]) -> int:
    for start, distance in moves:
        line += distance * (line >= start)
    return line


def _backward(line: int, moves: Sequence[_Move]) -> int:
    for start, distance in reversed(moves):
        line -= distance * (line >= start + distance)
    return line


class _Patches(NamedTuple):
    """The findings of the last whole run, and over them those of the excerpts since."""

    whole: FunctionAnalysis
    moves: tuple[_Move, ...] = ()
    sources: tuple[tuple[int, tuple[FunctionAnalysis, int]], ...] = ()
    """For a line that was run again: the excerpt, and how many of the moves came before it."""
    edits: int = 0


class EditedAnalysis(FunctionAnalysis):
    """Takes findings from patches where it can. `run` is still a whole run, for the resulting code."""

    def __init__(self, section: Section, before: FunctionAnalysis) -> None:
        super().__init__(section, before.inputs)
        self._before: FunctionAnalysis | None = before
        self._found: dict[int, Finding | None] = {}

    def for_next_edit(self) -> FunctionAnalysis | None:
        """If this text was never analysed, or is broken, the next edit starts from the analysis before it."""
        return self._before or (self if self._patches else super().for_next_edit())

    @cached_property
    def _patches(self) -> _Patches | None:
        """The earlier patches and that of this edit. None if the whole function has to be run."""
        if self._before is None or self.reading.problems:
            return None
        before, self._before = self._before, None
        earlier = (before._patches if isinstance(before, EditedAnalysis) else None) or _Patches(before)
        start, old_end, new_end = changed_span(before.section.lines, self.section.lines)
        moves = (_Move(old_end, new_end - old_end),) * (new_end != old_end)
        edited = _edited_blocks(before, self, range(start, old_end))
        if edited is None or earlier.edits >= _MOST_EDITS:
            return None
        rerun = _rerun(before, self.function, edited, moves) if edited else None
        if edited and rerun is None:
            return None
        kept = ((line, source) for line, source in earlier.sources if not start <= line < old_end)
        sources = {_forward(line, moves): source for line, source in kept}
        if rerun:
            sources.update(dict.fromkeys(rerun[1], (rerun[0], len(earlier.moves) + len(moves))))
        return _Patches(earlier.whole, (*earlier.moves, *moves), tuple(sources.items()), earlier.edits + 1)

    @cached_property
    def _sources(self) -> dict[int, tuple[FunctionAnalysis, int]]:
        return dict(self._patches.sources if self._patches else ())

    def _source_of(self, line: int, patches: _Patches) -> tuple[FunctionAnalysis, int, Sequence[_Move]]:
        """The analysis that has this line's findings, the line's number in it, and the shifts since then."""
        source, age = self._sources.get(line) or (patches.whole, 0)
        return source, _backward(line, patches.moves[age:]), patches.moves[age:]

    @cached_property
    def _branch_lines(self) -> frozenset[int]:
        return frozenset(self.function.branch_lines())

    def subjects(self) -> Iterable[int]:
        return self._branch_lines if self._patches else super().subjects()

    def branch_at(self, line: int) -> Finding | None:
        if not self._patches:
            return super().branch_at(line)
        if line not in self._found:
            source, then, moves = self._source_of(line, self._patches)
            self._found[line] = _moved(source.branch_at(then), moves) if line in self._branch_lines else None
        return self._found[line]

    def verdict_at(self, line: int) -> Verdict | None:
        if not self._patches:
            return super().verdict_at(line)
        source, then, _ = self._source_of(line, self._patches)
        return source.verdict_at(then) if line in self._branch_lines else None

    def findings_at(self, line: int) -> list[Finding]:
        if not self._patches:
            return super().findings_at(line)
        source, then, moves = self._source_of(line, self._patches)
        own, found = self.branch_at(line), source.findings_at(then) if line in self.instrs else []
        return [own if own and f.pass_name == own.pass_name else _moved(f, moves) for f in found]

    def converted_by(self, pass_name: str) -> frozenset[int]:
        if not self._patches or self.pipeline.finishes(pass_name):
            return super().converted_by(pass_name)
        return frozenset(line for line in self._branch_lines if self.verdict_at(line) is Verdict.CONVERTED)

    @cached_property
    def invalid_output(self) -> tuple[Remark, ...]:
        if self._patches:
            sources = {self._patches.whole, *(source for source, _ in self._sources.values())}
            if not any(source.invalid_output for source in sources):
                return ()
        return self.invalid_in(self.run.result)


def _edited_blocks(old: FunctionAnalysis, new: FunctionAnalysis, rows: range) -> list[int] | None:
    """The ids of the blocks that the edit touched. None if edges, probabilities or YAML keys changed too."""
    was, now, body = old.function, new.function, old.section.body_rows
    if not body.start <= rows.start <= rows.stop <= body.stop or list(was.blocks) != list(now.blocks):
        return None
    # In SSA form the pass skips its first folding, and folds only if something converts, however far away.
    if was.is_ssa or now.is_ssa or now.has_virtual_registers or len(now.blocks) < 2:
        return None
    touched = [
        b for b in was if (b.line or 0) <= rows.stop and (not b.next or (b.next.line or 0) >= rows.start)
    ]

    def frame(block: Block) -> object:
        return [succ.id for succ in block.succs], block.probs, block.name, block.attributes

    if any(frame(block) != frame(now.blocks[block.id]) for block in touched):
        return None
    keys_follow = len(old.section.lines) - body.stop == len(new.section.lines) - new.section.body_rows.stop
    return [block.id for block in touched] if keys_follow else None


def _joined_with(old: FunctionAnalysis, ids: Sequence[int]) -> set[int]:
    """The blocks from an edit up to the next kept branches. Conversions may merge them into one arm."""

    @cache
    def branches(block: Block) -> bool:
        return any(old.verdict_at(mi.line or 0) is Verdict.KEPT for mi in block.conditional_branches())

    def is_entered(block: Block) -> bool:
        return any(map(branches, block.preds))

    found: set[int] = set()
    for upwards in (True, False):
        work = [old.function.blocks[id_] for id_ in ids]
        came_from: dict[Block, Block | None] = dict.fromkeys(work)
        for block in work:
            stands_apart = upwards and is_entered(block)
            for other in block.preds if upwards else block.succs:
                if other in came_from:
                    continue
                came_from[other] = block
                link = other if branches(other) or (not upwards and is_entered(other)) else None
                work += [] if link or stands_apart else [other]
                while link:
                    found.add(link.id)
                    # Each link is followed once.
                    came_from[link], link = None, came_from[link]
    return found


def _rerun(
    old: FunctionAnalysis, function: MachineFunction, edited: list[int], moves: Sequence[_Move]
) -> tuple[FunctionAnalysis, list[int]] | None:
    """The analysis of an excerpt of the new function, and the lines for which its findings hold."""
    blocks = [function.blocks[id_] for id_ in edited]
    for excerpt in old.derived(Nearby).for_change(blocks, _joined_with(old, edited), exact=True):
        new = excerpt.with_blocks(function.blocks)
        # A shared tail's probabilities come from the frequencies in the whole function.
        if new.run.result is None or _merges(new, ()) != _merges(excerpt.unchanged, moves):
            return None
        if _leaves_the_outside(excerpt, new, moves):
            inside = (
                function.blocks[id_] for id_, far in excerpt.distances.items() if far <= excerpt.radius - 2
            )
            return new, [
                mi.line or 0 for block in inside for top in block.instrs for mi in (top, *top.bundled)
            ]
    return None


def _merges(analysis: FunctionAnalysis, moves: Sequence[_Move]) -> list[list[int]]:
    changes = (change for findings in analysis.run.findings for change in findings.record.changes)
    return [
        [_forward(block.line or block.split_at or 0, moves) for block in blocks]
        for what, blocks in changes
        if what.code == "tails-merged"
    ]


def _leaves_the_outside(excerpt: Excerpt, new: FunctionAnalysis, moves: Sequence[_Move]) -> bool:
    def told(analysis: FunctionAnalysis, line: int) -> object:
        """What users see of a line. A finishing pass's blocks are left out, as they are not shown."""
        later = analysis.findings_at(line)[1:]
        return analysis.branch_at(line), *((f.reasons, f.conversion and f.conversion.account) for f in later)

    old = excerpt.unchanged
    return all(_moved(told(old, line), moves) == told(new, _forward(line, moves)) for line in excerpt.outer)
