"""Prints a function into the section that it was read from, keeping every line that still holds."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ..model import probability
from ..model.function import Block, MachineFunction
from ..model.instr import MachineInstr
from ..model.operand import Kind, LiveIn
from ..syntax.parser import BLANK
from ..syntax.statements import Brace, Instruction, Label, LiveIns, Successors
from .header_printer import updated_keys
from .section import Section

_Item = tuple[int | None, str]
"""The source row that a line of output stands for, and the line without its end."""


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
        lines[rows.start : rows.stop] = _with_ends(texts, lines[rows.start : rows.stop], newline)
    return lines


def _with_ends(texts: list[str], old: list[str], newline: str) -> list[str]:
    if newline == "\n" and "\r" not in (joined := "".join(old)) and joined.endswith("\n"):
        return [text + "\n" for text in texts]
    if texts == [line.rstrip("\r\n") for line in old]:
        return old
    # A file may mix line ends, so a line that stays keeps its own.
    ends = {line.rstrip("\r\n"): _line_end(line) or newline for line in old}
    new = [text + ends.get(text, newline) for text in texts]
    if new and old and not _line_end(old[-1]):
        new[-1] = texts[-1]
    return new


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
        self.source = [line.rstrip("\r\n") for line in section.lines]
        self.parsed = [BLANK] * section.body_rows.start + section.body
        self.silent_rows: set[int] = set()
        """Those without a statement that are no trivia either: they are printed with what they belong to."""
        for row, count in section.continued.items():
            self.source[row] = "".join(section.lines[row : row + count]).rstrip("\r\n")
            self.silent_rows.update(range(row + 1, row + count))
        self.keeps_weights = original.is_compiled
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
        label_row = first_row = None
        for row, (statements, _) in zip(self.section.body_rows, self.section.body, strict=True):
            for statement in statements:
                if type(statement) is Instruction and not in_head:
                    continue
                if type(statement) is Label:
                    block_id, in_head, label_row = statement.id, True, row
                elif type(statement) is Successors:
                    self.successor_rows[block_id].append(row)
                elif type(statement) is LiveIns:
                    self.live_in_rows[block_id].append(row)
                elif type(statement) is Brace:
                    opener = row if statement.opens else opener
                    self.closing_rows[opener] = row
                elif in_head:
                    # The blank line after `liveins:` belongs to the block, not to its first instruction.
                    gap = self.gap_rows[block_id] = (
                        self.blanks_before(row) if statement is statements[0] else []
                    )
                    self.silent_rows.update(gap)
                    in_head, first_row = False, row
        if label_row is not None:
            self.label_indent = _indent(self.source[label_row])
            self.separator = [(None, self.source[blank]) for blank in self.blanks_before(label_row)[:1]]
        if first_row is not None:
            self.indent = _indent(self.source[first_row])

    def blanks_before(self, row: int) -> list[int]:
        first, top = row, self.section.body_rows.start
        while first > top and not self.source[first - 1].strip():
            first -= 1
        return list(range(first, row))

    def print(self, function: MachineFunction) -> list[str]:
        items: list[_Item] = []
        for block in function:
            self.block(block, items)
        before = self.trivia()
        lines: list[str] = []
        for row, text in items:
            if row in before:
                lines += before[row]
            lines.append(text)
        if self.section.continued:
            lines = [part for line in lines for part in re.split("\r\n?|\n", line)]
        return lines + before.get(self.section.body_rows.stop, [])

    def trivia(self) -> dict[int | None, list[str]]:
        """The comments and blank lines that go before each printed row. No comment is lost."""
        before: dict[int | None, list[str]] = {}
        rows, used = self.section.body_rows, self.used
        pending: list[str] = []
        for row in [row for row in rows if row not in used]:
            line = self.parsed[row]
            if line.statements:
                pending = [text for text in pending if text.strip()]
                if line.comment.strip():
                    pending.append(_indent(self.source[row]) + line.comment.strip())
            elif row not in self.silent_rows:
                pending.append(self.source[row])
            if pending and row + 1 in used:
                before[row + 1], pending = pending, []
        before[rows.stop] = pending
        return before

    def keep(self, row: int) -> _Item:
        self.used.add(row)
        return row, self.source[row]

    def is_own(self, row: int | None, statements: int = 1) -> bool:
        """Whether a row is still free, and holds no other statement."""
        return row is not None and row not in self.used and len(self.parsed[row].statements) == statements

    def write(self, row: int | None, text: str, indent: str, statements: int = 1) -> _Item:
        """New text, in the place and with the comment of a row if that is free."""
        if row is None or not self.is_own(row, statements):
            return None, indent + text
        self.used.add(row)
        return row, _indent(self.source[row]) + text + self.parsed[row].comment

    def block(self, block: Block, items: list[_Item]) -> None:
        old, number = self.original.blocks.get(block.id), self.numbers[block.id]
        if old is None:
            items += self.separator
        if block.line is not None and number == block.id and self.is_own(block.line):
            items.append(self.keep(block.line))
        else:
            items.append(self.write(block.line, spell_label(block, number), self.label_indent))
        head = self.successors(block, old) + self.live_ins(block, old)
        items += sorted(head) if None not in [row for row, _ in head] else head
        if head and old is None:
            items += self.separator
        items += map(self.keep, self.gap_rows.get(block.id, ()))
        used, source, parsed = self.used, self.source, self.parsed
        for mi in block.instrs:
            row, text = mi.line, mi.text
            # Nearly every instruction of a file is printed as it was.
            if (
                row
                and text
                and not (row in used or "%bb." in text or mi.bundled or parsed[row].statements[1:])
            ):
                used.add(row)
                items.append((row, source[row]))
            else:
                items += self.bundle(self.as_written(mi, old))

    def successors(self, block: Block, old: Block | None) -> list[_Item]:
        rows = self.successor_rows.get(block.id, [])
        ids, probs = [succ.id for succ in block.succs], probability.resolve(block.probs)
        weights = probs
        if rows and old and probs == old.probs and ids == [succ.id for succ in old.succs]:
            if not self.as_llc and all(map(self.is_own, rows)):
                return list(map(self.keep, rows))
            # Some passes leave weights that do not add up, and llc's pipeline goes on with them.
            weights = (self.keeps_weights and self.written_weights(rows)) or probs
        weighted = self.as_llc or old is None
        if not (ids and weighted):
            even = len(set(probs)) < 2 or probs == probability.normalize([None] * len(probs))
            if not (ids and rows) and even and ids == block.implied_successors():
                return []
            weighted = weighted or not even or any("(" in self.source[row] for row in rows)
        numbers = self.numbers
        edges = [f"%bb.{numbers[i]}" + f"(0x{p:08x})" * weighted for i, p in zip(ids, weights, strict=True)]
        return [
            self.write(rows[0] if rows else None, f"successors: {', '.join(edges)}".rstrip(), self.indent)
        ]

    def written_weights(self, rows: list[int]) -> list[int]:
        """Empty unless every edge has one."""
        lists = [s.edges for row in rows for s in self.parsed[row].statements if type(s) is Successors]
        weights = [weight for edges in lists for _, weight in edges]
        return [] if None in weights else [weight or 0 for weight in weights]

    def live_ins(self, block: Block, old: Block | None) -> list[_Item]:
        rows = self.live_in_rows.get(block.id, [])
        if old and block.live_ins == old.live_ins and all(map(self.is_own, rows)):
            return list(map(self.keep, rows))
        text = f"liveins: {', '.join(map(spell_live_in, block.live_ins))}"
        return [self.write(rows[0] if rows else None, text, self.indent)] if block.live_ins else []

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
        yield self.keep(row) if row is not None and self.is_own(row) else (None, self.indent + "}")

    def instruction(self, mi: MachineInstr, indent: str, brace: str = "") -> _Item:
        mi = with_block_numbers(mi, self.numbers)
        statements = 2 if brace else 1
        if mi.text is not None and mi.line is not None and self.is_own(mi.line, statements):
            return self.keep(mi.line)
        row, text = self.write(mi.line, f"{mi}{brace}", indent, statements)
        # An instruction that has joined a bundle moves in with it.
        return row, indent + text.lstrip() if indent != self.indent else text
