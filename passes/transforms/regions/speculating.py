"""Removing a nest's branches before register allocation, with one of the target's passes."""

from __future__ import annotations

from ....ir.model.function import Block
from ...analyses.loops import loops
from ...analyses.registers import values
from ...decisions import Reason, Stage
from ...framework.base import Context, IfConversionPass
from ...framework.registry import PASSES
from ...hooks.selects import SelectHooks
from ...hooks.table import declared_pipeline
from ..early_ifcvt.region import SelectExaminer
from .nest import Nest

_SELECTS = "early-ifcvt"


class Speculating:
    def __init__(self, context: Context, pass_: IfConversionPass) -> None:
        self._context, self._pass = context, pass_

    @classmethod
    def for_target(cls, context: Context) -> list[Speculating]:
        """Selects come first. Another pass may then give a branch the shape that they need."""
        assert context.function.subtarget
        names = declared_pipeline(context.function.subtarget.backend.name).ssa
        found = map(PASSES.get, sorted(names, key=lambda name: name != _SELECTS))
        passes = (pass_() for pass_ in found if pass_ and issubclass(pass_, IfConversionPass))
        return [cls(context, pass_) for pass_ in passes if pass_.removes_branches]

    def convert(self, head: Block, nest: Nest) -> bool:
        lines = [mi.line for mi in head.conditional_branches() if mi.line is not None]
        return self._pass.convert_only(lines[:1], self._context, force=True)

    def blockers(self, head: Block, nest: Nest) -> list[Reason]:
        if self._pass.name != _SELECTS:
            return []
        hooks, analyses = self._context.hooks(SelectHooks), self._context.analyses
        attempt, _ = SelectExaminer(hooks, analyses.get(values), analyses.get(loops), None).examine(head)
        return attempt.reasons if attempt.stage is Stage.LEGALITY else []
