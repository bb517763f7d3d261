"""The if-converter's rounds: analyse every block that needs it, then convert the best candidates first."""

from __future__ import annotations

from ....ir.model.function import Block
from ...decisions import Attempt, Change, Conversion, Decision, Reason, Stage
from ...edit.quirks import HARMLESS, QUIRKS, SOUND
from ...framework.base import Context
from ...hooks.target import Condition, PredicationHooks
from ...options import FOR_EDIT, Option, integer
from .candidate import Candidate
from .classify import attempts, classify, classify_without_trace, not_a_head
from .commit import commit, obstacle
from .facts import BlockFacts, FactTable
from .kinds import DEBUG_TYPE, DISABLE, PERFORMED, ConversionKind
from .safety import is_safe

LIMIT = integer("ifcvt-limit", -1, "stop after this many conversions in the module")
# LLVM's limit overlooks forked diamonds.
_LIMITED = {statistic for kind, statistic in PERFORMED.items() if kind is not ConversionKind.FORKED_DIAMOND}


def skipped_by(option: Option[int], context: Context) -> Reason:
    return Reason("function-skipped", cause="limit", option=f"-{option.name}", value=context.options[option])


class Rounds:
    def __init__(self, context: Context) -> None:
        self.context, self.record = context, context.record
        self.hooks = context.hooks(PredicationHooks)
        self.table = FactTable()
        self.round = 0

    def run(self) -> bool:
        """Convert until a round changes nothing."""
        converted = False
        while not self.at_limit():
            self.round += 1
            self.context.trace(DEBUG_TYPE, f"round {self.round}")
            queue: list[tuple[BlockFacts, Candidate]] = []
            for block in self.context.function:
                if not self.table[block].analyzed:
                    queue += self.analyze_from(block)
            queue.sort(key=lambda entry: (*entry[1].priority(), entry[0].block.number), reverse=True)
            results = [self.take_turn(head, candidate) for head, candidate in queue]
            if not any(results):
                break
            converted = True
        self.account_for_the_rest()
        return converted

    def at_limit(self) -> bool:
        limit = self.context.options[LIMIT]
        return limit != -1 and sum(self.context.statistics[s] for s in _LIMITED) >= limit

    def analyze_from(self, root: Block) -> list[tuple[BlockFacts, Candidate]]:
        """Arms are analysed before their head, the taken one first. Returns each head's best candidate."""
        found = []
        stack = [(self.table[root], False)]
        while stack:
            facts, arms_done = stack.pop()
            if arms_done:
                candidates = classify(self.hooks, self.table, facts)
                self.decide(facts.block, attempts(self.table, facts, candidates))
                facts.enqueued = bool(candidates) and candidates[0].viable
                found += [(facts, candidates[0])] if facts.enqueued else []
            elif facts.analyzed or facts.in_progress:
                continue
            else:
                facts.refresh(self.hooks)
                if not facts.closed_by and not self.rule_out(facts):
                    assert facts.taken and facts.other
                    facts.in_progress = True
                    stack += [
                        (facts, True),
                        (self.table[facts.other], False),
                        (self.table[facts.taken], False),
                    ]
                    continue
            facts.in_progress, facts.analyzed = False, True
        return found

    def rule_out(self, facts: BlockFacts) -> bool:
        """Whether the block is no head, for want of a conditional branch or by the nature of it."""
        if facts.analyzable and not facts.condition:
            return True
        if reason := not_a_head(self.hooks, facts):
            self.decide(facts.block, [Attempt(None, (), Stage.HEAD, [reason])])
        return reason is not None

    def decide(self, head: Block, tried: list[Attempt]) -> None:
        for branch in head.conditional_branches():
            self.record.decisions[branch.line] = Decision(head, tried, len(self.record.changes))
            if self.context.log:
                for attempt in tried:
                    self.context.trace(DEBUG_TYPE, f"  {head}: {_describe(attempt)}")

    def take_turn(self, head: BlockFacts, candidate: Candidate) -> bool:
        if head.closed_by or not head.enqueued or self.at_limit():
            return False
        head.enqueued = False
        switch = DISABLE[candidate.kind]
        if self.context.options[switch]:
            refusal: Reason | None = Reason("shape-disabled", option=f"-{switch.name}")
        else:
            refusal = obstacle(self.table, head, candidate)
        if refusal:
            candidate.attempt.stage = Stage.APPLY
            candidate.attempt.reasons.append(refusal)
            self.context.trace(DEBUG_TYPE, f"  {head.block}: {candidate.kind.value} dropped: {refusal.code}")
            return False
        if self.context.options[FOR_EDIT] and not is_safe(self.hooks, self.table, head, candidate):
            return False
        self.convert(head, candidate)
        return True

    def convert(self, head: BlockFacts, candidate: Candidate, alone: bool = False) -> dict[int, Condition]:
        """Returns the predicate that each source line received."""
        assert head.condition
        decision = Decision(head.block, [candidate.attempt], len(self.record.changes))
        conversion = Conversion(head.condition.line, decision, self.round)
        options = self.context.options
        quirks = SOUND if alone else HARMLESS if options[FOR_EDIT] else options[QUIRKS]
        given = commit(self.context, self.table, candidate, conversion, quirks, alone)
        self.context.trace(DEBUG_TYPE, f"  {head.block}: {candidate.kind.value} converted")
        what = Reason("converted", conversion=conversion)
        self.record.conversions.append(conversion)
        self.record.changes.append(Change(what, (head.block, *candidate.attempt.arms)))
        self.record.step(what, self.context.function)
        return given

    def account_for_the_rest(self) -> None:
        """Give a cause to the branches that the rounds never came back to."""
        limit = self.at_limit() and skipped_by(LIMIT, self.context)
        for block in self.context.function:
            closed_by = self.table[block].closed_by
            if limit:
                for branch in block.conditional_branches():
                    self.record.decisions.pop(branch.line, None)
                self.record.not_run = limit
            elif closed_by and block.conditional_branches():
                self.look_once_more(block, closed_by)

    def look_once_more(self, block: Block, closed_by: Conversion) -> None:
        """A closed head is to blame only if the branch would convert otherwise."""
        facts = BlockFacts(block)
        facts.refresh(self.hooks)
        if self.rule_out(facts):
            return
        candidates = classify_without_trace(self.hooks, self.table, facts)
        self.decide(block, attempts(self.table, facts, candidates))
        if candidates and candidates[0].viable:
            candidates[0].attempt.stage = Stage.APPLY
            candidates[0].attempt.reasons.append(Reason("head-finished", block, conversion=closed_by))


def _describe(attempt: Attempt) -> str:
    shape = f"{attempt.shape} over {', '.join(map(str, attempt.arms))}" if attempt.shape else "no shape"
    cost = attempt.cost
    figures = f" ({cost.converted:g} against {cost.branching:g} {cost.unit})" if cost else ""
    causes = (f"{r.code} at {getattr(r.at, 'opcode', r.at)}" if r.at else r.code for r in attempt.reasons)
    return f"{shape}: {', '.join(causes) or 'queued'}{figures}"
