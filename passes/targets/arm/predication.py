"""Which ARM and Thumb2 instructions can be predicated."""

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEAD, DEF, UNDEF
from ....ir.target import mcid
from ....ir.target.subtarget import Subtarget
from ...hooks.target import generic_rule
from .branches import INDIRECT
from .conditions import CPSR

# Fields of TSFlags.
_SETS_FLAGS_OUTSIDE_IT = 1 << 19
_DOMAIN_SHIFT, _DOMAIN_MASK, _DOMAIN_NEON = 15, 15, 2

_NARROW_ARITHMETIC = frozenset(
    """tADC tADDi3 tADDi8 tADDrr tAND tASRri tASRrr tBIC tEOR tLSLri tLSLrr tLSRri tLSRrr tMUL tMVN tORR
    tROR tRSB tSBC tSUBi3 tSUBi8 tSUBrr""".split()
)
_ALWAYS_FIT_FOR_RESTRICTED_IT = frozenset(
    """tADDrSPi tCMNz tCMPi8 tCMPr tTST tLDRBi tLDRBr tLDRHi tLDRHr tLDRSB tLDRSH tLDRi tLDRr tLDRspi
    tSTRBi tSTRBr tSTRHi tSTRHr tSTRi tSTRr tSTRspi""".split()
)
# These fit unless one of the given operands is $pc.
_FIT_WITHOUT_PC = {
    **dict.fromkeys(["tADDspr", "tBLXr", "tBLXr_noip"], (2,)),
    **dict.fromkeys(["tADDrSP", "tBX"], (0,)),
    **dict.fromkeys(["tCMPhir", "tMOVr"], (0, 1)),
    "tADDhirr": (0, 2),
}


def drops_flags_when_predicated(mi: MachineInstr) -> bool:
    """16-bit arithmetic sets the flags only outside an IT block."""
    return bool(mi.desc.ts_flags & _SETS_FLAGS_OUTSIDE_IT)


def _sets_live_flags(mi: MachineInstr) -> bool:
    return any(op.reg == CPSR and op.flags & (DEF | DEAD | UNDEF) == DEF for op in mi.operands)


def _is_indirect_call(mi: MachineInstr) -> bool:
    return mi.is_call and any(info.reg_class and not info.is_predicate for info in mi.desc.operands)


def _fits_restricted_it(mi: MachineInstr) -> bool:
    if mi.opcode in _NARROW_ARITHMETIC or mi.opcode == "tMOVi8":
        return not _sets_live_flags(mi)
    if mi.opcode in _FIT_WITHOUT_PC:
        return all(mi.operands[index].reg != "$pc" for index in _FIT_WITHOUT_PC[mi.opcode])
    return mi.opcode in _ALWAYS_FIT_FOR_RESTRICTED_IT


def why_unpredicable(mi: MachineInstr, subtarget: Subtarget, restricted_it: bool) -> str | None:
    if mi.bundled:
        return "bundle"
    if not mi.properties & mcid.PREDICABLE:
        return "arm-call" if mi.opcode in ("BL", "BLX") else generic_rule(mi)
    if mi.opcode in _NARROW_ARITHMETIC and _sets_live_flags(mi):
        return "arm-narrow-flags"
    if mi.desc.ts_flags >> _DOMAIN_SHIFT & _DOMAIN_MASK == _DOMAIN_NEON:
        return "arm-neon"
    if (mi.is_return or mi.opcode in INDIRECT) and subtarget.has("harden-sls-retbr"):
        return "arm-sls-retbr"
    if subtarget.has("harden-sls-blr") and _is_indirect_call(mi):
        return "arm-sls-blr"
    return "arm-restricted-it" if restricted_it and not _fits_restricted_it(mi) else None
