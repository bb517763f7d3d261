"""One function's run of `x86-cmov-conversion`."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from .....ir.model.function import Block
from .....ir.model.ssa import Values
from ....analyses.dominators import reverse_post_order
from ....analyses.loops import Loop, loops
from ....analyses.registers import users
from ....analyses.schedule import Schedule
from ....decisions import Attempt, Conversion, Decision, Reason, Stage
from ....framework.base import Context, Statistic
from ....options import flag, integer
from ..selects import X86SelectHooks
from . import rewrite
from .cost import LoopEstimate
from .groups import Group, groups_in, is_cmov, loads

DEBUG_TYPE = "x86-cmov-conversion"
THRESHOLD = integer("x86-cmov-converter-threshold", 4, "fewest cycles that branches must save a loop")
FORCE_LOADS = flag("x86-cmov-converter-force-mem-operand", "turn CMOVs that load into branches", default=True)
FORCE_ALL = flag("x86-cmov-converter-force-all", "turn all CMOVs into branches")


class CmovExpander:
    def __init__(self, context: Context) -> None:
        self.context, self.function, self.record = context, context.function, context.record
        self.hooks = context.hooks(X86SelectHooks)
        self.users = users(context.analyses)
        self.rest_of: dict[Block, Block] = {}
        """Where the code after a block's last converted group is now."""

    @cached_property
    def values(self) -> Values:
        return Values(self.function)

    def run(self) -> bool:
        options, analyses = self.context.options, self.context.analyses
        forest = analyses.get(loops)
        outer = {loop.parent for loop in forest.innermost_first}
        bodies: dict[Loop | None, list[Block]] = {
            loop: [] for loop in forest.innermost_first if loop not in outer
        }
        for block in analyses.get(reverse_post_order):
            if (loop := forest.loop_of.get(block)) in bodies:
                bodies[loop].append(block)

        for block in list(self.function):
            loop = forest.loop_of.get(block)
            added = self._convert_regardless(
                block, Reason("cmov-in-outer-loop" if loop else "cmov-not-in-loop")
            )
            # LLVM lists new blocks after all the others of their loop, and walks them in that order.
            bodies.get(loop, []).extend(added)
        if not options[FORCE_ALL]:
            self.users = users(analyses) if self.record.conversions else self.users
            for blocks in bodies.values():
                self._convert_in_loop(blocks)
        return bool(self.record.conversions)

    def convert_at(self, line: int) -> bool:
        for block in self.function:
            for group in groups_in(block, self.users, with_loads=True):
                if not group.obstacle and any(cmov.line == line for cmov in group.cmovs):
                    self.rest_of.clear()
                    self._convert(group, [Reason("cmov-forced")] * len(group.cmovs))
                    return True
        return any(conversion.line == line for conversion in self.record.conversions)

    def _convert_regardless(self, block: Block, otherwise: Reason) -> list[Block]:
        """Converts the groups that need no cost model. The others get a reason, which a loop may replace."""
        options, added = self.context.options, list[Block]()
        for mi in filter(is_cmov, block.instrs):
            if "unpredictable" in mi.flags:
                self._keep(Group(block, [mi], None), Stage.SHAPE, Reason("cmov-unpredictable"))
        for group in list(groups_in(block, self.users, with_loads=True)):
            load = next(filter(loads, group.cmovs), None)
            if options[FORCE_ALL] or (load and options[FORCE_LOADS]):
                if group.obstacle:
                    self._keep(group, Stage.SHAPE, group.obstacle)
                else:
                    motive = Reason("cmov-forced" if options[FORCE_ALL] else "cmov-loads", load)
                    added += self._convert(group, [motive] * len(group.cmovs))
                continue
            self._keep(group, Stage.PROFIT, otherwise)
            loading = group._replace(cmovs=list(filter(loads, group.cmovs)))
            self._keep(loading, Stage.PROFIT, Reason("cmov-load-allowed", option=f"-{FORCE_LOADS.name}"))
        return added

    def _convert_in_loop(self, blocks: list[Block]) -> None:
        self.rest_of.clear()
        groups = []
        for group in (group for block in blocks for group in groups_in(block, self.users, with_loads=False)):
            if group.obstacle:
                self._keep(group, Stage.SHAPE, group.obstacle)
            else:
                groups.append(group)
        if not groups:
            return
        estimate = LoopEstimate(blocks, groups, Schedule(self.hooks, self.values))
        objection = estimate.objection(self.context.options[THRESHOLD])
        for group in groups:
            if reason := objection or estimate.objection_to(group, self.users):
                self._keep(group, Stage.PROFIT, reason)
            else:
                self._convert(group, map(estimate.motive, group.cmovs))

    def _keep(self, group: Group, stage: Stage, reason: Reason) -> None:
        decision = Decision(group.block, [Attempt("cmov", (), stage, [reason])], 0)
        for cmov in group.cmovs:
            self.record.decisions[cmov.line] = decision

    def _convert(self, group: Group, motives: Iterable[Reason]) -> tuple[Block, Block]:
        head = self.rest_of.get(group.block, group.block)
        arm, tail = rewrite.convert(head, group.cmovs, self.hooks, self.values)
        self.rest_of[group.block] = tail
        decision = Decision(group.block, [Attempt("cmov", (), Stage.APPLY)], 0)
        pairs = zip(group.cmovs, motives, strict=True)
        conversions = [Conversion(cmov.line, decision, 1, account=motive) for cmov, motive in pairs]
        self.record.conversions += conversions
        self.record.step(
            Reason("cmov-converted", conversion=conversions[0], cmovs=group.cmovs), self.function
        )
        self.context.statistics[Statistic(DEBUG_TYPE, "Number of optimized CMOV-groups")] += 1
        self.context.trace(DEBUG_TYPE, f"{group.block}: a branch replaces {len(conversions)} CMOV")
        return arm, tail
