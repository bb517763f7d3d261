"""What a check reports."""

from collections.abc import Sequence
from typing import NamedTuple

from ..instr import MachineInstr
from ..model import Block
from ..operand import Kind
from ..problem import Flaw, Problem, Severity


class Finding(NamedTuple):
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


def operand_flaw(
    mi: MachineInstr, index: int, code: str, message: str, severity: Severity = Severity.ERROR
) -> Flaw:
    tokens = [
        op.reg or (op.text.partition(" ")[0] if op.kind is Kind.IMMEDIATE else op.text) for op in mi.operands
    ]
    return Flaw(tokens[index], code, message, severity, nth=tokens[:index].count(tokens[index]))
