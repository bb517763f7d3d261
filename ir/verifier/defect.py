"""What a check reports."""

from collections.abc import Sequence
from typing import NamedTuple

from ..model.function import Block
from ..model.instr import MachineInstr
from ..problem import Flaw, Problem


class Defect(NamedTuple):
    at: MachineInstr | Block
    flaw: Flaw

    def problem(self, lines: Sequence[str]) -> Problem:
        """A block's token is looked for in its `successors:` and `liveins:` too."""
        first = self.at.line or 0
        last = first
        if isinstance(self.at, Block) and self.flaw.token:
            last = (self.at.instrs[0].line or 1) - 1 if self.at.instrs else min(first + 3, len(lines) - 1)
        row = next((row for row in range(first, last + 1) if self.flaw.find(lines[row])), first)
        return self.flaw.on(row, lines[row])
