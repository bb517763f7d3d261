"""A few blocks of a long function, cut out as a function of their own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from ....ir.model.function import Block, MachineFunction
from ....ir.model.instr import make_instr
from ....ir.model.operand import immediate
from ....ir.target import mcid
from ....ir.target.instrs import InstrDesc

# Stands for the code of a boundary block. No target can analyse, predicate or merge a block that ends in it.
_REST = InstrDesc("REST", -1, mcid.TERMINATOR | mcid.UNMODELED_SIDE_EFFECTS, 0, 0, 0, (), (), (), 0, None)


def _ending(block: Block) -> Hashable:
    """A key for the block's last real instruction. Tail merging needs two blocks with the same key."""
    code = (mi for mi in reversed(block.instrs) if not (mi.is_terminator or mi.is_transient))
    last = next(code, None)
    return last and (last.opcode, *(op.identity() for op in last.operands))


def _beyond_empty_blocks(block: Block | None) -> Block | None:
    """Where an edge leads once branch folding has bypassed empty blocks. None means out of the function."""
    seen = set()
    while block and block not in seen and len(block.succs) < 2 and _ending(block) is None:
        seen.add(block)
        block = next(iter(block.succs), None)
    return block


class Graph:
    """Finds neighbourhoods in the control-flow graph of a function, which must not change meanwhile."""

    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self._by_ending: dict[Block | None, dict[Hashable, list[int]]] = {}
        """For each join, its predecessors by `_ending`. The key None holds the function's exits."""

    @cached_property
    def _places(self) -> dict[int, int]:
        return {block.id: place for place, block in enumerate(self.function)}

    def twins(self, block: Block) -> Iterator[int]:
        """The blocks that tail merging might join with this one, which may be an edited copy."""
        ending = _ending(block)
        own = self.function.blocks
        for join in [_beyond_empty_blocks(own[succ.id]) for succ in block.succs] or [None]:
            if join not in self._by_ending:
                self._by_ending[join] = self._leading_to(join)
            if ending is None and _ending(own[block.id]):
                # The edit emptied the block, so it may now merge with any other predecessor of the join.
                yield from (id_ for ids in self._by_ending[join].values() for id_ in ids)
            elif ending:
                yield from self._by_ending[join].get(ending, ())

    def _leading_to(self, join: Block | None) -> dict[Hashable, list[int]]:
        work = join.preds[:] if join else [block for block in self.function if not block.succs]
        found, seen = defaultdict[Hashable, list[int]](list), set(work)
        for block in work:
            found[ending := _ending(block)].append(block.id)
            if ending is None and len(block.succs) < 2:
                work += (pred for pred in block.preds if pred not in seen)
                seen.update(block.preds)
        return found

    def around(self, core: Iterable[int], radius: int, all_edges: bool = False) -> dict[int, int]:
        """Each block's distance from the core. Those past the radius only mark the boundary.

        Unless `all_edges`, a few stand for the many predecessors of a common exit.
        """
        blocks, crowd = self.function.blocks, 4 * radius
        distances = dict.fromkeys(core, 0)
        ring, boundary = list(distances), list[Block]()
        for distance in range(1, radius + 2):
            near: list[int] = []
            for block in map(blocks.__getitem__, ring):
                boundary += filter(None, (block.prev, block.next))
                for others, needed in ((block.succs, True), (block.preds, all_edges)):
                    if len(others) <= crowd:
                        near += [other.id for other in others]
                    else:
                        boundary += others if needed else others[:3]
                near += self.twins(block) if distance < radius else ()
            ring = [id_ for id_ in dict.fromkeys(near) if id_ not in distances]
            distances.update(dict.fromkeys(ring, distance))
        return dict.fromkeys((block.id for block in boundary), radius + 1) | distances

    def cut(
        self, distances: Mapping[int, int], radius: int, blocks: Mapping[int, Block] | None = None
    ) -> MachineFunction:
        """Copies the blocks within the radius into a new function. `blocks` are edited replacements."""
        whole, ids = self.function, sorted(distances, key=self._places.__getitem__)
        tables = {n: [id_ for id_ in table if id_ in distances] for n, table in whole.jump_tables.items()}
        part = replace(whole, jump_tables=tables, blocks={}, first=None, last=None)
        sources = [(blocks or {}).get(id_) or whole.blocks[id_] for id_ in ids]
        if self._places[ids[0]]:
            part.append(Block(-1, -1, instrs=[make_instr(_REST, (immediate(-1),))]))
        for b in sources:
            code = b.instrs[:] if distances[b.id] <= radius else [make_instr(_REST, (immediate(b.id),))]
            part.append(Block(b.id, b.number, b.name, b.attributes, b.line, code, b.live_ins[:]))
        for source in sources:
            block, is_inside = part.blocks[source.id], distances[source.id] <= radius
            for succ, odds in zip(source.succs, source.probs, strict=True):
                if is_inside or distances.get(succ.id, radius + 1) <= radius:
                    block.add_successor(part.blocks[succ.id], odds if is_inside else None)
        for source in sources:
            block = part.blocks[source.id]
            if 1 < len(block.preds) == len(source.preds):
                block.preds = [part.blocks[pred.id] for pred in source.preds]
            elif source.preds and not block.preds:
                # Folding deletes a block that nothing leads to.
                part.blocks.get(-1, block).add_successor(block)
        return part
