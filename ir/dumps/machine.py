"""A dump of one machine function, as a flat list of instructions to analyse.

`ir/text` reads a dump in order to show its faults and to run passes on it. Following a compiler needs
neither, reads a hundred times as many lines, and must work for a target without tables. So this keeps only
what each line says, by the same grammar, and remembers lines from one dump to the next, since a pass leaves
most of them alone.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from ..caches import forgetful
from ..llvm.locations import Location, location_in
from ..model.instr import MachineInstr, make_instr
from ..syntax.parser import parse_line
from ..syntax.phrases import assemble
from ..syntax.statements import Instruction
from ..target.backend import Backend
from ..target.instrs import InstrDesc
from .spelling import as_statement

UNREAD = "<unread>"
"""The opcode of a line that the grammar refuses."""

# bb.3.if.then (landing-pad):    bb.4 (%ir-block.12):
_LABEL = re.compile(r"bb\.(\d+)(?:\.([^\n]+?))?(?: \((.*)\))?:")
_UNNAMED = re.compile(r"%ir-block\.(\d+)")
_PAD = re.compile("landing-pad|ehfunclet|ehscope")
_BLOCK = re.compile(r"%bb\.(\d+)")
_MARGIN = re.compile(r"^(?:\d+B)?\t", re.MULTILINE)
_LIVE_INS = re.compile(r"^Function Live Ins: (.*)", re.MULTILINE)
_REGISTER = re.compile(r"\$\w+")
# A location that the back end made is printed in full: !DILocation(line: 3, inlinedAt: !DILocation(line: 0))
_DEBUG_LOCATION = re.compile(
    r",? debug-(?:location (?:!\d+|!DILocation\([^)]*\)(?:(?:, \w+: \w+)*\))*|<0x\w+>)|instr-number \d+)"
)
_BETWEEN_ACCESSES = re.compile(r"(?<=\)), (?=\()")


@dataclass(slots=True, eq=False)
class CodeBlock:
    label: str
    """N of `bb.N`."""
    name: str
    """The IR block that it came from, if any."""
    is_landing_pad: bool
    row: int
    """The line of its label in the dump, from 0."""
    start: int
    end: int = 0
    """Its instructions are `instrs[start:end]`."""
    successors: list[CodeBlock] = field(default_factory=list, repr=False)
    predecessors: list[CodeBlock] = field(default_factory=list, repr=False)
    """In LLVM's order, which some passes depend on and a MIR file does not record."""


class MachineCode:
    """An instruction is known by its index in `instrs`, which leaves out CFI and the headers of bundles."""

    def __init__(self, text: str, backend: Backend | None) -> None:
        """`text` starts with `# Machine code for function`. Without `backend`, opcodes have no properties."""
        self.backend = backend
        self.lines = (_MARGIN.sub("", text) if "\n\t" in text else text).split("\n")
        self.instrs: list[MachineInstr] = []
        self.locations: list[Location] = []
        self.rows: list[int] = []
        """For each instruction, the index of its line in `lines`."""
        self.block_of: list[CodeBlock] = []
        self.bundle_starts: dict[int, int] = {}
        """For each member of a bundle, the first member."""
        self.blocks: list[CodeBlock] = []
        """In layout order, so the entry is first."""
        listed = _LIVE_INS.search(text, 0, text.find("bb."))
        self.live_ins: list[str] = _REGISTER.findall(listed[1]) if listed else []
        """The registers in which the function's used arguments arrive, in the arguments' order."""
        self._read()

    def _read(self) -> None:
        edges: list[tuple[list[CodeBlock], str]] = []
        block, bundle, backend = None, None, self.backend
        for row, line in enumerate(self.lines):
            if line.startswith("  ") and block:
                if line.startswith("  successors:"):
                    edges.append((block.successors, line.partition(";")[0]))
                    continue
                mi, location, opens = _read_line(line, backend)
                if opens or line == "  }":
                    bundle = len(self.instrs) if opens else None
                if mi:
                    if bundle is not None:
                        self.bundle_starts[len(self.instrs)] = bundle
                    self.instrs.append(mi)
                    self.locations.append(location)
                    self.rows.append(row)
                    self.block_of.append(block)
                    block.end += 1
            elif line.startswith("; predecessors:") and block:
                edges.append((block.predecessors, line))
            elif label := line.startswith("bb.") and _LABEL.fullmatch(line.rstrip()):
                number, name, attributes = label.groups("")
                name, start = name or "".join(_UNNAMED.findall(attributes)), len(self.instrs)
                block = CodeBlock(number, name, bool(_PAD.search(attributes)), row, start, start)
                self.blocks.append(block)
            elif line.startswith("# End machine code"):
                break
        by_label = {block.label: block for block in self.blocks}
        for blocks, line in edges:
            blocks += (by_label[n] for n in dict.fromkeys(_BLOCK.findall(line)) if n in by_label)

    @property
    def unknown_opcodes(self) -> set[str]:
        """The opcodes that the target's tables lack. `UNREAD` is among them if a line could not be read."""
        return {mi.opcode for mi in self.instrs if mi.desc.number < 0}


class _Line(NamedTuple):
    instr: MachineInstr | None = None
    location: Location = ()
    opens_bundle: bool = False


@forgetful
@lru_cache(maxsize=1 << 14)
def _read_line(line: str, backend: Backend | None) -> _Line:
    code, location = line.strip(), Location()
    if opens := code.endswith(" {"):
        code = code[:-2]
    if not code or code.startswith(("liveins:", "}", ";")) or "CFI_INSTRUCTION " in code[:32]:
        return _Line()
    if (start := code.find(" debug-location ")) >= 0 and (comment := code.find("; ", start)) >= 0:
        code, location = code[:comment], location_in(code[comment + 2 :])
    if opens and "BUNDLE" in code[:30]:
        return _Line(None, (), True)
    code, _, accesses = (_DEBUG_LOCATION.sub("", code) if " debug-" in code else code).partition(" :: ")
    mi = _instr(code, backend)
    return _Line(
        mi.with_memory(tuple(_BETWEEN_ACCESSES.split(accesses))) if accesses else mi, location, opens
    )


@forgetful
@lru_cache(maxsize=1 << 14)
def _instr(code: str, backend: Backend | None) -> MachineInstr:
    code = as_statement(code).strip()
    statement = assemble(code) or next(iter(parse_line(code).statements), None)
    if not isinstance(statement, Instruction):
        statement = Instruction(UNREAD, (), (), (), (), code)
    opcode, operands, flags, _, attachments, _ = statement
    desc = (backend and backend.instr(opcode)) or _without_properties(opcode)
    return make_instr(desc, operands, flags, (), attachments, None, code)


@lru_cache(maxsize=4096)
def _without_properties(opcode: str) -> InstrDesc:
    return InstrDesc(opcode, -1, 0, 0, 0, 0, (), (), (), 0, None)
