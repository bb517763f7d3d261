"""Live-ins and `killed` and `dead` flags for generated code, worked out from its text without mirls."""

import re
from dataclasses import dataclass, field

_OPERAND = re.compile(r"(implicit-def |def |undef )?\$(\w+)")


@dataclass(eq=False)
class Block:
    instrs: list[str]
    succs: list["Block"] = field(default_factory=list)
    live_in: frozenset[str] = frozenset()


class Liveness:
    """`units` maps each tracked register to its indivisible parts."""

    def __init__(self, units):
        self.units = units

    def _roles(self, instr):
        """Each tracked register operand, and whether it is written."""
        for match in _OPERAND.finditer(instr):
            if match[2] in self.units and match[1] != "undef " and not instr.startswith(("DBG_", "CFI_")):
                yield match, bool(match[1]) or match.start() < instr.find(" = ")

    def _named(self, instr, written):
        return {
            unit for match, role in self._roles(instr) if role == written for unit in self.units[match[2]]
        }

    def before(self, instr, live):
        return live - self._named(instr, True) | self._named(instr, False)

    def after_each(self, block):
        """From the last instruction to the first: its index, and what is live after it."""
        live = frozenset().union(*(succ.live_in for succ in block.succs))
        for index in reversed(range(len(block.instrs))):
            instr = block.instrs[index]
            yield index, live
            live = self.before(instr, live)
        block.live_in = live

    def solve(self, blocks):
        for block in blocks:
            block.live_in = frozenset()
        old = None
        while old != (old := [block.live_in for block in blocks]):
            for block in reversed(blocks):
                list(self.after_each(block))

    def flagged(self, instr, live, kills):
        """`live` is what is live after it."""
        surviving = live - self._named(instr, True)
        for match, written in reversed(list(self._roles(instr))):
            unneeded = (live if written else surviving).isdisjoint(self.units[match[2]])
            if unneeded and (written or kills):
                at = match.start(2) - 1
                instr = f"{instr[:at]}{'dead' if written else 'killed'} {instr[at:]}"
        return instr

    def outermost(self, live):
        whole = [reg for reg, units in self.units.items() if live.issuperset(units)]
        return [a for a in whole if not any(set(self.units[a]) < set(self.units[b]) for b in whole)]
