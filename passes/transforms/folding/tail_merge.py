"""Tail merging: blocks that end alike come to share one copy of that ending."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

from ....ir.model import probability
from ....ir.model.function import Block
from ....ir.model.operand import DEF, UNDEF, register
from ....ir.steps import Steps
from ...analyses import Analyses
from ...analyses.frequency import block_frequencies
from ...decisions import Change, Reason
from ...edit.live_regs import LiveRegs, live_into
from ...framework.base import Context, Statistic
from ...hooks.target import Branches, TargetHooks
from .edit import DEBUG_TYPE, branch_location, combined, replace_branches
from .tails import MergePolicy, common_tail, counts, ending_hash, rough_cycles

TAIL_MERGES = Statistic(DEBUG_TYPE, "Number of block tails merged")


class Frequencies:
    """Block frequencies as they were when the pass began, carried through splits and merges.

    Few merges need them, so a block only notes which of the first blocks it stands for.
    """

    def __init__(self, at_start: Analyses) -> None:
        self._at_start = at_start
        self._sources: dict[Block, list[int]] = {}

    def __getitem__(self, block: Block) -> int:
        frequencies = self._at_start.get(block_frequencies)
        return sum(frequencies.get(source, 0) for source in self._sources.get(block, [block.id]))

    def set_to_sum(self, block: Block, parts: list[Block]) -> None:
        self._sources[block] = [source for part in parts for source in self._sources.get(part, [part.id])]


@dataclass(slots=True, eq=False)
class _Candidate:
    block: Block
    hash: int
    location: str | None
    start: int = 0
    """Where its share of the tail being merged starts."""


class TailMerger:
    def __init__(self, context: Context, frequencies: Frequencies, minimum: int, threshold: int) -> None:
        self.context, self.frequencies, self.threshold = context, frequencies, threshold
        self.function = context.function
        self.hooks = context.hooks(TargetHooks)
        self.policy = MergePolicy(minimum, self.function.ir.has_optsize, None, None)
        self.given_up: set[Block] = set()

    def run(self) -> Steps[bool]:
        """One sweep: first the blocks that leave the function, then the predecessors of each join."""
        exits = [b for b in self.function if not b.succs and b not in self.given_up][: self.threshold]
        changed = self.merge_all([self.candidate(block, branch_location(block)) for block in exits], None)
        block = self.function.first
        while block := block and block.next:
            if len(block.preds) > 1 and not self.is_settled(block):
                changed |= self.merge_all(self.detach_predecessors(block), block)
                yield
        return changed

    def is_settled(self, join: Block) -> bool:
        """Whether no two predecessors end alike, and their branches would come back just as they are."""
        if len(join.preds) >= self.threshold:
            return False
        endings: list[object] = []
        for pred in join.preds:
            if (branches := self.hooks.analyze_branch(pred)) is None:
                return False
            taken, other, condition = branches
            falls_in = pred is join.prev
            if other or falls_in == (taken is join) or (taken and not self.hooks.rebuilds_as_is(pred)):
                return False
            if condition and pred.next:
                endings.append(taken if falls_in else pred.next)
            elif condition or (taken and falls_in):
                return False
            elif last := next(filter(counts, islice(reversed(pred.instrs), bool(taken), None)), None):
                endings.append((last.opcode, last.operands and last.operands[0].reg))
        return len(set(endings)) == len(endings)

    def candidate(self, block: Block, location: str | None) -> _Candidate:
        return _Candidate(block, ending_hash(block, self.function), location)

    def detach_predecessors(self, join: Block) -> list[_Candidate]:
        """Take the branches to `join` off its predecessors, so that what comes before can be compared."""
        candidates: list[_Candidate] = []
        for pred in dict.fromkeys(join.preds):
            if len(candidates) == self.threshold:
                break
            if pred is join or pred in self.given_up:
                continue
            if any(succ.is_eh_pad or succ.is_asm_goto_target for succ in pred.succs):
                continue
            if (branches := self.hooks.analyze_branch(pred, modify=True)) is None:
                continue
            taken, other, condition = branches
            rest = Branches(taken, None, condition) if condition else Branches()
            if condition and taken is join:
                if (opposite := self.hooks.reverse(condition)) is None:
                    continue
                other = other or pred.next
                rest = Branches(other, None, opposite)
            location = branch_location(pred)
            if taken and (other or not condition):
                replace_branches(self.hooks, pred, rest)
            candidates.append(self.candidate(pred, location))
        return candidates

    def reattach(self, candidate: _Candidate) -> None:
        block, join = candidate.block, self.policy.successor
        if join is None or block is self.policy.falls_in:
            return
        location = branch_location(block) or candidate.location
        branches = self.hooks.analyze_branch(block, modify=True) if block.next else None
        if branches and branches.condition and branches.taken is block.next and not branches.other:
            if opposite := self.hooks.reverse(branches.condition):
                self.hooks.remove_branch(block)
                self.hooks.insert_branch(block, Branches(join, None, opposite), location)
                return
        self.hooks.insert_branch(block, Branches(join), location)

    def merge_all(self, candidates: list[_Candidate], join: Block | None) -> bool:
        if len(candidates) == self.threshold:
            self.given_up.update(candidate.block for candidate in candidates)
        self.policy = self.policy._replace(successor=join, falls_in=join and join.prev)
        by_hash: dict[int, list[_Candidate]] = {}
        for candidate in sorted(candidates, key=lambda c: (c.hash, c.block.number), reverse=True):
            by_hash.setdefault(candidate.hash, []).append(candidate)
        changed = False
        for alike in by_hash.values():
            while alike[1:] and (group := self.longest_tails(alike)) and (keeper := self.isolate_tail(group)):
                self.merge(keeper, group)
                alike[:] = [c for c in alike if c is keeper or c not in group]
                changed = True
            for candidate in alike:
                self.reattach(candidate)
        return changed

    def longest_tails(self, alike: list[_Candidate]) -> list[_Candidate]:
        """The first block with a longest tail worth merging, and all later ones that share it."""
        longest = 0
        group: list[tuple[_Candidate, int]] = []
        for index, first in enumerate(alike):
            for second in alike[index + 1 :]:
                tail = common_tail(first.block, second.block)
                if tail.length < longest or not self.policy.accepts(first.block, second.block, tail):
                    continue
                if tail.length > longest:
                    longest, group = tail.length, [(first, tail.starts[0])]
                if group[0][0] is first:
                    group.append((second, tail.starts[1]))
        for candidate, start in group:
            candidate.start = start
        return [candidate for candidate, _ in group]

    def isolate_tail(self, group: list[_Candidate]) -> _Candidate | None:
        """Choose the copy that stays, and make it a block of its own."""
        whole = [c for c in group if not c.start and not c.block.is_eh_pad]
        if len(group) == 2:
            for upper, lower in (group, group[::-1]):
                if upper.block.next is lower.block and lower in whole:
                    return lower
        whole = [c for c in whole if c.block is not self.function.first]
        falling = next((c for c in group if c.block is self.policy.falls_in), None)
        if falling in whole:
            return falling
        if whole and not (falling and falling.start):
            return whole[-1]
        keeper = falling or min(reversed(group), key=lambda c: rough_cycles(c.block.instrs[: c.start]))
        if not self.hooks.can_split_before(keeper.block, keeper.start):
            return None
        keeper.block, keeper.start = self.split(keeper.block, keeper.start), 0
        if keeper is falling:
            self.policy = self.policy._replace(falls_in=keeper.block)
        return keeper

    def split(self, block: Block, start: int) -> Block:
        join = self.policy.successor
        tail = self.function.create_block(block, like=join if join and len(block.succs) == 1 else block)
        tail.take_successors(block)
        block.add_successor(tail)
        block.instrs, tail.instrs = block.instrs[:start], block.instrs[start:]
        tail.split_at = tail.instrs[0].line
        self.frequencies.set_to_sum(tail, [block])
        if self.function.tracks_liveness:
            tail.live_ins = live_into(tail, self.hooks)
        return tail

    def merge(self, keeper: _Candidate, group: list[_Candidate]) -> None:
        shared = keeper.block
        others = [candidate for candidate in group if candidate is not keeper]
        self.context.trace(DEBUG_TYPE, f"{shared}: takes over the tail of {[c.block for c in others]}")
        self.average_probabilities(shared, [candidate.block for candidate in group])
        places = [index for index, mi in enumerate(shared.instrs) if counts(mi)]
        for other in others:
            twins = filter(counts, other.block.instrs[other.start :])
            for index, twin in zip(reversed(places), reversed(list(twins)), strict=False):
                shared.instrs[index] = combined(shared.instrs[index], twin, UNDEF)
                if twin.is_conditional_branch:
                    self.context.record.removed[twin.line] = Reason(
                        "branch-merged", twin=shared.instrs[index]
                    )
        if self.function.tracks_liveness:
            live_ins = live_into(shared, self.hooks)
            for pred in shared.preds:
                live = LiveRegs.out_of(pred, self.hooks, pristine=True)
                self.define_missing(pred, pred.first_terminator(), live, [reg for reg, _ in live_ins])
            shared.live_ins = live_ins
        for other in others:
            self.jump_to_shared(other.block, other.start, shared)
        what = Reason("tails-merged", shared.instrs[places[0]], count=len(places), blocks=shared.preds[:])
        self.context.record.changes.append(Change(what, (shared, *shared.preds)))

    def average_probabilities(self, shared: Block, sources: list[Block]) -> None:
        if len(shared.succs) > 1:
            flows = [
                sum(
                    probability.scale(source.probability(succ), self.frequencies[source])
                    for source in sources
                )
                for succ in shared.succs
            ]
            if total := sum(flows):
                shared.probs = [probability.ratio(flow, total) for flow in flows]
        self.frequencies.set_to_sum(shared, sources)

    def define_missing(self, block: Block, index: int, live: LiveRegs, needed: list[str]) -> None:
        """A register that was `undef` on this path only is now read, so it needs a definition."""
        missing = (reg for reg in needed if live.is_free(reg))
        block.instrs[index:index] = [
            self.hooks.build("IMPLICIT_DEF", [register(reg, DEF)]) for reg in missing
        ]

    def jump_to_shared(self, block: Block, start: int, shared: Block) -> None:
        live = LiveRegs.out_of(block, self.hooks, pristine=True)
        block.instrs, dropped = block.instrs[:start], block.instrs[start:]
        if self.function.tracks_liveness:
            live.step_backward(dropped)
            self.define_missing(block, start, live, [reg for reg, _ in shared.live_ins])
        block.clear_successors()
        if block.next is not shared:
            self.hooks.insert_branch(block, Branches(shared), dropped[0].debug_location)
        block.add_successor(shared)
        self.context.statistics[TAIL_MERGES] += 1
