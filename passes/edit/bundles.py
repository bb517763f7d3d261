"""Making a bundle: a BUNDLE header that sums up its members for the passes that do not look inside."""

from collections.abc import Sequence
from dataclasses import replace

from ...ir.model.instr import MachineInstr
from ...ir.model.operand import DEAD, DEF, IMPLICIT, INTERNAL, KILL, NOREG, UNDEF, register
from ...ir.target import mcid
from ..hooks.target import TargetHooks


def bundle(members: Sequence[MachineInstr], hooks: TargetHooks) -> MachineInstr:
    defs: list[str] = []
    dead: set[str] = set()
    units: set[int] = set()
    uses: dict[str, int] = {}
    inside = []
    for mi in members:
        operands = list(mi.operands)
        named = [] if mi.is_debug else [(i, op) for i, op in enumerate(operands) if op.reg not in ("", NOREG)]
        for index, op in named:
            if op.is_def:
                continue
            if units.issuperset(hooks.registers.units(op.reg)) if op.is_physical else op.reg in defs:
                operands[index] = op.with_flag(INTERNAL)
                if op.flags & KILL:
                    dead.add(op.reg)
            else:
                uses[op.reg] = uses.get(op.reg, op.flags & UNDEF) | op.flags & KILL
        for op in (op for _, op in named if op.is_def):
            (dead.add if op.flags & DEAD else dead.discard)(op.reg)
            if op.reg not in defs:
                defs.append(op.reg)
                # In LLVM only a register's first definition can make later reads internal.
                if op.is_physical and not op.flags & DEAD:
                    units.update(hooks.registers.units(op.reg))
        inside.append(mi.with_operands(operands))
    summary = [register(reg, IMPLICIT | DEF | DEAD * (reg in dead)) for reg in defs]
    summary += [register(reg, IMPLICIT | flags) for reg, flags in uses.items()]
    location = next(filter(None, (mi.debug_location for mi in members)), None)
    frame = tuple(
        flag for flag in ("frame-setup", "frame-destroy") if any(flag in mi.flags for mi in members)
    )
    header = replace(hooks.build("BUNDLE", summary, location), flags=frame)
    return header.with_memory(_merged_memory(members)).with_bundled(inside)


def _merged_memory(members: Sequence[MachineInstr]) -> tuple[str, ...]:
    """An access without a memory operand could be anywhere, and then so could the bundle's."""
    accesses = [mi.memory for mi in members if mi.has(mcid.MAY_LOAD | mcid.MAY_STORE)]
    if not accesses or not all(accesses):
        return ()
    return accesses[0] + tuple(
        operand for memory in accesses[1:] if memory != accesses[0] for operand in memory
    )
