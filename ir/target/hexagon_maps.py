"""Hexagon predicates an instruction by changing its opcode. Each lookup gives None for no form."""

from .backend import Backend
from .tables import load


def predicated_opcode(backend: Backend, opcode: str, *, if_false: bool) -> str | None:
    """The form under `if (p)` or `if (!p)`, as in `Hexagon::getPredOpcode`."""
    return _lookup(backend, "if_false" if if_false else "if_true", opcode)


def inverted_opcode(backend: Backend, opcode: str) -> str | None:
    """The form of a predicated opcode that tests for the opposite."""
    return _lookup(backend, "inverted", opcode)


def dot_new_opcode(backend: Backend, opcode: str) -> str | None:
    """The form of a predicated opcode that reads a predicate set in the same packet."""
    return _lookup(backend, "dot_new", opcode)


def _lookup(backend: Backend, map_name: str, opcode: str) -> str | None:
    """The maps go by name, so the built-in ones serve a fork whose tables have none."""
    maps = backend.table("maps") if backend.tables.has("Hexagon.maps") else load("Hexagon.maps")
    other: str | None = maps[map_name].get(opcode)
    return other if other and backend.instr(other) else None
