"""What Hexagon's opcode descriptors say about predication."""

from ....ir.target.instrs import InstrDesc

# Fields of TSFlags.
_PREDICATED, _ON_FALSE, _NEW_VALUE = 1 << 10, 1 << 11, 1 << 14

JUMP = "J2_jump"
PREDICATED_JUMPS = frozenset(f"J2_jump{sense}{kind}" for sense in "tf" for kind in ("", "pt", "new", "newpt"))
# What ends each hardware loop, and what may set it up.
LOOP_SETUPS = {f"ENDLOOP{n}": (f"J2_loop{n}i", f"J2_loop{n}r") for n in (0, 1)}


def is_predicated(desc: InstrDesc) -> bool:
    return bool(desc.ts_flags & _PREDICATED)


def runs_on_false(desc: InstrDesc) -> bool:
    return bool(desc.ts_flags & _ON_FALSE)


def reads_new_value(desc: InstrDesc) -> bool:
    return bool(desc.ts_flags & _NEW_VALUE)
