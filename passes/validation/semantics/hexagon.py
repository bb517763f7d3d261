"""Hexagon: a predicated instruction is another opcode, which tests the low bit of a predicate register."""

import re
from collections.abc import Iterable
from functools import cache, partial

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import Kind, Operand
from ....ir.target.backend import Backend
from ....ir.target.hexagon_maps import dot_new_opcode, inverted_opcode, predicated_opcode
from ..arithmetic import LOW_BIT, Formula, add, binary_formula, extension_formula, order
from ..integers import bit, low, shifted
from ..lowering import MemoryAddress, Semantics, StepWriter, explicit
from ..program import Test, Undecided

# Fields of TSFlags.
_PREDICATED, _ON_FALSE = 1 << 10, 1 << 11
_JUMP = re.compile(r"J2_jump([tf])(?:new)?(?:pt)?")
_SELECTS = frozenset("C2_mux C2_muxii C2_muxir C2_muxri PS_pselect PS_vselect PS_wselect".split())
_COPIES = frozenset(["A2_tfr", "A2_tfrp", "A2_tfrsi"])
_COMPARES = {
    **dict.fromkeys(["C2_cmpeq", "C2_cmpeqi"], order(32, True, 0, 0xFF, 0)),
    **dict.fromkeys(["C2_cmpgt", "C2_cmpgti"], order(32, True, 0, 0, 0xFF)),
    **dict.fromkeys(["C2_cmpgtu", "C2_cmpgtui"], order(32, False, 0, 0, 0xFF)),
}
_BINARY = {"add": "+", "sub": "-", "and": "&", "or": "|", "xor": "^", "andn": "& ~", "orn": "| ~"}
_FORMULAS = {
    **{f"A2_{name}": binary_formula(_BINARY[name], 32) for name in ("add", "sub", "and", "or", "xor")},
    "A2_andir": binary_formula("&", 32),
    "A2_orir": binary_formula("|", 32),
    "A2_subri": binary_formula("-", 32),
    "M2_mpyi": binary_formula("*", 32),
    **{f"C2_{name}": binary_formula(_BINARY[name], 8) for name in ("and", "or", "xor", "andn", "orn")},
    "C2_not": Formula(8, lambda a: ~a),
    "S2_tstbit_i": Formula(8, lambda a, index: -bit(a, index & 31)),
    **dict.fromkeys(["C2_bitsclr", "C2_bitsclri"], Formula(8, lambda a, b: 0xFF * (low(a & b, 32) == 0))),
    **dict.fromkeys(["C4_nbitsclr", "C4_nbitsclri"], Formula(8, lambda a, b: 0xFF * (low(a & b, 32) != 0))),
    "S2_extractu": Formula(32, lambda a, width, start: low(low(a, 32) >> start % 32, width % 32)),
    **{
        f"S2_{name}_i_r": Formula(32, partial(shifted, name.replace("asl", "lsl"), bits=32))
        for name in ("asl", "lsr", "asr")
    },
    **{f"A2_{s}xt{w}": extension_formula(n, s == "s", 32) for s in "sz" for w, n in (("b", 8), ("h", 16))},
}
_TRANSFER = re.compile(r"L2_loadr(u?)([bhid])_io|S2_storer([bhid])_io|S4_storeir([bhi])_io")
_SIZES = {"b": 1, "h": 2, "i": 4, "d": 8}


@cache
def _plain_forms(backend: Backend) -> dict[str, str]:
    """Opcodes that are predicated into the same one differ only in how they are encoded."""
    plain: dict[str, str] = {}
    for opcode in backend.opcodes:
        for if_false in (False, True):
            if predicated := predicated_opcode(backend, opcode, if_false=if_false):
                plain[opcode] = plain.setdefault(predicated, opcode)
                plain[dot_new_opcode(backend, predicated) or predicated] = plain[opcode]
    return plain


def _test(predicate: Operand, if_false: object, code: StepWriter) -> Test:
    return Test(code.apply(LOW_BIT, predicate), 0b01 if if_false else 0b10, 0b11)


class HexagonSemantics(Semantics):
    stack_pointer, lanes_descend = "$r29", True
    ignored = frozenset(["$pc"])
    # Loops are set up afresh, and overflow is only ever gathered.
    unobserved = frozenset("$pc $usr $lc0 $lc1 $sa0 $sa1 $p3_0".split())

    def callee_saved(self) -> Iterable[str]:
        return self.preserved("hexagoncsr")

    def formula(self, opcode: str) -> Formula | None:
        return _FORMULAS.get(opcode)

    def lower(self, mi: MachineInstr, code: StepWriter) -> None:
        opcode, ops = mi.opcode, explicit(mi)
        plain, if_false = _plain_forms(self.backend).get(opcode), mi.desc.ts_flags & _ON_FALSE
        if jump := _JUMP.fullmatch(opcode):
            plain, if_false = "J2_jump", jump[1] == "f"
        if opcode in _SELECTS:
            code.select(ops[0], _test(ops[1], False, code), code.read(ops[2], 32), code.read(ops[3], 32))
        elif not mi.desc.ts_flags & _PREDICATED:
            self._unpredicated(mi, plain or opcode, list(mi.operands), code)
        elif plain:
            index = mi.desc.num_defs
            with code.when(_test(ops[index], if_false, code), code.unwritten(mi)):
                self._unpredicated(mi, plain, [*mi.operands[:index], *mi.operands[index + 1 :]], code)
        elif mi.is_branch and ops[-1].kind is Kind.BLOCK and not any(op.is_def for op in ops):
            # A jump that compares by itself.
            on_true = self.desc(inverted_opcode(self.backend, opcode) or opcode) if if_false else mi.desc
            test = Test(code.operation(on_true, ops[:-1]), 0b01 if on_true is not mi.desc else 0b10, 0b11)
            code.branch(test, ops[-1].value)
        elif any(op.is_def for op in ops):
            raise Undecided(f"the predicate of {opcode} is not modelled")
        else:
            code.opaque(mi)

    def _unpredicated(self, mi: MachineInstr, opcode: str, ops: list[Operand], code: StepWriter) -> None:
        if opcode == "J2_jump" and ops[0].kind is Kind.BLOCK:
            code.jump(ops[0].value)
        elif opcode in _COPIES and (ops[1].reg or ops[1].kind is Kind.IMMEDIATE):
            code.assign(ops[0], code.read(ops[1], 32))
        elif opcode in _COMPARES or opcode == "A2_addi":
            code.assign(ops[0], code.apply(_COMPARES.get(opcode, add(32)), *ops[1:3], bits=32))
        elif (match := _TRANSFER.fullmatch(opcode)) and ops[2 if match[2] else 1].kind is Kind.IMMEDIATE:
            size = _SIZES[match[2] or match[3] or match[4]]
            if match[2]:
                address = MemoryAddress(code.offset(ops[1], ops[2].value), size)
                code.load(ops[0], address, 32 * (size < 4 and not match[1]))
            else:
                code.store(MemoryAddress(code.offset(ops[0], ops[1].value), size), code.read(ops[2], 32))
        else:
            # As LLVM does, take it from the end of a hardware loop where the loop starts.
            is_set_up = opcode.startswith(("J2_loop", "J2_ploop"))
            code.opaque(mi, ops[is_set_up:], self.desc(opcode))
