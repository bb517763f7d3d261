"""The conditions in a dump of a machine function, on any target."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import NamedTuple

from ..model import Form
from .halves import join_halves
from .opcodes import form_of, has_arm_predicate
from .state import DumpedBlock, Level, Location, Site, State, commented_location

_LABEL = re.compile(r"\n(?:\d+B)?\t?bb\.(\d+)(?:\.([^ \n]+?))?(?: \((.*)\))?:(?=\n)")
_UNNAMED = re.compile(r"%ir-block\.(\d+)")
_OPCODE = re.compile(r"(?:\d+B)?\s+(?:(?:[a-z-]+ )*[$%][^=;]*= )?(?:[a-z-]+ )*([a-z0-9]*[A-Z_]\w*)")
_BLOCK = re.compile(r"%bb\.(\d+)")
_FLAGS = r"\$(?:eflags|nzcv|cpsr|cc|sreg|sr|icc|scc)\b"
_SETS_FLAGS = re.compile(rf"def {_FLAGS}|{_FLAGS}[^=]* = ")
_READS_FLAGS = re.compile(_FLAGS)
_NO_JUMPS = ("PHI", "G_PHI", "INLINEASM", "DBG_", "BUNDLE", "J2_loop", "LONG_BRANCH", "EH_SjLj", "CATCHRET")
_PREDECESSORS = re.compile(r"; predecessors: (.*)")


class _Line(NamedTuple):
    opcode: str = ""
    form: Form | None = None
    targets: tuple[str, ...] = ()
    at: Location = ()
    sets_flags: bool = False
    reads_flags: bool = False
    is_call: bool = False


_PLAIN = _Line()


def _classify(line: str) -> _Line:
    if not (match := _OPCODE.match(line)):
        return _Line("successors", None, tuple(_BLOCK.findall(line))) if "successors:" in line else _PLAIN
    opcode = match[1]
    if opcode.startswith(_NO_JUMPS):
        return _PLAIN
    targets = tuple(_BLOCK.findall(line)) if "%bb." in line else ()
    form = Form.BRANCH if targets else form_of(opcode, line)
    sets_flags, is_call = bool(_SETS_FLAGS.search(line)), "<regmask" in line
    if not (form or sets_flags or is_call):
        return _PLAIN
    reads_flags = bool(form and _READS_FLAGS.search(line))
    return _Line(opcode, form, targets, commented_location(line), sets_flags, reads_flags, is_call)


class MirReader:
    """Remembers lines from one dump to the next, since a pass leaves most of them alone."""

    def __init__(self) -> None:
        self._lines: dict[str, _Line] = {}

    def read(self, text: str, row: int = 0) -> State:
        heads = list(_LABEL.finditer(text))
        names = {head[1]: head[2] or "".join(_UNNAMED.findall(head[3] or "")) for head in heads}
        # Nothing chooses to go there.
        pads = {head[1] for head in heads if re.search("landing-pad|ehfunclet|ehscope", head[3] or "")}
        end = text.find("\n# End machine code")
        starts = [*(head.start() + 1 for head in heads), len(text) if end < 0 else end + 1]
        known, seen = self._lines, {}
        state = State(Level.MIR, text, [], {}, is_located="debug-location" in text, row=row)
        for head, (start, stop) in zip(heads, pairwise(starts), strict=True):
            offset, found = start, []
            for line in text[start:stop].split("\n"):
                kind = seen[line] = known.get(line) or _classify(line)
                if kind is not _PLAIN:
                    found.append((offset, kind))
                offset += len(line) + 1
            listed = found.pop(0)[1].targets if found and found[0][1].opcode == "successors" else ()
            successors = [label for label in dict.fromkeys(listed) if label not in pads]
            state.blocks[head[1]] = DumpedBlock(start, stop - 1, names[head[1]], successors)
            if found or len(successors) > 1:
                _add_sites(state, head[1], found, names)
        self._lines = seen
        join_halves(state)
        return state


def _add_sites(state: State, label: str, lines: list[tuple[int, _Line]], names: dict[str, str]) -> None:
    block = state.blocks[label]
    jumps = [at for at, line in lines if line.targets and line.targets[-1] in block.successors]
    unnamed = set(block.successors).difference(*(line.targets for _, line in lines))
    # The last jump is conditional only if the block can fall through.
    conditional = jumps[: len(jumps) - (not unnamed)] if len(block.successors) > 1 else []
    targets = tuple(sorted(names.get(successor, "") for successor in block.successors))
    setter: tuple[int, Location] = block.start, ()
    for index, (offset, line) in enumerate(lines):
        form = line.form
        if form is Form.BRANCH and offset not in conditional:
            form = None
        elif form is Form.EXIT and not block.successors and not has_arm_predicate(state.line_at(offset)):
            goes_on = any(later.is_call or later.form is Form.EXIT for _, later in lines[index + 1 :])
            form = form if goes_on else None
        if form:
            group, test_at = setter if line.reads_flags else (offset, ())
            leads_to = targets if form is Form.BRANCH else ()
            state.sites.append(
                Site(form, line.opcode, offset, label, block.name, line.at, group, test_at, "", leads_to)
            )
        if line.sets_flags:
            setter = offset, line.at
    if len(block.successors) > 1 and len(unnamed) > 1 and "INLINEASM_BR" not in state.text[slice(*block[:2])]:
        offset, last = [(at, text) for at, text in state.lines(label) if text.strip()][-1]
        at = commented_location(last)
        state.sites.append(
            Site(Form.BRANCH, "jump table", offset, label, block.name, at, offset, (), "", targets)
        )


def predecessors_in(state: State) -> dict[int, list[int]]:
    """In LLVM's order, which a MIR file does not record."""
    found = ((label, _PREDECESSORS.search(state.text, *block[:2])) for label, block in state.blocks.items())
    return {int(label): list(map(int, _BLOCK.findall(match[1]))) for label, match in found if match}
