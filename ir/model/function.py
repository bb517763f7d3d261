"""Machine functions and their basic blocks: the control-flow graph that passes rewrite."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..llvm.attributes import IRFunction
from ..target import mcid
from ..target.subtarget import Subtarget
from . import probability
from .header import Header
from .instr import DEBUG, PHI, MachineInstr
from .operand import Kind, LiveIn, block_ref

_IN_ENDING = mcid.TERMINATOR | DEBUG


@dataclass(slots=True, eq=False, repr=False)
class Block:
    id: int
    """What operands call it: N of `bb.N` in the source. Renumbering leaves it alone."""
    number: int
    """LLVM's block number, which breaks ties in several passes."""
    name: str = ""
    attributes: tuple[str, ...] = ()
    line: int | None = None
    instrs: list[MachineInstr] = field(default_factory=list)
    live_ins: list[LiveIn] = field(default_factory=list)
    succs: list[Block] = field(default_factory=list)
    probs: list[int | None] = field(default_factory=list)
    """One for each successor. None is LLVM's unknown probability."""
    preds: list[Block] = field(default_factory=list)
    prev: Block | None = None
    next: Block | None = None
    split_at: int | None = None
    """For a block that a pass made: the source line of the code that it started with."""

    def __repr__(self) -> str:
        return f"bb.{self.id}"

    @property
    def is_eh_pad(self) -> bool:
        return "landing-pad" in self.attributes

    @property
    def is_asm_goto_target(self) -> bool:
        return "inlineasm-br-indirect-target" in self.attributes

    @property
    def has_address_taken(self) -> bool:
        return "address-taken" in " ".join(self.attributes)

    @property
    def is_return_block(self) -> bool:
        return bool(self.instrs) and self.instrs[-1].is_return

    def first_terminator(self) -> int:
        """Its index, or the block's length where it has none."""
        first = index = len(self.instrs)
        for mi in reversed(self.instrs):
            index -= 1
            if mi.properties & mcid.TERMINATOR:
                first = index
            elif not mi.properties & DEBUG:
                break
        return first

    def terminators(self) -> list[MachineInstr]:
        return self.instrs[self.first_terminator() :]

    def conditional_branches(self) -> list[MachineInstr]:
        found: list[MachineInstr] = []
        for bundle in reversed(self.instrs):
            if not bundle.properties & _IN_ENDING:
                break
            if bundle.bundled:
                found[:0] = [mi for mi in bundle.bundled if mi.is_conditional_branch and mi.names_a_block]
            elif bundle.is_conditional_branch and bundle.names_a_block:
                found.insert(0, bundle)
        return found

    def last_non_debug(self) -> MachineInstr | None:
        for mi in reversed(self.instrs):
            if not mi.properties & DEBUG:
                return mi
        return None

    def implied_successors(self) -> list[int]:
        """The ids that llc takes for the successors where the text lists none."""
        ids = [target for mi in self.instrs if not mi.has(PHI) for target in mi.block_ids()]
        last = self.last_non_debug()
        if self.next and not (last and last.has(mcid.BARRIER)):
            ids.append(self.next.id)
        return list(dict.fromkeys(ids))

    def probability(self, succ: Block) -> int:
        """Of the first edge to `succ`; zero where there is none."""
        if succ not in self.succs:
            return 0
        index = self.succs.index(succ)
        known = self.probs[index]
        return probability.resolve(self.probs)[index] if known is None else known

    def set_probability(self, succ: Block, value: int) -> None:
        self.probs[self.succs.index(succ)] = value

    def normalize_probabilities(self) -> None:
        self.probs[:] = probability.normalize(self.probs)

    def add_successor(self, succ: Block, value: int | None = None) -> None:
        self.succs.append(succ)
        self.probs.append(value)
        succ.preds.append(self)

    def remove_successor(self, succ: Block) -> None:
        index = self.succs.index(succ)
        del self.succs[index], self.probs[index]
        succ.preds.remove(self)

    def clear_successors(self) -> None:
        for succ in self.succs:
            succ.preds.remove(self)
        self.succs, self.probs = [], []

    def take_successors(self, other: Block) -> None:
        for succ, value in zip(other.succs, other.probs, strict=True):
            self.add_successor(succ, value)
        other.clear_successors()

    def redirect(self, old: Block, new: Block) -> None:
        """Send the terminators and the edge that lead to `old` to `new`."""
        for index in range(self.first_terminator(), len(self.instrs)):
            mi = self.instrs[index]
            self.instrs[index] = mi.with_operands(
                block_ref(new.id) if op.kind is Kind.BLOCK and op.value == old.id else op
                for op in mi.operands
            )
        index = self.succs.index(old)
        if new not in self.succs:
            self.succs[index] = new
            old.preds.remove(self)
            new.preds.append(self)
            return
        if (kept := self.probs[self.succs.index(new)]) is not None:
            moved = self.probs[index]
            self.set_probability(new, probability.ONE if moved is None else probability.add(kept, moved))
        self.remove_successor(old)


@dataclass(slots=True, eq=False, repr=False)
class MachineFunction:
    name: str
    header: Header
    ir: IRFunction
    subtarget: Subtarget | None
    """None where the target is not known: such a function can be read, but no pass runs on it."""
    is_ssa: bool = False
    has_virtual_registers: bool = False
    jump_tables: dict[int, list[int]] = field(default_factory=dict)
    """The block ids of each table."""
    blocks: dict[int, Block] = field(default_factory=dict)
    """By id. Iterate over the function for the layout order."""
    first: Block | None = None
    last: Block | None = None
    _next_id: int = 0
    _next_number: int = 0

    def __repr__(self) -> str:
        return f"<MachineFunction {self.name}>"

    def __iter__(self) -> Iterator[Block]:
        block = self.first
        while block:
            yield block
            block = block.next

    @property
    def tracks_liveness(self) -> bool:
        return self.header.flag("tracksRegLiveness")

    @property
    def is_compiled(self) -> bool:
        """Whether it reads as llc wrote it: as a dump, which has no keys, or with every key."""
        entry, keys = self.first, self.header.spans
        from_ir = entry and (entry.name or any(a.startswith("%ir-block.") for a in entry.attributes))
        return not keys or (bool(from_ir) and "noPhis" in keys)

    def append(self, block: Block) -> None:
        self.blocks[block.id] = block
        if block.id >= self._next_id:
            self._next_id = block.id + 1
        if block.number >= self._next_number:
            self._next_number = block.number + 1
        self._link(block, self.last)

    def create_block(self, after: Block, like: Block | None = None) -> Block:
        """Add an empty block, which belongs to the same IR block as `like`."""
        block = Block(self._next_id, self._next_number)
        if like:
            block.name = like.name
            block.attributes = tuple(a for a in like.attributes if a.startswith("%ir-block."))
        self.append(block)
        self.move_after(block, after)
        return block

    def erase(self, block: Block) -> None:
        block.clear_successors()
        self._unlink(block)
        del self.blocks[block.id]

    def move_after(self, block: Block, anchor: Block | None) -> None:
        if block is not anchor:
            self._unlink(block)
            self._link(block, anchor)

    def renumber(self) -> None:
        for number, block in enumerate(self):
            block.number = number
        self._next_number = len(self.blocks)

    def branch_lines(self) -> list[int]:
        """The source lines of the conditional branches that the function holds."""
        ended = [block for block in self if block.instrs and block.instrs[-1].properties & _IN_ENDING]
        return [mi.line for block in ended for mi in block.conditional_branches() if mi.line is not None]

    def clone(self) -> MachineFunction:
        """A copy that shares the instructions, which are immutable."""
        twins: dict[Block, Block] = {}
        last = None
        for b in self:
            code, live_ins, probs = b.instrs[:], b.live_ins[:], b.probs[:]
            twin = twins[b] = Block(
                b.id, b.number, b.name, b.attributes, b.line, code, live_ins, b.succs, probs, b.preds, last
            )
            twin.split_at = b.split_at
            if last:
                last.next = twin
            last = twin
        twin_of = twins.__getitem__
        for twin in twins.values():
            twin.succs, twin.preds = [*map(twin_of, twin.succs)], [*map(twin_of, twin.preds)]
        tables = {index: ids[:] for index, ids in self.jump_tables.items()}
        blocks = {twin.id: twin for twin in twins.values()}
        first = self.first and twins[self.first]
        return replace(self, jump_tables=tables, blocks=blocks, first=first, last=last)

    def _link(self, block: Block, after: Block | None) -> None:
        block.prev, block.next = after, after.next if after else self.first
        if after:
            after.next = block
        else:
            self.first = block
        if block.next:
            block.next.prev = block
        else:
            self.last = block

    def _unlink(self, block: Block) -> None:
        if block.prev:
            block.prev.next = block.next
        else:
            self.first = block.next
        if block.next:
            block.next.prev = block.prev
        else:
            self.last = block.prev
        block.prev = block.next = None


def differing_blocks(old: MachineFunction, new: MachineFunction) -> list[int]:
    """The ids of the blocks whose code, live-ins, edges or follower differ, or that only one function has."""

    def outline(block: Block | None) -> object:
        if block is None:
            return None
        code = [mi if mi.bundled or mi.text is None else mi.text for mi in block.instrs]
        return code, block.live_ins, [succ.id for succ in block.succs], block.next and block.next.id

    ids = old.blocks | new.blocks
    return [id_ for id_ in ids if outline(old.blocks.get(id_)) != outline(new.blocks.get(id_))]
