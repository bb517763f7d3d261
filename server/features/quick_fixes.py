"""Code actions that mend what the verifier found."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from ...ir.model import probability
from ...ir.model.function import Block
from ...ir.model.operand import LiveIn
from ...ir.problem import Problem
from ...ir.syntax.statements import LiveIns, Successors
from ...ir.target import mcid
from ...ir.text.document import Document, Position
from ...ir.text.pasted import prefix_widths
from ...ir.text.printer import spell_live_in
from ...ir.verifier.instruction import missing_implicit_operands
from ...passes.analyses.live_ins import live_in_registers
from ...passes.analyses.target import target_hooks
from ..ranges import Range, TextEdit, statement_range
from ..workspace.analysis import FunctionAnalysis
from ..workspace.problems import section_problems
from ..workspace.snapshot import Snapshot
from .actions import Action

_MOST_FIXES = 20
Fix = tuple[str, list[TextEdit]]


def quick_fixes(snapshot: Snapshot, first: int, last: int) -> list[Action]:
    analysis = snapshot.function_at(first)
    if analysis is None or analysis.section.is_dump:
        return _unpaste(snapshot.document, first)
    start = snapshot.start_of(analysis)
    found: dict[str, Action] = {}
    problems = [p for p in section_problems(snapshot, analysis.section) if first <= start + p.line <= last]
    for problem in problems[:_MOST_FIXES]:
        for title, edits in _Mender(snapshot, analysis, problem).fixes():
            if edits:
                found.setdefault(
                    f"{title}{edits}", Action(title, "quickfix", edits, start + problem.line, True)
                )
    return list(found.values())


def replacement_fix(problem: Problem, document: Document, line: int) -> Fix | None:
    if problem.replacement is None:
        return None
    token = document.line(line)[problem.start : problem.end]
    title = f"Change to '{problem.replacement}'" if problem.replacement else f"Remove '{token}'"
    return title, [TextEdit(Range.on_line(line, problem.start, problem.end), problem.replacement)]


def _unpaste(document: Document, line: int) -> list[Action]:
    section = document.section_at(line)
    if not (section and section.paste and (widths := prefix_widths(section.lines))):
        return []
    start = document.start_of(section)
    edits = [TextEdit(Range.on_line(row, 0, width), "") for row, width in enumerate(widths, start) if width]
    return [Action("Remove what the lines start with", "quickfix", edits, start + section.paste.line, True)]


class _Mender:
    def __init__(self, snapshot: Snapshot, analysis: FunctionAnalysis, problem: Problem) -> None:
        self.document, self.analysis, self.problem = snapshot.document, analysis, problem
        self.start, self.section = snapshot.start_of(analysis), analysis.section
        self.token = self.section.lines[problem.line][problem.start : problem.end]

    def fixes(self) -> Iterator[Fix]:
        problem = self.problem
        yield from filter(None, [replacement_fix(problem, self.document, self.start + problem.line)])
        menders: dict[str, Callable[[Block], Fix]] = {
            "missing-implicit": self.add_implicit_operands,
            **dict.fromkeys(
                ["missing-successor", "extra-successor", "duplicate-successor"], self.recompute_successors
            ),
            **dict.fromkeys(["undefined-register", "stale-live-in"], self.recompute_live_ins),
        }
        blocks = [block for block in self.analysis.function if (block.line or 0) <= problem.line]
        if blocks and problem.code in menders:
            yield menders[problem.code](blocks[-1])

    def add_implicit_operands(self, _: Block) -> Fix:
        row = self.problem.line
        _, mi = self.analysis.instrs[row]
        added = ", ".join(operand.spell() for operand in missing_implicit_operands(mi))
        text, written = self.section.lines[row], mi.text or ""
        trailer = (*mi.attachments, "::" if mi.memory else "")[0]
        end = text.index(written) + len(
            (written[: written.index(trailer)] if trailer else written).rstrip(", ")
        )
        # A comment after the last operand belongs to it.
        end += len(comment[0]) if (comment := re.match(r" */\*.*?\*/", text[end:])) else 0
        separator = " " if text[:end].endswith(mi.opcode) else ", "
        return f"Add '{added}'", [TextEdit(Range.on_line(self.start + row, end, end), separator + added)]

    def recompute_successors(self, block: Block) -> Fix:
        """An edge that stays keeps its share of the probability; a new one gets an even share."""
        blocks, hooks = self.analysis.function.blocks, self.analysis.analyses.get(target_hooks)
        targets = [blocks[i] for i in block.implied_successors() if i in blocks]
        last = block.last_non_debug()
        if hooks and block.next and last and last.has(mcid.BARRIER) and hooks.is_predicated(last):
            targets.append(block.next)
        indirect = any(mi.has(mcid.INDIRECT_BRANCH) for mi in block.terminators())
        kept = [succ for succ in block.succs if succ in targets or succ.is_eh_pad or indirect]
        succs = list(dict.fromkeys([*kept, *targets]))
        even = probability.ONE // max(len(succs), 1)
        weights = probability.normalize(
            [block.probability(s) if s in kept and len(kept) > 1 else even for s in succs]
        )
        weighted = any("(" in self.section.lines[row] for row in self.rows(block, Successors))
        edges = [
            f"%{succ}" + f"(0x{weight:08x})" * weighted for succ, weight in zip(succs, weights, strict=True)
        ]
        return f"Recompute the successors of {block}", self.set_list(block, Successors, edges)

    def recompute_live_ins(self, _: Block) -> Fix:
        """For the whole function, since what one block needs must be live through those before it."""
        analysis, title = self.analysis, "Recompute the live-ins"
        hooks = analysis.analyses.get(target_hooks)
        if not hooks or analysis.reading.problems or not self.token.startswith("$"):
            return title, []
        registers, edits = hooks.registers, []
        for block, live in analysis.analyses.get(live_in_registers).items():
            # Arguments are live into the function whether or not it reads them.
            kept = [
                live_in
                for live_in in block.live_ins
                if not block.prev
                or block.is_eh_pad
                or not live.isdisjoint((live_in.reg, *registers.aliases(live_in.reg)))
            ]
            covered = {part for reg, _ in kept for part in registers.with_sub_regs(reg)}
            needed = live - hooks.reserved - registers.constant
            missing = [r for r in needed - covered if needed.isdisjoint(registers.super_regs(r))]
            wanted = kept + [LiveIn(reg) for reg in sorted(missing, key=registers.numbers.__getitem__)]
            if wanted != block.live_ins:
                edits += self.set_list(block, LiveIns, list(map(spell_live_in, wanted)))
        return title, edits

    def rows(self, block: Block, kind: type[Successors | LiveIns]) -> list[int]:
        end = block.next.line if block.next else None
        rows = range(block.line or 0, end or self.section.body_rows.stop)
        lines = ((row, self.section.parsed(row)) for row in rows)
        return [row for row, line in lines if line and list(map(type, line.statements)) == [kind]]

    def set_list(self, block: Block, kind: type[Successors | LiveIns], items: list[str]) -> list[TextEdit]:
        """Replace a block's `successors:` or `liveins:`, keeping comments."""
        text = f"{kind.__name__.lower()}: {', '.join(items)}".rstrip()
        if rows := self.rows(block, kind):
            places = [statement_range(self.document, self.start + row) for row in rows]
            # An empty list of successors differs from none; one of live-ins does not.
            texts = [text if items or kind is Successors else "", *[""] * (len(rows) - 1)]
            return [
                TextEdit(place, new) if new else self.deletion(place)
                for place, new in zip(places, texts, strict=True)
            ]
        after = (self.rows(block, Successors) or [block.line or 0])[-1]
        model = self.section.lines[(block.instrs[0].line if block.instrs else None) or after]
        newline = "\r\n" if model.endswith("\r\n") else "\n"
        end = len(self.document.line(self.start + after))
        indent = model[: len(model) - len(model.lstrip(" \t"))]
        return [TextEdit(Range.on_line(self.start + after, end, end), newline + indent + text)]

    def deletion(self, place: Range) -> TextEdit:
        line = place.start.line
        if self.document.line(line)[place.end.column :].strip():
            return TextEdit(place, "")
        return TextEdit(Range(Position(line, 0), Position(line + 1, 0)), "")
