"""Adds a function's machine instructions to the graph of its IR.

A node stands for what one instruction writes to one register or slot. Nodes are made on demand, backwards
from the instruction that is asked about, and end at the IR's nodes: a load at the bytes that its memory
operand names, a call at its result, and the entry at the arguments. A load that names nothing may be any
load of the function.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from ....ir.dumps.printed import PrintedFunction, slot_in
from ....ir.llvm.names import name_of
from ....ir.model import memory
from ....ir.model.control import decider_of
from ....ir.model.instr import INLINE_ASM, MachineInstr
from ....ir.model.operand import DEF, IMPLICIT, Kind
from ....ir.target import mcid
from ....ir.target.control import ControlKind, holds_condition
from ....ir.target.roles import ADDRESS_PARTS, role_of
from ..reaching import ENTRY, ReachingDefinitions, places_written, registers_read, slots_read
from . import idioms
from .arguments import ArgumentPlaces
from .regions import ANYWHERE, FAR, Cell, MemoryRegion, Root, cells
from .values import ProgramFlow

_PUSHED, _NAMELESS, _X87_STACK = "pushed", "nameless", "x87"


class MachineFlow:
    def __init__(self, function: PrintedFunction, program: ProgramFlow, name: str) -> None:
        self.function, self.code, self.values = function, function.code, program.of(name)
        self._program, self._graph = program, self.values.graph
        self._reaching = ReachingDefinitions(self.code)
        self._reserved = self.code.backend.registers.reserved if self.code.backend else frozenset()
        self._nodes: dict[tuple[int, str], int] = {}
        self._pending: list[tuple[int, str]] = []

    def reading(self, index: int, registers: Iterable[str], with_memory: bool = False) -> int:
        """A new node, for what an instruction finds in these registers."""
        sources = [*self._uses(index, registers), *(self._loaded(index, "") if with_memory else ())]
        node = self._graph.add(index, sources)
        while self._pending:
            key = self._pending.pop()
            self._graph.link(self._nodes[key], list(self._sources(*key)))
        return node

    def invented_calls(self) -> Iterator[tuple[int, str]]:
        """Calls that the IR does not have, such as of `__aeabi_uidiv`, other than for copying memory."""
        for index, mi in enumerate(self.code.instrs):
            if (
                mi.is_call
                and (name := idioms.symbol_called(mi))
                and name not in self._calls
                and not idioms.QUIET_ROUTINE.match(name)
            ):
                yield index, name

    def call_arguments(self, index: int) -> int:
        registers = registers_read(self.code.instrs[index], self.code.backend)
        return self._graph.add(index, [*self._stores_to(_PUSHED), self.reading(index, registers)])

    def invented_addresses(self) -> Iterator[tuple[int, int]]:
        """Each load that the IR does not have, such as from a constant pool, and its address's node."""
        backend = self.code.backend
        for index, mi in enumerate(self.code.instrs):
            pointers = [
                memory.pointer_of(a)
                for a in mi.memory
                if idioms.is_load(a) and not idioms.FROM_TABLES.search(a)
            ]
            # Outside x86, the operands of an instruction that also computes are not all its address.
            is_plain = backend and (
                backend.name == "X86" or (mi.desc.num_defs == 1 and len(places_written(mi)) == 1)
            )
            if backend and is_plain and not mi.is_branch and not all(map(self._is_fixed_by_ir, pointers)):
                roles = ADDRESS_PARTS if backend.name == "X86" else ("use", "address", "operand")
                operands = zip(range(len(mi.desc.operands)), mi.operands, strict=False)
                used = [op for i, op in operands if op.is_physical and role_of(backend, mi.desc, i) in roles]
                yield index, self.reading(index, [op.reg for op in used if op.reads_reg])

    def _is_fixed_by_ir(self, pointer: str) -> bool:
        return pointer.startswith(("%ir.", "@")) or bool(slot_in(pointer))

    def _node(self, index: int, place: str) -> int:
        if (key := (index, place)) not in self._nodes:
            self._nodes[key] = self._graph.add(None if index == ENTRY else index)
            self._pending.append(key)
        return self._nodes[key]

    def _uses(self, index: int, places: Iterable[str]) -> Iterator[int]:
        """The writes that an instruction reads. After a write to part of a register, the rest is older."""
        units = self._reaching.units
        for place in (place for place in places if place not in idioms.ORDERING):
            pending, seen = [(index, frozenset(units(place)))], set[int]()
            while pending:
                before, wanted = pending.pop()
                for writer in self._reaching.definitions(before, place):
                    if writer == ENTRY:
                        yield self._node(ENTRY, place)
                    elif writer not in seen:
                        seen.add(writer)
                        parts = [p for p in places_written(self.code.instrs[writer]) if wanted & {*units(p)}]
                        yield from (self._node(writer, part) for part in parts)
                        left = wanted.difference(*map(units, parts))
                        if place[0] != "$" and self._is_predicated(writer):
                            left = wanted
                        pending += [(writer, left)] * bool(left)

    def _is_predicated(self, index: int) -> bool:
        decider = decider_of(self.code.instrs[index], self.code.backend)
        return bool(decider and decider.control is ControlKind.PREDICATED)

    def _sources(self, index: int, place: str) -> Iterator[int]:
        if place == _X87_STACK:
            yield from self._into_x87()
            return
        if index == ENTRY:
            if not place.startswith("%stack"):
                yield from self._arguments_in(place)
            return
        mi = self.code.instrs[index]
        read = registers_read(mi, self.code.backend)
        if mi.has(mcid.RETURN) and index not in self.code.bundle_starts:
            # Later code runs only if a conditional return did not, so it finds the old value.
            yield from self._uses(index, [place])
        elif (mi.memory or mi.has(mcid.MAY_LOAD | mcid.MAY_STORE | mcid.CALL)) and (
            base := self._stepped(mi, place)
        ):
            yield from self._uses(
                index, [base] if mi.has(mcid.MAY_STORE | mcid.CALL) or place in self._reserved else read
            )
        elif mi.is_call or mi.has(INLINE_ASM):
            yield from self._returned(index, read)
        elif idioms.is_x87(mi):
            yield self._node(ENTRY, _X87_STACK)
        elif not idioms.is_zeroing(mi):
            # Of two registers that are spilled together, each goes to one slot.
            others = {reg for reg, access in self._paired(mi).items() if memory.pointer_of(access) != place}
            yield from self._uses(index, (reg for reg in read if place[0] == "$" or reg not in others))
            yield from self._loaded(index, place)

    def _into_x87(self) -> Iterator[int]:
        """All that enters the x87 registers. Their names change with every push, so they count as one."""
        backend = self.code.backend
        for index, mi in enumerate(self.code.instrs):
            if idioms.is_x87(mi):
                yield from self._uses(index, registers_read(mi, backend))
                yield from self._loaded(index, "")
            elif mi.is_call:
                yield from self._returned(index, registers_read(mi, backend))

    def _stepped(self, mi: MachineInstr, place: str) -> str:
        """The base register, where `place` is an address that the instruction steps, as a push does."""
        backend = self.code.backend.name if self.code.backend else ""
        is_pointer = place in self._reserved and not holds_condition(backend, place)
        if is_pointer and (mi.is_call or any(op.reg == place and op.reads_reg for op in mi.operands)):
            return place
        tied = {info.tied_to: op.reg for info, op in zip(mi.desc.operands, mi.operands, strict=False)}
        results = [i for i, op in enumerate(mi.operands) if op.flags & (DEF | IMPLICIT) == DEF]
        # If every result is tied, as for x86's `ADD32rm`, they are data.
        if mi.has(INLINE_ASM) or (idioms.loads(mi) and all(i in tied for i in results)):
            return ""
        return next(
            (tied[i] for i in results if i in tied and mi.operands[i].reg == place and backend != "X86"), ""
        )

    def _address(self, access: str) -> tuple[MemoryRegion | None, int] | None:
        """The region and offset of an access, if both are known. A stack object has None for a region."""
        base, offset = idioms.split_pointer(memory.pointer_of(access))
        if slot := self.function.objects.get(slot_in(base)):
            return None, slot.offset + offset
        targets = self.values.pointers.of_value.get(name_of(base[4:]), {}) if base.startswith("%ir.") else {}
        exact = [(region, low + offset) for region, (low, high) in targets.items() if low == high]
        return exact[0] if len(exact) == len(targets) == 1 else None

    def _paired(self, mi: MachineInstr) -> dict[str, str]:
        """Pairs each register of an `ldm`, `stp` or the like with its memory operand, by rising address."""
        if len(mi.memory) < 2 or mi.has(mcid.MAY_LOAD) is mi.has(mcid.MAY_STORE):
            return {}
        addresses = {access: address for access in mi.memory if (address := self._address(access))}
        accesses = sorted(addresses, key=lambda access: addresses[access][1])
        # Where LLVM has merged two instructions into one, their accesses are alternatives instead.
        ends = [
            (region, offset + (memory.size_in_bytes(a) or 0))
            for a in accesses
            for region, offset in [addresses[a]]
        ]
        if len(accesses) != len(mi.memory) or ends[:-1] != [addresses[access] for access in accesses[1:]]:
            return {}
        wanted = DEF if mi.has(mcid.MAY_LOAD) else 0
        registers = [op.reg for op in mi.operands if op.is_physical and op.flags & (DEF | IMPLICIT) == wanted]
        if wanted:
            data = [reg for reg in registers if not self._stepped(mi, reg)]
        else:
            # The base comes before a list of registers, and after a pair.
            data = registers[1:] if "STM" in mi.opcode else registers[:2]
            data = [reg for reg in data if reg != "$cpsr"]
        is_exact = len(set(data)) == len(data) == len(accesses) and idioms.SEVERAL_REGISTERS.match(mi.opcode)
        return dict(zip(data, accesses, strict=True)) if is_exact else {}

    def _returned(self, index: int, read: Iterable[str]) -> Iterator[int]:
        mi = self.code.instrs[index]
        name = "" if mi.has(INLINE_ASM) else idioms.symbol_called(mi)
        candidates = (
            self._calls.get(name, []) if name else [c for calls in self._calls.values() for c in calls]
        )
        here = self.function.location(index)
        same = [node for node, location in candidates if self.function.file.location(location) == here]
        if mi.is_call or mi.has(mcid.MAY_LOAD):
            yield from same if same and here and here[0].line else [node for node, _ in candidates]
        if not (name and candidates):
            yield from self._uses(index, read)
            yield from self._stores_to(_PUSHED) if mi.is_call else ()

    @cached_property
    def _calls(self) -> dict[str, list[tuple[int, str]]]:
        """By callee: the node and the location of each call in the IR."""
        found = defaultdict(list)
        for instruction, node in self.values.nodes.items():
            operation = instruction.operation
            if operation.called and not operation.callee.startswith("llvm."):
                found[operation.callee].append((node, instruction.attachments.get("dbg", "")))
        return dict(found)

    def _loaded(self, index: int, place: str) -> Iterator[int]:
        mi = self.code.instrs[index]
        yield from self._uses(index, locals_ := [s for s in slots_read(mi) if s.startswith("local.")])
        if locals_ or not idioms.loads(mi):
            return
        own = self._paired(mi)
        accesses = (
            [own[place]] if place in own else [access for access in mi.memory if idioms.is_load(access)]
        )
        if not accesses and self._updates_spill(mi):
            accesses = list(mi.memory)
        if not accesses and self._is_push_or_pop(mi):
            yield from self._stores_to(_PUSHED)
        elif not accesses and not any(op.kind is Kind.CONSTANT_POOL_INDEX for op in mi.operands):
            yield self._anything
        for access in accesses:
            pointer, size = memory.pointer_of(access), memory.size_in_bytes(access)
            base, start = idioms.split_pointer(pointer)
            end = FAR if size is None else start + size
            if slot := slot_in(pointer):
                yield from self._from_slot(index, slot, pointer, start, end)
            elif base.startswith("%ir.") and (name := name_of(base[4:])) in self.values.pointers.of_value:
                yield from self.values.loaded_through(name, start, end)
            elif base.startswith("@"):
                yield from self.values.memory.readers(
                    cells(self.values.pointers.of_constant(base), start, end)
                )
            elif "`" in access and (targets := self.values.pointers.of_constant(access.split("`")[1])):
                # An offset may follow the constant expression.
                is_exact = size is not None and not access.split("`")[2].startswith(" ")
                yield from self.values.memory.readers(cells(targets, *((0, end) if is_exact else ANYWHERE)))
            elif not idioms.FROM_CONSTANTS.search(access):
                yield self._anything

    def _updates_spill(self, mi: MachineInstr) -> bool:
        """`add $1, 8(%rsp)`, which x86 makes by folding a spill, may be described only as a store."""
        is_x86 = self.code.backend and self.code.backend.name == "X86"
        if not is_x86 or len(mi.memory) != 1 or self._is_push_or_pop(mi):
            return False
        found = self.function.objects.get(slot_in(memory.pointer_of(mi.memory[0])))
        return bool(found and found.is_spill)

    def _from_slot(self, index: int, slot: str, pointer: str, start: int, end: int) -> Iterator[int]:
        found, stores = self.function.objects.get(slot), self._stores.get(slot, [])
        if found and found.is_spill and all(pointer == other for _, other in stores):
            yield from self._uses(index, [pointer])
        else:
            yield from self._stores_to(slot)
        for store, place in self._stores.get(_NAMELESS, ()):
            # An inlined `memcpy` names no memory either, but no spill steps its base register.
            mi = self.code.instrs[store]
            if not (found and found.is_spill and any(self._stepped(mi, reg) for reg in places_written(mi))):
                yield self._node(store, place)
        if found and found.is_spill:
            return
        if "fixed" in slot:
            # A struct that is passed by value lies there too.
            yield self._node(ENTRY, slot)
            copied = self.values.definition.parameters if "byval(" in self.values.definition.text else ()
            yield from self.values.memory.readers(Cell(MemoryRegion(Root.ARGUMENT, name)) for name in copied)
        if (
            found
            and found.alloca
            and (region := MemoryRegion(Root.LOCAL, found.alloca)) in self.values.memory.reads
        ):
            yield from self.values.memory.readers([Cell(region, start, end)])
        else:
            # An argument's slot may have become its `alloca`.
            locals_ = (
                r for r in self.values.memory.reads if r.root is Root.LOCAL and r.name not in self._allocas
            )
            yield from self.values.memory.readers(map(Cell, locals_))

    @cached_property
    def _allocas(self) -> set[str]:
        return {found.alloca for found in self.function.objects.values()}

    def _is_push_or_pop(self, mi: MachineInstr) -> bool:
        return any(reg in self._reserved and self._stepped(mi, reg) for reg in places_written(mi))

    @cached_property
    def _stores(self) -> dict[str, list[tuple[int, str]]]:
        """By stack object: each store, and the pointer that it names. The prologue's are left out."""
        found = defaultdict(list)
        for index, mi in enumerate(self.code.instrs):
            if (
                (mi.memory or mi.has(mcid.MAY_STORE))
                and not mi.has(mcid.CALL | INLINE_ASM)
                and "frame-setup" not in mi.flags
            ):
                if not mi.memory:
                    found[_PUSHED if self._is_push_or_pop(mi) else _NAMELESS].append((index, _NAMELESS))
                for access in filter(memory.is_store, mi.memory):
                    if slot := slot_in(pointer := memory.pointer_of(access)):
                        found[slot].append((index, pointer))
                    elif " into stack" in access:
                        found[_PUSHED].append((index, _NAMELESS))
        return dict(found)

    def _stores_to(self, slot: str) -> list[int]:
        return [self._node(*store) for store in self._stores.get(slot, ())]

    @cached_property
    def _anything(self) -> int:
        reads = self.values.memory.readers(map(Cell, self.values.memory.reads))
        stores = [node for slot in self._stores for node in self._stores_to(slot)]
        fixed = [self._node(ENTRY, slot) for slot in self.function.objects if "fixed" in slot]
        return self._graph.add(None, [*reads, *stores, *fixed])

    @cached_property
    def _argument_places(self) -> ArgumentPlaces:
        return ArgumentPlaces(self.function, self.values, self._reaching, self._program.layout)

    def _arguments_in(self, place: str) -> list[int]:
        """The arguments that may arrive in a place. None does in a register that is not live-in."""
        units = set(self._reaching.units(place))
        if place[0] != "$" or any(
            units.intersection(self._reaching.units(r)) for r in self.function.live_ins
        ):
            return [self.values.values[name] for name in self._argument_places.held_by(place)]
        return []
