"""Operands and uninterpreted instructions as expressions, spelled alike for both functions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...ir.model.function import MachineFunction
from ...ir.model.instr import LABEL, MachineInstr
from ...ir.model.operand import DEF, IMPLICIT, NOREG, UNDEF, Operand
from ...ir.model.operand import Kind as OperandKind
from ...ir.target import mcid
from ...ir.target.instrs import InstrDesc
from .arithmetic import Formula, add, flags_read
from .integers import Number, low
from .program import RESULT, Apply, Expression, Test, Write
from .terms import CONSTANT, UNDEFINED, Operator, OperatorRole, Symbolic, result
from .vocabulary import Vocabulary, slot_of
from .wiring import field

EFFECTS = mcid.CALL | mcid.RETURN | mcid.UNMODELED_SIDE_EFFECTS | mcid.TRAP | LABEL
_HANDS_OVER = mcid.CALL | mcid.RETURN
# As in `@g + 4`.
_OFFSET = re.compile(r"(.*?)( [+-] \d+)?", re.DOTALL)
_POOLED = re.compile(r"%const\.i\d+ (-?\d+)")
# Of the opcodes that LLVM calls commutable, some need another opcode or immediate once they are commuted.
_SYMMETRIC = re.compile(r"ADD|MUL|AND|OR|MIN|MAX")
# The header's lists, by the operands that point into them.
_LISTS = {"%stack": "stack", "%fixed-stack": "fixedStack", "%const": "constants"}


_ADDRESSES = {
    OperandKind.FRAME_INDEX: OperatorRole.SLOT,
    **dict.fromkeys(
        (
            OperandKind.GLOBAL_ADDRESS,
            OperandKind.EXTERNAL_SYMBOL,
            OperandKind.CONSTANT_POOL_INDEX,
            OperandKind.JUMP_TABLE_INDEX,
        ),
        OperatorRole.SYMBOL,
    ),
}


class Operations:
    """Builds the expressions of one of the two functions."""

    def __init__(self, function: MachineFunction, vocabulary: Vocabulary) -> None:
        self.function = function
        self._vocabulary, self._locations = vocabulary, vocabulary.locations
        self._target, self._registers = vocabulary.target, vocabulary.locations.registers
        self._listed = dict(self._list_entries())
        self._instr: MachineInstr | None = None
        """The one that is being lowered."""

    def _list_entries(self) -> Iterator[tuple[tuple[str, str], str]]:
        """llc numbers them afresh when it reads a file. A constant is known by its value."""
        for prefix, key in _LISTS.items():
            for place, entry in enumerate(self.function.header.records(key)):
                is_plain = "value" in entry and entry.get("isTargetSpecific") != "true"
                yield (prefix, str(entry.get("id"))), str(entry["value"] if is_plain else place)

    def may_raise(self, mi: MachineInstr) -> bool:
        """Whether it may raise a floating-point exception that the program observes."""
        return self._vocabulary.is_strict and mi.has(mcid.MAY_RAISE_FP_EXCEPTION)

    def constant(self, value: int, bits: int = 64) -> Symbolic:
        return self._vocabulary.terms.leaf(CONSTANT, value % (1 << bits))

    def read(self, op: Operand | str, bits: int = 64) -> Expression:
        """A register, or an operand of any kind. `bits` is the width of an immediate."""
        if isinstance(op, str):
            return self._locations.read(op)
        if op.reg:
            if op.flags & UNDEF:
                return self._undefined(op.reg)
            return self._locations.part(op.reg, op.subreg) if op.subreg else self._locations.read(op.reg)
        if op.kind is OperandKind.IMMEDIATE and not op.target_flags:
            return self.constant(op.value, bits)
        if op.target_flags or op.kind not in _ADDRESSES:
            return Apply(self._operator(self._spell(op)), ())
        name, offset = _OFFSET.fullmatch(op.text).groups("")  # type: ignore[union-attr]
        symbol = Apply(self._operator(self._spell(op._replace(text=name)), detail=_ADDRESSES[op.kind]), ())
        return self.offset(symbol, int(offset.replace(" ", "") or 0))

    def _undefined(self, reg: str) -> Expression:
        """The value of an `undef` operand, which the instruction's other operands may restrict."""
        uses = [op for op in self._instr.operands if op.reg and not op.is_def] if self._instr else []
        # In `$eax = MOV32rr undef $edi, implicit $dil`, the low byte has its value.
        read = (op.reg for op in uses if reg[0] == "$" and op.is_physical and not op.flags & UNDEF)
        if defined := [other for other in read if self._registers.overlap(reg, other)]:
            return self._locations.read_in_part(reg, defined)
        # `XORPSrr undef $xmm0, undef $xmm0` is zero, because both are the same whatever they are.
        if sum(op.reg == reg and not op.is_implicit for op in uses) > 1:
            return Apply(self._operator("an undefined value that is read twice"), ())
        return UNDEFINED

    def offset(self, base: Operand | Expression, distance: int) -> Expression:
        bits = self._target.pointer_bits
        base = self.read(base, bits) if isinstance(base, Operand) else base
        return Apply(add(bits), (base, self.constant(distance, bits))) if distance else base

    def low(self, value: Operand | Expression, bits: int, is_wide: bool = False) -> Apply:
        return self.apply(field(0, bits, is_wide), value)

    def pooled(self, op: Operand) -> int | None:
        """The integer that an entry of the constant pool holds."""
        return int(match[1]) if (match := _POOLED.fullmatch(self._spell(op))) else None

    def flag(self, flag: int) -> Expression:
        return self._locations.flag(flag.bit_length() - 1)

    def flags(self, holds: int) -> Test:
        """Whether the flags are one of these outcomes. It reads only those that make a difference."""
        count = self._target.flag_count
        return Test(self._locations.flags(flags_read(holds, count)), holds, (1 << (1 << count)) - 1)

    def flag_writes(self, which: int, value: Expression) -> list[Write]:
        indices = (index for index in range(self._target.flag_count) if which >> index & 1)
        return [(self._locations.flag(index), Apply(field(index, 1, False), (value,))) for index in indices]

    def unknown_flags(self, which: int, opcode: str, *args: Expression) -> list[Write]:
        """For flags that depend on `args` in a way that is not modelled, or may be left alone."""
        places = [self._locations.flag(i) for i in range(self._target.flag_count) if which >> i & 1]
        return [(to, Apply(self._operator(f"{opcode} flag {to}", opcode), (*args, to))) for to in places]

    def formula(self, name: str, formula: Formula, sources: Sequence[Operand]) -> Apply | None:
        """None unless each source is a register or a number. Numbers become part of the operator."""
        if not all(op.reg or (op.kind is OperandKind.IMMEDIATE and not op.target_flags) for op in sources):
            return None
        numbers = [None if op.reg else op.value for op in sources]
        operators, name = self._vocabulary.operators, f"{name} {numbers}"

        def evaluate(*registers: Number) -> Number:
            rest = iter(registers)
            return low(formula.compute(*(next(rest) if n is None else n for n in numbers)), formula.bits)

        if name not in operators:
            operators[name] = Operator(name, evaluate)
        return Apply(operators[name], tuple(self.read(op) for op in sources if op.reg))

    def apply(self, operator: Operator, *args: Operand | Expression, bits: int = 64) -> Apply:
        return Apply(operator, tuple(self.read(a, bits) if isinstance(a, Operand) else a for a in args))

    def _writes(self, op: Operand | str, value: Expression) -> list[Write]:
        if isinstance(op, str) or not op.subreg:
            return self._locations.writes(op if isinstance(op, str) else op.reg, value)
        return self._locations.writes_part(op.reg, op.subreg, value, not op.flags & UNDEF)

    def _operator(
        self, name: str, opcode: str = "", commutes: bool = False, detail: object = None
    ) -> Operator:
        operators = self._vocabulary.operators
        if name not in operators:
            operators[name] = Operator(name, opcode=opcode, commutes=commutes, detail=detail)
        return operators[name]

    def _spell(self, op: Operand) -> str:
        if op.kind is OperandKind.IMMEDIATE and not op.text.startswith("%"):
            return f"{op.target_flags}{op.value}"
        if op.kind in (OperandKind.FRAME_INDEX, OperandKind.CONSTANT_POOL_INDEX):
            name, offset = _OFFSET.fullmatch(op.text).groups("")  # type: ignore[union-attr]
            prefix, number = slot_of(name).split(".")
            return f"{op.target_flags}{prefix}.{self._listed.get((prefix, number), number)}{offset}"
        return op.target_flags + op.text.replace(" ", "")

    def operation(self, desc: InstrDesc, operands: Sequence[Operand], mark: str = "") -> Apply:
        """An instruction as an uninterpreted function of what it reads. `mark` sets it apart."""
        words, args = [desc.name + mark], []
        for op in operands:
            if not op.reg:
                if op.kind is not OperandKind.METADATA:
                    is_target = op.kind is OperandKind.BLOCK and desc.flags & mcid.TERMINATOR
                    words.append("%bb" if is_target or desc.name == "INLINEASM_BR" else self._spell(op))
            elif not op.flags & (DEF | IMPLICIT):
                words.append(NOREG if op.reg == NOREG else "_")
                args += [self.read(op)] * (op.reg != NOREG)
        is_binary = words[1:] == ["_", "_"] and not desc.name.endswith("_Int")
        commutes = is_binary and desc.flags & mcid.COMMUTABLE and _SYMMETRIC.search(desc.name)
        if not desc.flags & _HANDS_OVER:
            for op in self._implicit_uses(desc, operands):
                words.append("_" if op.is_virtual else op.reg)
                args.append(self.read(op))
        is_obscure = desc.flags & mcid.MAY_STORE or desc.name.startswith("INLINEASM")
        role = (
            OperatorRole.CALL
            if desc.flags & mcid.CALL
            else None
            if is_obscure
            else OperatorRole.LEAVES_MEMORY
        )
        return Apply(self._operator(" ".join(words), desc.name, bool(commutes), role), tuple(args))

    def _implicit_uses(self, desc: InstrDesc, operands: Sequence[Operand]) -> list[Operand]:
        """The implicit uses, except those that only keep live a register that another operand overlaps."""
        uses = {op.reg: op for op in reversed(operands) if op.flags & (IMPLICIT | DEF) == IMPLICIT}
        if not uses:
            return []
        named = [op.reg for op in operands if op.is_physical and op.flags & (IMPLICIT | DEF) != IMPLICIT]
        overlap, is_asm = self._registers.overlap, desc.name.startswith("INLINEASM")
        return [
            op
            for reg, op in sorted(uses.items())
            if reg not in self._target.ignored
            and (reg in desc.implicit_uses or is_asm or not any(overlap(reg, other) for other in named))
        ]

    def _results(self, desc: InstrDesc, operands: Sequence[Operand], outcome: Expression) -> list[Write]:
        """The first result is RESULT, and the others are uninterpreted functions of `outcome`."""
        writes: dict[int, Expression] = {}
        defs = [op for op in operands if op.flags & DEF and op.reg not in self._target.ignored]
        named = [op for op in defs if not op.flags & IMPLICIT]
        # A wider register that is defined implicitly keeps what it held beside the named part.
        further = [
            (index, op)
            for index, op in enumerate(defs)
            if op.flags & IMPLICIT
            and (
                op.reg in desc.implicit_defs or not any(self._registers.overlap(op.reg, n.reg) for n in named)
            )
        ]
        for index, op in sorted(further, key=lambda pair: -len(self._registers.sub_regs(pair[1].reg))):
            writes.update(
                self._writes(op, Apply(result(f"%{index}" if op.is_virtual else op.reg), (outcome,)))
            )
            if op.reg == self._target.flags:
                writes.update(self.unknown_flags(self._target.kept_flags(desc.name), desc.name, outcome))
        # The mask goes before implicit definitions, which predication adds to a call.
        for op in operands:
            if op.kind is OperandKind.REGISTER_MASK:
                writes.update(self._locations.clobbered_by(op))
        for index, op in enumerate(named):
            writes.update(self._writes(op, Apply(result(f"#{index}"), (outcome,)) if index else RESULT))
        return list(writes.items())

    def _passed(
        self, operands: Sequence[Operand], reads: Sequence[str], leaves: bool
    ) -> dict[str, Expression]:
        passed: dict[str, Expression] = {}
        for op in operands:
            if op.flags & (IMPLICIT | DEF) == IMPLICIT and op.reg not in self._target.ignored:
                name = op.reg if op.is_physical else f"%{len(passed)}"
                if passed.get(name, UNDEFINED) is UNDEFINED:
                    passed[name] = self.read(op)
        kept = self._vocabulary.for_caller if leaves else self._vocabulary.for_callee
        written = [op.reg for op in operands if leaves and op.is_def and op.is_physical]
        overlap = self._registers.overlap
        rest = {reg: value for reg, value in kept.items() if not any(overlap(reg, w) for w in written)}
        needed = (reg for reg in reads if reg not in self._vocabulary.unsaved)
        return passed | rest | {reg: self.read(reg) for reg in needed}
