"""The functions of an assembly file, and which of their rows each machine instruction was printed as.

What an instruction does is read from its MIR. The assembly is only what users are shown, so nothing here
knows a mnemonic. The two are lined up by what both record: block labels, source locations and the targets of
jumps.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from ....ir.dumps.machine import MachineCode
from ....ir.model.instr import DEBUG, INLINE_ASM, LABEL, MachineInstr
from ....ir.target import mcid

# f:    "#f":    .visible .func (.param .b32 r) f(    %14 = OpFunction ; -- Begin function f
_START = re.compile(
    r'^(?:("[^"\n]*"|[^\s:#;]+):|(?:\.\w+ +)*\.(?:func|entry) +(?:\(.*?\) )?([^\s(]+)\('
    r"|\s+%\d+ = OpFunction .*-- Begin function (\S+))",
    re.MULTILINE,
)
_END = re.compile(r"\n[.$\w]*func_end\d+:|-- End function")
_COMMENT_SIGN = "(?:#|@|//|;|!)"
# .LBB0_3:    # %bb.3:
_LABEL = re.compile(rf"[.$\w]*BB\d+_(\d+):|{_COMMENT_SIGN} %bb\.(\d+):")
_TARGET = re.compile(r"(?<![\w.$])[.$LM_]*BB\d+_(\d+)\b")
# Hexagon's compound instructions hold a `;`, and ARM's immediates a `#`, but never between blanks.
_COMMENT = re.compile(rf"\s+{_COMMENT_SIGN}(?: .*|$)")
# .LBB7_3, .Ltmp52, LCPI7_0: the first number counts through the module.
_LOCAL_SYMBOL = re.compile(r"(\.L[A-Za-z_$]*|BB|CPI|JTI|PC|tmp)\d+")
_LOC = re.compile(r"\s*\.(?:loc|cv_loc\s+\d+)\s+\d+ (\d+) (\d+)")
_INLINE = re.compile(
    rf"\s*{_COMMENT_SIGN}\s*(?:(NO_APP|InlineAsm End|end inline)|APP|InlineAsm Start|begin inline)"
)
_UNPRINTED = DEBUG | LABEL | INLINE_ASM | mcid.META


def functions_in(assembly: str, names: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each name with its text. A target may put `_`, `.` or the like before a symbol."""
    known, position = {name.removeprefix("\1"): name for name in names}, 0
    for end in _END.finditer(assembly):
        found = None
        for start in _START.finditer(assembly, position, end.start()):
            spelled = (start[1] or start[2] or start[3]).strip('"')
            forms = spelled, spelled[spelled[0] in "_.$@" :], *map(spelled.removeprefix, (".L", "L", "l_"))
            if name := next((known[form] for form in forms if form in known), None):
                found = name, start.start()
                # An NVPTX declaration looks like the start of a definition, so there the last one counts.
                if not start[2]:
                    break
        if found:
            yield found[0], assembly[found[1] : assembly.rfind("\n", 0, end.start() + 1) + 1]
        position = end.end()


def jumps_in(text: str) -> list[tuple[str, str]]:
    """Each instruction that names a block, as its first word and the block's number."""
    lines = (_COMMENT.sub("", line) for line in text.split("\n") if line[:1] == "\t" and "BB" in line)
    return [(line.split()[0], target[1]) for line in lines if (target := _TARGET.search(line))]


def code_in(text: str) -> list[str]:
    """A function's blocks, instructions and locations, in a form that the rest of its module leaves alone."""
    found = []
    for line in text.split("\n"):
        if head := _LABEL.match(line):
            found.append(head[1] or head[2])
        elif loc := _LOC.match(line):
            found.append(f"{loc[1]}:{loc[2]}")
        elif line[:1] == "\t" and (code := _COMMENT.sub("", line).strip()) and code[0] != ".":
            found.append(_LOCAL_SYMBOL.sub(r"\1", code))
    return found


class _Printed(NamedTuple):
    """An instruction, or one of Hexagon's packets."""

    label: str
    likeness: Hashable
    members: Sequence[int]


class Listing:
    def __init__(self, text: str, code: MachineCode | None = None) -> None:
        """Without `code`, it has no `rows`."""
        self.instructions: dict[int, str] = {}
        """By row of the text, from 0, without comments."""
        self.rows: dict[int, Sequence[int]] = {}
        """By index in the code. An instruction is absent where its row is not certain."""
        self._has_packets = "\n\t{\n" in text
        printed = list(self._read(text))
        by_label = {label: list(run) for label, run in groupby(printed, lambda unit: unit.label)}
        for label, units in groupby(
            self._expected(code, self._labels) if code else (), lambda unit: unit.label
        ):
            for expected, found in _lined_up(list(units), by_label.get(label, [])):
                self.rows |= dict.fromkeys(expected.members, found.members)

    def _read(self, text: str) -> Iterator[_Printed]:
        self._labels: set[str] = set()
        label, place, is_inline = "0", (0, 0), False
        packet: list[int] | None = None
        for row, line in enumerate(text.split("\n")):
            if line[:1] != "\t" and (head := _LABEL.match(line)):
                self._labels.add(label := head[1] or head[2])
            elif loc := _LOC.match(line):
                place = int(loc[1]), int(loc[2]) * (loc[1] != "0")
            elif inline := ("APP" in line or "nline" in line) and _INLINE.match(line):
                is_inline = not inline[1]
            elif line[:1].isspace() and not is_inline:
                code = " ".join(_COMMENT.sub("", line).split()).removesuffix(";")
                if code == "{" and self._has_packets:
                    packet = []
                elif code[:1] == "}" and packet is not None:
                    if ":endloop" in code:
                        self.instructions[row], packet = code, [*packet, row]
                    yield _Printed(label, None, packet)
                    packet = None
                elif code and code[0] not in ".{}":
                    self.instructions[row] = code
                    if packet is not None:
                        packet.append(row)
                    else:
                        yield _Printed(label, target[1] if (target := _TARGET.search(code)) else place, [row])

    def _expected(self, code: MachineCode, labels: Collection[str]) -> Iterator[_Printed]:
        """rustc labels only the blocks that a jump leads to, so a label may cover several."""
        label, place = "0", (0, 0)
        for block in code.blocks:
            label = block.label if block.label in labels else label
            indices = [i for i in range(block.start, block.end) if _is_printed(code.instrs[i])]
            if self._has_packets:
                for _, members in groupby(indices, lambda i: code.bundle_starts.get(i, i)):
                    yield _Printed(label, None, list(members))
                continue
            for index in indices:
                place = code.locations[index][0][1:] if code.locations[index] else place
                targets = code.instrs[index].block_ids()
                yield _Printed(label, str(targets[0]) if targets else place, [index])


def _is_printed(mi: MachineInstr) -> bool:
    """As an instruction. Windows's unwind pseudos become directives."""
    return not mi.has(_UNPRINTED) and not mi.opcode.startswith("SEH_")


def _lined_up(
    expected: Sequence[_Printed], printed: Sequence[_Printed]
) -> Iterator[tuple[_Printed, _Printed]]:
    """The printer expands a few pseudos and drops others, and may label a block's start with line 0."""
    keys = [[unit.likeness for unit in units] for units in (expected, printed)]
    jumps = ([(n, key) for n, key in enumerate(side) if isinstance(key, str)] for side in keys)
    if len(expected) == len(printed) and next(jumps) == next(jumps):
        yield from zip(expected, printed, strict=True)
        return
    # What decides is at the end of a block, and the matcher prefers early matches.
    expected, printed = expected[::-1], printed[::-1]
    for _, a, a_end, b, b_end in SequenceMatcher(None, keys[0][::-1], keys[1][::-1], False).get_opcodes():
        if a_end - a == b_end - b:
            yield from zip(expected[a:a_end], printed[b:b_end], strict=True)
