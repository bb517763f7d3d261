"""Whether selects would beat the branch.

Converting gets a budget of cycles: half of what a misprediction costs. It can delay the code in two ways.
The CPU has to issue both arms, and each select has to wait for three inputs where a predicted branch
waits for none. Each way is estimated as a `_Delay`, a sum of named terms, and the region converts if no
delay exceeds the budget. The sum that decides is also the one that the user is shown.

The formulas are those of EarlyIfConverter::shouldConvertIf.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.ssa import Values
from ...analyses.loops import LoopForest
from ...analyses.schedule import Schedule
from ...analyses.traces import Issue, Traces
from ...decisions import Cost, Reason, Term
from ...hooks.selects import SelectHooks
from ...hooks.target import Profit
from .invariance import Invariance
from .region import SSARegion

_LONGEST_CHAIN = 12


class _Delay(NamedTuple):
    terms: tuple[Term, ...]
    notes: tuple[Reason, ...]
    objection: Reason
    """The reason to give if the delay is over the budget."""
    figures: dict[str, int]
    """The numbers of llc's optimisation remark, under its names for them."""

    @property
    def cycles(self) -> int:
        return max(int(sum(term.amount for term in self.terms)), 0)


class _SelectInput(NamedTuple):
    phi: MachineInstr
    source: Block | None
    """The block that the value comes from. None stands for the condition."""
    ready: Issue
    select_cycles: int
    needed_at: int
    """The last cycle at which the select's result can come without lengthening the critical path."""

    @property
    def lateness(self) -> int:
        return max(self.ready.depth + self.select_cycles - self.needed_at, 0)


class SelectCosts:
    def __init__(self, hooks: SelectHooks, values: Values, loops: LoopForest) -> None:
        self._invariance = Invariance(hooks, values, loops)
        self._schedule = Schedule(hooks, values)
        self._penalty = self._schedule.model.mispredict_penalty
        self._budget = self._penalty // 2
        self.traces = Traces(self._schedule, values, loops, hooks.registers)

    def weigh(self, region: SSARegion) -> tuple[Profit, dict[str, int]]:
        """The verdict, and the numbers that llc's remark would give."""
        if objection := self._invariance.objection(region):
            return Profit(objection), {}
        # Traces are cached as in LLVM, so measuring one that LLVM skips could change a later verdict.
        for estimate in (self._issuing_both_arms, self._waiting_for_inputs):
            delay = estimate(region)
            if is_too_long := delay.cycles > self._budget:
                break
        if crash := self.traces.crash():
            return Profit(crash), {}
        cost = Cost(
            "cycles",
            delay.cycles,
            self._budget,
            delay.terms if delay.cycles else (),
            (Term("half-penalty", self._penalty),),
            notes=delay.notes,
            estimated=not self._schedule.exact,
        )
        objection = delay.objection if is_too_long else None
        return Profit(objection, cost), delay.figures | {"CritLimit": self._budget}

    def _issuing_both_arms(self, region: SSARegion) -> _Delay:
        """The cycles that the busiest resource needs for both arms, beyond the shorter way's own time."""
        ways = region.true_pred, region.false_pred
        for way in ways:
            self.traces.measure(way)
        shorter = min(map(self.traces.critical_path, ways))
        usage = self.traces.usage(region.false_pred, [] if region.true is region.tail else [region.true])
        length, resource = self._schedule.bottleneck(usage)
        bound = "bound-by-resource" if resource else "bound-by-width"
        return _Delay(
            (Term("issue", length), Term("shorter-path", -shorter)),
            (Reason(bound, resource=resource, width=self._schedule.model.issue_width),),
            Reason("not-enough-ilp", count=usage[0], length=length, shorter=shorter, limit=self._budget),
            {"ResLength": length, "MinCrit": shorter},
        )

    def _inputs(self, region: SSARegion) -> Iterator[_SelectInput]:
        traces, head, tail = self.traces, region.head, region.tail
        traces.measure(head, to_the_end=True)
        condition = traces.issue(head, head.first_terminator())
        traces.measure(tail)
        length = traces.critical_path(tail)
        for index, (phi, _, cycles) in enumerate(region.merges):
            needed_at = length - traces.height(tail, index)
            yield _SelectInput(phi, None, condition, cycles.condition, needed_at)
            for way, select_cycles in ((region.true_pred, cycles.true), (region.false_pred, cycles.false)):
                yield _SelectInput(phi, way, traces.arrival(phi, way), select_cycles, needed_at)

    def _waiting_for_inputs(self, region: SSARegion) -> _Delay:
        """The cycles that the latest input of any select adds to the critical path."""
        latest: dict[Block | None, _SelectInput] = {}
        for found in self._inputs(region):
            if found.source not in latest or found.lateness > latest[found.source].lateness:
                latest[found.source] = found
        condition = latest.pop(None)
        short, long = sorted(latest.values(), key=lambda found: found.lateness)
        worst = long if long.lateness > condition.lateness else condition

        each = [
            Reason("value-adds" if found.source else "condition-adds", found.source, extra=found.lateness)
            for found in (condition, long, short)
        ]
        late = Reason("value-from" if worst.source else "the-condition", worst.source)
        return _Delay(
            (
                Term("value-ready" if worst.source else "condition-ready", worst.ready.depth, worst.source),
                Term("select", worst.select_cycles),
                Term("needed-at", -worst.needed_at),
            ),
            (Reason("inputs-add", delays=each), *(waited_for(worst.ready) if worst.lateness else ())),
            Reason("critical-path-too-long", worst.phi, late=late, extra=worst.lateness, limit=self._budget),
            {"CondCycles": condition.lateness, "ShortCycles": short.lateness, "LongCycles": long.lateness},
        )


def waited_for(end: Issue) -> list[Reason]:
    """A note that lists the instructions that `end` waits for, each with the cycles that it adds."""
    steps: list[Reason] = []
    while end.waits_for and len(steps) < _LONGEST_CHAIN:
        steps.append(Reason("chain-step", end.waits_for.instr, cycles=end.depth - end.waits_for.depth))
        end = end.waits_for
    if end.waits_for:
        steps.append(Reason("chain-start", cycles=end.depth))
    return [Reason("critical-chain", steps=steps[::-1])] if steps else []
