"""The virtual registers of a function in SSA form: mirls's counterpart of MachineRegisterInfo."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count, takewhile
from typing import NamedTuple

from ..target.registers import RegClass
from .function import Block, MachineFunction
from .instr import PHI, MachineInstr
from .operand import DEF, KILL, Kind, Operand, block_ref, register
from .virtual_registers import declared_classes, spelled_class, with_class


class Definition(NamedTuple):
    instr: MachineInstr
    operand: int
    written_in: Block


class Values:
    """A pass keeps this current as it works, and calls `write_back` when it is done.

    Narrowed classes and cleared kill flags wait until then, since they touch instructions anywhere.
    """

    def __init__(self, function: MachineFunction) -> None:
        assert function.subtarget
        self._function = function
        self._registers = function.subtarget.backend.registers
        self.definitions: dict[str, Definition] = {}
        self._classes: dict[str, str] = {}
        self._narrowed: set[str] = set()
        self._not_killed: set[str] = set()
        self._joined: dict[Block, Block] = {}
        for block in function:
            self.place(block.instrs, block)
        self._undefined = self._classes.keys() - self.definitions.keys()

    def place(self, instrs: Iterable[MachineInstr], block: Block) -> None:
        """Take note of instructions that are new, changed or moved."""
        for mi in instrs:
            for index, op in enumerate(mi.operands):
                if op.reg[:1] != "%":
                    continue
                if op.flags & DEF:
                    self.definitions[op.reg] = Definition(mi, index, block)
                if op.text and op.reg not in self._classes and (name := spelled_class(op)):
                    self._classes[op.reg] = name

    def join(self, block: Block, into: Block) -> None:
        self._joined[block] = into

    def block_of(self, definition: Definition) -> Block:
        block, passed = definition.written_in, []
        while block in self._joined:
            passed.append(block)
            block = self._joined[block]
        for old in passed:
            self._joined[old] = block
        return block

    def instr(self, reg: str) -> MachineInstr | None:
        """The instruction that defines it."""
        definition = self.definitions.get(reg)
        return definition.instr if definition else None

    def source(self, reg: str) -> str:
        """The register that this one is a whole copy of, through any number of copies."""
        seen = set()
        while reg not in seen and (mi := self.instr(reg)) and mi.opcode == "COPY":
            if any(op.subreg for op in mi.operands):
                break
            seen.add(reg)
            reg = mi.operands[1].reg
        return reg

    @cached_property
    def _declared(self) -> dict[str, str]:
        return declared_classes(self._function.header)

    def class_of(self, reg: str) -> RegClass | None:
        return self._registers.classes.get(self._classes.get(reg) or self._declared.get(reg, ""))

    def common_class(self, *regs: str) -> RegClass | None:
        """The largest class that all of them could be narrowed to."""
        common, *others = map(self.class_of, regs)
        for other in others:
            common = common and other and self._registers.common_sub_class(common.name, other.name)
        return common

    def is_within(self, found: RegClass | None, *names: str) -> bool:
        return bool(found and any(found.name in self._registers.classes[n].sub_classes for n in names))

    def constrain(self, reg: str, name: str) -> bool:
        """Narrow its class to fit another. Says whether that is possible."""
        current = self.class_of(reg)
        common = current and self._registers.common_sub_class(current.name, name)
        if common and common is not current:
            self._classes[reg] = common.name
            self._narrowed.add(reg)
        return common is not None

    @cached_property
    def _unused_numbers(self) -> Iterator[int]:
        names = (*self.definitions, *self._classes, *self._declared)
        return count(1 + max((int(name[1:]) for name in names if name[1:].isdecimal()), default=-1))

    def create(self, name: str) -> str:
        reg = f"%{next(self._unused_numbers)}"
        self._classes[reg] = name
        return reg

    def create_like(self, reg: str) -> str:
        found = self.class_of(reg)
        assert found, f"{reg} has no register class"
        return self.create(found.name)

    def defining(self, reg: str) -> Operand:
        found = self.class_of(reg)
        return with_class(register(reg, DEF), found.name) if found else register(reg, DEF)

    def clear_kills(self, reg: str) -> None:
        self._not_killed.add(reg)

    def write_back(self, function: MachineFunction) -> None:
        """Into the function itself, which outdates these values, or into a clone."""
        touched = self._narrowed | self._not_killed | self._undefined
        for block in function if touched else ():
            for index, mi in enumerate(block.instrs):
                if any(op.reg in touched for op in mi.operands):
                    block.instrs[index] = mi.with_operands(map(self._current, mi.operands))

    def _current(self, op: Operand) -> Operand:
        # Without a definition, the only use that spelled the class may be the one that a pass replaced.
        if op.reg in self._undefined or (op.reg in self._narrowed and (op.is_def or spelled_class(op))):
            op = with_class(op, self._classes[op.reg])
        return op.with_flag(KILL, False) if op.reg in self._not_killed else op


def phis(block: Block) -> list[MachineInstr]:
    return list(takewhile(lambda mi: mi.has(PHI), block.instrs))


def all_incoming(phi: MachineInstr, pred: Block) -> list[int]:
    """The indices of the operands that a PHI takes from this predecessor. A switch can leave several."""
    return [2 * nth + 1 for nth, op in enumerate(phi.operands[2::2]) if op.value == pred.id]


def incoming(phi: MachineInstr, pred: Block) -> int | None:
    return next(iter(all_incoming(phi, pred)), None)


def move_successors(old: Block, new: Block) -> None:
    """Give all of one block's outgoing edges to another, in the successors' PHIs too."""
    new.take_successors(old)
    new.normalize_probabilities()
    for succ in new.succs:
        for index, phi in enumerate(phis(succ)):
            succ.instrs[index] = phi.with_operands(
                block_ref(new.id) if op.kind is Kind.BLOCK and op.value == old.id else op
                for op in phi.operands
            )
