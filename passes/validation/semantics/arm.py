"""ARM and Thumb: nearly every instruction has a predicate, and some an optional definition of the flags."""

import re
from collections.abc import Iterable, Sequence

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import NOREG, Kind, Operand, immediate, register
from ....ir.target import mcid
from ..arithmetic import (
    NZCV_CONDITIONS,
    C,
    Formula,
    N,
    V,
    Z,
    binary,
    common_bits,
    compare,
    compare_negated,
    nzcv_of_floats,
    shift,
    with_carry,
)
from ..integers import extended, low, shifted
from ..lowering import Semantics, StepWriter, condition_code
from ..program import Expression, Test, Undecided, Write
from ..vocabulary import instructions
from .arm_memory import SHIFTS, extent, transfer

_CPSR, _ALWAYS, _EQ = "$cpsr", 14, 0
_JUMPS = frozenset("B tB t2B Bcc tBcc t2Bcc".split())
_SELECTS = frozenset(
    "MOVCCr t2MOVCCr MOVCCi t2MOVCCi MOVCCi16 t2MOVCCi16 VMOVScc VMOVDcc tMOVCCr_pseudo".split()
)
_OWN_CONDITION = _SELECTS | {"tBcc", "t2Bcc"}
_PLAIN_FORMS = {"BL_pred": "BL", "BLX_pred": "BLX", "BX_pred": "BX"}
_DATA = re.compile(
    r"(t2|t|)(ADD|SUB|RSB|ADC|SBC|AND|ORR|EOR|BIC|ORN|CMP|CMN|TST|TEQ|MOV|MVN|MUL|LSL|LSR|ASR|ROR)"
    r"(|r|i|z|ri|rr|rs|rsi|si|zrr|zrs|zrsi|ri12|i3|i8|i16|hir|hirr|r_TC|i32imm|spImm|spImm12)"
)
_COMPARES = {"CMP": "SUB", "CMN": "ADD", "TST": "AND", "TEQ": "EOR"}
_BINARY = {"ADD": "+", "SUB": "-", "AND": "&", "ORR": "|", "EOR": "^", "BIC": "& ~", "ORN": "| ~", "MUL": "*"}
_FLOAT_COMPARE = re.compile(r"VCMPE?(Z?)([SD])")
_WITH_FORMULA = re.compile(r"(?:t2?)?(MOVTi16|MLA|MLS|[US]BFX|[US]XT[BH])")
_SETS_ALL_FLAGS = re.compile(r"(?:t2?)?(?:ADD|SUB|RSB|RSC|ADC|SBC|CMP|CMN).*|FMSTAT")


def _predicate_index(mi: MachineInstr) -> int | None:
    """The predicate of a vector instruction of MVE is a mask of lanes, and an operand like any other."""
    return None if mi.opcode.startswith("MVE_") and not mi.has(mcid.PREDICABLE) else mi.desc.predicate_index


def _code(mi: MachineInstr) -> int:
    index = _predicate_index(mi)
    return _ALWAYS if index is None else condition_code(mi.operands[index].value, _ALWAYS + 1)


def _has_it_blocks(code: StepWriter, side: str) -> bool:
    if side not in code.notes:
        function = code.before if side == "input" else code.function
        code.notes[side] = any(mi.opcode == "t2IT" for mi in instructions(function))
    return code.notes[side]


def _it_conditions(it: MachineInstr) -> list[int]:
    """The mask ends in a 1. Each bit above that says whether a further instruction has the opposite."""
    first, mask = it.operands[0].value, it.operands[1].value & 15
    return [first, *(first ^ mask >> 3 - i & 1 for i in range(4 - (mask & -mask or 8).bit_length()))]


def _under(condition: int, mi: MachineInstr, code: StepWriter) -> MachineInstr:
    """The instruction with the predicate that the IT instructions give it."""
    if condition == _code(mi):
        return mi
    # Only thumb2-it must cover every predicate. After another pass, it may be yet to run again.
    may_follow = condition == _ALWAYS and _has_it_blocks(code, "input")
    if (index := _predicate_index(mi)) is None or code.is_input or may_follow:
        raise Undecided(f"the predicate of {mi.opcode} disagrees with the IT instructions")
    predicate = immediate(condition), register(NOREG if condition == _ALWAYS else _CPSR)
    return mi.with_operands((*mi.operands[:index], *predicate, *mi.operands[index + 2 :]))


class ARMSemantics(Semantics):
    stack_pointer, flags = "$sp", _CPSR
    unnamed = ("$lr",)
    ignored = frozenset(["$itstate"])
    unobserved = frozenset(["$pc", "$lr", "$apsr_nzcv", "$fpscr", "$zr"])
    rounding = ("$fpscr_rm",)

    def callee_saved(self) -> Iterable[str]:
        # Darwin's convention does not keep $r9.
        name = "csr_ios" if self.subtarget.triple.is_darwin else "csr_aapcs"
        return self.preserved(name) - {"$lr"}

    def kept_flags(self, opcode: str) -> int:
        return 0 if _SETS_ALL_FLAGS.fullmatch(opcode) else C | V

    def formula(self, opcode: str) -> Formula | None:
        name = match[1] if (match := _WITH_FORMULA.fullmatch(opcode)) else ""
        is_signed = name[:1] == "S"
        if name[1:3] == "XT":
            width = 8 if name[3] == "B" else 16
            return Formula(32, lambda a, turn=0: extended(shifted("ror", a, 8 * turn, 32), width, is_signed))
        return {
            "MOVTi16": Formula(32, lambda old, half: low(old, 16) | half << 16),
            "MLA": Formula(32, lambda a, b, c: a * b + c),
            "MLS": Formula(32, lambda a, b, c: c - a * b),
            **dict.fromkeys(
                ["UBFX", "SBFX"],
                Formula(32, lambda a, at, top: extended(a >> at % 32, top % 32 + 1, is_signed)),
            ),
        }.get(name)

    def check_bundle(self, members: Sequence[MachineInstr]) -> None:
        """The members of an IT block run one after the other."""

    def as_executed(self, instrs: list[MachineInstr], code: StepWriter) -> list[MachineInstr]:
        """Once there are IT instructions, the processor goes by them and not by the predicates."""
        if not (_has_it_blocks(code, "own") or _has_it_blocks(code, "input")):
            return instrs
        executed: list[MachineInstr] = []
        conditions: list[int] = []
        for mi in instrs:
            if mi.opcode == "t2IT":
                if conditions:
                    raise Undecided("an IT instruction stands inside an IT block")
                conditions = _it_conditions(mi)
            elif mi.has(mcid.META) or (mi.opcode in _OWN_CONDITION and not conditions):
                executed.append(mi)
            else:
                executed.append(_under(conditions.pop(0) if conditions else _ALWAYS, mi, code))
        if conditions:
            raise Undecided("an IT block runs past the end of its basic block")
        return executed

    def lower(self, mi: MachineInstr, code: StepWriter) -> None:
        opcode, ops = mi.opcode, mi.operands
        test = code.flags(NZCV_CONDITIONS[_code(mi)]) if _code(mi) < _ALWAYS else None
        if opcode in _JUMPS:
            code.branch(test, ops[0].value)
        elif opcode in ("tCBZ", "tCBNZ"):
            zero = code.apply(compare(32), ops[0], code.constant(0))
            code.branch(Test(zero, NZCV_CONDITIONS[_EQ + (opcode == "tCBNZ")], 0xFFFF), ops[1].value)
        elif opcode in _SELECTS:
            code.select(ops[0], test, code.read(ops[2], 32), code.read(ops[1]))
        else:
            with code.when(test, code.unwritten(mi) if test else ()):
                self._unpredicated(mi, code)

    def _unpredicated(self, mi: MachineInstr, code: StepWriter) -> None:
        opcode, infos = mi.opcode, mi.desc.operands
        dropped = {index for index, info in enumerate(infos) if info.is_optional_def}
        sets_flags = any(mi.operands[index].reg == _CPSR for index in dropped)
        # Whatever its operand says, a 16-bit instruction sets the flags just when it is outside an IT block.
        if dropped and opcode[0] == "t" and opcode[1] != "2":
            sets_flags = _code(mi) == _ALWAYS
        if (index := _predicate_index(mi)) is not None:
            dropped |= {index, index + 1}
        ops = [op for index, op in enumerate(mi.operands) if index not in dropped]
        named = [op for op in ops if not op.is_implicit]
        if not any(op.reg == "$pc" for op in ops):
            if (match := _DATA.fullmatch(opcode)) and _data(match, named, sets_flags, code):
                return
            if self._other(mi, named, code):
                return
        # A return that does not pop the program counter goes where $lr says, without naming it.
        needs_link = mi.is_return and not any(op.is_def and op.reg == "$pc" for op in ops)
        desc = self.desc(_PLAIN_FORMS.get(opcode, opcode))
        address = extent(opcode, named, code)
        code.opaque(mi, ops, desc, ["$lr"] * needs_link, [_CPSR] * sets_flags, address)

    def _other(self, mi: MachineInstr, ops: Sequence[Operand], code: StepWriter) -> bool:
        """Says whether the instruction is one that is modelled."""
        opcode = mi.opcode
        if opcode in ("tLDRpci", "t2LDRpci", "LDRcp") and (number := code.pooled(ops[1])) is not None:
            code.assign(ops[0], code.constant(number, 32))
        elif (match := _FLOAT_COMPARE.fullmatch(opcode)) and not code.may_raise(mi):
            flags = nzcv_of_floats(32 if match[2] == "S" else 64)
            code.assign("$fpscr_nzcv", code.apply(flags, ops[0], code.constant(0) if match[1] else ops[1]))
        elif opcode in ("tADDrSPi", "tADDspi", "tSUBspi") and ops[2].kind is Kind.IMMEDIATE:
            code.assign(ops[0], code.offset(ops[1], ops[2].value * (-4 if "SUB" in opcode else 4)))
        elif opcode == "FMSTAT":
            code.assign(_CPSR, code.low(code.read("$fpscr_nzcv"), 4))
        elif opcode in ("VMOVS", "VMOVD", "VMOVRS", "VMOVSR"):
            code.assign(ops[0], code.read(ops[1]))
        else:
            return transfer(opcode, ops, code)
        return True

    def bits_of(self, reg: str) -> int:
        return 0 if reg.startswith("$fpscr") else super().bits_of(reg)


def _data(match: re.Match[str], ops: Sequence[Operand], sets_flags: bool, code: StepWriter) -> bool:
    """A data-processing instruction. Says whether it is one that is modelled."""
    _, name, form = match.groups()
    to, sources = (None, list(ops)) if name in _COMPARES else (ops[0], list(ops[1:]))
    name, sets_flags = _COMPARES.get(name, name), sets_flags or to is None
    if match[0] == "tRSB":
        sources.append(immediate(0))
    how = sources.pop().value if form.endswith(("rs", "si")) else 0
    if len(sources) != (1 if name in ("MOV", "MVN") else 2) or (
        how and (how & 7 not in SHIFTS or not 0 < how >> 3 < 32)
    ):
        return False
    first, second = code.read(sources[0], 32), code.read(sources[-1], 32)
    if how:
        second = code.apply(shift(SHIFTS[how & 7], 32), second, code.constant(how >> 3))
    if name == "RSB":
        name, first, second = "SUB", second, first
    value: Expression
    if name in ("ADC", "SBC"):
        value, outcome = (code.apply(op, first, second, code.flag(C)) for op in with_carry(name == "SBC", 32))
        code.assign(to, value, code.flag_writes(N | Z | C | V, outcome) if sets_flags else ())
        return True
    if name in ("MOV", "MVN"):
        value = second if name == "MOV" else code.apply(binary("| ~", 32), code.constant(0), second)
    elif name in _BINARY:
        value = code.apply(binary(_BINARY[name], 32), first, second)
    elif sources[1].reg or 0 < sources[1].value < 32:
        value = code.apply(shift(name.lower(), 32), first, second)
    else:
        return False
    flags: list[Write] = []
    if sets_flags and name in ("ADD", "SUB"):
        code.assign(_CPSR, code.apply((compare if name == "SUB" else compare_negated)(32), first, second))
    elif sets_flags:
        # The overflow is left alone. So is the carry, unless the shifter sets it.
        tested = (first, second) if name == "AND" else (value, value)
        flags = code.flag_writes(N | Z, code.apply(common_bits(32), *tested))
        if how or name.lower() in SHIFTS.values() or not (sources[-1].reg or 0 <= sources[-1].value < 256):
            flags += code.unknown_flags(
                C, f"{match[0]} {how}" if how else match[0], first, code.read(sources[-1], 32)
            )
    if to or flags:
        code.assign(to, value, flags)
    return True
