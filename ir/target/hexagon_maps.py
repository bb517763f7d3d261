"""Hexagon predicates an instruction by changing its opcode. Each lookup gives None for no form."""

from .tables import load


def predicated_opcode(opcode: str, *, if_false: bool) -> str | None:
    """The form under `if (p)` or `if (!p)`, as in `Hexagon::getPredOpcode`."""
    return _lookup("if_false" if if_false else "if_true", opcode)


def inverted_opcode(opcode: str) -> str | None:
    """The form of a predicated opcode that tests for the opposite."""
    return _lookup("inverted", opcode)


def dot_new_opcode(opcode: str) -> str | None:
    """The form of a predicated opcode that reads a predicate set in the same packet."""
    return _lookup("dot_new", opcode)


def _lookup(map_name: str, opcode: str) -> str | None:
    other: str | None = load("Hexagon.maps")[map_name].get(opcode)
    return other
