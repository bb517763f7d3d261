"""The definitions and uses of virtual registers."""

from collections import defaultdict

from ...ir.model.instr import MachineInstr
from ...ir.model.operand import DEF
from ...ir.model.ssa import Values
from . import Analyses


def values(analyses: Analyses) -> Values:
    return Values(analyses.function)


def users(analyses: Analyses) -> dict[str, list[MachineInstr]]:
    """The instructions that read each virtual register, debug instructions included."""
    found = defaultdict(list)
    for block in analyses.function:
        for mi in block.instrs:
            for reg in {op.reg for op in mi.operands if op.reg[:1] == "%" and not op.flags & DEF}:
                found[reg].append(mi)
    return dict(found)
