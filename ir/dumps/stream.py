"""Cuts what `-print-after` and `-print-changed` write into dumps, as it arrives."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple

from ..llvm.names import GLOBAL_HEAD, name_of
from .banners import FRONT_END, is_before, pass_in, read_banner

_START = re.compile(r"\n[#; ]{0,2}\*\*\* IR (?:Dump|Deleted|Pass) ")
_FUNCTION = re.compile(r"\n(?=define|# Machine code)")
_DEFINE = re.compile(rf"(?=define){GLOBAL_HEAD}")
_MACHINE = re.compile(r"# Machine code for function (.*): ")


class Dump(NamedTuple):
    pass_name: str
    """`frontend` for the start."""
    is_before: bool
    unit: str
    """What the pass ran on: a function, `[module]`, `(f, g)` or a loop. The back end may not say."""
    text: str
    row: int
    is_deletion: bool = False

    def functions(self) -> Iterator[tuple[str, bool, str, int]]:
        """The name, whether it is machine code, the text and its row."""
        text, row, counted = self.text, self.row, 0
        starts = [0, *(line.end() for line in _FUNCTION.finditer(text))]
        is_machine = any(_MACHINE.match(text, start) for start in starts)
        for head in filter(None, map(partial((_MACHINE if is_machine else _DEFINE).match, text), starts)):
            row, counted = row + text.count("\n", counted, head.start()), head.start()
            end = text.find("\n# End machine code" if is_machine else "\n}", head.start())
            # The end of a stream may be cut short.
            if end >= 0:
                yield (
                    head[1] if is_machine else name_of(head[2]),
                    is_machine,
                    text[head.start() : end + 1],
                    row,
                )

    @property
    def loop_function(self) -> str:
        """The function, where this shows only a loop of it and LLVM says which."""
        return self.unit.partition(" in function ")[2]

    @property
    def named_functions(self) -> Collection[str]:
        """Those that the pass ran on. Empty for a whole module, and where the banner does not say."""
        unit = self.loop_function or self.unit
        return () if unit in ("", "[module]") or unit.startswith("loop ") else {unit, *unit[1:-1].split(", ")}


def parse_dump(text: str, row: int = 0) -> Dump | None:
    """`text` starts with a banner."""
    if not (banner := read_banner(text)):
        return None
    name = pass_in(banner.title)
    unit = "[module]" if name == FRONT_END else banner.unit
    return Dump(name, is_before(banner.title), unit, text, row, banner.is_deletion)


def dumps_in(text: str) -> list[Dump]:
    dumps: list[Dump] = []
    splitter = Splitter(dumps.append)
    splitter.feed_text(text)
    splitter.close()
    return dumps


class Splitter:
    """Holds one dump at a time."""

    def __init__(self, take: Callable[[Dump], None]) -> None:
        self._take = take
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._pending, self._searched, self._row = "\n", 0, -1

    def feed(self, data: bytes) -> None:
        self.feed_text(self._decoder.decode(data))

    def feed_text(self, text: str) -> None:
        pending, start = self._pending + text, 0
        # Looking for one character is ten times as fast as a replacement that finds nothing.
        pending = pending.replace("\r\n", "\n") if "\r" in pending else pending
        for banner in _START.finditer(pending, max(self._searched - 32, 0)):
            if banner.start() + 1 > start:
                self._emit(pending[start : banner.start() + 1])
                start = banner.start() + 1
        self._pending = pending[start:]
        self._searched = len(self._pending)

    def close(self) -> None:
        self._emit(self._pending)
        self._pending = ""

    def _emit(self, text: str) -> None:
        if dump := parse_dump(text, self._row):
            self._take(dump)
        self._row += text.count("\n")
