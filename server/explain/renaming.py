"""Which blocks and virtual registers of two states of a function are the same, whatever their numbers."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import count
from typing import TypeVar

from ...ir.model.function import Block, MachineFunction
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import Kind

T = TypeVar("T")

# An instruction that more blocks than this hold tells nothing about any of them.
_TOO_COMMON = 16


def _outline(mi: MachineInstr) -> Hashable:
    """Without all that is numbered."""
    numbered = (op.is_virtual or op.kind is Kind.BLOCK for op in mi.operands)
    return mi.opcode, *(
        None if blank else op.identity() for op, blank in zip(mi.operands, numbered, strict=True)
    )


def _code(block: Block) -> list[MachineInstr]:
    return [mi for bundle in block.instrs for mi in (bundle, *bundle.bundled) if not mi.is_debug]


def _ir_block(block: Block) -> str:
    return block.name or next((a for a in block.attributes if a.startswith("%ir-block.")), "")


def _aligned(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    for i, j, size in SequenceMatcher(None, old, new).get_matching_blocks():
        yield from zip(range(i, i + size), range(j, j + size), strict=True)


def _one_to_one(pairs: Iterable[tuple[T, T]]) -> dict[T, T]:
    """From each new one to its old one. The first pair that wants either gets it."""
    found: dict[T, T] = {}
    taken = set()
    for old, new in pairs:
        if new not in found and old not in taken:
            found[new] = old
            taken.add(old)
    return found


def matching_blocks(old: MachineFunction, new: MachineFunction) -> dict[Block, Block]:
    """The entries, then those that stand unchanged in the same order, then by what else they share."""
    olds, news = list(old), list(new)
    outlines = {block: tuple(map(_outline, _code(block))) for block in (*olds, *news)}

    def marks(block: Block) -> dict[Hashable, int]:
        """With their weights. A block that absorbs others keeps its name, and still starts as it did."""
        code, name = outlines[block], _ir_block(block)
        telling = [("starts", code[:1]), *[("from", name)] * bool(name)]
        return dict.fromkeys(code, 1) | dict.fromkeys(telling, len(code) + 1)

    holders: defaultdict[Hashable, list[Block]] = defaultdict(list)
    for block in olds:
        for mark in marks(block):
            holders[mark].append(block)
    scores: defaultdict[tuple[Block, Block], float] = defaultdict(float)
    for block in news:
        for mark, weight in marks(block).items():
            for holder in holders[mark] if len(holders[mark]) <= _TOO_COMMON else ():
                scores[holder, block] += weight / len(holders[mark])
    wholes = ([(_ir_block(block), outlines[block]) for block in side] for side in (olds, news))
    unchanged = [(olds[i], news[j]) for i, j in _aligned(*wholes)]
    alike = sorted(scores, key=lambda pair: (-scores[pair], abs(pair[0].id - pair[1].id)))
    return _one_to_one([*zip(olds[:1], news[:1], strict=False), *unchanged, *alike])


def _numbered(function: MachineFunction) -> list[int]:
    regs = (op.reg[1:] for block in function for mi in _code(block) for op in mi.operands if op.is_virtual)
    return list(dict.fromkeys(int(reg) for reg in regs if reg.isdecimal()))


def matching_registers(
    old: MachineFunction, new: MachineFunction, blocks: dict[Block, Block]
) -> dict[int, int]:
    """By the instructions that define them, in the layout of `old`."""
    places = {block: place for place, block in enumerate(old)}
    place, ordered = 0, []
    for block in new:
        place = places[blocks[block]] if block in blocks else place
        ordered.append((place, block))
    olds = [mi for block in old for mi in _code(block)]
    news = [mi for _, block in sorted(ordered, key=lambda pair: pair[0]) for mi in _code(block)]
    votes: Counter[tuple[int, int]] = Counter()
    for i, j in _aligned([*map(_outline, olds)], [*map(_outline, news)]):
        for was, now in zip(olds[i].operands, news[j].operands, strict=True):
            if was.is_virtual and now.is_virtual and (was.reg[1:] + now.reg[1:]).isdecimal():
                votes[int(was.reg[1:]), int(now.reg[1:])] += 3 if now.is_def else 1
    return _one_to_one(pair for pair, _ in votes.most_common())


def _completed(matched: dict[int, int], olds: Sequence[int], news: Sequence[int]) -> dict[int, int]:
    """One without a match must not pass for another."""
    taken, fresh = set(olds), count(max((*olds, *news), default=0) + 1)
    return {new: matched[new] if new in matched else next(fresh) if new in taken else new for new in news}


def old_numbers(old: MachineFunction, new: MachineFunction) -> tuple[dict[int, int], dict[int, int]]:
    """For each block of `new`, and each virtual register: the number under which to show it beside `old`."""
    blocks = matching_blocks(old, new)
    ids = _completed({now.id: was.id for now, was in blocks.items()}, list(old.blocks), list(new.blocks))
    regs = matching_registers(old, new, blocks)
    # Passes leave registers their numbers, and one that is replaced by another is a change to be seen.
    if not regs or _keeps_its_numbers(regs):
        return ids, {}
    return ids, _completed(regs, _numbered(old), _numbered(new))


def _keeps_its_numbers(regs: dict[int, int]) -> bool:
    """Renumbering shifts all that follow the first gap, so the highest ones tell."""
    highest = sorted(regs, key=regs.__getitem__)[len(regs) // 2 :]
    return 2 * sum(regs[reg] == reg for reg in highest) > len(highest)
