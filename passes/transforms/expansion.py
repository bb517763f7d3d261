"""`finalize-isel`, as far as it expands select pseudos into branches.

Instruction selection cannot add blocks, so where a target has no instruction for a select, it leaves a
pseudo. There is nothing to weigh by then: the pseudo always becomes a branch. The target describes that
branch as a `Ladder`, and this module builds it. Each block is planned whole before it is cut, so a block
of many selects takes linear time.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from typing import ClassVar, NamedTuple

from ...ir.model.function import Block, MachineFunction
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import LiveIn, block_ref, register
from ...ir.model.ssa import Values, move_successors
from ...ir.target import mcid
from ..decisions import Attempt, Conversion, Decision, Outcome, Reason, Stage
from ..edit.live_regs import LiveRegs, live_into, outlives
from ..edit.quirks import HARMLESS, QUIRKS
from ..framework.base import Context, IfConversionPass, Unsupported
from ..hooks.expansion import ExpansionHooks, Ladder
from ..hooks.table import selects_of
from ..hooks.target import Branches
from ..options import FOR_EDIT

_CALL_FRAME = "call-frame-size "


class _BlockSplit(NamedTuple):
    """A ladder, and the instructions of its block from its first pseudo to its last."""

    ladder: Ladder
    span: range
    call_frame: int
    """The bytes of the call frame that is open there."""


class SelectExpansion(IfConversionPass):
    removes_branches, expands_selects = False, True
    before_allocation: ClassVar[bool]

    def subjects(self, function: MachineFunction) -> list[int]:
        selects = selects_of(function.subtarget.backend.name) if function.subtarget else ()
        return [mi.line for block in function for mi in block.instrs if mi.opcode in selects and mi.line]

    def run(self, function: MachineFunction, context: Context) -> bool:
        return _Expander(context, self, context.options[FOR_EDIT]).run()

    def convert_only(self, lines: Sequence[int], context: Context, force: bool) -> bool:
        """A pseudo takes along those that share its branch."""
        _Expander(context, self, for_edit=True).run(lines)
        return {conversion.line for conversion in context.record.conversions}.issuperset(lines)

    def outcomes(self, before: MachineFunction, context: Context) -> dict[int, Outcome]:
        found = super().outcomes(before, context)
        instrs = (mi for block in context.function for mi in block.instrs)
        left = next((mi for mi in instrs if mi.has(mcid.USES_CUSTOM_INSERTER)), None)
        caveats = (Reason("other-pseudos-left", left),) if left and self.before_allocation else ()
        return {line: outcome._replace(caveats=caveats) for line, outcome in found.items()}


class FinalizeISel(SelectExpansion):
    name = debug_type = "finalize-isel"
    title = "Finalize ISel and expand pseudo-instructions"
    before_allocation = True


class _Expander:
    def __init__(self, context: Context, pass_: SelectExpansion, for_edit: bool) -> None:
        self.quirks = HARMLESS if for_edit else context.options[QUIRKS]
        self.context, self.function, self.record = context, context.function, context.record
        self.hooks, self.debug_type = context.hooks(ExpansionHooks), pass_.debug_type
        if self.function.has_virtual_registers and not pass_.before_allocation:
            raise Unsupported(
                f"'{self.function.name}' has virtual registers, and this pass runs after allocation"
            )
        self.values = Values(self.function) if pass_.before_allocation else None

    def run(self, only: Container[int | None] | None = None) -> bool:
        changed = False
        for block in list(self.function):
            cuts = [
                cut
                for cut in self._cuts(block)
                if only is None or any(mi.line in only for mi in cut.ladder.pseudos)
            ]
            if cuts:
                changed = True
                self._rebuild(block, cuts)
                self._note(block, [cut.ladder for cut in cuts])
        for block in self.function:
            for mi in (mi for mi in block.instrs if mi.opcode in self.hooks.selects):
                if reason := self.hooks.why_not_expanded(mi):
                    self.record.decisions[mi.line] = Decision(
                        block, [Attempt(None, (), Stage.SHAPE, [reason])], 0
                    )
        return changed

    def _cuts(self, block: Block) -> Iterator[_BlockSplit]:
        code, end = block.instrs, 0
        sizes = (a.removeprefix(_CALL_FRAME) for a in block.attributes if a.startswith(_CALL_FRAME))
        call_frame = next((int(size) for size in sizes if size.isdecimal()), 0)
        for index, mi in enumerate(code):
            if "ADJCALLSTACK" in mi.opcode:
                call_frame = sum(op.value for op in mi.operands[:2]) if "DOWN" in mi.opcode else 0
            elif index >= end and (ladder := self.hooks.ladder_at(code, index, self.values)):
                end = code.index(ladder.pseudos[-1], index) + 1
                yield _BlockSplit(ladder, range(index, end), call_frame)

    def _rebuild(self, block: Block, cuts: Sequence[_BlockSplit]) -> None:
        code, live_after = block.instrs, self._live_after(block, cuts)
        # A stand-in holds the block's edges until its last part exists.
        exits = Block(block.id, block.number)
        exits.take_successors(block)
        gone = {mi for cut in cuts for mi in (*cut.ladder.pseudos, *cut.ladder.sunk)}
        head, start, block.instrs = block, 0, []
        for cut, live in zip(cuts, live_after, strict=True):
            head.instrs += [mi for mi in code[start : cut.span.stop] if mi not in gone]
            head.instrs += cut.ladder.prelude
            head, start = self._add_blocks(head, cut, live) if cut.ladder.tests else head, cut.span.stop
        head.instrs += [mi for mi in code[start:] if mi not in gone]
        if self.values:
            move_successors(exits, head)
        else:
            head.take_successors(exits)

    def _live_after(self, block: Block, cuts: Sequence[_BlockSplit]) -> list[list[str]]:
        """The physical registers that are live at the end of each cut."""
        if self.values:
            return [
                [flags] if (flags := cut.ladder.flags) and outlives(flags, block, cut.span[-1]) else []
                for cut in cuts
            ]
        live, end, found = LiveRegs.out_of(block, self.hooks), len(block.instrs), []
        for cut in reversed(cuts):
            live.step_backward(block.instrs[cut.span.stop : end])
            found.append(live.outermost())
            end = cut.span.stop
        return found[::-1]

    def _add_blocks(self, head: Block, cut: _BlockSplit, live: list[str]) -> Block:
        """Returns the tail."""
        ladder, blocks = cut.ladder, [head]
        for _ in range(len(ladder.tests) + 1):
            blocks.append(self.function.create_block(blocks[-1], head))
            blocks[-1].attributes += (f"{_CALL_FRAME}{cut.call_frame}",) if cut.call_frame else ()
        *ways, tail = blocks
        arm, location = ways[-1], ladder.pseudos[0].debug_location
        for way, below, test in zip(ways, blocks[1:], ladder.tests, strict=False):
            way.live_ins += [LiveIn(ladder.flags)] if ladder.flags and way is not head else []
            way.add_successor(below)
            way.add_successor(tail)
            self.hooks.insert_branch(way, Branches(tail, None, test), location)
        arm.add_successor(tail)
        arm.instrs += ladder.arm
        own_reads = live_into(arm, self.hooks) if self.quirks.short_arm_misses_live_ins else None
        tail.live_ins = list(map(LiveIn, live))
        if self.values:
            arm.live_ins = tail.live_ins[:]
        else:
            arm.live_ins = live_into(arm, self.hooks) if own_reads is None else own_reads

        for pseudo, inputs in ladder.phis.items():
            assert self.values
            operands = [self.values.defining(pseudo.operands[0].reg)]
            for value, way_index in inputs:
                operands += register(value.reg)._replace(subreg=value.subreg), block_ref(ways[way_index].id)
            tail.instrs.append(self.hooks.build("PHI", operands, pseudo.debug_location))
        tail.instrs += ladder.sunk
        return tail

    def _note(self, block: Block, ladders: Sequence[Ladder]) -> None:
        conversions = []
        for ladder in (ladder for ladder in ladders if ladder.tests):
            decision = Decision(block, [Attempt(ladder.shape, (), Stage.APPLY)], 0)
            for pseudo in (mi for mi in ladder.pseudos if mi.opcode in self.hooks.selects):
                account = Reason(
                    "select-expanded",
                    cause=self.hooks.why_no_instruction(pseudo),
                    sharing=_sharing(ladder, pseudo),
                )
                conversions.append(Conversion(pseudo.line, decision, 1, account=account))
            self.context.trace(self.debug_type, f"{block}: a branch replaces {ladder.pseudos[0].opcode}")
        self.record.conversions += conversions
        if conversions:
            self.record.step(
                Reason("selects-expanded", block=block, conversion=conversions[0]), self.function
            )


def _sharing(ladder: Ladder, pseudo: MachineInstr) -> list[Reason]:
    if len(ladder.pseudos) == 1:
        return []
    other = ladder.pseudos[ladder.pseudos[0] is pseudo]
    code = "selects-cascade" if len(ladder.tests) > 1 else "selects-share-branch"
    return [Reason(code, other, count=len(ladder.pseudos))]
