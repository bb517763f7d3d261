"""From machine instructions to steps. A target's semantics say what its conditional ones mean."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

from ...ir.model import memory
from ...ir.model.function import Block, MachineFunction
from ...ir.model.instr import CFI, DEBUG, INLINE_ASM, LABEL, PHI, MachineInstr
from ...ir.model.operand import DEF, IMPLICIT, INTERNAL, NOREG, UNDEF, Operand, register
from ...ir.model.operand import Kind as OperandKind
from ...ir.target import mcid
from ...ir.target.instrs import InstrDesc
from ...ir.target.subtarget import Subtarget
from .estimates import Estimate, address
from .locations import Locations
from .program import MEMORY, RESULT, Apply, Expression, Kind, Program, Step, Test, Undecided, Write
from .terms import CONSTANT, UNDEFINED, Operator, Term, Terms, result

_EFFECTS = (
    mcid.MAY_STORE
    | mcid.CALL
    | mcid.RETURN
    | mcid.UNMODELED_SIDE_EFFECTS
    | mcid.MAY_RAISE_FP_EXCEPTION
    | mcid.TRAP
    | LABEL
)
_HANDS_OVER = mcid.CALL | mcid.RETURN
_SPIN = Operator("spin")
_ADDRESS = re.compile(r"@|%(?:fixed-)?stack\.")
_POOLED = re.compile(r"%const\.i\d+ (-?\d+)")
# For an index that names the low part.
_WIDENINGS = {
    "SUBREG_TO_REG": Estimate(64, lambda _, value, index: value, narrows=True),
    "INSERT_SUBREG": Estimate(64, lambda _, value, index: value),
}
# The header's lists, by the operands that point into them.
_LISTS = {"%stack": "stack", "%fixed-stack": "fixedStack", "%const": "constants"}


class Semantics:
    """What the validator knows of one target. Whatever `lower` leaves to `Code.opaque` is uninterpreted."""

    flags: ClassVar[tuple[str, ...]] = ()
    """Registers that `lower` may name where no operand does."""
    ignored: ClassVar[frozenset[str]] = frozenset()
    """Registers whose implicit operands say nothing, such as the program counter."""
    unobserved: ClassVar[frozenset[str]] = frozenset()
    """Reserved or saved registers that callers and callees do not look at."""
    known_parts: ClassVar[dict[str, Operator]] = {}
    """The sub-register indices that can be evaluated."""

    def __init__(self, subtarget: Subtarget) -> None:
        self.subtarget, self.backend = subtarget, subtarget.backend

    def phantoms(self) -> Iterable[str]:
        """Registers that only stand for upper bits, which a write of the lower ones clears."""
        return ()

    def callee_saved(self) -> Iterable[str]:
        """Under the usual calling convention."""
        raise NotImplementedError

    def lower(self, mi: MachineInstr, code: Code) -> None:
        raise NotImplementedError

    def estimate(self, opcode: str) -> Estimate | None:
        """Of the first result of an uninterpreted instruction."""
        return None

    def estimate_flags(self, bits: int) -> Estimate | None:
        """Of the first of `flags`, from a result that has an estimate."""
        return None

    def check_bundle(self, members: Sequence[MachineInstr]) -> None:
        """Raises Undecided unless the members do the same one after the other."""
        written: set[int] = set()
        units = self.backend.registers.units
        for index, mi in enumerate(members):
            named = (op.reg for op in mi.operands if op.is_physical and not op.flags & (INTERNAL | UNDEF))
            clashes = any(not written.isdisjoint(units(reg)) for reg in named if reg not in self.ignored)
            if clashes or (mi.has(mcid.BRANCH | _HANDS_OVER) and index + 1 < len(members)):
                raise Undecided("the instructions of a bundle run at once, which is not modelled")
            written.update(unit for op in mi.operands if op.is_def for unit in units(op.reg))

    def desc(self, opcode: str) -> InstrDesc:
        found = self.backend.instr(opcode)
        assert found, opcode
        return found

    def preserved(self, mask_name: str) -> frozenset[str]:
        return self.backend.registers.preserved(mask_name) or frozenset()


class Vocabulary:
    """What the two functions share, so that the same computation gives the same term in both."""

    def __init__(self, semantics: Semantics, functions: Sequence[MachineFunction]) -> None:
        self.semantics, self.terms = semantics, Terms()
        self.operators: dict[str, Operator] = {}
        registers = semantics.backend.registers
        instrs = (mi for function in functions for block in function for mi in block.instrs)
        named = {op.reg for mi in instrs if not mi.is_debug for op in mi.bundle_operands()}
        physical = {reg for reg in named if reg[:1] == "$" and reg != NOREG} | {*semantics.flags}
        self.locations = Locations(
            registers, physical, self.terms, semantics.phantoms(), semantics.known_parts
        )
        unobserved = {alias for reg in semantics.unobserved for alias in (reg, *registers.aliases(reg))}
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
        self.for_caller = self.for_callee | self.locations.within([*semantics.callee_saved(), *saved])


def explicit(mi: MachineInstr) -> list[Operand]:
    return [op for op in mi.operands if not op.flags & IMPLICIT]


class Code:
    """The steps of one function, as they are written."""

    def __init__(self, function: MachineFunction, vocabulary: Vocabulary, is_input: bool) -> None:
        """The input is trusted: where it says that control does not come, anything may happen."""
        self.function, self.is_input = function, is_input
        self.operators: set[Operator] = set()
        """The uninterpreted ones that the function uses."""
        self._vocabulary, self._locations = vocabulary, vocabulary.locations
        self._semantics, self._registers = vocabulary.semantics, vocabulary.locations.registers
        self._entries = {block: Step(Kind.MOVE, block, None) for block in function}
        for entry in self._entries.values():
            entry.is_label = True
        self._listed = dict(self._list_entries())
        assert function.first
        self._block = function.first
        self._instr: MachineInstr | None = None
        self._open: list[Step] = []
        """The steps whose `next` is the one to come."""
        self._edges: dict[Block, Step] = {}
        """The ways out of the block so far."""
        self._invokes: list[MachineInstr] = []

    def _list_entries(self) -> Iterator[tuple[tuple[str, str], str]]:
        """llc numbers them afresh when it reads a file. A constant is known by its value."""
        for prefix, key in _LISTS.items():
            for place, entry in enumerate(self.function.header.records(key)):
                is_plain = "value" in entry and entry.get("isTargetSpecific") != "true"
                yield (prefix, str(entry.get("id"))), str(entry["value"] if is_plain else place)

    def program(self) -> Program:
        for block in self.function:
            self._lower_block(block)
        assert self.function.first
        entry = Step(Kind.MOVE, self.function.first, None)
        entry.next = self._entries[self.function.first]
        self._mark_empty_loops()
        return Program(entry)

    def _lower_block(self, block: Block) -> None:
        self._block, self._open, self._edges = block, [self._entries[block]], {}
        instrs = []
        for mi in block.instrs:
            if mi.bundled:
                members = [m for m in (mi, *mi.bundled) if m.opcode != "BUNDLE" and not m.is_debug]
                self._semantics.check_bundle(members)
                instrs += members
            elif not mi.properties & (DEBUG | CFI | PHI):
                instrs.append(mi)
        self._invokes = _invokes(instrs) if any(succ.is_eh_pad for succ in block.succs) else []
        for mi in instrs:
            if self._open:
                self._instr = mi
                self._lower(mi)
        self._instr = None
        is_stranded = any(succ not in self._edges and not succ.is_eh_pad for succ in block.succs)
        # What the output's `successors:` say does not stop the processor.
        if self._open and block.next and (block.next in block.succs or is_stranded or not self.is_input):
            self.jump(block.next.id)
        elif self._open:
            self._emit(Kind.UNREACHABLE)
        if self.is_input:
            self._check_exits(instrs)

    def _check_exits(self, instrs: Sequence[MachineInstr]) -> None:
        """No successor may go unexamined, unless it is plain that nothing leads there."""
        is_obscure = any(mi.has(mcid.INDIRECT_BRANCH | mcid.EH_SCOPE_RETURN) for mi in instrs)
        is_obscure |= any(op.kind is OperandKind.JUMP_TABLE_INDEX for mi in instrs[-1:] for op in mi.operands)
        for succ in self._block.succs:
            if succ not in self._edges and (is_obscure or succ.has_address_taken):
                raise Undecided(f"it is not known how {self._block} leads to {succ}")

    def _lower(self, mi: MachineInstr) -> None:
        if mi.opcode.startswith("G_"):
            raise Undecided("the function has generic opcodes")
        if mi.desc.number < 0:
            raise Undecided(f"the opcode {mi.opcode} is not known")
        if mi.opcode == "IMPLICIT_DEF":
            self.assign(mi.operands[0], UNDEFINED)
        elif mi.opcode == "COPY" or (mi.opcode == "KILL" and mi.operands and mi.operands[0].is_virtual):
            self.assign(mi.operands[0], self.read(mi.operands[1]))
        elif mi.properties & LABEL or not mi.properties & mcid.META or mi.opcode == "MEMBARRIER":
            self._semantics.lower(mi, self)

    def _mark_empty_loops(self) -> None:
        """A loop of jumps alone never ends, which is an effect like any other."""
        done: set[Step] = set()
        for start in self._entries.values():
            step: Step | None = start
            chain = set()
            while step and step.kind is Kind.MOVE and step not in done:
                done.add(step)
                chain.add(step)
                step = step.next
            if step in chain and step:
                step.kind, step.value, step.is_effect = Kind.COMPUTE, Apply(_SPIN, ()), True
                step.next, step.writes = None, ()

    def _emit(self, kind: Kind) -> Step:
        step = Step(kind, self._block, self._instr)
        for earlier in self._open:
            earlier.next = step
        self._open = [step]
        return step

    def _edge(self, block_id: int) -> Step:
        """The way into a block, with the copies that its PHIs stand for."""
        if (target := self.function.blocks.get(block_id)) is None:
            raise Undecided(f"{self._block} branches to bb.{block_id}, which does not exist")
        if target in self._edges:
            return self._edges[target]
        writes: list[Write] = []
        for phi in (mi for mi in target.instrs if mi.properties & PHI):
            pairs = zip(phi.operands[1::2], phi.operands[2::2], strict=False)
            values = (self.read(value) for value, source in pairs if source.value == self._block.id)
            writes += self._writes(phi.operands[0], next(values, UNDEFINED))
        step = self._edges[target] = Step(Kind.MOVE, self._block, None) if writes else self._entries[target]
        if writes:
            step.writes, step.next = tuple(writes), self._entries[target]
        return step

    def is_bundled(self, mi: MachineInstr) -> bool:
        return all(bundle is not mi or bundle.bundled for bundle in self._block.instrs)

    def constant(self, value: int, bits: int = 64) -> Term:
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

    def assign(self, to: Operand | str, value: Expression) -> None:
        if isinstance(value, Apply) and not value.operator.is_wiring:
            step = self._emit(Kind.COMPUTE)
            step.value, step.writes = value, tuple(self._writes(to, RESULT))
        else:
            self._emit(Kind.MOVE).writes = tuple(self._writes(to, value))

    def jump(self, block_id: int) -> None:
        self._emit(Kind.MOVE).next = self._edge(block_id)
        self._open = []

    def _test(self, test: Test) -> Step:
        step = self._emit(Kind.TEST)
        step.value, step.test = test.subject, test
        return step

    def branch(self, test: Test | None, block_id: int) -> None:
        if test is None:
            self.jump(block_id)
        else:
            self._test(test).taken = self._edge(block_id)

    @contextmanager
    def when(
        self, test: Test | None, otherwise: Sequence[tuple[Operand | str, Expression]] = ()
    ) -> Iterator[None]:
        """What is written inside runs only if the test holds. `otherwise` are assignments."""
        if test is None:
            yield
            return
        fork = self._test(test)
        for to, value in otherwise:
            self.assign(to, value)
        skipping = self._open
        fork.taken = Step(Kind.MOVE, self._block, self._instr)
        self._open = [fork.taken]
        yield
        self._open = self._open + skipping

    def select(self, to: Operand | str, test: Test | None, true: Expression, false: Expression) -> None:
        with self.when(test, [(to, false)]):
            self.assign(to, true)

    def unwritten(self, mi: MachineInstr) -> list[tuple[Operand | str, Expression]]:
        """What the virtual results of a predicated instruction are when it does not run."""
        found: list[tuple[Operand | str, Expression]] = []
        for index, op in enumerate(mi.operands):
            if op.is_def and op.is_virtual:
                infos = zip(mi.operands, mi.desc.operands, strict=False)
                tied = [use for use, info in infos if info.tied_to == index]
                tied += [use for use in mi.operands if use.is_implicit and use.is_virtual and not use.is_def]
                if tied or self.function.is_ssa:
                    found.append((op, self.read(tied[0]) if tied else UNDEFINED))
        return found

    def _operator(
        self, name: str, desc: InstrDesc | None = None, operands: Sequence[Operand] = ()
    ) -> Operator:
        operators = self._vocabulary.operators
        if name not in operators:
            flags = desc.flags if desc else 0
            is_address = not flags & (_EFFECTS | mcid.MAY_LOAD) and _ADDRESS.search(name)
            estimate = address(name) if is_address else self._estimate(desc, operands) if desc else None
            opcode, commutes = desc.name if desc else "", bool(flags & mcid.COMMUTABLE)
            operators[name] = Operator(name, opcode=opcode, commutes=commutes, estimate=estimate)
        self.operators.add(operators[name])
        return operators[name]

    def _estimate(self, desc: InstrDesc, operands: Sequence[Operand]) -> Estimate | None:
        is_low = (
            desc.name in _WIDENINGS and operands[3].text.rpartition(".")[2] in self._semantics.known_parts
        )
        if not (estimate := _WIDENINGS[desc.name] if is_low else self._semantics.estimate(desc.name)):
            return None
        sources: list[int | None] = []
        for op in (op for op in operands if not op.flags & (DEF | IMPLICIT)):
            if op.reg:
                sources.append(0 if op.reg == NOREG else None)
            elif op.kind is OperandKind.IMMEDIATE:
                sources.append(op.value)
            elif pooled := _POOLED.fullmatch(self._spell(op)):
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

    def operation(self, desc: InstrDesc, operands: Sequence[Operand]) -> Apply:
        """An instruction as an uninterpreted function of what it reads."""
        words, args = [desc.name], []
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
        if desc.name == "EH_LABEL":
            # Its symbol has no name in the text, but a pad is known by the label that it starts with.
            words.append("pad" * self._block.is_eh_pad)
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
            if reg not in self._semantics.ignored
            and (reg in desc.implicit_uses or is_asm or not any(overlap(reg, other) for other in named))
        ]

    def _results(self, operator: Operator, desc: InstrDesc, operands: Sequence[Operand]) -> list[Write]:
        writes: dict[int, Expression] = {}
        defs = [op for op in operands if op.flags & DEF and op.reg not in self._semantics.ignored]
        named = [op for op in defs if not op.flags & IMPLICIT]
        for op in defs:
            # A wider register that is defined implicitly keeps what it held beside the named part.
            if op.flags & IMPLICIT and (
                op.reg in desc.implicit_defs or not any(self._registers.overlap(op.reg, n.reg) for n in named)
            ):
                writes.update(self._writes(op, Apply(self._further(op, operator), (RESULT,))))
        for op in operands:
            if op.kind is OperandKind.REGISTER_MASK:
                writes.update(self._locations.clobbered_by(op))
        for index, op in enumerate(named):
            writes.update(self._writes(op, Apply(result(f"#{index}"), (RESULT,)) if index else RESULT))
        return list(writes.items())

    def _further(self, op: Operand, operator: Operator) -> Operator:
        if operator.estimate and op.reg in self._semantics.flags[:1]:
            name, operators = f"flags of {operator.estimate.bits}", self._vocabulary.operators
            if name not in operators:
                operators[name] = Operator(
                    name, estimate=self._semantics.estimate_flags(operator.estimate.bits)
                )
            return operators[name]
        return result("%" if op.is_virtual else op.reg)

    def opaque(
        self,
        mi: MachineInstr,
        operands: Sequence[Operand] | None = None,
        desc: InstrDesc | None = None,
        reads: Sequence[str] = (),
        writes: Sequence[str] = (),
    ) -> None:
        """An uninterpreted instruction. `operands` and `desc` give its plain form, if it has another.

        `reads` are registers that a return needs, and `writes` further results, where no operand says so.
        """
        operands, desc = mi.operands if operands is None else operands, desc or mi.desc
        properties = mi.properties & ~(mcid.BARRIER | mcid.BRANCH) | desc.flags & (mcid.BARRIER | mcid.BRANCH)
        value = self.operation(desc, operands)
        step = self._emit(Kind.COMPUTE)
        step.is_effect = bool(properties & _EFFECTS)
        if properties & mcid.MAY_LOAD:
            step.is_effect |= any(map(memory.is_ordered, mi.memory))
            is_constant = bool(mi.memory) and all(map(memory.is_constant_load, mi.memory))
            step.may_trap = not (is_constant or (mi.memory and all(map(_cannot_trap, mi.memory))))
            # Whatever memory holds, a constant is the same.
            seen = UNDEFINED if is_constant and not properties & _EFFECTS else MEMORY
            value = Apply(value.operator, (*value.args, seen))
        further = (register(reg, IMPLICIT | DEF) for reg in writes)
        step.value, step.writes = value, tuple(self._results(value.operator, desc, [*operands, *further]))
        blocks = [op.value for op in operands if op.kind is OperandKind.BLOCK]
        leaves = properties & mcid.RETURN
        if properties & mcid.BRANCH and blocks and not properties & mcid.BARRIER:
            # Its condition is not known, as at the end of a hardware loop. Both functions must have it.
            step.is_effect, step.targets = True, {("taken", 0): self._edge(blocks[0])}
            return
        if properties & mcid.BRANCH and not leaves:
            step.is_effect = True
            step.targets = {label: self._edge(to) for label, to in self._indirect_targets(operands)}
            leaves = not step.targets
        elif properties & INLINE_ASM and blocks:
            step.is_effect = True
            step.targets = {("label", index): self._edge(to) for index, to in enumerate(blocks)}
        elif mi in self._invokes:
            pads = (succ for succ in self._block.succs if succ.is_eh_pad)
            step.targets = {("unwind", index): self._edge(pad.id) for index, pad in enumerate(pads)}
        if leaves or properties & mcid.CALL:
            step.passed = self._passed(operands, reads, bool(leaves))
        if properties & (mcid.RETURN | mcid.BRANCH):
            if not properties & mcid.BARRIER:
                raise Undecided(f"the condition of {mi.opcode} is not modelled")
            self._open = []

    def _passed(
        self, operands: Sequence[Operand], reads: Sequence[str], leaves: bool
    ) -> dict[str, Expression]:
        passed: dict[str, Expression] = {}
        for op in operands:
            if op.flags & (IMPLICIT | DEF) == IMPLICIT and op.reg not in self._semantics.ignored:
                if (
                    passed.get(name := op.reg if op.is_physical else f"%{len(passed)}", UNDEFINED)
                    is UNDEFINED
                ):
                    passed[name] = self.read(op)
        kept = self._vocabulary.for_caller if leaves else self._vocabulary.for_callee
        written = [op.reg for op in operands if leaves and op.is_def and op.is_physical]
        overlap = self._registers.overlap
        rest = {reg: value for reg, value in kept.items() if not any(overlap(reg, w) for w in written)}
        return passed | rest | self._locations.within(reads)

    def _indirect_targets(self, operands: Sequence[Operand]) -> list[tuple[Hashable, int]]:
        """The entries of the jump tables that the branch may use, and the blocks whose address is taken."""
        block, tables = self._block, self.function.jump_tables
        succs = {succ.id for succ in block.succs}
        named = [
            op.value for op in operands if op.kind is OperandKind.JUMP_TABLE_INDEX and op.value in tables
        ]
        fitting = [n for n, ids in tables.items() if ids and succs.issuperset(ids)]
        found: list[tuple[Hashable, int]] = [
            ((f"%jump-table.{n}", index), to) for n in named or fitting for index, to in enumerate(tables[n])
        ]
        for succ in () if named else block.succs:
            for attribute in succ.attributes:
                if "address-taken" in attribute:
                    found.append(((attribute, succ.id if " " not in attribute else 0), succ.id))
        return found


def _cannot_trap(memory_operand: str) -> bool:
    kind, _, place = memory_operand.partition(" from ")
    return "dereferenceable" in kind or place.startswith(("%stack.", "%fixed-stack."))


def _invokes(instrs: Sequence[MachineInstr]) -> list[MachineInstr]:
    """The calls that may unwind to the block's landing pads: those between its last two labels."""
    labels = [index for index, mi in enumerate(instrs) if mi.opcode == "EH_LABEL"]
    between = instrs[labels[-2] : labels[-1]] if len(labels) > 1 else ()
    return [mi for mi in between if mi.is_call] or [mi for mi in instrs if mi.is_call]
