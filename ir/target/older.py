"""What files from earlier LLVM releases may hold that LLVM 22 does not know."""

from typing import Literal

from .backend import Backend
from .tables import BUILT_IN, load


def last_release(
    backend: Backend, kind: Literal["opcodes", "registers", "classes", "forms"], name: str
) -> int | None:
    """The newest of the sampled releases that had it. A form is an opcode with its two operand counts."""
    if backend.tables is not BUILT_IN:
        return None
    release: int | None = load("older").get(backend.name, {}).get(kind, {}).get(name)
    return release
