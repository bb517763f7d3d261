"""ARM's and Thumb's loads and stores, with their addressing modes. Operands come without the predicate."""

import re
from collections.abc import Sequence

from ....ir.model.operand import NOREG, Kind, Operand
from ..arithmetic import add, shift, subtract
from ..lowering import MemoryAddress, StepWriter
from ..program import Expression

SHIFTS = {1: "asr", 2: "lsl", 3: "lsr", 4: "ror"}
"""By ARM_AM::ShiftOpc."""
# t2LDRBi12, LDRrs, STRH
_PLAIN = re.compile(r"(t2|t|)(LDR|STR)(|B|H|SB|SH)(i12|i8|s|rs|i|r|spi|)")
# t2LDR_POST, LDRB_PRE_IMM, and STRi_preidx, which finalize-isel turns into STR_PRE_IMM
_UPDATING = re.compile(r"(?:t2)?(LDR|STR)(|B|H|SB|SH)(?:_(PRE|POST)(?:_IMM|_REG)?|[ir]?_preidx)")
_FLOAT = re.compile(r"V(LDR|STR)([SD])")
_MULTIPLE = re.compile(r"(?:t2)?(?:LDM|STM)([ID][AB])")
_SIZES = {"": 4, "B": 1, "H": 2}
_MINUS_ZERO = -(1 << 31)
_NEW_BASE = "%.base"


def transfer(opcode: str, ops: Sequence[Operand], code: StepWriter) -> bool:
    """Says whether the instruction is a load or a store that is modelled."""
    if match := _UPDATING.fullmatch(opcode):
        return _updating(match, ops, code)
    address: MemoryAddress | None = None
    if match := _PLAIN.fullmatch(opcode):
        encoding, direction, data, form = match.groups()
        address = _address(encoding, data, form, ops[1:], code)
    elif match := _FLOAT.fullmatch(opcode):
        # Addressing mode 5: a count of words, and a bit for subtracting it.
        direction, data = match[1], ""
        offset = 4 * (ops[2].value & 0xFF) * (-1 if ops[2].value & 0x100 else 1)
        address = MemoryAddress(code.offset(ops[1], offset), 4 if match[2] == "S" else 8)
    if address:
        _access(direction, data, ops[0], address, code)
    return address is not None


def extent(opcode: str, ops: Sequence[Operand], code: StepWriter) -> MemoryAddress | None:
    """Where an instruction loads or stores several registers. Their values stay uninterpreted."""
    if match := _MULTIPLE.fullmatch(opcode):
        base, *registers = ops
        size = 4 * len(registers)
        return MemoryAddress(
            code.offset(base, {"IA": 0, "IB": 4, "DA": 4 - size, "DB": -size}[match[1]]), size
        )
    if opcode not in ("t2LDRDi8", "t2STRDi8", "LDRD", "STRD"):
        return None
    address = _displaced(ops[2], ops[3:], True, code)
    return address and address._replace(size=8)


def _access(direction: str, data: str, value: Operand, address: MemoryAddress, code: StepWriter) -> None:
    if direction == "STR":
        code.store(address, code.read(value))
    else:
        code.load(value, address, 32 * data.startswith("S"))


def _updating(match: re.Match[str], ops: Sequence[Operand], code: StepWriter) -> bool:
    """Writes the displaced address back, and accesses that (pre-indexed) or the old base (post-indexed)."""
    direction, data, when = match.groups()
    value, updated = ops[:2] if direction == "LDR" else ops[1::-1]
    if not (displaced := _displaced(ops[2], ops[3:], data not in ("", "B"), code)):
        return False
    # The load may overwrite the index register.
    code.assign(_NEW_BASE, displaced.value)
    place = code.read(ops[2] if when == "POST" else _NEW_BASE)
    _access(direction, data, value, MemoryAddress(place, _SIZES[data[-1:]], is_indexed=True), code)
    code.assign(updated, code.read(_NEW_BASE))
    return True


def _address(
    encoding: str, data: str, form: str, ops: Sequence[Operand], code: StepWriter
) -> MemoryAddress | None:
    size, (base, *rest) = _SIZES[data[-1:]], ops
    if (encoding, form) in (("t2", "s"), ("t", "r"), ("t", "")):
        index = _shifted(rest[0], "lsl", rest[1].value if form == "s" else 0, code)
        return MemoryAddress(code.apply(add(32), base, index), size, is_indexed=True)
    if encoding == "t":
        is_known = rest[0].kind is Kind.IMMEDIATE
        return MemoryAddress(code.offset(base, rest[0].value * size), size) if is_known else None
    address = _displaced(base, rest, not form, code)
    return address and address._replace(size=size)


def _displaced(
    base: Operand, by: Sequence[Operand], is_mode_3: bool, code: StepWriter
) -> MemoryAddress | None:
    """`by` is a signed offset, or else an optional index register and a number in addressing mode 2 or 3.

    That number holds an offset, or the amount that the index is shifted by, and above it a bit for
    subtracting. In mode 2 the kind of shift follows.
    """
    if len(by) not in (1, 2) or by[-1].kind is not Kind.IMMEDIATE:
        return None
    number = by[-1].value
    if len(by) == 1:
        return MemoryAddress(code.offset(base, 0 if number == _MINUS_ZERO else number))
    width = 8 if is_mode_3 else 12
    amount, subtracts = number % (1 << width), number >> width & 1
    if by[0].reg == NOREG:
        return MemoryAddress(code.offset(base, -amount if subtracts else amount))
    kind = 0 if is_mode_3 else number >> 13 & 7
    if kind and not (kind in SHIFTS and (0 < amount < 32 or (SHIFTS[kind], amount) == ("lsl", 0))):
        return None
    index = _shifted(by[0], SHIFTS.get(kind, ""), amount * bool(kind), code)
    return MemoryAddress(code.apply((subtract if subtracts else add)(32), base, index), is_indexed=True)


def _shifted(index: Operand, kind: str, amount: int, code: StepWriter) -> Expression:
    return code.apply(shift(kind, 32), index, code.constant(amount)) if amount else code.read(index)
