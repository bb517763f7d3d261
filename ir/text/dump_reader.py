"""llc's `-print-after-all`, `-print-before` and `-print-changed` output, read as if it were MIR."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, takewhile

from ..dumps.banners import read_banner
from ..dumps.spelling import as_statement
from ..model.header import Header
from ..problem import Flaw, Problem
from .line_ends import lines_from, split_lines
from .section import Section

_START = re.compile(r"([ +-]?)# Machine code for function ([^\r\n]*): ([\w, ]*+)[ \t]*(?:\r\n?|\n|$)")
_FIRST_LABEL = re.compile(r"\s*(bb\.\d+)")
# A slot index or a diff's sign may stand before a label.
_AFTER_MARGIN = re.compile(r"[\r\n](?!#)[^\r\n]{0,16}bb\.")
#   fi#2: size=4, align=4, at location [SP]
_FRAME_OBJECT = re.compile(r" +fi#(\d+):")
_JUMP_TABLE = re.compile(r"\s*%jump-table\.(\d+):(.*)")
_COMPLAINT = re.compile(r"\*\*\* Bad machine code: (.*?) \*\*\*")
_DETAIL = re.compile(r"- ([a-z. ]+?)(?: \d+)?: +(.*?)\s*$")


def dump_starts(text: str, starts: Iterable[int]) -> Iterator[int]:
    """Of these lines' offsets, in order: the banners, and the functions that have none."""
    announced = set()
    for start in starts:
        if banner := read_banner(text, start):
            announced.add(banner.end)
            if banner.has_dump:
                yield start
        elif start not in announced and (line := _START.match(text, start)) and not line[1]:
            yield start


def read_dump(text: str) -> Section | None:
    """None for a section that is no dump."""
    banner = read_banner(text)
    if (start := _START.match(text, banner.end if banner else 0)) and _has_blocks(text):
        return DumpSection(text, banner.title if banner else "Dump", start)
    return ModuleDump(text) if text.startswith(("*** IR Dump", "; *** IR Dump")) else None


def _has_blocks(text: str) -> bool:
    """Of its own: a test may quote a dump in a comment."""
    if (block := text.find("\nbb.")) < 0:
        block = line.start() if (line := _AFTER_MARGIN.search(text)) else -1
    return block >= 0 and text.find("body:", 0, block) < 0


class DumpSection(Section):
    """One function as it was before or after one pass, with any log lines up to the next dump."""

    is_dump = True

    def __init__(self, text: str, banner: str, start: re.Match[str]) -> None:
        super().__init__(text)
        self.banner, self.is_diff = banner, bool(start[1])
        # A diff has the line twice where the function's properties changed.
        self._name, self._properties = ((self.is_diff and _START.match(text, start.end())) or start).group(
            2, 3
        )

    @cached_property
    def as_mir(self) -> Sequence[str]:
        rows, lines = self.body_rows, list(self.lines)
        lines[rows.start : rows.stop] = [as_statement(lines[row], self.is_diff) for row in rows]
        return lines

    @property
    def is_module(self) -> bool:
        return False

    @property
    def is_function(self) -> bool:
        return True

    @property
    def name(self) -> str:
        return self._name

    @cached_property
    def keys(self) -> list[tuple[str, range]]:
        return []

    @cached_property
    def header(self) -> Header:
        properties = self._properties.split(", ")
        tables = (
            _JUMP_TABLE.match(line[self.is_diff :])
            for line in self.lines[: self.body_rows.start]
            if line[0] != "-"
        )
        known = {
            "name": self.name,
            "isSSA": str("IsSSA" in properties),
            "tracksRegLiveness": str("TracksLiveness" in properties),
            "jumpTable": {"entries": [{"id": table[1], "blocks": table[2]} for table in tables if table]},
        }
        return Header(self.lines, {}, known)

    @cached_property
    def body_rows(self) -> range:
        rows = range(len(self.lines))
        end = next((row for row in rows if "# End machine code" in self.lines[row][:20]), len(rows))
        labels = (row for row in rows[:end] if "bb." in self.lines[row])
        return range(
            next((r for r in labels if _FIRST_LABEL.match(as_statement(self.lines[r], self.is_diff))), end),
            end,
        )

    @property
    def stack_slots(self) -> frozenset[str]:
        """Such as `%stack.2`, without the fixed ones."""
        found = map(_FRAME_OBJECT.match, self.lines[: self.body_rows.start])
        return frozenset(f"%stack.{match[1]}" for match in found if match)

    @property
    def has_dead_slots(self) -> bool:
        found = filter(_FRAME_OBJECT.match, self.lines[: self.body_rows.start])
        return any(line.rstrip().endswith("dead") for line in found)

    @property
    def body_lines(self) -> Sequence[str]:
        return self.lines[self.body_rows.start : self.body_rows.stop]

    @property
    def _log(self) -> str:
        """What follows the function."""
        return self.text[end:] if (end := self.text.rfind("# End machine code")) >= 0 else ""

    @property
    def idle_passes(self) -> list[str]:
        """The banners that follow, of passes that left this function as it is."""
        if "***" not in (log := self._log):
            return []
        banners = map(read_banner, split_lines(log))
        return [banner.title for banner in banners if banner and banner.unit == self.name]

    @cached_property
    def has_short_masks(self) -> bool:
        return "more...>" in self.text

    def complaints(self) -> Iterator[Problem]:
        """What llc's verifier reported after printing the function, each on its instruction or block."""
        for row in range(self.body_rows.stop, self.line_count) if "Bad machine code" in self._log else ():
            if "Bad machine code" in self.lines[row] and (complaint := _COMPLAINT.search(self.lines[row])):
                matches = takewhile(bool, map(_DETAIL.match, self.lines[row + 1 : row + 12]))
                details = {match[1]: match[2] for match in matches if match}
                place = self._row_of(details.get("basic block", ""), details.get("instruction", ""))
                operand = details.get("operand", "")
                message = f"llc's verifier: {complaint[1]}" + f" ({operand})" * bool(operand)
                place = row if place is None else place
                yield Flaw(operand, "bad-machine-code", message).on(place, self.lines[place])

    @cached_property
    def _label_rows(self) -> dict[str, int]:
        labels = ((_FIRST_LABEL.match(self.as_mir[row]), row) for row in self.body_rows)
        return {label[1]: row for label, row in labels if label}

    def _row_of(self, block: str, instruction: str) -> int | None:
        label = _FIRST_LABEL.match(block[1:])
        if (first := self._label_rows.get(label[1]) if label else None) is None:
            return None
        # A slot index, where there is one, tells equal instructions apart.
        words = instruction.split()
        rows = takewhile(
            lambda row: not _FIRST_LABEL.match(self.as_mir[row]), range(first + 1, self.body_rows.stop)
        )
        return next((row for row in rows if words and self.lines[row].split()[: len(words)] == words), first)

    def current_text(self) -> str:
        """The body without slot indices, and without the lines that a diff shows as removed."""
        lines = (line for line in self.body_lines if line[0] != "-")
        return "".join(re.sub(r"^(?:\d+B)?\t", "", line[self.is_diff :]) for line in lines)


class ModuleDump(Section):
    """A dump of LLVM IR. One of the whole module tells the triple and the functions' attributes."""

    is_dump = True

    @cached_property
    def _has_triple(self) -> bool:
        return any(line.startswith("target triple") for line in islice(lines_from(self.text), 12))

    @property
    def is_module(self) -> bool:
        return self._has_triple

    @cached_property
    def keys(self) -> list[tuple[str, range]]:
        return []
