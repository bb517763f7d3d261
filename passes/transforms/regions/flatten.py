"""Converts the branches of a nest, the inner ones first, until none is left or none will go."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from ....ir.model.function import Block
from ....ir.model.ssa import phis
from ...analyses.registers import values
from ...decisions import Reason
from ...edit.apply import apply, apply_in_ssa
from ...edit.edges import Edges
from ...edit.plan import Plan, Segment
from ...framework.base import Context, Unsupported
from ...hooks.target import PredicationHooks, TargetHooks
from .nest import Nest


class Means(Protocol):
    """A way to remove one branch, which takes no block from outside the nest as an arm."""

    def convert(self, head: Block, nest: Nest) -> bool: ...

    def blockers(self, head: Block, nest: Nest) -> list[Reason]:
        """What makes its nearest shape illegal. Nothing where it has no shape."""


class Flattener:
    def __init__(self, context: Context) -> None:
        self._context, self._function = context, context.function
        self._hooks = context.hooks(TargetHooks)
        self.in_ssa = self._function.is_ssa and self._function.has_virtual_registers
        self._means: Sequence[Means]
        if self.in_ssa:
            from .speculating import Speculating  # each brings a whole pass along

            self._means = Speculating.for_target(context)
        else:
            from .predicating import Predicating

            self._means = [Predicating(context)] if isinstance(self._hooks, PredicationHooks) else []
        if not self._means:
            phase = "before" if self.in_ssa else "after"
            raise Unsupported(
                f"{self._hooks.subtarget.backend.name} converts no branch {phase} register allocation"
            )

    def left_of(self, nest: Nest) -> list[Block]:
        """The blocks that still end in one of its branches."""
        blocks = filter(None, map(self._function.blocks.get, nest.blocks))
        return [b for b in blocks if any(mi.line in nest.lines for mi in b.conditional_branches())]

    def flatten(self, nest: Nest) -> list[Block]:
        """Returns the heads that are left."""
        while heads := self.left_of(nest):
            done = (head for means in self._means for head in heads if means.convert(head, nest))
            if (head := next(done, None)) is None:
                break
            self._context.analyses.invalidate()
            while self._join_next(head, nest):
                self._context.analyses.invalidate()
        return heads

    def blockers(self, nest: Nest) -> list[Reason]:
        """Of the branches that are left. One that only waits for those inside it adds none."""
        return [reason for head in self.left_of(nest) for reason in self._means[0].blockers(head, nest)]

    def _join_next(self, head: Block, nest: Nest) -> bool:
        """An arm is one block, and nothing folds here, so a head takes in what now simply follows it."""
        hooks, ending = self._hooks, self._hooks.analyze_branch(head)
        if len(head.succs) != 1 or ending is None or ending.condition:
            return False
        (block,) = head.succs
        if block.id not in nest.blocks or block.preds != [head] or block.has_address_taken:
            return False
        if (block is not head.next and hooks.can_fall_through(block)) or phis(block):
            return False
        plan = Plan(head, [Segment(block, block.instrs, opaque=True)], (), Edges.of(block), [block])
        if self.in_ssa:
            apply_in_ssa(plan, hooks, self._context.analyses.get(values))
        else:
            apply(plan, self._context.hooks(PredicationHooks))
        return True
