"""ARM and Thumb: nearly every instruction has a predicate, and some an optional definition of the flags."""

import re
from collections.abc import Iterable, Sequence

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import Kind, Operand
from ....ir.target import mcid
from ..arithmetic import NZCV_CONDITIONS, add, compare, compare_negated, flags_of_result, subtract
from ..estimates import BINARY, Estimate, binary, extension, shift, shifted
from ..lowering import Semantics, StepWriter
from ..program import Apply, Expression, Test, Undecided
from ..terms import Operator

_CPSR, _ALWAYS, _EQ = "$cpsr", 14, 0
_JUMPS = frozenset("B tB t2B Bcc tBcc t2Bcc".split())
_COPIES = frozenset(
    "MOVr MOVr_TC tMOVr t2MOVr MOVi MOVi16 t2MOVi t2MOVi16 tMOVi8 MOVi32imm t2MOVi32imm".split()
)
_COMPLEMENTS = frozenset(["MVNi", "t2MVNi"])
_SELECTS = frozenset("MOVCCr t2MOVCCr MOVCCi t2MOVCCi MOVCCi16 t2MOVCCi16 VMOVScc VMOVDcc".split())
_COMPARES = {
    **dict.fromkeys("CMPri CMPrr t2CMPri t2CMPrr tCMPi8 tCMPr tCMPhir".split(), compare(32)),
    **dict.fromkeys(["CMNri", "t2CMNri"], compare_negated(32)),
}
# The result, and the flags where they are set.
_SUMS = {
    **dict.fromkeys("ADDri t2ADDri t2ADDri12 tADDi3 tADDi8".split(), (add(32), compare_negated(32))),
    **dict.fromkeys(
        "SUBri t2SUBri t2SUBri12 tSUBi3 tSUBi8 SUBrr t2SUBrr tSUBrr".split(), (subtract(32), compare(32))
    ),
}
_MOVED_FLAGS = Operator("flags", estimate=flags_of_result(32))
_PLAIN_FORMS = {"BL_pred": "BL", "BLX_pred": "BLX", "BX_pred": "BX"}

_BINARY = {"ADD": "add", "SUB": "sub", "MUL": "mul", "AND": "and", "TST": "and", "ORR": "or"}
_BINARY |= {"EOR": "xor", "TEQ": "xor", "BIC": "andn"}
_SHIFTS = ("lsl", "asr", "lsl", "lsr", "ror", "ror", "lsl", "lsl")
_INTEGER = re.compile(r"(?:t2?)?([A-Z]+)(|r|i|ri|rr|rs|rsi|si|i16|pci|cp)")


def _shifted(value: int, encoded: int) -> int:
    return shifted(_SHIFTS[encoded & 7], value, encoded >> 3, 32)


_ESTIMATES = {
    "RSB": Estimate(32, lambda a, b=0: b - a),
    "MVN": Estimate(32, lambda a: ~a),
    "MOVT": Estimate(32, lambda low, high: low & 0xFFFF | high << 16),
    "MLA": Estimate(32, lambda a, b, c: a * b + c),
    "UBFX": Estimate(32, lambda a, low, width: a >> low & (1 << width) - 1, narrows=True),
    **{name.upper(): shift(name, 32) for name in ("lsl", "lsr", "asr")},
    **{name: binary(plain, 32) for name, plain in _BINARY.items()},
}


def _predicate_index(mi: MachineInstr) -> int | None:
    """The predicate of a vector instruction of MVE is a mask of lanes, and an operand like any other."""
    return None if mi.opcode.startswith("MVE_") and not mi.has(mcid.PREDICABLE) else mi.desc.predicate_index


def _code(mi: MachineInstr) -> int:
    index = _predicate_index(mi)
    return _ALWAYS if index is None else mi.operands[index].value


def _test(flags: Expression, condition: int) -> Test | None:
    return Test(flags, NZCV_CONDITIONS[condition & 15], 0xFFFF) if condition != _ALWAYS else None


class ARMSemantics(Semantics):
    flags = (_CPSR,)
    ignored = frozenset(["$itstate"])
    unobserved = frozenset(["$pc", "$lr", "$apsr_nzcv", "$fpscr", "$zr"])

    def callee_saved(self) -> Iterable[str]:
        # Darwin's convention does not keep $r9.
        name = "csr_ios" if self.subtarget.triple.is_darwin else "csr_aapcs"
        return self.preserved(name) - {"$lr"}

    def estimate(self, opcode: str) -> Estimate | None:
        name, form = match.groups() if (match := _INTEGER.fullmatch(opcode)) else ("", "")
        if form in ("rs", "rsi") and name in _BINARY:
            compute = BINARY[_BINARY[name]]
            return _ESTIMATES[name]._replace(compute=lambda a, b, how: compute(a, _shifted(b, how)))
        if opcode == "MOVsi":
            return Estimate(32, _shifted, narrows=True)
        if name in ("UXTB", "UXTH", "SXTB", "SXTH"):
            extend = extension(8 if name[3] == "B" else 16, name[0] == "S", 32)
            return extend._replace(compute=lambda a, turn=0: extend.compute(shifted("ror", a, 8 * turn, 32)))
        if name == "LDR" and form in ("pci", "cp"):
            return Estimate(32, lambda value, *_: value)
        return None if "s" in form else _ESTIMATES.get(name)

    def estimate_flags(self, bits: int) -> Estimate:
        return flags_of_result(bits)

    def check_bundle(self, members: Sequence[MachineInstr]) -> None:
        """The processor goes by the IT instruction, so that must say what the predicates say."""
        if not members or members[0].opcode != "t2IT":
            return
        first, mask = (op.value for op in members[0].operands[:2])
        count = 5 - (mask & -mask).bit_length()
        wanted = [first, *(first ^ mask >> 3 - slot & 1 for slot in range(count - 1))]
        if wanted != [_code(mi) for mi in members[1:] if not mi.has(mcid.META)]:
            raise Undecided("an IT instruction disagrees with the predicates in its bundle")

    def lower(self, mi: MachineInstr, code: StepWriter) -> None:
        opcode, ops = mi.opcode, mi.operands
        test = _test(code.read(_CPSR), _code(mi))
        if opcode == "t2IT":
            if not code.is_bundled(mi):
                raise Undecided("an IT instruction stands outside a bundle")
        elif opcode in _JUMPS:
            code.branch(test, ops[0].value)
        elif opcode in ("tCBZ", "tCBNZ"):
            zero = code.apply(compare(32), ops[0], code.constant(0))
            code.branch(_test(zero, _EQ + (opcode == "tCBNZ")), ops[1].value)
        elif opcode in _SELECTS:
            code.select(ops[0], test, code.read(ops[2], 32), code.read(ops[1]))
        elif opcode == "tMOVCCr_pseudo":
            code.select(ops[0], test, code.read(ops[2]), code.read(ops[1]))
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
        is_plain = not any(op.reg == "$pc" for op in ops)
        if opcode in _COMPARES:
            code.assign(_CPSR, code.apply(_COMPARES[opcode], *ops[:2], bits=32))
        elif opcode in _SUMS and is_plain:
            value_of, flags_of = _SUMS[opcode]
            if sets_flags:
                code.assign(_CPSR, code.apply(flags_of, *ops[1:3], bits=32))
            code.assign(ops[0], code.apply(value_of, *ops[1:3], bits=32))
        elif is_plain and (value := _moved(opcode, ops, code)) is not None:
            if sets_flags:
                code.assign(_CPSR, Apply(_MOVED_FLAGS, (value,)))
            code.assign(ops[0], value)
        elif sets_flags and opcode in ("ADDrr", "t2ADDrr", "tADDrr") and is_plain:
            code.assign(_CPSR, code.apply(compare_negated(32), *ops[1:3]))
            code.opaque(mi, ops)
        else:
            # A return that does not pop the program counter goes where $lr says, without naming it.
            needs_link = mi.is_return and not any(op.is_def and op.reg == "$pc" for op in ops)
            desc = self.desc(_PLAIN_FORMS.get(opcode, opcode))
            code.opaque(mi, ops, desc, reads=["$lr"] * needs_link, writes=[_CPSR] * sets_flags)


def _moved(opcode: str, ops: Sequence[Operand], code: StepWriter) -> Expression | None:
    if opcode in _COPIES and (ops[1].reg or ops[1].kind is Kind.IMMEDIATE):
        return code.read(ops[1], 32)
    return code.constant(~ops[1].value, 32) if opcode in _COMPLEMENTS else None
