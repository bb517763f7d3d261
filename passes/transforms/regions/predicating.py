"""Removing a nest's branches after register allocation, as `if-converter` does."""

from collections import defaultdict

from ....ir.model.function import Block
from ...decisions import Conversion, Reason, Stage
from ...framework.base import Context
from ...hooks.target import Condition
from ..ifcvt.candidate import Candidate
from ..ifcvt.queue import Rounds
from ..ifcvt.single import candidates_of, convert_alone, is_allowed, nearby
from .nest import Nest

_TWICE_PREDICATED = ("already-predicated", "arm-holds-conversion")


class Predicating:
    """It looks at the blocks afresh for each branch, so none is ever closed to it."""

    def __init__(self, context: Context) -> None:
        self._converter = Rounds(context)
        self._guards: defaultdict[int | None, list[tuple[Condition, Conversion]]] = defaultdict(list)
        """What each source line, or a copy of it, has been predicated on."""

    def convert(self, head: Block, nest: Nest) -> bool:
        converter = self._converter
        allowed = (c for c in self._candidates(head, nest) if is_allowed(converter, head, c, force=True))
        if (chosen := next(allowed, None)) is None:
            return False
        for line, guard in convert_alone(converter, head, chosen).items():
            self._guards[line].append((guard, converter.record.conversions[-1]))
        return True

    def blockers(self, head: Block, nest: Nest) -> list[Reason]:
        attempts = (candidate.attempt for candidate in self._candidates(head, nest))
        reasons = next((attempt.reasons for attempt in attempts if attempt.stage is Stage.LEGALITY), [])
        twice = [r for r in reasons if r.code in _TWICE_PREDICATED and r.at and r.at.line in self._guards]
        return [r for r in reasons if r not in twice] + [Reason("two-conditions", r.at) for r in twice[:1]]

    def _candidates(self, head: Block, nest: Nest) -> list[Candidate]:
        converter = self._converter
        if converter.hooks.why_not_run("if-converter"):
            return []
        converter.table.clear()
        for block in nearby(head):
            converter.table[block].predicates = self._predicates_in(block)
        found = candidates_of(converter, head)
        return [c for c in found if all(arm.id in nest.blocks for arm in c.attempt.arms)]

    def _predicates_in(self, block: Block) -> list[tuple[Condition, Conversion]]:
        """None if some code came predicated, since that keeps the block from being an arm."""
        hooks = self._converter.hooks
        lines = [mi.line for mi in block.instrs if hooks.is_predicated(mi) and not mi.is_conditional_branch]
        if not all(line in self._guards for line in lines):
            return []
        return list({hooks.spell(pair[0]): pair for line in lines for pair in self._guards[line]}.values())
