"""Whether one late branch would beat two early ones."""

from __future__ import annotations

from .....ir.model.ssa import Values
from ....analyses.loops import LoopForest
from ....analyses.schedule import Schedule
from ....analyses.traces import Traces
from ....decisions import Cost, Reason, Term
from ....hooks.selects import SelectHooks
from ....hooks.target import Profit
from ....transforms.early_ifcvt.cost import waited_for
from ..branches import ON_ZERO
from .chain import Chain


def _size(chain: Chain) -> Profit:
    """A `CBZ` does alone what takes a compare and a branch."""
    branches = {block: block.terminators()[0] for block in (chain.links.head, chain.links.second)}
    now = tuple(Term("ccmp-test", 1 if mi.opcode in ON_ZERO else 2, block) for block, mi in branches.items())
    chained = Term("ccmp-compares", 2), Term("ccmp-branch", 1)
    cost = Cost("instructions", sum(t.amount for t in chained), sum(t.amount for t in now), chained, now)
    return Profit(
        Reason("ccmp-grows-code", branches=list(branches.values())) if cost.saving < 0 else None, cost
    )


class Scales:
    def __init__(self, hooks: SelectHooks, values: Values, loops: LoopForest) -> None:
        self.for_size = hooks.function.ir.has("minsize")
        self.schedule = Schedule(hooks, values)
        self.traces = Traces(self.schedule, values, loops, hooks.registers)

    def weigh(self, chain: Chain) -> Profit:
        self.traces.measure_depths(chain.links.second)
        if crash := self.traces.crash():
            return Profit(crash)
        if self.for_size and (size := _size(chain)).cost and size.cost.saving:
            return size
        delay, issue = self._delay(chain), self._issue(chain)
        return delay if delay.objection or not issue.objection else issue

    def forget(self, chain: Chain) -> None:
        """Drops the trace metrics that the chain will outdate. Call it before applying the chain."""
        self.traces.invalidate_for_joining(chain.links.head, chain.links.second, (), absorbs=False)

    def _delay(self, chain: Chain) -> Profit:
        """The one branch has to wait for both tests, and so a misprediction is found later."""
        head, second, _ = chain.links
        early, late = (self.traces.issue(block, block.first_terminator()) for block in (head, second))
        penalty = self.schedule.model.mispredict_penalty
        delay, limit = max(late.depth - early.depth, 0), 3 * penalty // 4
        terms = (Term("second-test-ready", late.depth), Term("first-test-ready", -early.depth))
        cost = Cost(
            "cycles",
            delay,
            limit,
            terms if delay else (),
            (Term("most-of-penalty", penalty),),
            notes=tuple(waited_for(late)) if delay else (),
            estimated=not self.schedule.exact,
        )
        objection = Reason("second-test-late", chain.compare, delay=delay, limit=limit)
        return Profit(objection if delay > limit else None, cost)

    def _issue(self, chain: Chain) -> Profit:
        """The second test's code must fit into the time that the first branch spends waiting anyway."""
        head, second, _ = chain.links
        idle = self.traces.issue(head, head.first_terminator()).depth
        usage = self.traces.usage_down_to(second)
        length, resource = self.schedule.bottleneck(usage)
        width = self.schedule.model.issue_width
        cost = Cost(
            "cycles",
            length,
            idle,
            (Term("issue", length),),
            (Term("first-test-ready", idle),),
            notes=(
                Reason("bound-by-resource" if resource else "bound-by-width", resource=resource, width=width),
            ),
            estimated=not self.schedule.exact,
        )
        objection = Reason("no-idle-cycles", second, count=usage[0], length=length, idle=idle)
        return Profit(objection if length > idle else None, cost)
