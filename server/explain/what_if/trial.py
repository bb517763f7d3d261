"""Whether a branch converts after a change. A yes comes only from a run of the passes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from ....ir.model.function import Block
from ....passes.analyses.registers import users
from ....passes.decisions import Row
from ....passes.framework.base import Context
from ....passes.framework.manager import PassManager
from ....passes.options import Options
from ...configuration.config import Inputs
from ...workspace.analysis import FunctionAnalysis
from ...workspace.shortcuts.nearby import Nearby
from ..explanation import Explanation
from ..wording.catalogue import Category
from ..wording.speaker import Speaker
from ..wording.text import Text
from .attributes import attributes_after

# In a shorter one runs cost little, and may find that folding or a neighbour's conversion opens the way.
_LONG_FUNCTION = 100
# With fewer, a few runs of the whole function are as quick as the excerpts that would spare them.
_MANY_BLOCKS = 200

Edits = tuple[tuple[int, str | None], ...]


class WhatIf(NamedTuple):
    text: Text
    """Completes "It would convert "."""
    flags: tuple[str, ...] = ()
    edits: Edits = ()
    """Lines of the file, counted from 0, with what replaces each. None deletes it."""
    action: Text = ()
    """The title of a code action, for an edit that is safe to apply."""
    is_setting: bool = False
    """Whether it is an option or an attribute, with which earlier passes would have made other MIR."""


class Effect(NamedTuple):
    """On the other branches of the function, by their lines."""

    gained: frozenset[int] = frozenset()
    lost: frozenset[int] = frozenset()

    def worded(self, speaker: Speaker, lost_phrase: str = "effect-lost") -> Text:
        """To follow the text of a what-if."""
        parts = ((lost_phrase, self.lost), ("effect-gained", self.gained))
        said = (speaker.phrase(name, rows=[*map(Row, sorted(lines))]) for name, lines in parts if lines)
        return tuple(span for text in said for span in text)


def with_blocks(
    explanation: Explanation, blocks: Mapping[int, Block], edits: Edits, may_glance: bool
) -> Effect | None:
    """None unless the branch converts with these copies in the place of blocks, and no error is added.

    `edits` make the same change to the lines of the file.
    """
    analysis, line = explanation.analysis, explanation.finding.line
    trials = analysis.derived(_Trials)
    is_long = len(analysis.section.body_rows) > _LONG_FUNCTION
    if trials.adds_error(blocks):
        return None
    if explanation.snapshot.is_sequential:
        return Effect() if _converts_in_sequence(explanation, edits, Options()) else None
    if is_long and may_glance and _is_clear_cut(explanation) and not trials.glance(explanation, blocks):
        return None
    before, after = _before_and_after(explanation, blocks)
    return Effect(after - before - {line}, before - after) if line in after else None


def _before_and_after(
    explanation: Explanation, blocks: Mapping[int, Block]
) -> tuple[frozenset[int], frozenset[int]]:
    """The branches that convert, of all that the change can reach."""
    analysis, name = explanation.analysis, explanation.finding.pass_name
    nearby, is_finishing = analysis.derived(Nearby), analysis.pipeline.finishes(name)
    for excerpt in () if is_finishing else nearby.for_change(blocks.values(), _core(explanation)):
        nearby.count_run(len(excerpt.distances))
        old, new = excerpt.unchanged, excerpt.with_blocks(blocks)
        if all(old.verdict_at(line) is new.verdict_at(line) for line in excerpt.outer):
            return old.converted_by(name), new.converted_by(name)
    nearby.count_run(len(analysis.function.blocks))
    new = analysis.derived(_Trials).whole_with(blocks, hasty=not is_finishing)
    return analysis.converted_by(name), new.converted_by(name)


def with_options(explanation: Explanation, edits: Edits, options: Options) -> bool:
    """`edits` are to the function's attributes."""
    snapshot, analysis, finding = explanation.snapshot, explanation.analysis, explanation.finding
    if snapshot.is_sequential:
        return _converts_in_sequence(explanation, edits, options)
    section, trials = analysis.section, analysis.derived(_Trials)
    if (inputs := trials.inputs.get((edits, options))) is None:
        lines = {line: text or "" for line, text in edits}
        ir = attributes_after(snapshot.document, section.name, lines) if edits else analysis.inputs.ir
        inputs = trials.inputs[edits, options] = snapshot.inputs_with(section, ir, snapshot.options | options)
    if (known := analysis.trials.get((finding.pass_name, inputs))) is not None and finding.line not in known:
        return False
    if len(section.body_rows) > _LONG_FUNCTION and _is_clear_cut(explanation):
        if not trials.glance_under(explanation, inputs):
            return False
    if (found := trials.in_excerpts(explanation, inputs)) is not None:
        return found
    return finding.line in analysis.converted_under(inputs, finding.pass_name)


def _core(explanation: Explanation) -> frozenset[int]:
    head = explanation.block
    return frozenset(block.id for block in (head, *head.succs))


def _is_clear_cut(explanation: Explanation) -> bool:
    """Whether the blocks as written are those that the pass judged, so that a look at them says enough."""
    return not explanation.finding.changes and explanation.category in (
        Category.ILLEGAL,
        Category.UNPROFITABLE,
    )


def _converts_in_sequence(explanation: Explanation, edits: Edits, options: Options) -> bool:
    """What the functions before this one convert counts too, so nothing can be kept with this one."""
    start, finding = explanation.speaker.start, explanation.finding
    # An empty line stands in for a deleted one, so that only added lines move the branch.
    lines = {line: text or "" for line, text in edits}
    own = {
        line: text
        for line, text in lines.items()
        if 0 <= line - start < len(explanation.analysis.section.lines)
    }
    row = finding.line + sum(text.count("\n") for line, text in own.items() if line < explanation.line)
    changed = explanation.snapshot.variant(lines, options, remember=not own).function_at(start)
    return bool(changed and row in changed.converted_by(finding.pass_name))


class _Trials:
    """What the trials on one function share."""

    def __init__(self, analysis: FunctionAnalysis) -> None:
        self._analysis = analysis
        self.inputs: dict[tuple[Edits, Options], Inputs] = {}
        self._contexts: dict[Inputs, Context | None] = {}
        self._spent: Counter[Inputs] = Counter()
        """The blocks that have been run in excerpts, under each configuration."""

    def whole_with(self, blocks: Mapping[int, Block], hasty: bool = False) -> FunctionAnalysis:
        function = self._analysis.function.clone()
        for id_, block in blocks.items():
            function.blocks[id_].instrs, function.blocks[id_].probs = block.instrs, block.probs
        return self._analysis.of_function(function, hasty)

    def adds_error(self, blocks: Mapping[int, Block]) -> bool:
        """Asked before any run, since most deletions leave some register without a value."""
        analysis = self._analysis
        if not analysis.function.has_virtual_registers:
            return analysis.is_spoilt_by(blocks.values())
        if analysis.function.is_ssa:
            return self._leaves_undefined(blocks) or analysis.is_spoilt_by(blocks.values())
        return analysis.is_spoilt_in(self.whole_with(blocks).function)

    def _leaves_undefined(self, blocks: Mapping[int, Block]) -> bool:
        """A virtual register. The verifier would have to look at the whole function."""
        function = self._analysis.function
        gone = {
            mi for id_, block in blocks.items() for mi in set(function.blocks[id_].instrs) - set(block.instrs)
        }
        readers = self._analysis.analyses.get(users)
        defined = (op.reg for mi in gone for op in mi.operands if op.is_def)
        return any(not (mi in gone or mi.is_debug) for reg in defined for mi in readers.get(reg, ()))

    @cached_property
    def _scratch(self) -> Context:
        return self._analysis.context()

    def glance(self, explanation: Explanation, blocks: Mapping[int, Block]) -> bool:
        """A look at the one branch saves most of the runs that would fail."""
        context, written = self._scratch, self._analysis.function.blocks

        def install(sources: Mapping[int, Block]) -> None:
            for id_ in blocks:
                block = context.function.blocks[id_]
                block.instrs, block.probs = sources[id_].instrs[:], sources[id_].probs[:]

        install(blocks)
        try:
            return explanation.pass_.might_convert(context.function.blocks[explanation.block.id], context)
        finally:
            install(written)

    def glance_under(self, explanation: Explanation, inputs: Inputs) -> bool:
        if inputs not in self._contexts:
            function = self._analysis.under(inputs).function
            self._contexts[inputs] = (
                PassManager(inputs.options).context(function) if inputs.subtarget else None
            )
        context = self._contexts[inputs]
        return bool(
            context
            and explanation.pass_.might_convert(context.function.blocks[explanation.block.id], context)
        )

    def in_excerpts(self, explanation: Explanation, inputs: Inputs) -> bool | None:
        """An option changes every ring, so instead two excerpts must agree, on the branch and all near it.

        None leaves it to a run of the whole function, which then serves every branch. Excerpts stop once
        they have cost a part of that.
        """
        analysis, name = self._analysis, explanation.finding.pass_name
        if analysis.pipeline.finishes(name) or (name, inputs) in analysis.trials:
            return None
        size = len(analysis.function.blocks)
        smaller: tuple[list[int], frozenset[int]] | None = None
        if size < _MANY_BLOCKS or 8 * self._spent[inputs] > size:
            return None
        for excerpt in analysis.derived(Nearby).excerpts(_core(explanation)):
            self._spent[inputs] += len(excerpt.distances)
            converted = excerpt.unchanged.converted_under(inputs, name)
            if smaller and all((line in converted) == (line in smaller[1]) for line in smaller[0]):
                return explanation.finding.line in converted
            smaller = excerpt.branches(0, excerpt.radius - 1), converted
        return None
