"""From machine instructions to steps. A target's semantics say what its conditional ones mean."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from ...ir.model import memory
from ...ir.model.function import Block, MachineFunction
from ...ir.model.instr import CFI, DEBUG, INLINE_ASM, LABEL, PHI, MachineInstr
from ...ir.model.operand import DEF, IMPLICIT, Operand, register
from ...ir.model.operand import Kind as OperandKind
from ...ir.model.pointee import pointee
from ...ir.target import mcid
from ...ir.target.instrs import InstrDesc
from .arithmetic import choice, sign_extension
from .memory import Footprint, load, store
from .operations import EFFECTS, Operations
from .program import (
    MEMORY,
    RESULT,
    Apply,
    Expression,
    MemoryAccess,
    Program,
    Step,
    StepKind,
    Test,
    Undecided,
    Write,
)
from .target import Target
from .terms import UNDEFINED, Operator
from .vocabulary import Vocabulary, slot_of

_SPIN = Operator("spin")


class MemoryAddress(NamedTuple):
    """Where an instruction loads or stores."""

    value: Expression
    size: int | None = None
    """In bytes. None stands for the memory operand's, and 0 for an unknown extent."""
    is_indexed: bool = False
    """Whether a register picks the element, which may then lie outside a stack slot or a constant."""


class Semantics(Target):
    def lower(self, mi: MachineInstr, code: StepWriter) -> None:
        """Whatever this leaves to `StepWriter.opaque` is uninterpreted, unless it has a `formula`."""
        raise NotImplementedError

    def as_executed(self, instrs: list[MachineInstr], code: StepWriter) -> list[MachineInstr]:
        """A block's instructions, where one of them changes what those after it mean."""
        return instrs


def condition_code(code: int, count: int) -> int:
    """An assembler would wrap or refuse any other number, so it has no meaning to compare."""
    if code not in range(count):
        raise Undecided(f"{code} is not a condition code")
    return code


def explicit(mi: MachineInstr) -> list[Operand]:
    return [op for op in mi.operands if not op.flags & IMPLICIT]


class StepWriter(Operations):
    """The steps of one function, as they are written."""

    def __init__(
        self,
        function: MachineFunction,
        before: MachineFunction,
        semantics: Semantics,
        vocabulary: Vocabulary,
        forks_selects: bool,
    ) -> None:
        """`before` is the input, which is trusted: where it says that control does not come, it does not.

        A select that does not fork is one term, which suits passes that only move selects about.
        """
        super().__init__(function, vocabulary)
        self.before, self.is_input, self._semantics = before, function is before, semantics
        self.has_selects, self._forks_selects = False, forks_selects
        self.notes: dict[str, bool] = {}
        """For the semantics to remember what they have found out about the whole function."""
        self._entries = {block: Step(StepKind.MOVE, block, None) for block in function}
        for entry in self._entries.values():
            entry.is_label = True
        assert function.first
        self._block = function.first
        self._open: list[Step] = []
        """The steps whose `next` is the one to come."""
        self._edges: dict[Block, Step] = {}
        """The ways out of the block so far."""
        self._invokes: list[MachineInstr] = []

    def program(self) -> Program:
        for block in self.function:
            self._lower_block(block)
        assert self.function.first
        entry = Step(StepKind.MOVE, self.function.first, None)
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
        for mi in self._semantics.as_executed(instrs, self):
            if self._open:
                self._instr = mi
                self._lower(mi)
        self._instr = None
        is_stranded = any(succ not in self._edges and not succ.is_eh_pad for succ in block.succs)
        # A landing pad is the only successor of an invoke that does not return, and is never fallen into.
        falls = is_stranded or (block.next in block.succs and not (block.next and block.next.is_eh_pad))
        # What the output's `successors:` say does not stop the processor.
        if self._open and block.next and (falls or not self.is_input):
            self.jump(block.next.id)
        elif self._open:
            self._emit(StepKind.UNREACHABLE)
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
        if mi.opcode in ("IMPLICIT_DEF", "COPY") and not (mi.operands and mi.operands[0].is_def):
            raise Undecided(f"the {mi.opcode} in {self._block} defines no register")
        if mi.opcode == "IMPLICIT_DEF":
            self.assign(mi.operands[0], UNDEFINED)
        elif mi.opcode == "COPY" or (mi.opcode == "KILL" and mi.operands and mi.operands[0].is_virtual):
            self.assign(mi.operands[0], self.read(mi.operands[1]))
        elif mi.opcode in ("SUBREG_TO_REG", "INSERT_SUBREG") and len(mi.operands) > 3:
            index = mi.operands[3].text.rpartition(".")[2]
            if index not in self._semantics.known_parts:
                self.opaque(mi)
            elif mi.opcode == "SUBREG_TO_REG" and self._semantics.known_parts[index].start == 0:
                self.assign(mi.operands[0], self.low(mi.operands[2], self._semantics.known_parts[index].bits))
            else:
                rest, part = map(self.read, mi.operands[1:3])
                self.assign(mi.operands[0], self._locations.with_part(rest, index, part))
        elif mi.properties & LABEL or not mi.properties & mcid.META or mi.opcode == "MEMBARRIER":
            self._semantics.lower(mi, self)

    def _mark_empty_loops(self) -> None:
        """A loop of jumps alone never ends, which is an effect like any other."""
        done: set[Step] = set()
        for start in self._entries.values():
            step: Step | None = start
            chain = set()
            while step and step.kind is StepKind.MOVE and step not in done:
                done.add(step)
                chain.add(step)
                step = step.next
            if step in chain and step:
                step.kind, step.value, step.is_effect = StepKind.COMPUTE, Apply(_SPIN, ()), True
                step.next, step.writes = None, ()

    def _emit(self, kind: StepKind) -> Step:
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
            if not (phi.operands and phi.operands[0].is_def):
                raise Undecided(f"the PHI in {target} defines no register")
            pairs = zip(phi.operands[1::2], phi.operands[2::2], strict=False)
            values = (self.read(value) for value, source in pairs if source.value == self._block.id)
            writes += self._writes(phi.operands[0], next(values, UNDEFINED))
        step = self._edges[target] = (
            Step(StepKind.MOVE, self._block, None) if writes else self._entries[target]
        )
        if writes:
            step.writes, step.next = tuple(writes), self._entries[target]
        return step

    def assign(self, to: Operand | str | None, value: Expression, flags: Sequence[Write] = ()) -> None:
        """`flags` are written at the same time."""
        if isinstance(value, Apply) and not value.operator.is_wiring:
            step = self._emit(StepKind.COMPUTE)
            step.value, step.writes = value, (*(self._writes(to, RESULT) if to else ()), *flags)
        else:
            self._emit(StepKind.MOVE).writes = (*(self._writes(to, value) if to else ()), *flags)

    def load(self, to: Operand | str, address: MemoryAddress, signed_bits: int = 0) -> None:
        """It is extended with zeros, or else with its sign to `signed_bits`."""
        assert address.size
        step = self._emit(StepKind.COMPUTE)
        self._touch(step, Apply(load(address.size), (address.value,)), address, mcid.MAY_LOAD)
        extended = Apply(sign_extension(8 * address.size, signed_bits), (RESULT,))
        step.writes = tuple(self._writes(to, extended if signed_bits else RESULT))

    def store(self, address: MemoryAddress, value: Expression) -> None:
        assert address.size
        stored = Apply(store(address.size), (address.value, value))
        self._touch(self._emit(StepKind.COMPUTE), stored, address, mcid.MAY_STORE)

    def _touch(self, step: Step, value: Apply, address: MemoryAddress, properties: int) -> None:
        """Makes the step an access to memory."""
        assert self._instr
        operands, loads = self._instr.memory, bool(properties & mcid.MAY_LOAD)
        pointees = tuple(dict.fromkeys(map(pointee, operands)))
        slots = (slot_of(op.text) for op in self._instr.operands if op.kind is OperandKind.FRAME_INDEX)
        place = self._locations.slots.get(next(slots, ""), MEMORY)
        size = pointees[0].size if address.size is None and len(operands) == 1 else address.size
        stores = bool(properties & mcid.MAY_STORE)
        step.access = MemoryAccess(address.value, Footprint(size, pointees), loads, stores, place)
        step.is_effect |= any(map(memory.is_ordered, operands))
        step.may_be_ordered = not operands and self._vocabulary.has_ordered_accesses
        is_safe = bool(operands) and all(_cannot_trap(operand, address.is_indexed) for operand in operands)
        step.may_trap = loads and not is_safe and place == MEMORY
        # Whatever memory holds, a constant is the same.
        is_constant = (
            not (stores or step.is_effect) and operands and all(map(memory.is_constant_load, operands))
        )
        seen = UNDEFINED if is_constant else place
        step.value = Apply(value.operator, (*value.args, seen)) if loads else value

    def jump(self, block_id: int) -> None:
        self._emit(StepKind.MOVE).next = self._edge(block_id)
        self._open = []

    def _test(self, test: Test) -> Step:
        step = self._emit(StepKind.TEST)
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
        fork.taken = Step(StepKind.MOVE, self._block, self._instr)
        self._open = [fork.taken]
        yield
        self._open = self._open + skipping

    def select(self, to: Operand | str, test: Test | None, true: Expression, false: Expression) -> None:
        self.has_selects = True
        if test and not self._forks_selects:
            self.assign(to, Apply(choice(test.holds), (test.subject, true, false)))
            return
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

    def opaque(
        self,
        mi: MachineInstr,
        operands: Sequence[Operand] | None = None,
        desc: InstrDesc | None = None,
        reads: Sequence[str] = (),
        writes: Sequence[str] = (),
        address: MemoryAddress | None = None,
    ) -> None:
        """An uninterpreted instruction. `operands` and `desc` give its plain form, if it has another.

        `reads` are registers that a return needs, and `writes` further results, where no operand says so.
        """
        operands, desc = mi.operands if operands is None else operands, desc or mi.desc
        own = 0 if desc is mi.desc else mcid.BARRIER | mcid.BRANCH | mcid.MAY_LOAD
        properties = mi.properties & ~own | desc.flags & own
        # A label has no name in the text, but a landing pad is known by the one that it starts with.
        value = self.operation(desc, operands, " of a pad" * (mi.has(LABEL) and self._block.is_eh_pad))
        step = self._emit(StepKind.COMPUTE)
        step.value, step.is_effect = value, bool(properties & EFFECTS) or self.may_raise(mi)
        outcome: Expression = RESULT
        if properties & (mcid.MAY_LOAD | mcid.MAY_STORE) and not properties & (mcid.CALL | mcid.RETURN):
            self._touch(step, value, address or self._stack_address(operands), properties)
        elif formula := self._semantics.formula(desc.name):
            sources = [op for op in operands if not op.flags & (DEF | IMPLICIT)]
            if exact := self.formula(desc.name, formula, sources):
                step.value, outcome = exact, value
        further = (register(reg, IMPLICIT | DEF) for reg in writes)
        step.writes = tuple(self._results(desc, [*operands, *further], outcome))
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

    def _stack_address(self, operands: Sequence[Operand]) -> MemoryAddress:
        """Pushes, pops and accesses to the frame are near the stack pointer. Of others nothing is known."""
        assert self._instr
        pointer, places = self._semantics.stack_pointer, self._instr.memory
        moves = any(op.is_def and self._registers.overlap(op.reg, pointer) for op in operands)
        if not (moves or places) or not all(pointee(place).is_frame for place in places):
            return MemoryAddress(UNDEFINED)
        return MemoryAddress(
            Apply(self._operator("near the stack pointer", "the stack"), (self.read(pointer),)), 0
        )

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


def _cannot_trap(memory_operand: str, is_indexed: bool) -> bool:
    if "dereferenceable" in memory_operand.partition(" from ")[0]:
        return True
    place = pointee(memory_operand)
    is_whole = place.is_frame or (memory.is_constant_load(memory_operand) and place.base != "jump-table")
    return is_whole and not is_indexed


def _invokes(instrs: Sequence[MachineInstr]) -> list[MachineInstr]:
    """The calls that may unwind to the block's landing pads: those between its last two labels."""
    labels = [index for index, mi in enumerate(instrs) if mi.opcode == "EH_LABEL"]
    between = instrs[labels[-2] : labels[-1]] if len(labels) > 1 else ()
    return [mi for mi in between if mi.is_call] or [mi for mi in instrs if mi.is_call]
