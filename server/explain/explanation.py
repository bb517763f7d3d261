"""The story of one branch, in words: what hovers, diagnostics and `mirls explain` all tell."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from ...ir.llvm.module import SourceLocation
from ...ir.model.function import Block
from ...ir.model.instr import MachineInstr
from ...passes.analyses.profile import Heat, profile
from ...passes.decisions import Stage, Verdict
from ...passes.framework.base import IfConversionPass
from ...passes.framework.findings import (
    Balance,
    BlockRef,
    ConversionRef,
    Facts,
    Finding,
    InstrRef,
    Remark,
    Tried,
    code_size,
)
from ...passes.options import KNOWN_PREDECESSORS, REVERSED_PREDECESSORS
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot
from .release import other_release
from .wording.catalogue import Category
from .wording.costs import CostTable, cost_table, totals
from .wording.speaker import Speaker, entry_of, family
from .wording.text import Text, capitalized, join, words

# A near miss is this close to paying, or has a single obstacle in arms no longer than this.
NEAR_MARGIN = 2
NEAR_SIZE = 4
_MOST_HISTORY = 3
_SECOND_TESTS = ("second-of-pair", "chain-ends")


class Note(NamedTuple):
    code: str
    line: int
    """Counted from 0 in the file."""
    text: Text


def speaker_for(snapshot: Snapshot, analysis: FunctionAnalysis, pass_name: str = "") -> Speaker:
    subtarget = analysis.inputs.subtarget
    cpu = subtarget.tune_cpu if subtarget else ""
    cpu = "the generic CPU" if cpu == "generic" else cpu
    return Speaker(snapshot.start_of(analysis), cpu=cpu, pass_name=pass_name or analysis.pipeline.pass_name)


@dataclass(frozen=True)
class Explanation:
    """Its parts are worded when first asked for."""

    snapshot: Snapshot
    analysis: FunctionAnalysis
    finding: Finding

    @cached_property
    def speaker(self) -> Speaker:
        return speaker_for(self.snapshot, self.analysis, self.finding.pass_name)

    @property
    def line(self) -> int:
        return self.speaker.start + self.finding.line

    @property
    def pass_(self) -> IfConversionPass:
        """The one that ran, and gave the verdict."""
        return self.analysis.pipeline.named(self.finding.pass_name)

    @property
    def block(self) -> Block:
        """The branch's, as written."""
        return self.analysis.instrs[self.finding.line][0]

    @property
    def instr(self) -> MachineInstr:
        return self.analysis.instrs[self.finding.line][1]

    @cached_property
    def passes(self) -> list[Explanation]:
        """By each pass that looked at the branch, this one included, in the order of the pipeline."""
        found = self.analysis.findings_at(self.finding.line)
        return [self if finding is self.finding else replace(self, finding=finding) for finding in found]

    @cached_property
    def chain(self) -> Explanation | None:
        """For a kept second branch of `a && b`, the verdict of `aarch64-ccmp`, which is shown first."""
        kept = self.passes if self.verdict is Verdict.KEPT else ()
        return next((e for e in kept if e.causes and e.causes[0].code in _SECOND_TESTS), None)

    @property
    def first_of_pair(self) -> Explanation | None:
        """For a second test that was not chained, the verdict on the first, which holds the cause."""
        if not (self.causes and self.causes[0].code == "second-of-pair"):
            return None
        found = self.analysis.findings_at(self.causes[0].facts["row"].line)
        return next(
            (replace(self, finding=f) for f in found if f.pass_name == self.pass_.name and f.reasons), None
        )

    @property
    def other_passes(self) -> list[Explanation]:
        """The verdicts of the passes that the headline does not cover, except "this is no chain at all"."""
        others = (e for e in self.passes if e is not self and e is not self.chain)
        return [e for e in others if not (e.causes and e.causes[0].code == "no-second-test")]

    @cached_property
    def later_passes(self) -> list[str]:
        """Those of llc's pipeline that may overturn the verdict, unless they are known to agree."""
        if not (self.finding.attempt and self.pass_.removes_branches):
            return []
        heard = {e.finding.pass_name for e in self.passes if e.verdict is Verdict.KEPT}
        return [
            later.name
            for later in self.analysis.pipeline.after(self.finding.pass_name)
            if (later.removes_branches if self.verdict is Verdict.KEPT else later.makes_branches)
            and later.name not in heard
        ]

    @property
    def outlook(self) -> Text:
        phrase = "may-still-convert" if self.verdict is Verdict.KEPT else "may-still-undo"
        return self.speaker.phrase(phrase, later=self.later_passes) if self.later_passes else ()

    @property
    def verdict(self) -> Verdict:
        return self.finding.verdict

    @property
    def attempt(self) -> Tried | None:
        """The shape that was converted, or that came nearest."""
        return self.finding.attempt

    @property
    def kind(self) -> str | None:
        return self.attempt.shape if self.attempt else None

    @property
    def shape(self) -> str | None:
        return self.kind and family(self.kind)

    @property
    def shape_name(self) -> Text:
        return self.speaker.phrase(f"shape-{self.shape}") if self.shape else words("branch")

    @property
    def causes(self) -> tuple[Remark, ...]:
        return () if self.verdict is Verdict.CONVERTED else self.finding.reasons

    @property
    def category(self) -> Category | None:
        return entry_of(self.causes[0], self.finding.pass_name).category if self.causes else None

    @property
    def cost(self) -> Balance | None:
        return self.finding.cost

    @cached_property
    def headline(self) -> Text:
        say, title = self.speaker.phrase, self.speaker.title(self.causes[0]) if self.causes else ()
        if self.chain is self:
            cause, first = self.causes[0], self.first_of_pair
            title = self.speaker.title(first.causes[0]) if first else title
            return capitalized(say(f"headline-{cause.code}", title=title, **cause.facts))
        facts = {"shape": self.shape_name, "title": title, "conversion": self.finding.conversion}
        headline = say(f"headline-{self.verdict}", **facts)
        return capitalized(say("headline-invalid", headline=headline) if self.invalid_output else headline)

    @cached_property
    def invalid_output(self) -> list[Note]:
        """The verifier's errors in the code that this conversion made."""
        errors = self.analysis.invalid_output if self.verdict is Verdict.CONVERTED else ()
        own = (error for error in errors if _culprit(self.analysis, error) is self.finding)
        return [self._note(error, self.speaker.render(error)) for error in own]

    @cached_property
    def reasons(self) -> list[Note]:
        if first := self.first_of_pair:
            return [self._note(self.causes[0], note.text) for note in first.reasons[:1]]
        return [self._note(reason, self.speaker.message(self._with_totals(reason))) for reason in self.causes]

    def _with_totals(self, reason: Remark) -> Remark:
        if not isinstance(cost := reason.facts.get("cost"), Balance):
            return reason
        figures = dict(zip(("converted", "branching", "margin"), totals(cost), strict=True))
        return replace(reason, facts=Facts({**reason.facts, **figures}))

    def _note(self, reason: Remark, text: Text) -> Note:
        return Note(reason.code, self.line_of(reason), capitalized(text))

    def line_of(self, reason: Remark) -> int:
        line = self.speaker.line_of(reason.at or reason.facts.get("row"))
        return self.line if line is None else line

    @cached_property
    def result(self) -> Text:
        """What a conversion does, and gains."""
        conversion, cost = self.finding.conversion, self.cost
        if conversion is None:
            return ()
        say = self.speaker.phrase
        arms = [say("arm-under", block=arm, condition=name) for arm, name in conversion.conditions]
        facts = {"arms": arms, "kind": self.kind, "round": conversion.round, "conversion": conversion}
        what = say(f"converted-{self.finding.pass_name}", **facts)
        if cost is None:
            return capitalized(what)
        gain = self.speaker.phrase(
            f"saving-{cost.unit if cost.saving else 'none'}", saving=cost.saving, unit=cost.unit
        )
        return join([capitalized(what), gain], " ")

    @cached_property
    def cost_table(self) -> CostTable | None:
        if self.cost is None:
            return None
        table = cost_table(self.cost, self.speaker)
        return (
            table
            if self.cost.exact
            else table._replace(notes=(*table.notes, self.speaker.phrase("approximate")))
        )

    @cached_property
    def other_shapes(self) -> list[Note]:
        notes = []
        for attempt in self.finding.attempts[1:] if self.verdict is Verdict.KEPT else ():
            if attempt.reasons and attempt.shape:
                shape, title = (
                    self.speaker.phrase(f"shape-{family(attempt.shape)}"),
                    self.speaker.title(attempt.reasons[0]),
                )
                text = self.speaker.phrase("other-shape", shape=shape, arms=list(attempt.arms), title=title)
                notes.append(self._note(attempt.reasons[0], text))
        return notes

    @property
    def inner_conversions(self) -> list[ConversionRef]:
        return [change.facts["conversion"] for change in self.finding.changes if change.code == "converted"]

    @cached_property
    def history(self) -> list[Note]:
        notes = []
        told = [reason.facts["conversion"] for reason in self.causes if "conversion" in reason.facts]
        for change in [c for c in self.finding.changes if c.facts.get("conversion") not in told][
            -_MOST_HISTORY:
        ]:
            line = self.speaker.line_of(change.at or change.facts.get("conversion"))
            notes.append(
                Note(
                    change.code, self.line if line is None else line, capitalized(self.speaker.render(change))
                )
            )
        return notes

    @cached_property
    def assumed_pass(self) -> Text:
        """Why llc would not run the pass that gave the verdict."""
        omission = self.analysis.inputs.omission(self.finding.pass_name) if self._was_decided else None
        if omission is None:
            return ()
        phrase = "assumed-pass" if omission.is_certain else "assumed-pass-perhaps"
        return self.speaker.phrase(phrase, option=omission.option)

    @property
    def _was_decided(self) -> bool:
        return bool(self.attempt) or self.verdict is Verdict.FOLDED

    @property
    def assumptions(self) -> list[Text]:
        """What the text does not say, and the verdict may rest on."""
        assumed = self.analysis.inputs.assumed if self.attempt else ()
        subtarget = self.analysis.inputs.subtarget
        texts = [self.speaker.phrase(name, triple=subtarget and subtarget.triple.text) for name in assumed]
        if self._was_decided and (release := other_release(self.snapshot, self.analysis.section)):
            texts.append(self.speaker.phrase("assumed-release", release=release))
        if self._hangs_on_predecessors:
            compiled = self.analysis.function.is_compiled
            texts.append(self.speaker.phrase("order-restored" if compiled else "order-of-layout"))
        return [*filter(None, [self.assumed_pass]), *texts, *map(self.speaker.render, self.finding.caveats)]

    @property
    def _hangs_on_predecessors(self) -> bool:
        """Whether the verdict flips when each tie between traces goes to the other predecessor."""
        analysis, name, options = self.analysis, self.finding.pass_name, self.analysis.inputs.options
        if not (self.cost and self.pass_.follows_traces) or options[KNOWN_PREDECESSORS]:
            return False
        inputs = analysis.inputs._replace(options=options.with_value(REVERSED_PREDECESSORS, True))
        return (self.finding.line in analysis.converted_under(inputs, name)) != (
            self.verdict is Verdict.CONVERTED
        )

    @cached_property
    def source(self) -> SourceLocation | None:
        """The line of C, or whatever the language was, that the branch came from."""
        location = self.instr.debug_location
        return self.snapshot.document.module.source_location(location) if location else None

    @cached_property
    def heat(self) -> Heat | None:
        """How often the branch runs, where the function has a profile."""
        return self.analysis.analyses.get(profile).heat(self.block)

    @property
    def heat_note(self) -> Text:
        if self.heat is None:
            return ()
        runs, temperature = self.heat
        times = {0: "never runs", 1: "runs once"}.get(runs, f"runs about {runs:,} times")
        name = "heat-judged" if temperature else "heat"
        return self.speaker.phrase(name, temperature=f"heat-{temperature}", runs=times)

    def blockers(self) -> Iterator[InstrRef]:
        """The instructions that the reasons blame."""
        for reason in self.causes if self.category in (Category.ILLEGAL, Category.UNPROFITABLE) else ():
            yield from (v for v in (reason.at, *reason.facts.values()) if isinstance(v, InstrRef))

    def arm_size(self) -> int:
        """The instructions in the arms, as written."""
        arms, blocks = self.attempt.arms if self.attempt else (), self.analysis.function.blocks
        return sum(code_size(blocks[arm.id]) if arm.id in blocks else arm.size for arm in arms)

    @property
    def is_near_miss(self) -> bool:
        if self.verdict is not Verdict.KEPT or self.attempt is None:
            return False
        if self.cost:
            return self.cost.saving >= -NEAR_MARGIN
        if self.attempt.stage is not Stage.LEGALITY or len(self.causes) != 1:
            return False
        blocker = self.causes[0].at
        return isinstance(blocker, InstrRef) and not blocker.is_branch and self.arm_size() <= NEAR_SIZE


def _culprit(analysis: FunctionAnalysis, invalid: Remark) -> Finding | None:
    """The conversion whose arm held the code, or else whose head or tail did. None blames folding."""
    line = (invalid.at and invalid.at.line) or -1
    blocks = analysis.function.blocks
    if isinstance(invalid.at, BlockRef):
        block = blocks.get(invalid.at.id)
    else:
        block = analysis.instrs[line][0] if line in analysis.instrs else None
    nearest = None
    for finding in analysis.branches if block else ():
        if finding.verdict is Verdict.CONVERTED:
            arms = [
                blocks[arm.id]
                for arm in (finding.attempt.arms if finding.attempt else ())
                if arm.id in blocks
            ]
            if block in arms:
                return finding
            if block in (analysis.instrs[finding.line][0], *(tail for arm in arms for tail in arm.succs)):
                nearest = nearest or finding
    return nearest


def explanations(snapshot: Snapshot, analysis: FunctionAnalysis) -> list[Explanation]:
    """One for each branch, by the pass that decided it."""
    return [Explanation(snapshot, analysis, finding) for finding in analysis.branches]
