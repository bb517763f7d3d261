"""Completion. The lists are cut here, since a back end has up to 47,000 opcodes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from typing import NamedTuple

from ....ir.model.operand import NOREG, REGISTER_FLAGS
from ....ir.target.backend import Backend
from ....ir.text.document import Document, Position
from ....ir.text.section import Section
from ...workspace.ranges import Range
from ...workspace.snapshot import Snapshot
from . import ir_names
from .conditions import PREDICATES, codes_of
from .flow import backend_of
from .layout import blocks_of, per_section
from .lexer import T
from .lines import INSTRUCTION_FLAGS, LISTS, shape_of
from .mentions import ID_KEYS, key_at, mentions_on, unquoted
from .search import places_in
from .signature import class_of, role_of, signature_of
from .symbols import Role, Space

MOST_ITEMS = 100
_SIGILS = "%$@"
_WORD_PART = re.compile(r"[-\w.$]*")
_CLOSED = re.compile(r'/\*.*\*/|".*"')
_CODE_COMMENT = re.compile(r" */\* *CC::\w* *\*/")
_REGISTER_BEFORE = re.compile(r"%[-\w$]+(?:\.\w+)?:$")
_WITH_SUBREGISTER = re.compile(r"%(?!(?:bb|stack|fixed-stack|const|jump-table|ir|ir-block)\.)[-\w$]+\.")
_PREDICATE_BEFORE = re.compile(r"(intpred|floatpred)\( *$")
_VIRTUAL = re.compile(r";.*|(%[-\w$]+)(?![-\w$]|\.\d)(?::(\w+))?")
_NOT_VIRTUAL = ("%ir", "%ir-block", "%subreg", "%bb", "%stack", "%fixed-stack", "%const", "%jump-table")


class Item(NamedTuple):
    label: str
    kind: str
    """opcode, register, block, object, global, condition, class or keyword."""
    detail: str = ""
    text: str = ""
    """What to insert, where that is not the label."""


class Completions(NamedTuple):
    items: list[Item]
    """The best first."""
    range: Range
    """The word that they replace."""
    typed: str
    incomplete: bool


def completions(snapshot: Snapshot, position: Position) -> Completions | None:
    analysis = snapshot.function_at(position.line)
    if analysis is None:
        return None
    row, line = position.line - snapshot.start_of(analysis), snapshot.document.line(position.line)
    cursor = _Cursor(snapshot.document, analysis.section, backend_of(analysis), row, line, position.column)
    items = list(islice(cursor.items(), MOST_ITEMS + 1))
    if not items:
        return None
    word = Range.on_line(position.line, cursor.start, cursor.end)
    # What follows a dot is another list, which the client has to ask for.
    incomplete = len(items) > MOST_ITEMS or cursor.typed[:1] in ("", "%")
    return Completions(items[:MOST_ITEMS], word, cursor.typed, incomplete)


@cache
def _opcodes(backend: Backend) -> list[tuple[str, str]]:
    return sorted((name.lower(), name) for name in backend.opcodes)


@per_section
def _virtual_registers(section: Section) -> dict[str, list[str]]:
    """With the class that each mention gives, if any."""
    found: dict[str, list[str]] = {}
    rows = section.body_rows
    for name, reg_class in _VIRTUAL.findall("".join(section.lines[rows.start : rows.stop])):
        if name and name not in _NOT_VIRTUAL:
            found.setdefault(name, []).append(reg_class)
    return found


def _natural(name: str) -> list[tuple[int, str]]:
    """Sorts `$r2` before `$r10`."""
    return [(len(part) * part.isdecimal(), part) for part in re.split(r"(\d+)", name)]


class _Cursor:
    def __init__(
        self, document: Document, section: Section, backend: Backend | None, row: int, line: str, column: int
    ) -> None:
        self.document, self.section, self.backend, self.row, self.line = document, section, backend, row, line
        self.column = column = min(column, len(line))
        before, after = _WORD_PART.match(line[:column][::-1]), _WORD_PART.match(line, column)
        assert before and after
        self.start, self.end = column - before.end(), after.end()
        if self.start and line[self.start - 1] in _SIGILS:
            self.start -= 1

    @property
    def typed(self) -> str:
        return self.line[self.start : self.column]

    def matching(self, names: Iterable[str], kind: str, detail: str = "") -> Iterator[Item]:
        typed = self.typed.lower()
        return (Item(name, kind, detail) for name in names if name.lower().startswith(typed))

    def items(self) -> Iterable[Item]:
        if self.row not in self.section.body_rows:
            in_value = (
                key_at(self.section, self.row) and unquoted(self.line)[self.start : self.column].strip()
            )
            return self.by_sigil() if in_value else ()
        shape, before = shape_of(self.line), self.line[: self.start]
        for token in shape.tokens:
            if token.kind in (T.COMMENT, T.STRING) and token.start < self.column:
                if self.column <= token.end or not _CLOSED.fullmatch(token.text):
                    return ()
        if match := _PREDICATE_BEFORE.search(before):
            known = PREDICATES[match[1]]
            return (item._replace(detail=known[item.label]) for item in self.matching(known, "condition"))
        if _REGISTER_BEFORE.search(before):
            registers = self.backend and self.backend.registers
            return self.matching([*registers.classes, *registers.banks, "_"] if registers else (), "class")
        if shape.keyword:
            if self.column < shape.entries[0].start or before.endswith(("(", ":0x")):
                return ()
            return self.blocks() if shape.keyword == "successors" else self.physical()
        instr = shape.instr_at(self.column)
        if instr and instr.opcode and self.column > instr.opcode.end:
            return self.operand() if self.column <= instr.operands[-1].end else self.by_sigil()
        if self.typed[:1] in tuple(_SIGILS):
            return self.by_sigil(self.expected()[1])
        if shape.label and not before.rstrip().endswith((":", "=")):
            return ()
        if instr and instr.defs and instr.defs[0].start < self.start <= instr.defs[-1].end:
            return chain(self.registers(self.expected()[1]), self.matching(REGISTER_FLAGS, "keyword"))
        openers = () if before.strip() else (*(f"{word}:" for word in LISTS), *REGISTER_FLAGS)
        keywords = self.matching((*openers, *INSTRUCTION_FLAGS) if self.typed else (), "keyword")
        return chain(keywords, self.opcodes())

    def expected(self) -> tuple[str, str | None]:
        """The role of the operand under the cursor, and its register class."""
        instr = shape_of(self.line).instr_at(self.column)
        if self.backend and instr and (desc := self.backend.instr(instr.name)):
            index = instr.index_at(self.column, desc)
            if index is not None and index < len(desc.operands):
                return role_of(self.backend, desc, index), class_of(desc.operands[index])
        return "", None

    def operand(self) -> Iterable[Item]:
        role, reg_class = self.expected()
        if self.typed[:1] in tuple(_SIGILS):
            return self.by_sigil(reg_class, blocks_first=role == "target")
        if role == "condition":
            return self.conditions()
        if role == "target":
            return self.blocks()
        if not reg_class and role not in ("", "use", "def", "operand"):
            return ()
        masks = self.backend.registers.mask_names if self.backend and self.typed and not role else ()
        return chain(self.registers(reg_class), self.matching([*REGISTER_FLAGS, *masks], "keyword"))

    def by_sigil(self, reg_class: str | None = None, blocks_first: bool = False) -> Iterable[Item]:
        if self.typed.startswith("$"):
            return self.physical(reg_class)
        if self.typed.startswith("@"):
            return self.globals()
        if not self.typed.startswith("%"):
            return ()
        if self.typed.startswith(("%ir.", "%ir-block.")):
            return self.ir_locals()
        if match := _WITH_SUBREGISTER.match(self.typed):
            self.start += match.end()
            return self.matching(self.backend.registers.sub_reg_indices if self.backend else (), "class")
        lists = [self.virtual(), self.blocks()]
        return chain(*(reversed(lists) if blocks_first else lists), self.objects())

    def registers(self, reg_class: str | None) -> Iterable[Item]:
        return chain(self.virtual(), self.physical(reg_class))

    def elsewhere(self) -> Iterator[str]:
        """The body's other lines. Without a target, they are all there is to go by."""
        return (self.section.lines[row] for row in self.section.body_rows if row != self.row)

    def opcodes(self) -> Iterator[Item]:
        """Those that start with what is typed, then those that hold it."""
        backend, typed = self.backend, self.typed.lower()
        known: Sequence[tuple[str, str]]
        if backend:
            known = _opcodes(backend)
        else:
            seen = {instr.name for line in self.elsewhere() for instr in shape_of(line).instrs}
            known = sorted((name.lower(), name) for name in seen if name)
        starting = (name for lower, name in known if lower.startswith(typed))
        holding = (name for lower, name in known if typed in lower and not lower.startswith(typed))
        for name in chain(starting, holding):
            desc = backend and backend.instr(name)
            yield Item(name, "opcode", signature_of(backend, desc).label if backend and desc else "")

    def physical(self, reg_class: str | None = None) -> Iterator[Item]:
        """Those of the operand's class first. `r1` finds `$r1` too."""
        typed = "$" + self.typed.lower().removeprefix("$")
        fitting: Sequence[str] = ()
        if self.backend:
            registers = self.backend.registers
            names: Sequence[str] = registers.names
            if reg_class and reg_class in registers.classes:
                fitting = sorted(registers.classes[reg_class].members, key=registers.numbers.__getitem__)
        else:
            names = sorted(set(re.findall(r"\$\w+", "".join(self.elsewhere()))), key=_natural)
        yield from (Item(name, "register", reg_class or "") for name in fitting if name.startswith(typed))
        if not fitting or len(typed) > 1:
            listed = set(fitting)
            yield from (Item(n, "register") for n in names if n.startswith(typed) and n not in listed)
        elif NOREG not in fitting:
            yield Item(NOREG, "register")

    def virtual(self) -> Iterator[Item]:
        known, own = _virtual_registers(self.section), self.line[self.start : self.end]
        for item in self.matching(known, "register"):
            # The word that is being typed is no register yet.
            if item.label != own or len(known[own]) > 1:
                yield item._replace(detail=max(known[item.label]))

    def blocks(self) -> Iterator[Item]:
        typed = self.typed.removeprefix("%")
        for block in blocks_of(self.section):
            if block.label.text.startswith(typed):
                name = block.label.text.partition(".")[2].partition(".")[2]
                yield Item(f"%bb.{block.id}", "block", name)

    def objects(self) -> Iterator[Item]:
        """Stack objects, constants and jump tables."""
        spans = self.section.header.spans
        rows = (row for key in ID_KEYS if key != "registers" for row in spans.get(key, ()))
        found = (m for row in rows if "id" in self.section.lines[row] for m in mentions_on(self.section, row))
        yield from self.matching((str(m.symbol) for m in found if m.role is Role.DEFINITION), "object")

    def globals(self) -> Iterator[Item]:
        module = self.document.module_section
        functions = self.document.functions()
        names = (g.name for g in ir_names.globals_of(module)) if module else (s.name for s in functions)
        return self.matching((f"@{name}" for name in dict.fromkeys(names) if _is_plain(name)), "global")

    def ir_locals(self) -> Iterable[Item]:
        module = self.document.module_section
        if not (module and (function := ir_names.function_named(module, self.section.name))):
            return ()
        prefix, _, typed = self.typed.partition(".")
        is_block = prefix == "%ir-block"
        rows = ir_names.rows_of(module, function)
        mark = f"{typed}" if is_block else f"%{typed}"
        likely = (row for row in rows if module.lines[row].lstrip().startswith(mark) or row == rows.start)
        defined = (
            p.symbol.name
            for p in places_in(self.document, module, likely)
            if p.role is Role.DEFINITION
            and p.symbol.space is Space.IR_LOCAL
            and (p.mention.start == p.mention.name_start) == is_block
        )
        names = chain(() if is_block else ir_names.parameters(module, function), defined)
        return self.matching((f"{prefix}.{name}" for name in names if _is_plain(name)), "object")

    def conditions(self) -> Iterator[Item]:
        """By name or by number. The comment that spells out the old code goes with it."""
        assert self.backend
        if comment := _CODE_COMMENT.match(self.line, self.end):
            self.end = comment.end()
        for code in codes_of(self.backend).values():
            if code.name.startswith(self.typed.lower()) or str(code.value).startswith(self.typed):
                yield Item(code.name, "condition", f"{code.value}: {code.meaning}", code.spelling)


def _is_plain(name: str) -> bool:
    return bool(name and _WORD_PART.fullmatch(name))
