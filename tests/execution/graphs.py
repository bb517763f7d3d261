"""Seeded random control-flow graphs, rich in the shapes that if-conversion and folding look for.

They know nothing of any target: a dialect such as arm.py fills the blocks and spells the branches.
"""

from dataclasses import dataclass, field
from enum import Enum, auto


class Exit(Enum):
    GO = auto()
    """To the last of the node's targets, after a conditional branch to each of the others."""
    LEAVE = auto()
    """Out of the function, after a conditional branch to each target."""
    LEAVE_OR_GO = auto()
    """A conditional return, and otherwise to the only target."""
    SWITCH = auto()


@dataclass(eq=False)
class Node:
    exit: Exit = Exit.LEAVE
    targets: list["Node"] = field(default_factory=list)
    twin: "Node | None" = None
    """An earlier node whose code this one should resemble."""
    counted: bool = False
    """Whether its branch spends fuel, so that the loop that it closes ends."""


def _grow(rng, node, nodes):
    """Replace a node by a small region with the same ways out."""
    first, second, last = Node(Exit.GO), Node(Exit.GO), Node(node.exit, node.targets, counted=node.counted)
    shape = rng.choice(
        ["triangle", "triangle", "diamond", "diamond", "fork", "leave", "exit", "loop", "chain"]
    )
    second.twin, node.exit, node.counted = first, Exit.GO, False
    if shape == "fork":
        for arm in (first, second):
            arm.exit, arm.targets, arm.counted = last.exit, last.targets[:], last.counted
        new, node.targets = [first, second], [second, first]
    elif shape == "diamond":
        first.targets, second.targets = [last], [last]
        new, node.targets = [first, second, last], [second, first]
    elif shape == "leave":
        first.exit, first.twin = Exit.LEAVE, rng.choice(nodes)
        new, node.targets = [first, last], [last, first]
    elif shape == "loop":
        first.targets, first.counted = [rng.choice([node, first]), last], True
        new, node.targets = [first, last], [first]
    elif shape == "chain":
        new, node.targets = [last], [last]
    else:
        first.targets = [rng.choice(last.targets), last] if shape == "exit" and last.targets else [last]
        new, node.targets = [first, last], [last, first]
    at = nodes.index(node) + 1
    nodes[at:at] = new


def _disturb(rng, nodes):
    """Add or move an edge, which makes shared arms, unanalysable endings and irreducible loops."""
    place = rng.randrange(len(nodes))
    node, later = nodes[place], nodes[place + 1 :]
    roll = rng.random()
    if roll < 0.25 and node.exit is Exit.GO:
        node.targets, node.counted = [rng.choice(nodes[: place + 1]), node.targets[-1]], rng.random() < 0.9
    elif not later or node.counted:
        return
    elif roll < 0.35:
        node.exit, node.targets = Exit.SWITCH, [*rng.choices(later, k=3), later[0]]
    elif roll < 0.45:
        node.exit, node.targets = Exit.LEAVE_OR_GO, [later[0]]
    elif roll < 0.75 and node.exit in (Exit.GO, Exit.LEAVE) and len(node.targets) < 3:
        node.targets.insert(0, rng.choice(later))
    elif node.targets:
        node.targets[rng.randrange(len(node.targets))] = rng.choice(later)


def _reachable(nodes):
    seen, work = set(), nodes[:1]
    while work:
        if (node := work.pop()) not in seen:
            seen.add(node)
            work += node.targets
    return [node for node in nodes if node in seen]


def random_graph(rng, scale=1):
    """The nodes in layout order."""
    nodes = [Node()]
    for _ in range(rng.randint(1, 6) * scale):
        _grow(rng, rng.choice(nodes), nodes)
    for _ in range(rng.choice([0, 0, 1, 2, 4]) * (1 + scale // 4)):
        _disturb(rng, nodes)
    for node in nodes:
        if node.exit is Exit.GO and len(node.targets) == 2 and not node.counted and rng.random() < 0.3:
            node.targets.reverse()
    if any(nodes[0] in node.targets for node in nodes):
        nodes.insert(0, Node(Exit.GO, nodes[:1]))
    for _ in range(rng.choice([0, 0, 1, 3])):
        moved = nodes.pop(rng.randrange(1, len(nodes)))
        nodes.insert(rng.randint(1, len(nodes)), moved)
    return _reachable(nodes) if rng.random() < 0.95 else nodes
