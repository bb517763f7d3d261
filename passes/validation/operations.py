"""Operands and uninterpreted instructions as expressions, spelled alike for both functions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...ir.model.function import MachineFunction
from ...ir.model.instr import LABEL
from ...ir.model.operand import DEF, IMPLICIT, NOREG, UNDEF, Operand
from ...ir.model.operand import Kind as OperandKind
from ...ir.target import mcid
from ...ir.target.instrs import InstrDesc
from .estimates import Estimate, address
from .locations import Locations
from .program import RESULT, Apply, Expression, Write
from .target import Target
from .terms import CONSTANT, UNDEFINED, Operator, Symbolic, Terms, result

EFFECTS = (
    mcid.MAY_STORE
    | mcid.CALL
    | mcid.RETURN
    | mcid.UNMODELED_SIDE_EFFECTS
    | mcid.MAY_RAISE_FP_EXCEPTION
    | mcid.TRAP
    | LABEL
)
_HANDS_OVER = mcid.CALL | mcid.RETURN
_ADDRESS = re.compile(r"@|%(?:fixed-)?stack\.")
_POOLED = re.compile(r"%const\.i\d+ (-?\d+)")
# For an index that names the low part.
_WIDENINGS = {
    "SUBREG_TO_REG": Estimate(64, lambda _, value, index: value, narrows=True),
    "INSERT_SUBREG": Estimate(64, lambda _, value, index: value),
}
# The header's lists, by the operands that point into them.
_LISTS = {"%stack": "stack", "%fixed-stack": "fixedStack", "%const": "constants"}


class Vocabulary:
    """What the two functions share, so that the same computation gives the same term in both."""

    def __init__(self, target: Target, functions: Sequence[MachineFunction]) -> None:
        self.target, self.terms = target, Terms()
        self.operators: dict[str, Operator] = {}
        registers = target.backend.registers
        instrs = (mi for function in functions for block in function for mi in block.instrs)
        named = {op.reg for mi in instrs if not mi.is_debug for op in mi.bundle_operands()}
        physical = {reg for reg in named if reg[:1] == "$" and reg != NOREG} | {*target.flags}
        self.locations = Locations(registers, physical, self.terms, target.phantoms(), target.known_parts)
        unobserved = {alias for reg in target.unobserved for alias in (reg, *registers.aliases(reg))}
        # Not pairs such as $r12_sp, which are reserved for the sake of one half.
        reserved = (reg for reg in registers.reserved - unobserved if reg in physical)
        self.for_callee = self.locations.within(
            reg for reg in reserved if registers.reserved.issuperset(registers.sub_regs(reg))
        )
        saved = (
            str(slot.get("callee-saved-register"))
            for key in ("stack", "fixedStack")
            for slot in functions[0].header.records(key)
            if slot.get("callee-saved-restored") != "false"
            and slot.get("callee-saved-register") not in unobserved
        )
        self.for_caller = self.for_callee | self.locations.within([*target.callee_saved(), *saved])


class Operations:
    """Of one of the functions."""

    def __init__(self, function: MachineFunction, vocabulary: Vocabulary) -> None:
        self.function = function
        self.operators: set[Operator] = set()
        """The uninterpreted ones that the function uses."""
        self._vocabulary, self._locations = vocabulary, vocabulary.locations
        self._target, self._registers = vocabulary.target, vocabulary.locations.registers
        self._listed = dict(self._list_entries())

    def _list_entries(self) -> Iterator[tuple[tuple[str, str], str]]:
        """llc numbers them afresh when it reads a file. A constant is known by its value."""
        for prefix, key in _LISTS.items():
            for place, entry in enumerate(self.function.header.records(key)):
                is_plain = "value" in entry and entry.get("isTargetSpecific") != "true"
                yield (prefix, str(entry.get("id"))), str(entry["value"] if is_plain else place)

    def constant(self, value: int, bits: int = 64) -> Symbolic:
        return self._vocabulary.terms.leaf(CONSTANT, value % (1 << bits))

    def read(self, op: Operand | str, bits: int = 64) -> Expression:
        """A register, or an operand of any kind. `bits` is the width of an immediate."""
        if isinstance(op, str):
            return self._locations.read(op)
        if op.reg:
            if op.flags & UNDEF:
                return UNDEFINED
            return self._locations.part(op.reg, op.subreg) if op.subreg else self._locations.read(op.reg)
        if op.kind is OperandKind.IMMEDIATE and not op.target_flags:
            return self.constant(op.value, bits)
        return Apply(self._operator(self._spell(op)), ())

    def apply(self, operator: Operator, *args: Operand | Expression, bits: int = 64) -> Apply:
        return Apply(operator, tuple(self.read(a, bits) if isinstance(a, Operand) else a for a in args))

    def _writes(self, op: Operand | str, value: Expression) -> list[Write]:
        if isinstance(op, str) or not op.subreg:
            return self._locations.writes(op if isinstance(op, str) else op.reg, value)
        return self._locations.writes_part(op.reg, op.subreg, value, not op.flags & UNDEF)

    def _operator(
        self, name: str, desc: InstrDesc | None = None, operands: Sequence[Operand] = ()
    ) -> Operator:
        operators = self._vocabulary.operators
        if name not in operators:
            flags = desc.flags if desc else 0
            is_address = not flags & (EFFECTS | mcid.MAY_LOAD) and _ADDRESS.search(name)
            estimate = address(name) if is_address else self._estimate(desc, operands) if desc else None
            opcode, commutes = desc.name if desc else "", bool(flags & mcid.COMMUTABLE)
            operators[name] = Operator(name, opcode=opcode, commutes=commutes, estimate=estimate)
        self.operators.add(operators[name])
        return operators[name]

    def _estimate(self, desc: InstrDesc, operands: Sequence[Operand]) -> Estimate | None:
        is_low = desc.name in _WIDENINGS and operands[3].text.rpartition(".")[2] in self._target.known_parts
        if not (estimate := _WIDENINGS[desc.name] if is_low else self._target.estimate(desc.name)):
            return None
        sources: list[int | None] = []
        for op in (op for op in operands if not op.flags & (DEF | IMPLICIT)):
            if op.reg:
                sources.append(0 if op.reg == NOREG else None)
            elif op.kind is OperandKind.IMMEDIATE:
                sources.append(op.value)
            elif desc.flags & mcid.MAY_LOAD and (pooled := _POOLED.fullmatch(self._spell(op))):
                sources.append(int(pooled[1]))
            else:
                return None
        return estimate.of(sources)

    def _spell(self, op: Operand) -> str:
        if op.kind is OperandKind.IMMEDIATE and not op.text.startswith("%"):
            return f"{op.target_flags}{op.value}"
        if op.kind in (OperandKind.FRAME_INDEX, OperandKind.CONSTANT_POOL_INDEX):
            name, *offset = op.text.split(" ", 1) if " + " in op.text or " - " in op.text else (op.text,)
            prefix, number = name.split(".")[:2]
            return f"{op.target_flags}{prefix}.{self._listed.get((prefix, number), number)}{''.join(offset)}"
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
        if not desc.flags & _HANDS_OVER:
            for op in self._implicit_uses(desc, operands):
                words.append("_" if op.is_virtual else op.reg)
                args.append(self.read(op))
        return Apply(self._operator(" ".join(words), desc, operands), tuple(args))

    def _implicit_uses(self, desc: InstrDesc, operands: Sequence[Operand]) -> list[Operand]:
        """Less those that only keep a register live, which the instruction names anyway or writes."""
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

    def _results(self, operator: Operator, desc: InstrDesc, operands: Sequence[Operand]) -> list[Write]:
        writes: dict[int, Expression] = {}
        defs = [op for op in operands if op.flags & DEF and op.reg not in self._target.ignored]
        named = [op for op in defs if not op.flags & IMPLICIT]
        for index, op in enumerate(defs):
            # A wider register that is defined implicitly keeps what it held beside the named part.
            if op.flags & IMPLICIT and (
                op.reg in desc.implicit_defs or not any(self._registers.overlap(op.reg, n.reg) for n in named)
            ):
                writes.update(self._writes(op, Apply(self._further(op, index, operator), (RESULT,))))
        for op in operands:
            if op.kind is OperandKind.REGISTER_MASK:
                writes.update(self._locations.clobbered_by(op))
        for index, op in enumerate(named):
            writes.update(self._writes(op, Apply(result(f"#{index}"), (RESULT,)) if index else RESULT))
        return list(writes.items())

    def _further(self, op: Operand, index: int, operator: Operator) -> Operator:
        if operator.estimate and op.reg in self._target.flags[:1]:
            name, operators = f"flags of {operator.estimate.bits}", self._vocabulary.operators
            if name not in operators:
                operators[name] = Operator(name, estimate=self._target.estimate_flags(operator.estimate.bits))
            return operators[name]
        return result(f"%{index}" if op.is_virtual else op.reg)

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
        return passed | rest | self._locations.within(reads)
