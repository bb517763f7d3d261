"""Judges a `branchless` comment. It starts from the final code, and fails on what it cannot explain.

A jump is the comment's own if it lies in a marked function, in a function that marked lines call, or has a
condition on those lines. Such a jump needs a finer comment that allows it. Any other jump of a function that
holds the marked code must be shown not to come from it, by the inputs that the jump depends on.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from ....ir.llvm.locations import Location, SourceLocation
from ....passes.analyses.dependence.values import Input
from ..model import Form, SourceCondition
from .build import BuildFacts
from .comments import Comment, Verb
from .findings import BRANCHLESS, SECRET_UNCHECKED, UNMET, CheckFinding, Undecidable
from .front_end import FrontEnd, Pick, input_words, shared, unexplained
from .holders import Holders
from .jumps import Jump
from .wording import (
    callee_words,
    condition_steps,
    jump_step,
    jump_words,
    line_words,
    maker,
    on_comment,
    undecided,
)


def is_certain(condition: SourceCondition) -> bool:
    return bool(condition.line) and Form.UNKNOWN not in (condition.form, condition.joined_to)


def _places(condition: SourceCondition) -> tuple[SourceLocation | None, ...]:
    return *condition.places, condition.clues.anchor


class BranchlessCheck:
    def __init__(
        self,
        build: BuildFacts,
        front: FrontEnd,
        holders: Holders,
        comment: Comment,
        judged: Sequence[Comment],
    ) -> None:
        """`judged` are the `branchless` comments that get findings of their own."""
        self._build, self._front, self._comment, self._judged = build, front, comment, judged
        self._is_clear = cache(self._needs_no_conditions)
        self.holders = holders.of(comment)
        self._whole = self._called()
        self.functions = list(dict.fromkeys([*self.holders, *self._whole]))

    def _is_marked(self, name: str) -> bool:
        start = self._front.start_of(name)
        return bool(start and self._comment.heads and self._build.covers(self._comment, [start]))

    def _called(self) -> list[str]:
        """The marked functions, and those that marked code calls."""
        build, comment = self._build, self._comment
        found = list(filter(self._is_marked, self.holders))
        # Where LLVM has merged a marked function with an equal one, its callers call that.
        entries = self._front.calls_of(comment)
        for name in [name for name in self.holders if name not in found]:
            calls = (
                (c, at) for c, at in build.calls(name) if build.covers(comment, at) or entries & {*at[:1]}
            )
            found += (callee for callee, at in calls if not self._defers(at))
        for name in found:
            found += sorted({c for c, at in build.calls(name) if c not in found and not self._defers(at)})
        return list(dict.fromkeys(found))

    def _defers(self, call: Location) -> bool:
        """Whether another comment judges a call. One that allows a line's jump does not cover its callees."""
        finer = self._finer(call)
        return bool(finer and (finer.heads or not finer.allows_jumps))

    def _finer(self, chain: Location) -> Comment | None:
        """The comment that overrides this one at a place: one on an inlined callee, or on fewer lines."""
        mine = self._comment
        for at in chain:
            comments = [c for c in self._build.comments_on(at) if c.verb is not Verb.SECRET]
            if mine in comments:
                comments = [c for c in comments if c.lines < mine.lines]
            comments = [c for c in comments if c.allows_jumps or c in self._judged]
            if comments or self._build.covers(mine, [at]):
                return min(comments, key=lambda c: len(c.lines), default=None)
        return None

    def _waiver(self, chain: Location) -> Comment | None:
        """The overriding comment for a jump. `public` does not reach into what its line inlines."""
        finer = self._finer(chain)
        return None if finer and finer.verb is Verb.PUBLIC and not self._build.is_public(chain) else finer

    def findings(self, name: str) -> Iterator[CheckFinding]:
        build = self._build
        try:
            for jump in build.jumps(name):
                yield from self._judge(jump)
            unseen = [(f"'{routine}'", at) for routine, at in build.invented_calls(name)]
            unseen += ((callee_words(call), at) for call, at in build.unseen_calls(name))
            for callee, location in unseen:
                is_own = name in self._whole or build.covers(self._comment, location)
                if is_own and not (self._defers(location) or build.is_public(location)):
                    where = self._where(location, "this code")
                    message = f"{where[0].upper()}{where[1:]} reaches {callee}, whose jumps mirls cannot see."
                    yield on_comment(self._comment, SECRET_UNCHECKED, message)
        except Undecidable as why:
            yield undecided(self._comment, why)

    def _where(self, location: Location, otherwise: str) -> str:
        place = self._build.own_place(location)
        return line_words(self._build, place, self._comment.file) if place else otherwise

    def _is_own(self, jump: Jump, condition: SourceCondition | None) -> bool:
        """Whether a jump belongs to the marked lines. One that is made of a mask has the line of its use."""
        covers, comment = self._build.covers, self._comment
        if jump.function in self._whole:
            return True
        if condition and covers(comment, _places(condition)):
            return not self._is_independent(jump, condition)
        is_placed = condition and (
            is_certain(condition) if condition.is_written else self._is_independent(jump, condition)
        )
        return not is_placed and covers(comment, jump.location) and not self._has_other_test(jump, condition)

    def _is_independent(self, jump: Jump, condition: SourceCondition) -> bool:
        """Whether a jump reads nothing that the condition's test does, whatever the lineage says."""
        if self._comment.heads or not self._build.can_follow:
            return False
        inputs = self._build.inputs_of(jump, with_pointers=True)
        tested = self._front.inputs_at(jump.function, condition.chain, Pick.TESTS)
        if not condition.is_written:
            return self._front.is_of_loops(jump, condition) and not shared(
                self._build.inputs_of(jump), tested
            )
        is_known = not unexplained(inputs, self._front.inputs_in(jump.function))
        return is_known and bool(inputs and tested) and not shared(inputs, tested)

    def _has_other_test(self, jump: Jump, condition: SourceCondition | None) -> bool:
        """Whether a jump that is located here really goes by the test of another `branchless` line."""
        if not (condition and is_certain(condition)) or self._comment.heads:
            return False
        return any(other in self._judged for at in condition.chain for other in self._build.comments_on(at))

    def _needs_no_conditions(self, jump: Jump) -> bool:
        """Whether its line and its inputs settle the matter, so that its conditions need not be found."""
        build, comment = self._build, self._comment
        if not build.can_follow:
            return False
        if jump.function in self._whole or build.covers(comment, (*jump.location, *jump.test_location)):
            waiver = self._waiver(jump.location) if jump.location in jump.locations else None
            is_waived = waiver and waiver.verb is Verb.EXPECT and waiver.allows_jumps
            return bool(waiver and is_waived and not self._residue(jump, [waiver], []))
        return self._front.is_foreign(jump, comment)

    def _judge(self, jump: Jump) -> Iterator[CheckFinding]:
        if self._build.is_plain_call(jump) or self._is_clear(jump):
            return
        conditions = self._build.conditions(jump)
        candidates: Sequence[SourceCondition | None] = [*conditions] or [None]
        own = [c for c in candidates if self._is_own(jump, c)]
        finer = [self._waiver(c.chain if c and c.line else jump.location) for c in own]
        if not own:
            yield from self._foreign(jump, conditions)
        for condition, comment in zip(own, finer, strict=True):
            if comment is None and (condition is None or not is_certain(condition)):
                # An unrolled or vectorised loop has jumps that come from no one line.
                if not (waivers := self._waivers(jump.function)) or self._residue(jump, waivers, []):
                    yield self._failure(jump, condition)
            elif comment is None:
                yield self._failure(jump, condition)
        waivers = [comment for comment in finer if comment and comment.allows_jumps]
        if own and len(waivers) == len(own) and all(waiver.verb is Verb.EXPECT for waiver in waivers):
            others = [condition for condition in conditions if condition not in own]
            if residue := self._residue(jump, waivers, others):
                why = f"depends on {input_words(residue[0])}, which the test that is allowed does not"
                yield self._failure(jump, own[0], why)

    def _waivers(self, name: str) -> list[Comment]:
        waivers = (c for c in self._build.comments if c.verb is Verb.EXPECT and c.allows_jumps)
        return [comment for comment in waivers if name.partition(".")[0] in self._front.holders(comment)]

    def _residue(
        self, jump: Jump, waivers: Sequence[Comment], conditions: Sequence[SourceCondition]
    ) -> list[Input]:
        """The inputs of a jump that neither these comments' tests nor these conditions explain."""
        front, name = self._front, jump.function
        if not (inputs := self._build.inputs_of(jump)):
            return []
        explained = [i for waiver in waivers for i in front.waived_by(name, waiver)]
        for condition in filter(is_certain, conditions):
            pick = Pick.CHOICES if self._comment.heads and not condition.is_written else Pick.TESTS
            explained += front.inputs_at(name, condition.chain, pick)
        return unexplained(inputs, explained)

    def _foreign(self, jump: Jump, conditions: Sequence[SourceCondition]) -> Iterator[CheckFinding]:
        """Fails a jump that is put down to other lines, if the marked code may still have a part in it."""
        build, front, comment, name = self._build, self._front, self._comment, jump.function
        lost = [
            c
            for c in build.function(name).conditions
            if build.covers(comment, _places(c)) and not is_certain(c)
        ]
        lost = [condition for condition in lost if not self._waiver(condition.chain)]
        if not build.can_follow:
            if lost or not all(map(is_certain, conditions)):
                yield self._failure(jump, None)
            return
        tests = front.inputs_of(name, comment, Pick.TESTS)
        made = [c for c in conditions if not (c.is_written or front.is_of_loops(jump, c))]
        if tests is None or (lost and (not tests or front.may_share(name, build.inputs_of(jump), tests))):
            yield self._failure(jump, None)
            return
        masked = [c for c in made if not c.line or front.flows_to(name, comment, c.chain)]
        values = front.inputs_of(name, comment, Pick.VALUES) or [] if masked or not conditions else []
        if not (tests or values):
            return
        residue = self._residue(jump, self._waivers(name), conditions)
        # An input that the optimiser has renamed is never explained, so it counts only beside another doubt.
        is_traced = bool(conditions) and all(map(is_certain, conditions))
        own = [*tests, *values]
        if masked and front.may_share(name, residue, values):
            yield self._failure(jump, masked[0])
        elif shared(residue, own) if is_traced else front.may_share(name, residue, own):
            yield self._failure(jump, None)

    def _failure(self, jump: Jump, condition: SourceCondition | None, why: str = "") -> CheckFinding:
        build, comment = self._build, self._comment
        location = condition.chain if condition and condition.line else jump.location
        holder = f"'{build.function(jump.function).display_name}'"
        where, place = self._where(location, holder), build.own_place(location)
        steps = [jump_step(build, jump, place), *condition_steps(build, condition)] if place else []
        expected, words = f"Expected {comment}, but", jump_words(jump)
        if why:
            found = on_comment(comment, UNMET, f"{expected} {words} of {where} {why}.")
        elif condition and is_certain(condition):
            found = on_comment(comment, UNMET, f"{expected} {where} has {words}{maker(condition)}.")
            found = replace(found, condition=condition, wanted=BRANCHLESS)
        elif jump.function in self._whole and not self._waivers(jump.function):
            found = on_comment(comment, UNMET, f"{expected} {where} has {words}{maker(condition)}.")
        else:
            found = undecided(comment, f"{where} has {words} that may come from this code")
        return replace(found, path=tuple(steps), function=jump.function)
