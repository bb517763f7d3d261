"""Which opcodes act on a condition, on every back end. Nothing else in mirls knows this.

LLVM's tables mark branches, calls, returns and predicate operands. They do not mark selects, conditional
traps or the registers that hold conditions, so those are listed here. The patterns follow LLVM's naming
habits and are tried on every back end, which also serves a fork whose tables mirls lacks.
"""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from .instrs import InstrDesc


class ControlKind(Enum):
    JUMP = auto()
    """A conditional jump."""
    EXIT = auto()
    """A conditional return or tail call."""
    CALL = auto()
    """A conditional call."""
    TRAP = auto()
    """A conditional trap."""
    INDIRECT = auto()
    """A jump or a call to a computed address, as through a jump table. No return is one."""
    SELECT = auto()
    PREDICATED = auto()
    """It has no effect unless a predicate or a lane's mask bit is set."""
    VALUE = auto()
    """It only computes with a condition, as `SETCC`, `ADC` and `CCMP` do."""

    @property
    def steers(self) -> bool:
        """Whether it decides which instruction runs next."""
        return self not in (ControlKind.SELECT, ControlKind.PREDICATED, ControlKind.VALUE)


class Listed(NamedTuple):
    control: ControlKind
    deciding: slice
    """Which of the registers that it reads decide, unless it reads a condition register."""


_SELECT = ControlKind.SELECT
_ALL, _FIRST, _SECOND, _LAST, _FIRST_TWO = slice(None), slice(1), slice(1, 2), slice(-1, None), slice(2)
_LISTED = [
    (re.compile(pattern), Listed(control, deciding))
    for control, deciding, pattern in [
        (_SELECT, _FIRST, r"G_SELECT|FSEL[DS]|BS[PL]v|VBS[PL]|(?:V9)?MOVR[ri][ri]|PseudoSELECT_"),
        (_SELECT, _SECOND, r"MOV[NZ]_[IDS]\d*(?:_|$)|OpSelect[SV]|MIPS_CCMOV"),
        (_SELECT, _FIRST_TWO, r"PseudoCC|Select(?:_|$)|QC_(?:SELECT|MV)"),
        (_SELECT, _LAST, r"CZERO_|VT_MASKC|TH_MV(?:EQ|NE)Z|(?:MASK|SEL)(?:EQ|NE)Z"),
        (_SELECT, _LAST, r"SELP_|SELECT_[IFV]\d+(?:_S)?$"),
        (_SELECT, _LAST, r"V?P?BLENDV|XXSEL|VSEL$|BI[TF]v|VBI[TF]|V_CNDMASK|PseudoVF?MERGE"),
        (_SELECT, _ALL, r"(?:CF)?CMOV|(?:t2)?F?CSEL|F128CSEL|(?:t2)?CS(?:INC|INV|NEG)"),
        (_SELECT, _ALL, r"VSEL|[IF]SEL|EVSEL|LOC(?!AL|K)"),
        (_SELECT, _ALL, r"(?:Pseudo(?:D_)?)?(?:SELECT|Select)|SEL(?:[_G]|R|FHR)|Sel[BT]"),
        (_SELECT, _ALL, r"tMOVCCr_pseudo|MOV[TF]_[IDS]\d*(?:_|$)|(?:V9)?F?MOV\w?_?[IFX]CC|C2_v?mux"),
        (_SELECT, _ALL, r"PS_[pvw]select|V6_vmux|S_CSELECT|MVE_VPSEL|VP?BLENDM"),
        (ControlKind.PREDICATED, _ALL, r"STOC|CondStore|V_CMPX_|S_\w+_SAVEEXEC_|SI_(?:IF|ELSE)$"),
        (ControlKind.PREDICATED, slice(-2, -1), r"VP?MASKMOV\w+mr$"),
        (ControlKind.PREDICATED, _FIRST, r"VP?MASKMOV\w+rm$"),
        (ControlKind.PREDICATED, _LAST, r"PseudoV[LS]\w+_MASK$"),
        (ControlKind.TRAP, _ALL, r"CondTrap|CL?[GF]?[RI]T$"),
        (ControlKind.TRAP, _ALL, r"T(?:EQ|NE|GEU?|LTU?)(?:_MM)?$|T[WD]I?$|T[IX]CCr[ri]"),
        (ControlKind.EXIT, _FIRST_TWO, r"CL?G?[IR]B(?:Return|Call)|BDN?ZLR"),
    ]
]  # fmt: skip

# By back end: flags and predicate registers, and their classes for code before register allocation.
_CONDITION_REGISTERS = {
    "AArch64": r"\$nzcv|\$p\d+|ppr\w*",
    "AMDGPU": r"\$scc|\$vcc(?:_lo)?",
    "ARM": r"\$cpsr|\$vpr|\$fpscr_nzcv|vccr",
    "AVR": r"\$sreg",
    "Hexagon": r"\$[pq][0-3]|predregs|hvxqr",
    "Lanai": r"\$sr",
    "LoongArch": r"\$fcc\d|cfr",
    "M68k": r"\$ccr",
    "MSP430": r"\$sr",
    "Mips": r"\$fcc\d|fcc",
    "PowerPC": r"\$cr\d\w*|\$carry|crrc|crbitrc",
    "Sparc": r"\$icc|\$fcc\d",
    "SystemZ": r"\$cc",
    "X86": r"\$eflags|\$k[0-7]|vk\d+wm",
}
_USUAL_FLAGS = r"\$(?:eflags|nzcv|cpsr|cc|sreg|sr|icc|scc)"
# Those that hold one bit for each lane of a vector.
_LANE_MASKS = {"AArch64": r"\$p\d+|ppr\w*", "ARM": r"\$vpr|vccr", "X86": r"\$k[0-7]|vk\d+wm"}
_HEXAGON_PREDICATED = 1 << 10
# These only turn the flags into a number when both of their arms are the zero register.
_FROM_ZEROS = re.compile(r"(?:t2)?CSIN[CV]")


@cache
def listed(opcode: str) -> Listed | None:
    return next((found for pattern, found in _LISTED if pattern.match(opcode)), None)


@cache
def holds_condition(backend: str, name: str) -> bool:
    """`name` is that of a physical register or of a register class. An unknown `backend` is empty."""
    pattern = _CONDITION_REGISTERS.get(backend) if backend else _USUAL_FLAGS
    return bool(pattern and re.fullmatch(pattern, name))


@cache
def holds_lane_mask(backend: str, name: str) -> bool:
    return backend in _LANE_MASKS and bool(re.fullmatch(_LANE_MASKS[backend], name))


def is_always_predicated(backend: str, desc: InstrDesc) -> bool:
    """Hexagon has an opcode of its own for the predicated form of each instruction."""
    return backend == "Hexagon" and bool(desc.ts_flags & _HEXAGON_PREDICATED)


def sets_from_flags(opcode: str) -> bool:
    return bool(_FROM_ZEROS.match(opcode))
