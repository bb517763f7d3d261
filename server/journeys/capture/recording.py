"""The optimiser's dumps, kept on disk so that each part of a file can read those of its own functions."""

from __future__ import annotations

from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from ....ir.dumps.stream import Dump
from ...toolchain.process import text_of


class _Entry(NamedTuple):
    dump: Dump
    """Without its text."""
    functions: Collection[str]
    """Empty for the whole module."""
    start: int
    size: int


class Recording:
    def __init__(self, path: Path) -> None:
        self._path, self._entries = path, list[_Entry]()
        path.touch()

    def add(self, dump: Dump) -> None:
        functions = dump.named_functions
        # The banner of a loop may not name its function, but the one before it does.
        if not functions and self._entries and (dump.is_deletion or dump.unit.startswith("loop ")):
            functions = self._entries[-1].functions
        with self._path.open("ab") as file:
            start, size = file.tell(), file.write(dump.text.encode(errors="surrogateescape"))
        self._entries.append(_Entry(dump._replace(text=""), functions, start, size))

    def replay(self, names: Collection[str], take: Callable[[Dump], None]) -> None:
        with self._path.open("rb") as file:
            for dump, functions, start, size in self._entries:
                if not functions or any(name in names for name in functions):
                    file.seek(start)
                    take(dump._replace(text=text_of(file.read(size))))
