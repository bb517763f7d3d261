"""Prints a function into the section that it was read from, keeping every line that still holds."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..model import probability
from ..model.function import Block, MachineFunction
from ..model.instr import MachineInstr
from ..model.operand import Kind, LiveIn
from ..syntax.statements import Brace, Label, LiveIns, Successors
from .header_printer import updated_keys
from .section import Section


class _Item(NamedTuple):
    """A line of output, without its line end, and the source row that it stands for."""

    row: int | None
    text: str


def print_function(
    section: Section, original: MachineFunction, function: MachineFunction, *, as_llc: bool = False
) -> list[str]:
    """The section's lines with `function`, a changed clone of `original`, in place of the body.

    Blocks keep their names unless `as_llc`, which numbers them as LLVM would and spells out successors.
    """
    numbers = {block.id: block.number if as_llc else block.id for block in function}
    body = _BodyPrinter(section, original, numbers, as_llc).print(function)
    replacements = {**updated_keys(section, original, function, numbers), section.body_rows: body}
    lines = list(section.lines)
    newline = _line_end(lines[0]) or "\n"
    for rows, texts in sorted(replacements.items(), key=lambda pair: -pair[0].start):
        old = lines[rows.start : rows.stop]
        # A file may mix line ends, so a line that stays keeps its own.
        ends = {line.rstrip("\r\n"): _line_end(line) or newline for line in old}
        new = [text + ends.get(text, newline) for text in texts]
        if texts == [line.rstrip("\r\n") for line in old]:
            new = old
        elif new and old and not _line_end(old[-1]):
            new[-1] = texts[-1]
        lines[rows.start : rows.stop] = new
    return lines


def _line_end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def spell_live_in(live_in: LiveIn) -> str:
    return live_in.reg if live_in.lanes is None else f"{live_in.reg}:0x{live_in.lanes:016X}"


def spell_label(block: Block, number: int) -> str:
    attributes = f" ({', '.join(block.attributes)})" if block.attributes else ""
    return f"bb.{number}{'.' * bool(block.name)}{block.name}{attributes}:"


def with_block_numbers(mi: MachineInstr, numbers: Mapping[int, int]) -> MachineInstr:
    """A block that is gone becomes `%bb.-1`, as in llc, lest another take its number."""
    if mi.text is not None and "%bb." not in mi.text:
        return mi
    return mi.with_operands(
        op._replace(text=f"%bb.{numbers.get(op.value, -1)}")
        if op.kind is Kind.BLOCK and numbers.get(op.value) != op.value
        else op
        for op in mi.operands
    )


class _BodyPrinter:
    def __init__(
        self, section: Section, original: MachineFunction, numbers: Mapping[int, int], as_llc: bool
    ) -> None:
        self.section, self.original, self.numbers, self.as_llc = section, original, numbers, as_llc
        self.source = {row: section.lines[row].rstrip("\r\n") for row in section.body_rows}
        self.parsed = dict(zip(section.body_rows, section.body, strict=True))
        for row, count in section.continued.items():
            self.source[row] = "".join(section.lines[row : row + count]).rstrip("\r\n")
            for following in range(row + 1, row + count):
                del self.parsed[following]
        self.used: set[int] = set()
        self.successor_rows: defaultdict[int, list[int]] = defaultdict(list)
        self.live_in_rows: defaultdict[int, list[int]] = defaultdict(list)
        self.gap_rows: defaultdict[int, list[int]] = defaultdict(list)
        self.closing_rows: dict[int | None, int] = {}
        self.label_indent, self.indent = "  ", "    "
        self.separator: list[_Item] = []
        self.survey()

    def survey(self) -> None:
        """Find the lines that the model has no row for, and the file's habits."""
        block_id, opener, in_head = -1, None, False
        blanks: list[int] = []
        for row, line in self.parsed.items():
            if not line.statements:
                blanks = [] if self.source[row].strip() else [*blanks, row]
            for statement in line.statements:
                if isinstance(statement, Label):
                    block_id, in_head = statement.id, True
                    self.label_indent = _indent(self.source[row])
                    self.separator = [_Item(None, self.source[blank]) for blank in blanks[:1]]
                elif isinstance(statement, Successors):
                    self.successor_rows[block_id].append(row)
                elif isinstance(statement, LiveIns):
                    self.live_in_rows[block_id].append(row)
                elif isinstance(statement, Brace):
                    opener = row if statement.opens else opener
                    self.closing_rows[opener] = row
                elif in_head:
                    # The blank line after `liveins:` belongs to the block, not to its first instruction.
                    self.gap_rows[block_id], in_head = blanks, False
                    self.indent = _indent(self.source[row])
                blanks = []

    def print(self, function: MachineFunction) -> list[str]:
        items = [item for block in function for item in self.block(block)]
        before = self.trivia()
        lines = [line for row, text in items for line in (*before.get(row, ()), text)]
        if self.section.continued:
            lines = [part for line in lines for part in re.split("\r\n?|\n", line)]
        return lines + before.get(self.section.body_rows.stop, [])

    def trivia(self) -> dict[int | None, list[str]]:
        """The comments and blank lines that go before each printed row. No comment is lost."""
        before: dict[int | None, list[str]] = {}
        gaps = {row for rows in self.gap_rows.values() for row in rows}
        pending: list[str] = []
        for row, line in self.parsed.items():
            if row in self.used:
                if pending:
                    before[row], pending = pending, []
            elif line.statements:
                pending = [text for text in pending if text.strip()]
                if line.comment.strip():
                    pending.append(_indent(self.source[row]) + line.comment.strip())
            elif row not in gaps:
                pending.append(self.source[row])
        before[self.section.body_rows.stop] = pending
        return before

    def keep(self, row: int) -> _Item:
        self.used.add(row)
        return _Item(row, self.source[row])

    def is_own(self, row: int | None, statements: int = 1) -> bool:
        """Whether a row is still free, and holds no other statement."""
        return row is not None and row not in self.used and len(self.parsed[row].statements) == statements

    def write(self, row: int | None, text: str, indent: str, statements: int = 1) -> _Item:
        """New text, in the place and with the comment of a row if that is free."""
        if row is None or not self.is_own(row, statements):
            return _Item(None, indent + text)
        self.used.add(row)
        return _Item(row, _indent(self.source[row]) + text + self.parsed[row].comment)

    def block(self, block: Block) -> Iterator[_Item]:
        old = self.original.blocks.get(block.id)
        if old is None:
            yield from self.separator
        if block.line is not None and self.is_own(block.line) and self.numbers[block.id] == block.id:
            yield self.keep(block.line)
        else:
            yield self.write(block.line, spell_label(block, self.numbers[block.id]), self.label_indent)
        head = [*self.successors(block, old), *self.live_ins(block, old)]
        if all(item.row is not None for item in head):
            head.sort(key=lambda item: item.row or 0)
        yield from head
        if head and old is None:
            yield from self.separator
        yield from map(self.keep, self.gap_rows.get(block.id, ()))
        for mi in block.instrs:
            yield from self.bundle(self.as_written(mi, old))

    def successors(self, block: Block, old: Block | None) -> Iterator[_Item]:
        rows = self.successor_rows.get(block.id, [])
        ids, probs = [succ.id for succ in block.succs], probability.resolve(block.probs)
        even = probs == probability.normalize([None] * len(probs)) or len(set(probs)) < 2
        if rows and old and ids == [succ.id for succ in old.succs] and probs == old.probs:
            if not self.as_llc and all(map(self.is_own, rows)):
                yield from map(self.keep, rows)
                return
            # Some passes leave weights that do not add up, and llc's pipeline goes on with them.
            probs = (self.original.is_compiled and self.written_weights(rows)) or probs
        spelled_out = self.as_llc or old is None or bool(rows)
        if not (ids and spelled_out) and even and ids == block.implied_successors():
            return
        weighted = self.as_llc or not even or old is None or any("(" in self.source[row] for row in rows)
        edges = (
            f"%bb.{self.numbers[i]}" + f"(0x{p:08x})" * weighted for i, p in zip(ids, probs, strict=True)
        )
        yield self.write(rows[0] if rows else None, f"successors: {', '.join(edges)}".rstrip(), self.indent)

    def written_weights(self, rows: list[int]) -> list[int]:
        """Empty unless every edge has one."""
        lists = (s for row in rows for s in self.parsed[row].statements if isinstance(s, Successors))
        weights = [weight for listed in lists for _, weight in listed.edges]
        return [] if None in weights else [weight or 0 for weight in weights]

    def live_ins(self, block: Block, old: Block | None) -> Iterator[_Item]:
        rows = self.live_in_rows.get(block.id, [])
        if old and block.live_ins == old.live_ins and all(map(self.is_own, rows)):
            yield from map(self.keep, rows)
        elif block.live_ins:
            text = f"liveins: {', '.join(map(spell_live_in, block.live_ins))}"
            yield self.write(rows[0] if rows else None, text, self.indent)

    def as_written(self, mi: MachineInstr, old: Block | None) -> MachineInstr:
        """Passes remove branches and put them back. One that came back the same keeps its spelling."""
        if mi.text is None and mi.is_terminator and old:
            for written in old.terminators():
                flags = [op.flags for op in mi.operands] == [op.flags for op in written.operands]
                if flags and mi.is_identical_to(written) and mi.attachments == written.attachments:
                    return written
        return mi

    def bundle(self, mi: MachineInstr) -> Iterator[_Item]:
        if not mi.bundled:
            yield self.instruction(mi, self.indent)
            return
        yield self.instruction(mi, self.indent, " {")
        for member in mi.bundled:
            yield self.instruction(member, self.indent + "  ")
        row = self.closing_rows.get(mi.line)
        yield self.keep(row) if row is not None and self.is_own(row) else _Item(None, self.indent + "}")

    def instruction(self, mi: MachineInstr, indent: str, brace: str = "") -> _Item:
        mi = with_block_numbers(mi, self.numbers)
        statements = 2 if brace else 1
        if mi.text is not None and mi.line is not None and self.is_own(mi.line, statements):
            return self.keep(mi.line)
        item = self.write(mi.line, f"{mi}{brace}", indent, statements)
        # An instruction that has joined a bundle moves in with it.
        return item._replace(text=indent + item.text.lstrip()) if indent != self.indent else item
