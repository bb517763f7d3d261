"""The MIR file that a compiler prints in place of assembly, read as flat code.

Unlike a dump, it holds the IR that instruction selection saw, with its metadata. So a memory operand's
`%ir.p` and a `DBG_VALUE`'s variable can be looked up.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, KeysView
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from ..llvm.debug_info import fragment_in
from ..llvm.locations import Location
from ..llvm.module import Module
from ..model.header import Header
from ..model.operand import NOREG
from ..target import mcid
from ..target.backend import Backend, TargetError, backend_for
from .machine import MachineCode

_DOCUMENT = re.compile(r"^---.*\n", re.MULTILINE)
_BODY = re.compile(r"^body: .*\n", re.MULTILINE)
_KEY = re.compile(r"^(fixedStack|stack):.*\n((?: .*\n)*)", re.MULTILINE)
_OBJECT = re.compile(r"\{ id: (\d+),\s+(?:name: (.*?),\s+)?type: ([\w-]+),\s+offset: (-?\d+),\s+size: (\d+)")
_LIVE_IN = re.compile(r"\{ reg: '(\$\w+)', virtual-reg")
_SLOT = re.compile(r"%(?:fixed-)?stack\.\d+")
# The opcode follows any results and flags. ARM's predicate names the flags unless it means always.
_OPCODE = re.compile(r"^ {4,}(?:[^=\n(]*= )?(?:[a-z-]+ )*([a-zA-Z]\w*)(.*\$cpsr)?", re.MULTILINE)
_STEERS = mcid.BRANCH | mcid.CALL | mcid.RETURN | mcid.TERMINATOR
_DEBUG = re.compile(r"^ +DBG_.*\n", re.MULTILINE)
_LOCATION = re.compile(r"debug-location (!\d+|!DILocation\([^)]*\))")
# `DBG_VALUE $r0, $noreg, !7, !DIExpression(), debug-location !9`. A `0` for the `$noreg` makes it an address.
_DBG_VALUE = re.compile(r" +DBG_VALUE (?:[a-z-]+ )*(\$\w+), (\$noreg|0), (!\d+), !DIExpression\(([^)]*)\)")
_WASM_LOCAL = re.compile(
    r" +DBG_VALUE target-index\(wasm-local\)(?: \+ (\d+))?, \$noreg, (!\d+), !DIExpression\(\)"
)
_DISPLACEMENT = re.compile(r"(?:DW_OP_plus_uconst, (\d+))?(?:,? ?DW_OP_LLVM_fragment, \d+, \d+)?")
# The back ends whose fixed objects are counted from the canonical frame address.
_COUNTED_FROM_CFA = ("AArch64", "ARM", "LoongArch", "Mips", "PowerPC", "RISCV", "SystemZ", "X86")
_CFA = re.compile(r"CFI_INSTRUCTION (?:def_cfa (\$\w+), (\d+)|def_cfa_offset (\d+)|def_cfa_register (\$\w+))")


class StackObject(NamedTuple):
    alloca: str
    """The name of the IR `alloca` that this object stands for, if it has one."""
    is_spill: bool
    offset: int
    size: int


class Arrival(NamedTuple):
    """The register or stack slot that holds a variable, according to a `DBG_VALUE` of the entry block."""

    variable: str
    fragment: tuple[int, int] | None
    before: int
    """The index of the instruction that follows the `DBG_VALUE`."""
    register: str
    """Empty for a variable on the stack."""
    offset: int = 0
    """For a variable on the stack, its offset from the same base as the `fixedStack` objects' offsets."""


def slot_in(pointer: str) -> str:
    """`%stack.2` for `%stack.2.buffer + 4`. Empty for a pointer that names no stack object."""
    return found[0] if (found := _SLOT.match(pointer)) else ""


class PrintedFunction:
    def __init__(self, text: str, file: PrintedFile) -> None:
        header, self._body = _BODY.split(text.replace("\r\n", "\n"), 1)
        self.file = file
        self.objects = {
            f"%{'stack' if key == 'stack' else 'fixed-stack'}.{number}": StackObject(
                name.strip("'"), kind == "spill-slot", int(offset), int(size)
            )
            for key, listed in _KEY.findall(header)
            for number, name, kind, offset, size in _OBJECT.findall(listed)
        }
        self.live_ins: list[str] = _LIVE_IN.findall(header)
        """The registers in which the function's used arguments arrive."""
        self.code = MachineCode(_DEBUG.sub("", self._body).replace("\n  ", "\n")[2:], file.backend)
        """The body without its debug instructions. Its `locations` are not filled in."""
        for block in self.code.blocks:
            for successor in block.successors:
                successor.predecessors.append(block)

    def location(self, index: int) -> Location:
        found = _LOCATION.search(self.code.lines[self.code.rows[index]])
        return self.file.location(found[1]) if found else ()

    def arrivals(self) -> Iterator[Arrival]:
        """Where the entry block's variables are. CFI instructions turn a stack address into an offset."""
        entry, row, index = self.code.blocks[0], 0, 0
        frame_register, frame_offset = "", 0
        for line in self._body.split("\n"):
            if not line.lstrip().startswith("DBG_"):
                if cfa := _CFA.search(line):
                    frame_register = cfa[1] or cfa[4] or frame_register
                    frame_offset = int(cfa[2] or cfa[3] or frame_offset)
                index += index < entry.end and self.code.rows[index] == row
                row += 1
                if index == entry.end:
                    return
            elif local := _WASM_LOCAL.match(line):
                yield Arrival(local[2], None, index, f"local.{local[1] or 0}")
            elif (found := _DBG_VALUE.match(line)) and found[1] != NOREG:
                register, is_address, variable, expression = found[1], found[2] == "0", found[3], found[4]
                fragment, displacement = fragment_in(expression), _DISPLACEMENT.fullmatch(expression)
                if not is_address and "DW_OP_deref" not in expression and "entry_value" not in expression:
                    yield Arrival(variable, fragment, index, register)
                elif is_address and displacement and frame_offset and self._is_same(frame_register, register):
                    yield Arrival(variable, fragment, index, "", int(displacement[1] or 0) - frame_offset)

    def _is_same(self, frame_register: str, register: str) -> bool:
        """Whether `register` is the base of the frame. An empty `frame_register` means the stack pointer."""
        backend = self.file.backend
        is_counted_so = backend and backend.name in _COUNTED_FROM_CFA
        return bool(
            backend and is_counted_so and backend.registers.overlap(frame_register or register, register)
        )


class PrintedFile:
    def __init__(self, text: str) -> None:
        _, module, *functions = _DOCUMENT.split(text or "---\n")
        self.module = Module(module)
        self.backend: Backend | None = None
        with suppress(TargetError):
            self.backend = backend_for(self.module.triple)
        names = (Header([f.partition("\n")[0]], {"name": range(1)}).text("name") for f in functions)
        self._texts = dict(zip(names, functions, strict=True))
        self.function = cache(self._function)
        self.location = cache(self._location)

    @property
    def names(self) -> KeysView[str]:
        return self._texts.keys()

    def jumps_of(self, name: str) -> list[tuple[str, bool]] | None:
        """The function's calls, returns and conditional or indirect jumps, each with whether it is
        predicated.

        They are found by a scan of the text, which is much quicker than parsing the function.
        """
        if name not in self._texts or not self.backend:
            return None if name not in self._texts else [("%bb.", False)] * self._texts[name].count("%bb.")
        found = Counter(_OPCODE.findall(_DEBUG.sub("", _BODY.split(self._texts[name], 1)[1])))
        flags = {opcode: desc.flags for opcode, _ in found if (desc := self.backend.instr(opcode))}
        plain = mcid.BRANCH | mcid.BARRIER
        return sorted(
            (opcode, bool(predicate))
            for opcode, predicate in found.elements()
            if flags.get(opcode, 0) & _STEERS
            and (predicate or flags[opcode] & (plain | mcid.INDIRECT_BRANCH) != plain)
        )

    def _function(self, name: str) -> PrintedFunction:
        return PrintedFunction(self._texts[name], self)

    def _location(self, node: str) -> Location:
        return tuple(frame.location for frame in self.module.frames(node))
