"""Tail merging: blocks that end alike come to share one copy of that ending."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice

from ....ir.model import probability
from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEF, UNDEF, LiveIn, register
from ...decisions import Reason
from ...edit.edges import Edges
from ...edit.live_regs import LiveRegs, live_into
from ...framework.base import Statistic
from ...hooks.target import Branches
from .edit import DEBUG_TYPE, BlockEditor, combined
from .frequencies import Frequencies
from .joins import close_towards, is_settled, open_towards
from .sharing import Setting, Sharing, Tail, best_sharing
from .tails import counts, ending_hash

TAIL_MERGES = Statistic(DEBUG_TYPE, "Number of block tails merged")


class TailMerger:
    def __init__(self, edit: BlockEditor, frequencies: Frequencies, minimum: int, threshold: int) -> None:
        self._edit, self._function, self._hooks = edit, edit.function, edit.hooks
        self._frequencies, self._minimum, self._threshold = frequencies, minimum, threshold
        self._given_up: set[Block] = set()
        """Those that were once in a crowd as large as the threshold."""

    def run(self) -> bool:
        """One sweep: first the blocks that leave the function, then the predecessors of each join."""
        exits = [b for b in self._function if not b.succs and b not in self._given_up][: self._threshold]
        changed = bool(self._merge_among(exits, None))
        join = self._function.first
        while join := join and join.next:
            count = len(join.preds)
            if count > 1 and (count >= self._threshold or not is_settled(join, self._hooks)):
                changed |= self._merge_before(join)
        return changed

    def _merge_before(self, join: Block) -> bool:
        preds = (pred for pred in dict.fromkeys(join.preds) if pred not in self._given_up)
        tried = ((pred, open_towards(join, pred, self._hooks)) for pred in preds)
        most = self._threshold if self._threshold >= 0 else None
        opened = dict(islice(((pred, state) for pred, state in tried if state), most))
        heirs = self._merge_among(list(opened), join)
        for block, state in opened.items():
            if not (heirs or self._edit.quirks.comparing_respells_branches):
                block.instrs = state.written
            elif heir := heirs.get(block, block):
                close_towards(join, heir, state, self._hooks)
        return bool(heirs)

    def _merge_among(self, blocks: Sequence[Block], join: Block | None) -> dict[Block, Block | None]:
        """For each block that took part in a merge: the one that now holds its ending, if any does."""
        if len(blocks) == self._threshold:
            self._given_up.update(blocks)
        setting = Setting(join, self._minimum, self._frequencies.is_for_size)
        heirs: dict[Block, Block | None] = {}
        for alike in self._lots(blocks) if len(blocks) > 1 else ():
            holders = {block: block for block in alike}
            while (sharing := best_sharing(list(holders), setting)) and (
                shared := self._share(sharing, join)
            ):
                heirs |= {holders[t.block]: shared if t is sharing.keeper else None for t in sharing.tails}
                holders = {heir: block for block in alike if (heir := heirs.get(block, block))}
        return heirs

    def _lots(self, blocks: Sequence[Block]) -> list[list[Block]]:
        """Those that may end alike, each lot from the last block to the first."""
        lots: dict[int, list[Block]] = {}
        for block in sorted(blocks, key=lambda block: -block.number):
            lots.setdefault(ending_hash(block, self._function), []).append(block)
        order = sorted(lots, reverse=True) if self._edit.quirks.hash_orders_merges else lots
        return [lots[key] for key in order if len(lots[key]) > 1]

    def _share(self, sharing: Sharing, join: Block | None) -> Block | None:
        """Returns the block that holds the one copy; None if the target forbids making it."""
        keeper = sharing.keeper
        if sharing.splits and not self._hooks.can_split_before(*keeper):
            return None
        shared = self._split_off(keeper, join) if sharing.splits else keeper.block
        others = [tail for tail in sharing.tails if tail is not keeper]
        self._edit.context.trace(DEBUG_TYPE, f"{shared}: takes over the tail of {[t.block for t in others]}")
        self._blend_odds(shared, [shared, *(tail.block for tail in others)])
        for tail in others:
            self._blend_code(shared, tail)
        if self._function.tracks_liveness:
            self._renew_live_ins(shared)
        for tail in others:
            self._replace_by_jump(tail, shared)
        code = list(filter(counts, shared.instrs))
        what = Reason("tails-merged", code[0], count=len(code), blocks=shared.preds[:])
        self._edit.note(what, shared, *shared.preds)
        return shared

    def _split_off(self, tail: Tail, join: Block | None) -> Block:
        upper = tail.block
        lower = self._function.create_block(upper, like=join if join and len(upper.succs) == 1 else upper)
        upper.instrs, lower.instrs = upper.instrs[: tail.start], upper.instrs[tail.start :]
        lower.split_at = lower.instrs[0].line
        Edges.of(upper).install(lower)
        Edges().plus(lower).install(upper)
        self._frequencies.set_to_sum(lower, [upper])
        if self._function.tracks_liveness:
            lower.live_ins = live_into(lower, self._hooks)
        return lower

    def _blend_odds(self, shared: Block, copies: Sequence[Block]) -> None:
        """Each copy's probabilities count by how often it ran."""
        runs = self._frequencies
        if len(shared.succs) > 1:
            flows = [sum(probability.scale(b.probability(s), runs[b]) for b in copies) for s in shared.succs]
            if total := sum(flows):
                shared.probs = [probability.ratio(flow, total) for flow in flows]
        runs.set_to_sum(shared, copies)

    def _blend_code(self, shared: Block, copy: Tail) -> None:
        """What the shared instructions claim must hold for this copy too."""
        places = (index for index in reversed(range(len(shared.instrs))) if counts(shared.instrs[index]))
        twins = filter(counts, reversed(copy.block.instrs[copy.start :]))
        for index, twin in zip(places, twins, strict=False):
            mi = shared.instrs[index] = combined(shared.instrs[index], twin, UNDEF)
            if twin.is_conditional_branch:
                self._edit.context.record.removed[twin.line] = Reason("branch-merged", twin=mi)

    def _renew_live_ins(self, shared: Block) -> None:
        needed = live_into(shared, self._hooks)
        for pred in shared.preds:
            at = pred.first_terminator()
            pred.instrs[at:at] = self._definitions(needed, LiveRegs.out_of(pred, self._hooks, pristine=True))
        shared.live_ins = needed

    def _definitions(self, needed: Sequence[LiveIn], live: LiveRegs) -> list[MachineInstr]:
        """A register that was `undef` on one path only is now read on all, so that path has to define it."""
        missing = (reg for reg, _ in needed if live.is_free(reg))
        return [self._hooks.build("IMPLICIT_DEF", [register(reg, DEF)]) for reg in missing]

    def _replace_by_jump(self, tail: Tail, shared: Block) -> None:
        block = tail.block
        code, dropped = block.instrs[: tail.start], block.instrs[tail.start :]
        if self._function.tracks_liveness:
            live = LiveRegs.out_of(block, self._hooks, pristine=True)
            live.step_backward(dropped)
            code += self._definitions(shared.live_ins, live)
        block.instrs = code
        Edges().plus(shared).install(block)
        if block.next is not shared:
            self._hooks.insert_branch(block, Branches(shared), dropped[0].debug_location)
        self._edit.context.statistics[TAIL_MERGES] += 1
