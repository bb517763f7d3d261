"""What a branch of the IR decides, for the branches that the back end could still turn into selects.

A value that such a branch picks may reach memory or a callee without any jump, so it must count as computed
from the condition. Other branches stay jumps, and are judged as such.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ....ir.llvm.blocks import BasicBlock, IRDefinition, IRInstruction

_MOST_BLOCKS = 16


def _order(definition: IRDefinition) -> dict[str, int]:
    """Reverse post-order, in which only a loop's edges lead back."""
    entry, done = definition.blocks[0], list[str]()
    stack, seen = [(entry.name, iter(entry.successors))], {entry.name}
    while stack:
        if (name := next((s for s in stack[-1][1] if s not in seen), None)) is None:
            done.append(stack.pop()[0])
        else:
            seen.add(name)
            stack.append((name, iter(definition.block_named[name].successors)))
    return {name: rank for rank, name in enumerate(reversed(done))}


def _arms(head: BasicBlock, definition: IRDefinition, order: dict[str, int]) -> list[BasicBlock] | None:
    """The blocks up to where the paths meet again. None if they are many, or hold a loop."""
    arms, open_ends, has_left = [head], set[str](), False
    while len(arms) <= _MOST_BLOCKS:
        last = arms[-1]
        if any(order[head.name] <= order[name] <= order[last.name] for name in last.successors):
            return None
        has_left |= bool(last.terminator and last.terminator.opcode == "ret")
        open_ends.update(name for name in last.successors if order[name] > order[last.name])
        if len(open_ends) <= (not has_left):
            return arms[1:]
        open_ends.remove(first := min(open_ends, key=order.__getitem__))
        arms.append(definition.block_named[first])
    return None


def decided(definition: IRDefinition) -> Iterator[tuple[IRInstruction, list[IRInstruction]]]:
    """Each such branch, with the PHIs where its arms meet, and the stores and returns in them."""
    order = _order(definition)
    for head in definition.blocks:
        branch = head.terminator
        if branch and branch.opcode in ("br", "switch") and len(head.successors) > 1 and head.name in order:
            if (arms := _arms(head, definition, order)) is not None:
                edges = Counter(name for block in (head, *arms) for name in block.successors)
                joins = (definition.block_named[name] for name, count in edges.items() if count > 1)
                phis = [i for block in joins for i in block.instructions if i.opcode == "phi"]
                effects = [i for block in arms for i in block.instructions if i.opcode in ("store", "ret")]
                yield branch, phis + effects
