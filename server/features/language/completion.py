"""Completion. The lists are cut here, since a back end has up to 47,000 opcodes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, islice, pairwise

from ....ir.caches import forgetful
from ....ir.model.operand import NOREG, REGISTER_FLAGS
from ....ir.syntax.blocks import suffix_of
from ....ir.syntax.drafts import BRACES, COMMENTS, Instr, T, Token, draft_of, tokens_in
from ....ir.syntax.keywords import INSTRUCTION_FLAGS
from ....ir.syntax.parser import parse_line
from ....ir.syntax.statements import Invalid
from ....ir.target.backend import Backend
from ....ir.target.conditions import PREDICATES, codes_of
from ....ir.target.roles import class_of, role_of
from ....ir.text.document import Document, Position
from ....ir.text.section import Section
from ...ranges import Range
from ...workspace.snapshot import Snapshot
from .flow import backend_of
from .ir_completion import IRCursor
from .mentions import ID_KEYS, key_at, mentions_on, unquoted
from .search import places_in
from .sections import blocks_of
from .signature import signature_of
from .suggestions import MOST_ITEMS, Completions, Item
from .symbols import Role, Space

_SIGILS = "%$@"
_WORD_PART = re.compile(r"[-\w.$]*")
# Picks the lines whose operands are worth parsing as well.
_WRITTEN_OPERAND = re.compile(r"def [^,]*%")


def completions(snapshot: Snapshot, position: Position) -> Completions | None:
    analysis = snapshot.function_at(position.line)
    if analysis is None:
        return _in_ir(snapshot.document, position)
    row, line = position.line - snapshot.start_of(analysis), snapshot.document.line(position.line)
    cursor = _Cursor(snapshot.document, analysis.section, backend_of(analysis), row, line, position.column)
    items = list(islice(cursor.items(), MOST_ITEMS + 1))
    if not items or cursor.is_finished(items):
        return None
    word = Range.on_line(position.line, cursor.start, cursor.end)
    # The client has to ask again for what follows a dot, and to learn that the line is complete.
    incomplete = len(items) > MOST_ITEMS or cursor.typed[:1] in ("", "%") or cursor.is_at_end
    return Completions(items[:MOST_ITEMS], word, cursor.typed, incomplete)


def _in_ir(document: Document, position: Position) -> Completions | None:
    if not (section := document.section_at(position.line)) or not section.is_module or section.is_dump:
        return None
    row = position.line - document.start_of(section)
    cursor = IRCursor(section.module, row, document.line(position.line), position.column)
    word, items = Range.on_line(position.line, cursor.start, cursor.end), cursor.items()
    return Completions(items[:MOST_ITEMS], word, cursor.typed, True) if items else None


@cache
def _opcodes(backend: Backend) -> list[tuple[str, str]]:
    return sorted((name.lower(), name) for name in backend.opcodes)


@forgetful
@lru_cache(maxsize=65_536)
def _defined_on(line: str) -> list[tuple[str, str]]:
    """The virtual registers that a line writes, each with its class if it gives one."""
    results, equals, _ = line.partition("=")
    if _WRITTEN_OPERAND.search(line):
        written = (slot for instr in draft_of(line).instrs for _, slot, is_def in instr.registers() if is_def)
        tokens = [token for slot in written for token in slot.tokens if token.kind in (T.VIRTUAL, T.CLASS)]
    else:
        tokens = tokens_in(results, T.VIRTUAL, T.CLASS) if equals and "%" in results else []
    classes = {name.start: token.text for name, token in pairwise(tokens) if token.kind is T.CLASS}
    return [(token.text, classes.get(token.start, "")) for token in tokens if token.kind is T.VIRTUAL]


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
        self.draft = draft_of(line)
        self.before = [t for t in self.draft.tokens if t.end <= self.start and t.kind not in COMMENTS]
        """The tokens that lead up to the word."""

    @property
    def typed(self) -> str:
        return self.line[self.start : self.column]

    def matching(self, names: Iterable[str], kind: str, detail: str = "") -> Iterator[Item]:
        typed = self.typed.lower()
        return (Item(name, kind, detail) for name in names if name.lower().startswith(typed))

    @property
    def is_at_end(self) -> bool:
        return all(token.end <= self.column or token.kind in COMMENTS for token in self.draft.tokens)

    def is_finished(self, items: Sequence[Item]) -> bool:
        """Whether the line is complete as it stands, so that Enter has to start a new one."""
        if self.typed:
            is_whole = any(self.typed == (item.text or item.label) for item in items)
        else:
            is_whole = bool(self.before) and self.before[-1].kind in (T.OPCODE, *BRACES)
        return (
            is_whole
            and self.is_at_end
            and self.row in self.section.body_rows
            and all(map(self.has_its_operands, self.draft.instrs))
            and not any(isinstance(s, Invalid) for s in parse_line(self.line.strip()).statements)
        )

    def has_its_operands(self, instr: Instr) -> bool:
        if not self.backend:
            return True
        desc = self.backend.instr(instr.name)
        written = sum(bool(slot.tokens) and slot.is_explicit for slot in (*instr.defs, *instr.operands))
        return desc is not None and written >= len(desc.operands)

    def is_in_prose(self, token: Token) -> bool:
        """Whether the cursor is in this token, and it is a comment or has quotes."""
        if token.kind in (T.COMMENT, T.OPEN_STRING):
            return token.start < self.column
        is_enclosed = token.kind is T.INLINE_COMMENT or token.text[-1] in '"`>'
        return is_enclosed and token.start < self.column <= token.end

    def items(self) -> Iterable[Item]:
        """What may follow the tokens before the word. After a whole operand, only a comma may."""
        if self.row not in self.section.body_rows:
            in_value = (
                key_at(self.section, self.row) and unquoted(self.line)[self.start : self.column].strip()
            )
            return self.by_sigil() if in_value else ()
        # A line without indentation is YAML's.
        if not self.start or any(map(self.is_in_prose, self.draft.tokens)):
            return ()
        if not self.before:
            is_label = self.draft.label or self.typed.startswith("bb.")
            return () if is_label else self.statement("successors:", "liveins:", *REGISTER_FLAGS)
        earlier, last = self.before[-2:][0], self.before[-1]
        if last.text == ":":
            return self.after_colon(earlier, last)
        if last.kind is T.SEPARATOR and self.draft.keyword:
            return self.entries()
        if last.kind in (T.EQUALS, T.FLAG):
            return self.statement() if self.typed[:1] not in tuple(_SIGILS) else ()
        if last.kind in BRACES:
            return self.statement(*REGISTER_FLAGS)
        if last.kind is T.REGISTER_FLAG:
            return self.register() if self.column > last.end else ()
        if last.kind in (T.OPCODE, T.SEPARATOR):
            instr = self.draft.instr_at(self.column)
            is_operand = instr and instr.opcode and instr.opcode.end < self.column
            return self.operand() if is_operand else self.register()
        if last.text == "(" and (known := PREDICATES.get(earlier.text)):
            return (item._replace(detail=known[item.label]) for item in self.matching(known, "condition"))
        takes_name = last.kind in (T.WORD, T.ATTACHMENT) or last.text in ("(", ",") or self.after_target_flags
        return self.by_sigil() if takes_name and not self.draft.keyword else ()

    @property
    def after_target_flags(self) -> bool:
        openers = [before.text for before, token in pairwise(self.before) if token.text == "("]
        return self.before[-1].text == ")" and openers[-1:] == ["target-flags"]

    def after_colon(self, earlier: Token, colon: Token) -> Iterable[Item]:
        """A label or an empty list ends with its colon, which is also a key that opens the list."""
        if earlier.kind in (T.VIRTUAL, T.SUBREGISTER) and not self.draft.keyword:
            registers = self.backend and self.backend.registers
            return self.matching([*registers.classes, *registers.banks, "_"] if registers else (), "class")
        if earlier.kind is T.LIST:
            return self.entries() if self.column > colon.end else ()
        ends_label = self.draft.label and not any(token.text == ":" for token in self.before[:-1])
        return self.statement("successors:", "liveins:", *REGISTER_FLAGS) if ends_label and self.typed else ()

    def statement(self, *openers: str) -> Iterable[Item]:
        if self.typed.startswith("$"):
            return self.physical(self.expected()[1])
        if self.typed.startswith("%"):
            return self.subregisters() or self.virtual()
        keywords = self.matching((*openers, *INSTRUCTION_FLAGS) if self.typed else (), "keyword")
        return chain(keywords, self.opcodes())

    def entries(self) -> Iterable[Item]:
        return self.blocks() if self.draft.keyword == "successors" else self.physical()

    def register(self) -> Iterable[Item]:
        found = self.subregisters() or self.registers(self.expected()[1])
        return chain(found, self.matching(REGISTER_FLAGS, "keyword"))

    def expected(self) -> tuple[str, str | None]:
        """The role of the operand under the cursor, and its register class."""
        instr = self.draft.instr_at(self.column)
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
        if indices := self.subregisters():
            return indices
        lists = [self.virtual(), self.blocks()]
        return chain(*(reversed(lists) if blocks_first else lists), self.objects())

    def subregisters(self) -> Iterator[Item] | None:
        """After the dot of `%5.`, which then no longer belongs to the word."""
        token = self.draft.token_at(self.start)
        if not (token and token.kind is T.VIRTUAL and self.typed.startswith(f"{token.text}.")):
            return None
        self.start = token.end + 1
        return self.matching(self.backend.registers.sub_reg_indices if self.backend else (), "class")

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
            seen = {instr.name for line in self.elsewhere() for instr in draft_of(line).instrs}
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
            tokens = (token for line in self.elsewhere() if "$" in line for token in draft_of(line).tokens)
            names = sorted({token.text for token in tokens if token.kind is T.PHYSICAL}, key=_natural)
        yield from (Item(name, "register", reg_class or "") for name in fitting if name.startswith(typed))
        if not fitting or len(typed) > 1:
            listed = set(fitting)
            yield from (Item(n, "register") for n in names if n.startswith(typed) and n not in listed)
        elif NOREG not in fitting:
            yield Item(NOREG, "register")

    def virtual(self) -> Iterator[Item]:
        """Those that another line defines. The text is read only until the list is full."""
        typed, classes = self.typed.lower() or "%", dict[str, str]()
        rows, lines = self.section.body_rows, self.section.lines
        for row in rows if typed[0] == "%" else ():
            if "%" in lines[row] and row != self.row:
                for name, reg_class in _defined_on(lines[row]):
                    if name.lower().startswith(typed) and not classes.get(name):
                        classes[name] = reg_class
                if len(classes) > MOST_ITEMS:
                    break
        return (Item(name, "register", reg_class) for name, reg_class in classes.items())

    def blocks(self) -> Iterator[Item]:
        typed = self.typed.removeprefix("%")
        for block in blocks_of(self.section):
            if block.label.text.startswith(typed):
                yield Item(f"%bb.{block.id}", "block", suffix_of(block.label))

    def objects(self) -> Iterator[Item]:
        """Stack objects, constants and jump tables."""
        spans = self.section.header.spans
        rows = (row for key in ID_KEYS if key != "registers" for row in spans.get(key, ()))
        found = (m for row in rows if "id" in self.section.lines[row] for m in mentions_on(self.section, row))
        yield from self.matching((str(m.symbol) for m in found if m.role is Role.DEFINITION), "object")

    def globals(self) -> Iterator[Item]:
        module = self.document.module_section
        functions = self.document.functions()
        names = (g.name for g in module.module.globals) if module else (s.name for s in functions)
        return self.matching((f"@{name}" for name in dict.fromkeys(names) if _is_plain(name)), "global")

    def ir_locals(self) -> Iterable[Item]:
        module = self.document.module_section
        if not (module and (function := module.module.definition(self.section.name))):
            return ()
        prefix, _, typed = self.typed.partition(".")
        is_block = prefix == "%ir-block"
        rows = function.rows
        mark = f"{typed}" if is_block else f"%{typed}"
        likely = (row for row in rows if module.lines[row].lstrip().startswith(mark) or row == rows.start)
        defined = (
            p.symbol.name
            for p in places_in(self.document, module, likely)
            if p.role is Role.DEFINITION
            and p.symbol.space is Space.IR_LOCAL
            and (p.mention.start == p.mention.name_start) == is_block
        )
        names = chain(() if is_block else function.parameters, defined)
        return self.matching((f"{prefix}.{name}" for name in names if _is_plain(name)), "object")

    def conditions(self) -> Iterator[Item]:
        """By name or by number. The comment that spells out the old code goes with it."""
        assert self.backend
        after = next((token for token in self.draft.tokens if token.start >= self.end), None)
        if after and after.kind is T.INLINE_COMMENT and "CC::" in after.text:
            self.end = after.end
        for code in codes_of(self.backend).values():
            if code.name.startswith(self.typed.lower()) or str(code.value).startswith(self.typed):
                yield Item(code.name, "condition", f"{code.value}: {code.meaning}", code.spelling)


def _is_plain(name: str) -> bool:
    return bool(name and _WORD_PART.fullmatch(name))
