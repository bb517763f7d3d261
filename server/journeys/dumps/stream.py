"""Cuts what `-print-after` and `-print-changed` write into dumps, as it arrives."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from ....ir.llvm.names import GLOBAL_HEAD, name_of
from ....ir.text.line_ends import lines_matching
from ..model import FRONT_END, UNKNOWN_PASS

_BANNER = re.compile(r"[#; ]*\*\*\* IR (Dump|Deleted|Pass) (At Start|After|Before)? ?(.*?) ?\*\*\*.*")
_START = re.compile(r"\n[#; ]{0,2}\*\*\* IR (?:Dump|Deleted|Pass) ")
_LEGACY = re.compile(r"(.*) \(([\w-]*)\)(?: on (.*))?")
_MODERN = re.compile(r"(?:\d+-)?(?:\w+::)*(\S+?)(?:<.*>)? on (.*)")
_REMARK = re.compile(r" (?:\(?invalidated\)?|ignored|filtered out|omitted because no change)$")
_DEFINE = re.compile(rf"(?=define){GLOBAL_HEAD}")
_MACHINE = re.compile(r"# Machine code for function (.*): ")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_RUN_TOGETHER = {
    "simplify-cfg": "simplifycfg",
    "loop-simplify-cfg": "loop-simplifycfg",
    "inst-combine": "instcombine",
    "aggressive-inst-combine": "aggressive-instcombine",
    "inst-simplify": "instsimplify",
    "loop-inst-simplify": "loop-instsimplify",
    "tail-call-elim": "tailcallelim",
    "code-gen-prepare": "codegenprepare",
    "global-opt": "globalopt",
}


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
        starts = lines_matching(text, "define|# Machine code")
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


@lru_cache(maxsize=4096)
def pass_name_of(class_name: str) -> str:
    name = _WORD_START.sub("-", class_name.removesuffix("Pass")).lower()
    return _RUN_TOGETHER.get(name, name)


def parse_dump(text: str, row: int = 0) -> Dump | None:
    """`text` starts with a banner."""
    if not (banner := _BANNER.match(text)):
        return None
    kind, when, title = banner.groups()
    is_deletion = kind == "Deleted" or title.endswith(("invalidated", "(invalidated)"))
    title = _REMARK.sub("", title) + " on " * (kind == "Pass" and " on " not in title)
    if when == "At Start":
        return Dump(FRONT_END, False, "[module]", text, row)
    if modern := _MODERN.fullmatch(title):
        name, unit = pass_name_of(modern[1]), modern[2]
    elif legacy := _LEGACY.fullmatch(title):
        name, unit = legacy[2] or "-".join(legacy[1].lower().removesuffix(" pass").split()), legacy[3] or ""
    else:
        name, unit = "-".join(title.lower().split()) or UNKNOWN_PASS, ""
    return Dump(name, when == "Before", unit, text, row, is_deletion)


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
