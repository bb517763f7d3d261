"""Two texts of one function, to be shown side by side."""

import difflib
import re
from collections.abc import Mapping
from typing import NamedTuple

from ...ir.llvm.attributes import IRFunction
from ...ir.model.function import MachineFunction
from ...ir.text.document import Document, split_lines
from ...ir.text.reader import read_function
from .renaming import old_numbers

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_NOISE = re.compile(
    rf"""({_STRING})
    | \brenamable[ ]
    | ,?[ ]debug-location[ ](?:!\d+|!DILocation\((?:[^()\n]|\([^()\n]*\))*\))(?:;[ ]\S+:\d[^\r\n]*)?
    | ^\d+B(?=\t)""",
    re.VERBOSE | re.MULTILINE,
)
_LABEL = re.compile(r"\s*bb\.\d")
_KILLED = re.compile(rf"({_STRING})|\bkilled ")
# `    successors: %bb.1(0x80000000)`, `    liveins: $r0`, a dump's `; predecessors: %bb.0`, and blank lines.
_BOILERPLATE = re.compile(r"[ \t]*(?:$|; predecessors:|successors:)|[ \t]+liveins:")
# A check in a comment is the author's text. What a dump puts after a semicolon is not.
_NAME = re.compile(
    rf"""{_STRING} | ;(?![ ]predecessors:|[ ]%bb\.).*
    | \bbb\.(?P<block>\d{{1,9}})\b
    | (?:%|\bid:[ ](?=\d+,[ ]class))(?P<reg>\d{{1,9}})\b""",
    re.VERBOSE,
)


class Preview(NamedTuple):
    title: str
    before: str
    after: str
    line: int | None = None
    """For a step that converts a branch: its line in the file."""
    warning: str = ""
    """What the verifier says of the input, or else of the result."""
    origins: tuple[int | None, ...] = ()
    """For each line of `after`, the line of the file that it stems from. Empty where that is not known."""

    @property
    def diff(self) -> str:
        lines = difflib.unified_diff(
            self.before.splitlines(), self.after.splitlines(), "before", self.title, lineterm=""
        )
        return "".join(f"{line}\n" for line in lines)


def tidy(preview: Preview, details: bool = False, is_renumbered: bool = False) -> Preview:
    """The preview with `before`'s names on both sides, and without what distracts from the change.

    `details` keeps `renamable`, debug locations, slot indexes, `killed` and the blocks' lists. If a pass
    changed only the last two, they are kept anyway. `is_renumbered` is for a text that llc printed.
    """
    before, after = preview.before, preview.after
    if (is_renumbered or not preview.origins) and (old := _function(before)) and (new := _function(after)):
        after = _renamed(after, *old_numbers(old, new))
    if details:
        return preview._replace(after=after)
    before, after = (_NOISE.sub(r"\1", text) for text in (before, after))
    olds, news = map(_instructions, (before, after))
    if before != after and list(olds.values()) == list(news.values()):
        return preview._replace(before=before, after=after)
    origins = tuple(origin for row, origin in enumerate(preview.origins) if row in news)
    return preview._replace(before="".join(olds.values()), after="".join(news.values()), origins=origins)


def _instructions(text: str) -> dict[int, str]:
    """The lines by row, without `killed`, and without the body's blank lines and the blocks' lists."""
    lines = split_lines(text)
    start = next((row for row, line in enumerate(lines) if _LABEL.match(line)), len(lines))
    return {
        row: _KILLED.sub(r"\1", line)
        for row, line in enumerate(lines)
        if row < start or not _BOILERPLATE.match(line.rstrip("\r\n"))
    }


def _function(text: str) -> MachineFunction | None:
    section = next(Document.parse(text).functions(), None)
    return read_function(section, None, IRFunction()).function if section else None


def _renamed(text: str, blocks: Mapping[int, int], regs: Mapping[int, int]) -> str:
    def rename(match: re.Match[str]) -> str:
        if (kind := match.lastgroup) is None:
            return match[0]
        number = int(match[kind])
        return match[0].removesuffix(match[kind]) + str(
            (blocks if kind == "block" else regs).get(number, number)
        )

    return _NAME.sub(rename, text)
