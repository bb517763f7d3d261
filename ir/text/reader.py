"""From a section's lines to a machine function, with whatever is wrong on the way."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from typing import NamedTuple

from ..caches import forgettable
from ..llvm.attributes import IRFunction
from ..model import probability
from ..model.function import Block, MachineFunction
from ..model.instr import MachineInstr, make_instr
from ..model.operand import NOREG, Operand
from ..model.shape import shape_flaws, unknown_opcode, unknown_register
from ..problem import Flaw, Problem, Severity
from ..syntax.parser import Line
from ..syntax.statements import Brace, Instruction, Invalid, Label, LiveIns, Statement, Successors
from ..target.backend import Backend
from ..target.instrs import InstrDesc
from ..target.subtarget import Subtarget
from .section import Section

_BLOCK_REF = re.compile(r"%bb\.(\d{1,9})")
_MAX_CACHED_INSTRS = 200_000
MISSING_SUCCESSOR = "missing-successor"

_Bound = tuple[InstrDesc, int, tuple[Flaw, ...], tuple[int, ...], tuple[Operand, ...]]
"""What an instruction's text means on one back end: its properties, flaws, blocks and virtual registers."""
_bound: dict[Backend | None, dict[str, _Bound]] = forgettable({})


class Reading(NamedTuple):
    function: MachineFunction
    problems: list[Problem]
    """Those that leave the function's meaning in doubt. No pass should run while there are any."""

    def broken_blocks(self) -> set[Block]:
        """Those that hold a line that could not be read as it is meant."""
        blocks = list(self.function)
        rows = (problem.line for problem in self.problems if problem.code != MISSING_SUCCESSOR)
        places = (bisect_right(blocks, row, key=lambda block: block.line or 0) for row in rows)
        return {blocks[place - 1] for place in places if place}


def read_function(
    section: Section, subtarget: Subtarget | None, ir: IRFunction, from_pipeline: bool = False
) -> Reading:
    """Never fails: a broken line is reported and left out.

    `from_pipeline` asks for the state that the compilation had, where llc would guess another.
    """
    return _Reader(section, subtarget, ir).read(from_pipeline)


def about_missing_successor(block: Block, target: Block) -> str:
    return f"the branch goes to {target}, which is not among the successors of {block}"


def _bind(statement: Instruction, backend: Backend | None) -> _Bound:
    opcode, operands, flags, memory, attachments, text = statement
    known = backend.instr(opcode) if backend else None
    desc = known or InstrDesc(opcode, -1, 0, 0, 0, 0, (), (), (), 0, None)
    mi = make_instr(desc, operands, flags, memory, attachments, None, text)
    flaws: tuple[Flaw, ...] = ()
    if backend:
        flaws = shape_flaws(mi, backend) if known else (unknown_opcode(opcode, backend),)
    virtual = tuple([op for op in operands if op.reg[:1] == "%"]) if "%" in text else ()
    return desc, mi.properties, flaws, tuple(mi.block_ids()) if "%bb." in text else (), virtual


class _Reader:
    def __init__(self, section: Section, subtarget: Subtarget | None, ir: IRFunction) -> None:
        self.section = section
        self.backend = subtarget.backend if subtarget else None
        self.registers = self.backend.registers.numbers if self.backend else {}
        self.bound = _bound.setdefault(self.backend, {})
        if len(self.bound) > _MAX_CACHED_INSTRS:
            self.bound.clear()
        self.function = MachineFunction(section.name, section.header, ir, subtarget)
        self.problems: list[Problem] = []
        self.block: Block | None = None
        self.bundle: list[MachineInstr] | None = None
        self.edges: dict[Block, list[tuple[int, Successors]]] = {}
        self.references: list[tuple[Block, MachineInstr, tuple[int, ...]]] = []
        self.virtual: list[Operand] = []

    def error(self, row: int, token: str, code: str, message: str) -> None:
        self.report(row, Flaw(token, code, message))

    def report(self, row: int, flaw: Flaw) -> None:
        self.problems.append(flaw.on(row, self.section.lines[row]))

    def read(self, from_pipeline: bool) -> Reading:
        self.read_lines(self.section.body_rows.start, self.section.body)
        self.end_block()
        self.connect()
        if self.section.is_dump:
            self.order_predecessors()
        self.number_blocks()
        self.read_jump_tables()
        self.infer_properties(from_pipeline)
        self.problems += self.section.header.problems()
        return Reading(self.function, sorted(self.problems, key=lambda problem: problem[:3]))

    def read_lines(self, first: int, lines: list[Line]) -> None:
        known = self.bound
        for row, (statements, _) in enumerate(lines, first):
            for statement in statements:
                if type(statement) is not Instruction or not (block := self.block):
                    self.other(row, statement)
                    continue
                opcode, operands, flags, memory, attachments, text = statement
                if (bound := known.get(text)) is None:
                    bound = known[text] = _bind(statement, self.backend)
                desc, properties, flaws, block_ids, virtual = bound
                mi = MachineInstr(desc, opcode, operands, properties, flags, memory, attachments, row, text)
                (block.instrs if self.bundle is None else self.bundle).append(mi)
                for flaw in flaws:
                    self.report(row, flaw)
                if block_ids:
                    self.references.append((block, mi, block_ids))
                if virtual:
                    self.virtual += virtual

    def other(self, row: int, statement: Statement) -> None:
        block = self.block
        if type(statement) is Label:
            self.start_block(row, statement)
        elif type(statement) is Invalid:
            text = self.section.lines[row]
            indent = len(text) - len(text.lstrip())
            start, end = indent + statement.start, indent + statement.end
            self.problems.append(Problem(row, start, end, "syntax", statement.message))
        elif block is None:
            if not self.problems:
                self.error(row, "", "syntax", "expected a block label, such as 'bb.0:', first")
        elif type(statement) is Brace:
            self.brace(block, row, statement.opens)
        elif block.instrs:
            self.error(row, "", "syntax", "'successors:' and 'liveins:' come before a block's instructions")
        elif type(statement) is Successors:
            self.edges.setdefault(block, []).append((row, statement))
        elif type(statement) is LiveIns:
            self.live_ins(block, row, statement)

    def live_ins(self, block: Block, row: int, statement: LiveIns) -> None:
        block.live_ins += statement.registers
        for reg, _ in statement.registers:
            if reg == NOREG and self.function.tracks_liveness:
                self.error(row, reg, "unknown-register", f"{NOREG} cannot be live")
            elif reg not in self.registers and self.backend:
                self.report(row, unknown_register(reg, self.backend))

    def start_block(self, row: int, label: Label) -> None:
        self.end_block()
        self.block = Block(label.id, label.id, label.name, label.attributes, row)
        if label.id in self.function.blocks:
            self.error(row, f"bb.{label.id}", "duplicate-block", f"bb.{label.id} is already defined")
        else:
            self.function.append(self.block)

    def end_block(self) -> None:
        if self.block and self.bundle is not None:
            self.error(self.block.instrs[-1].line or 0, "{", "syntax", "this bundle has no closing '}'")
            self.brace(self.block, 0, opens=False)

    def brace(self, block: Block, row: int, opens: bool) -> None:
        if opens and self.bundle is None:
            self.bundle = []
        elif opens:
            self.error(row, "{", "syntax", "bundles cannot nest")
        elif self.bundle is None:
            self.error(row, "}", "syntax", "this '}' closes no bundle")
        else:
            block.instrs[-1] = block.instrs[-1].with_bundled(self.bundle)
            self.bundle = None

    def resolve(self, block_id: int, row: int) -> Block | None:
        if block_id not in self.function.blocks:
            self.error(row, f"%bb.{block_id}", "unknown-block", f"bb.{block_id} is not defined")
        return self.function.blocks.get(block_id)

    def connect(self) -> None:
        blocks = self.function.blocks
        for block in self.function:
            if block in self.edges:
                for row, listed in self.edges[block]:
                    for block_id, weight in listed.edges:
                        if succ := blocks.get(block_id) or self.resolve(block_id, row):
                            block.add_successor(succ, weight or 0)
            elif not self.section.is_dump:
                # A dump lists every edge. A block without the line ends in a call that does not return.
                for block_id in block.implied_successors():
                    if block_id in blocks:
                        block.add_successor(blocks[block_id])
            # What llc wrote is off by rounding at most, and the pipeline went on with just those digits.
            if abs(sum(filter(None, block.probs)) - probability.ONE) > len(block.probs):
                block.normalize_probabilities()
        for block, mi, block_ids in self.references:
            for block_id in block_ids:
                target = blocks.get(block_id) or self.resolve(block_id, mi.line or 0)
                if target and target not in block.succs and mi.is_branch and blocks.get(block.id) is block:
                    message = about_missing_successor(block, target)
                    # llc minds only where the target understands the branches, and the verifier asks it.
                    self.report(
                        mi.line or 0, Flaw(f"%bb.{block_id}", MISSING_SUCCESSOR, message, Severity.WARNING)
                    )

    def order_predecessors(self) -> None:
        """A dump lists them in LLVM's order, which some passes depend on."""
        lines = self.section.as_mir
        for block in self.function:
            if len(block.preds) > 1 and block.line is not None:
                comments = (
                    line for line in lines[block.line + 1 : block.line + 3] if "; predecessors:" in line
                )
                ids = list(map(int, _BLOCK_REF.findall(next(comments, ""))))
                if sorted(ids) == sorted(pred.id for pred in block.preds):
                    block.preds = [self.function.blocks[id_] for id_ in ids]

    def number_blocks(self) -> None:
        """Ascending ids are the numbers that the pipeline had, gaps included. Others mean nothing to llc."""
        ids = list(self.function.blocks)
        if ids != sorted(ids):
            self.function.renumber()

    def read_jump_tables(self) -> None:
        header = self.section.header
        for entry in header.records("jumpTable", "entries"):
            if str(index := entry.get("id", "")).isdecimal():
                ids = map(int, _BLOCK_REF.findall(str(entry.get("blocks", ""))))
                self.function.jump_tables[int(index)] = list(ids)
        for row in header.spans.get("jumpTable", ()):
            for block_id in _BLOCK_REF.findall(self.section.lines[row].partition("#")[0]):
                self.resolve(int(block_id), row)

    def infer_properties(self, from_pipeline: bool) -> None:
        function, header, virtual = self.function, self.section.header, self.virtual
        function.has_virtual_registers = bool(virtual)
        if header.text("isSSA"):
            function.is_ssa = header.flag("isSSA")
        elif from_pipeline and not virtual:
            # Before LLVM 20 there was no such key. Only the register allocator leaves no virtual register.
            function.is_ssa = False
        else:
            defs = [op for op in virtual if op.is_def]
            single = all(count == 1 for count in Counter(op.reg for op in defs).values())
            function.is_ssa = single and not any(op.subreg for op in defs)
