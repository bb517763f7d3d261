"""Follows a register's value through a function: back to its definitions, and on to its next readers."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import NamedTuple

from ....ir.model.function import MachineFunction
from ....ir.model.instr import MachineInstr, make_instr
from ....ir.model.shape import shape_flaws
from ....ir.syntax.blocks import PHIS, bundles, number_of, successors
from ....ir.syntax.drafts import Instr, Slot, T, Token, draft_of
from ....ir.syntax.parser import parse_line
from ....ir.syntax.statements import Instruction
from ....ir.target.backend import Backend
from ....passes.analyses import Analyses
from ....passes.analyses.target import target_hooks
from ....passes.hooks.target import TargetHooks
from ...workspace.analysis import FunctionAnalysis
from .sections import block_index, blocks_of

Units = frozenset[Hashable]

REGISTER = re.compile(r"[$%][-\w]+")
"""Picks the lines that are worth parsing."""
# Their operands are no reads or writes of their own.
_PASSIVE = ("BUNDLE", "DBG_", "CFI_INSTRUCTION")


class Access(NamedTuple):
    row: int
    token: Token
    """A register, or the mask of a call."""


def backend_of(analysis: FunctionAnalysis) -> Backend | None:
    return analysis.inputs.subtarget.backend if analysis.inputs.subtarget else None


def is_well_formed(mi: MachineInstr, backend: Backend) -> bool:
    """A target's hooks expect no less."""
    return all(m.desc.number >= 0 and not any(shape_flaws(m, backend)) for m in (mi, *mi.bundled))


class Flow:
    """Of one register. Its parts are followed separately, as register units."""

    def __init__(self, analysis: FunctionAnalysis, reg: str) -> None:
        self._analysis, self._section, self._reg = analysis, analysis.section, reg
        self._lines, self._blocks = analysis.section.lines, blocks_of(analysis.section)
        self._backend = backend = backend_of(analysis)
        self._registers = backend.registers if backend and backend.registers.units(reg) else None
        self._related = {reg, *(self._registers.aliases(reg) if self._registers else ())}
        masks = ["CustomRegMask", "<regmask", *(self._registers.mask_names if self._registers else ())]
        self._mask = re.compile("|".join(map(re.escape, masks)))

    def _units(self, reg: str) -> Units:
        if reg not in self._related:
            return frozenset()
        return frozenset(self._registers.units(reg) if self._registers else (reg,))

    @cached_property
    def _successors(self) -> list[list[int]]:
        return successors(self._lines, self._blocks, self._backend)

    @cached_property
    def _predecessors(self) -> list[list[int]]:
        result: list[list[int]] = [[] for _ in self._blocks]
        for index, targets in enumerate(self._successors):
            for target in targets:
                result[target].append(index)
        return result

    @cached_property
    def _hooks(self) -> TargetHooks | None:
        """For an empty function: asking about one instruction should not cost reading all the others."""
        section, inputs = self._section, self._analysis.inputs
        function = MachineFunction(section.name, section.header, inputs.ir, inputs.subtarget)
        return Analyses(function, inputs.options).get(target_hooks)

    def _instrs(self, row: int) -> list[Instr]:
        """Those that may touch the register."""
        line = self._lines[row]
        if self._related.isdisjoint(REGISTER.findall(line)) and not self._mask.search(line):
            return []
        return [instr for instr in draft_of(line).instrs if not instr.name.startswith(_PASSIVE)]

    def _is_predicated(self, row: int, instr: Instr) -> bool:
        if not (self._backend and self._hooks and (desc := self._backend.instr(instr.name))):
            return False
        for found in parse_line(self._section.as_mir[row].strip()).statements:
            if isinstance(found, Instruction) and found.opcode == instr.name:
                mi = make_instr(desc, found.operands, found.flags, found.memory, found.attachments)
                return is_well_formed(mi, self._backend) and self._hooks.is_predicated(mi)
        return False

    def _writes(self, row: int, pending: Units) -> tuple[list[Access], Units]:
        """The operands that write any of these units, and the units that may survive the line."""
        found: list[Access] = []
        for instr in self._instrs(row):
            hits, left = [], pending
            for token, slot, is_def in instr.registers():
                if is_def and (units := self._units(token.text)) & pending:
                    hits.append(token)
                    partial = any(t.kind is T.SUBREGISTER for t in slot.tokens) and not slot.has("undef")
                    left = left if partial else left - units
            for slot in instr.operands:
                if left and (lost := self._clobbered(slot)) is not None and (lost & left or not lost):
                    hits, left = hits or [slot.tokens[0]], left - lost
            found += (Access(row, token) for token in hits)
            if hits and not self._is_predicated(row, instr):
                pending = left
        return found, pending

    def _clobbered(self, slot: Slot) -> Units | None:
        """The units that a register mask surely destroys. None if it is no mask, or spares the register."""
        registers, reg = self._registers, self._reg
        if not (registers and slot.tokens and self._mask.match(slot.tokens[0].text)):
            return None
        text = " ".join(token.text for token in slot.tokens)
        preserved = registers.preserved(text) or frozenset(REGISTER.findall(text))
        if reg in preserved or reg in registers.reserved:
            return None
        if "more..." in text:
            return frozenset()
        kept = (self._units(sub) for sub in registers.sub_regs(reg) if sub in preserved)
        return self._units(reg).difference(*kept)

    def _reads(self, row: int, pending: Units, internal: bool = False) -> Iterator[Access]:
        for instr in self._instrs(row):
            for token, slot, is_def in instr.registers() if instr.name not in PHIS else ():
                reads = not is_def or any(t.kind is T.SUBREGISTER for t in slot.tokens)
                if reads and not slot.has("undef") and slot.has("internal") == internal:
                    if self._units(token.text) & pending:
                        yield Access(row, token)

    def _live_ins(self, index: int, pending: Units) -> list[Access]:
        rows = (row for row in self._blocks[index].rows if "liveins" in self._lines[row])
        listed = ((row, slot.register) for row in rows for slot in draft_of(self._lines[row]).entries)
        return [Access(row, token) for row, token in listed if token and self._units(token.text) & pending]

    def _run_at(self, index: int, row: int) -> range:
        return next(run for run in bundles(self._lines, self._blocks[index].rows) if row in run)

    def definitions(self, row: int, internal: bool = False) -> list[Access]:
        """Those that reach a read on this row. In a bundle, only an `internal` read sees other members."""
        if (first := block_index(self._section, row)) is None:
            return []
        found: set[Access] = set()
        seen: dict[int, Units] = {}
        work = [(first, row if internal else self._run_at(first, row).start, self._units(self._reg))]
        while work:
            index, stop, pending = work.pop()
            start = self._blocks[index].rows.start
            for earlier in reversed(range(start, stop)):
                writes, pending = self._writes(earlier, pending)
                found.update(writes)
                if not pending:
                    break
            # The caller, or the unwinder, provides these.
            if pending and (index == 0 or "landing-pad" in self._lines[start]):
                found.update(self._live_ins(index, pending))
            for pred in self._predecessors[index] if pending else ():
                if new := pending - seen.get(pred, frozenset()):
                    seen[pred] = new | seen.get(pred, frozenset())
                    work.append((pred, self._blocks[pred].rows.stop, new))
        return sorted(found, key=lambda access: (access.row, access.token.start))

    def next_reader(self, row: int) -> Access | None:
        """One instruction that may read what the register holds after this row."""
        if (first := block_index(self._section, row)) is None:
            return None
        units, own = self._units(self._reg), self._run_at(first, row)
        for later in range(row + 1, own.stop):
            for access in self._reads(later, units, internal=True):
                return access
        seen: dict[int, Units] = {}
        work = [(first, own.stop, units)]
        for index, start, pending in work:
            for run in bundles(self._lines, range(start, self._blocks[index].rows.stop)):
                for access in (access for member in run for access in self._reads(member, pending)):
                    return access
                for member in run:
                    pending = self._writes(member, pending)[1]
                if not pending:
                    break
            for succ in self._successors[index] if pending else ():
                for access in self._phi_reads(index, succ):
                    return access
                if new := pending - seen.get(succ, frozenset()):
                    seen[succ] = new | seen.get(succ, frozenset())
                    work.append((succ, self._blocks[succ].rows.start, new))
        return None

    def _phi_reads(self, pred: int, succ: int) -> Iterator[Access]:
        """A PHI reads on the edge from the block that it pairs the register with."""
        for row in (row for row in self._blocks[succ].rows if "PHI" in self._lines[row]):
            for instr in (instr for instr in self._instrs(row) if instr.name in PHIS):
                for value, source in zip(instr.operands[::2], instr.operands[1::2], strict=False):
                    ids = [number_of(token) for token in source.tokens if token.kind is T.BLOCK]
                    if (token := value.register) and token.text == self._reg and not value.has("undef"):
                        if ids == [self._blocks[pred].id]:
                            yield Access(row, token)
