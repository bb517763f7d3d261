"""Tries changes for some conditions, and keeps those that give another form and may be offered.

1. Each set of flags is compiled once for all conditions. Edits that do not meet share a compile: a round.
2. The edits that worked are vetted. The others cost no more than their share of that round.
3. For the costliest conditions, an edit that shared its function is compiled alone, to get its size.
4. Where a cut stood in for the real build, the conditions' first remedies are confirmed in the real one.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from ...toolchain.control import Control
from ...toolchain.drivers import CompileStage
from ...toolchain.process import ToolError
from ..capture.compiles import Compiles
from ..capture.forks import each_forked
from ..capture.parallel import in_turn
from ..capture.store import Store
from ..model import Form, Function, Key, SourceCondition, Trial
from ..profiles.costs import Costs
from ..profiles.ranking import rank
from .bench import Bench, ChangedBuild, CompiledFunction
from .candidate import Proposal
from .flags import flag_candidates
from .outcomes import CodeChange, TrialOutcome
from .rewrite import Rewrite
from .sources import EditedSources, Sources
from .vetting import Clearance, Vetting

# Edits of one function get a round each up to this number, and share them beyond it.
_ROUNDS_APART = 3
_MOST_ROUNDS = 8
_ROUNDS_FOR_SIZES = 2
_MOST_FLAGS_CONFIRMED = 2
_BEFORE_BACK_END = (CompileStage.FRONT_END, CompileStage.OPTIMISED)


class Subject(NamedTuple):
    function: str
    key: Key


@dataclass(eq=False)
class _Experiment:
    """One change, and what it did to each condition that it was proposed for."""

    proposal: Proposal
    subjects: list[Subject] = field(default_factory=list)
    touched: set[str] = field(default_factory=set)
    """The functions whose code it may change."""
    results: dict[Subject, _Observation] = field(default_factory=dict)
    is_tried: bool = False
    clearance: Clearance = field(default_factory=Clearance)

    @property
    def winners(self) -> list[Subject]:
        return [subject for subject, result in self.results.items() if result.outcome.works]

    def meets(self, other: _Experiment) -> bool:
        mine, theirs = self.proposal.rewrite, other.proposal.rewrite
        return bool(mine and theirs and mine.meets(theirs)) or not set(self.subjects).isdisjoint(
            other.subjects
        )


class _Observation(NamedTuple):
    outcome: TrialOutcome
    change: CodeChange
    company: int
    """How many other edits of the function were in the same compile."""


class _Built(NamedTuple):
    members: list[int]
    """The places in their round of the experiments that the front end took."""
    functions: dict[str, CompiledFunction | None]
    """None for one that is unchanged."""


_Round = Sequence[_Experiment]


def can_flip(condition: SourceCondition) -> bool:
    if condition.form is Form.ARITHMETIC:
        return condition.is_written or bool(condition.steps)
    return condition.form not in (Form.GONE, Form.UNKNOWN, Form.CHAINED) and bool(condition.line)


class Laboratory:
    def __init__(self, compiles: Compiles, store: Store, quick: Sequence[Function]) -> None:
        """`quick` is the quick tier of the functions that it will be given."""
        self._compiles, self._store, self._quick = compiles, store, quick

    def run(
        self, functions: Sequence[Function], wanted: Callable[[SourceCondition], bool], control: Control
    ) -> list[Function]:
        """For functions with their journeys. Their conditions come back with what was found."""
        costs = Costs(self._compiles)
        conditions = {
            Subject(function.name, condition.key): condition if condition.cost else ranked
            for function in functions
            if any(can_flip(c) and wanted(c) for c in function.conditions)
            for condition, ranked in zip(function.conditions, costs.of(function).conditions, strict=True)
            if can_flip(condition) and wanted(condition)
        }
        conditions = dict(sorted(conditions.items(), key=lambda item: rank(item[1])))
        key = "remedies", tuple(conditions)
        if (found := self._store.get(key) if conditions else {}) is None:
            found = _try_remedies(self._compiles, self._quick, conditions, control)
            self._store.put(key, found)

        def finished(function: Function, condition: SourceCondition) -> SourceCondition:
            tried = found.get(Subject(function.name, condition.key))
            return replace(tried, cost=condition.cost) if tried else condition

        return [replace(f, conditions=tuple(finished(f, c) for c in f.conditions)) for f in functions]


def _try_remedies(
    compiles: Compiles,
    quick: Sequence[Function],
    conditions: dict[Subject, SourceCondition],
    control: Control,
) -> dict[Subject, SourceCondition]:
    """`conditions` has the costliest first, and their edits are the last to be left out."""
    sources, experiments = Sources(compiles), dict[object, _Experiment]()
    for subject, condition in conditions.items():
        proposals = (
            *sources.proposals(subject.function, condition),
            *flag_candidates(compiles, subject.function, condition),
        )
        for proposal in dict.fromkeys(proposals):
            experiment = experiments.setdefault(proposal, _Experiment(proposal))
            experiment.subjects.append(subject)
            experiment.touched.add(subject.function)
            experiment.touched.update(f.name for f in quick if condition.function in (f.name, *f.inlined))
    names = {subject.function for experiment in experiments.values() for subject in experiment.subjects}
    if not names:
        return {subject: replace(condition, is_tried=True) for subject, condition in conditions.items()}
    bench = Bench(compiles, [function for function in quick if function.name in names], control)
    series = _Series(bench, sources, Vetting(compiles, sources, bench), conditions, control)
    return series.run(list(experiments.values()))


def _rounds(
    edits: Iterable[_Experiment], apart: int, most: int, may_share: bool = True
) -> list[list[_Experiment]]:
    """Edits that find no place are left out, so the first should be those that matter most."""
    rounds: list[tuple[list[_Experiment], Counter[str]]] = []
    for edit in edits:
        free = [(members, load) for members, load in rounds if not any(map(edit.meets, members))]
        best = min(free, key=lambda pair: sum(pair[1][name] for name in edit.touched), default=None)
        is_shared = best and any(best[1][name] for name in edit.touched)
        if (not best and len(rounds) < most) or (is_shared and len(rounds) < apart):
            rounds.append(best := ([], Counter()))
        elif not best or (is_shared and not may_share):
            continue
        best[0].append(edit)
        best[1].update(edit.touched)
    return [members for members, _ in rounds]


def _rewrites(experiments: Iterable[_Experiment]) -> list[Rewrite]:
    return [e.proposal.rewrite for e in experiments if e.proposal.rewrite]


class _Series:
    def __init__(
        self,
        bench: Bench,
        sources: Sources,
        vetting: Vetting,
        conditions: dict[Subject, SourceCondition],
        control: Control,
    ) -> None:
        self._bench, self._sources, self._vetting = bench, sources, vetting
        self._conditions, self._control = conditions, control

    def run(self, experiments: list[_Experiment]) -> dict[Subject, SourceCondition]:
        edits = [experiment for experiment in experiments if experiment.proposal.rewrite]
        flags = [[experiment] for experiment in experiments if not experiment.proposal.rewrite]
        if edits:
            self._vetting.prepare()
        self._compile_all([*_rounds(edits, _ROUNDS_APART, _MOST_ROUNDS), *flags], "Trying remedies")
        winners = _rounds((edit for edit in edits if edit.winners), 0, len(edits))
        # The solver cannot be used by two threads.
        vetted = each_forked(self._vet, winners, self._size, self._control, "Vetting remedies", in_turn)
        for members, clearances in zip(winners, vetted, strict=True):
            for edit, clearance in zip(members, clearances, strict=True):
                edit.clearance = clearance
        by_subject: dict[Subject, list[_Experiment]] = defaultdict(list)
        for experiment in experiments:
            for subject in experiment.subjects:
                by_subject[subject].append(experiment)

        def firsts() -> list[_Experiment]:
            return list(dict.fromkeys(e for s, own in by_subject.items() for e in self._offered(s, own)[:1]))

        crowded = [e for e in firsts() if any(e.results[subject].company for subject in e.winners)]
        alone = _rounds(crowded, _ROUNDS_FOR_SIZES, _ROUNDS_FOR_SIZES, may_share=False)
        self._compile_all(alone, "Measuring remedies", lambda e: e.winners)
        self._confirm(firsts())
        offered = (e.results[s] for s, own in by_subject.items() for e in self._offered(s, own))
        sized = (result.change for result in offered if not result.company)
        self._bench.measure((f for change in sized for f in (change.base, change.other)), self._control)
        return {s: self._finished(s, condition, by_subject[s]) for s, condition in self._conditions.items()}

    def _confirm(self, experiments: Sequence[_Experiment]) -> None:
        """Repeats them in the real build. Flags need that only if the optimiser saw an excerpt."""

        def on_cut(experiment: _Experiment) -> list[Subject]:
            return [subject for subject in experiment.winners if subject.function in self._bench.cut]

        experiments = list(filter(on_cut, experiments))
        edits = _rounds((e for e in experiments if e.proposal.rewrite), 0, 1)
        flags = [[e] for e in experiments if e.proposal.stage in _BEFORE_BACK_END and not e.proposal.rewrite]
        flags *= self._bench.is_excerpt
        self._compile_all(
            [*edits, *flags[:_MOST_FLAGS_CONFIRMED]], "Confirming remedies", on_cut, is_real=True
        )

    def _size(self, members: _Round) -> int:
        return self._bench.size_of({name for experiment in members for name in experiment.touched})

    def _vet(self, members: _Round, _: Control) -> list[Clearance]:
        cleared = self._vetting.clear(_rewrites(members))
        return [cleared[rewrite] for rewrite in _rewrites(members)]

    def _compile_all(
        self,
        rounds: Sequence[_Round],
        doing: str,
        asked: Callable[[_Experiment], list[Subject]] = lambda experiment: experiment.subjects,
        is_real: bool = False,
    ) -> None:
        """Records each result in its experiment. One that is not got again is withdrawn."""
        subjects = {experiment: asked(experiment) for members in rounds for experiment in members}
        work = partial(self._compile, subjects, is_real)
        results = each_forked(work, rounds, self._size, self._control, doing)
        for members, built in zip(rounds, results, strict=True):
            earlier = {e: {s: e.results.pop(s, None) for s in subjects[e]} for e in members}
            for experiment in members:
                # One edit that the back end refuses has taken the others of its round with it.
                experiment.is_tried = bool(built) or len(members) == 1
            if built:
                self._record({members[i]: earlier[members[i]] for i in built.members}, built, is_real)

    def _base(self, name: str, is_real: bool) -> CompiledFunction:
        return self._bench.real[name] if is_real else self._bench.base(name)

    def _compile(
        self, subjects: Mapping[_Experiment, list[Subject]], is_real: bool, members: _Round, control: Control
    ) -> _Built | None:
        """It may run in a fork, so it changes nothing."""
        first = members[0].proposal
        try:
            rewrites = self._vetting.compiling(_rewrites(members))
            taken = [i for i, e in enumerate(members) if not first.rewrite or e.proposal.rewrite in rewrites]
            edited = EditedSources(self._sources, rewrites)
            variant = (
                self._vetting.variant(edited) if first.rewrite else ChangedBuild(first.flags, (), first.stage)
            )
            names = sorted({subject.function for index in taken for subject in subjects[members[index]]})
            build = self._bench.confirm if is_real else self._bench.build
            built = build(variant, names, control) if names else {}
        except ToolError:
            return None
        return _Built(taken, {n: None if f is self._base(n, is_real) else f for n, f in built.items()})

    def _record(
        self,
        members: Mapping[_Experiment, Mapping[Subject, _Observation | None]],
        built: _Built,
        is_real: bool,
    ) -> None:
        """`members` come with their earlier results."""
        edited, bases = EditedSources(self._sources, _rewrites(members)), partial(self._base, is_real=is_real)
        changes = {
            name: CodeChange(bases(name), other or bases(name), edited)
            for name, other in built.functions.items()
        }
        load = Counter(name for experiment in members for name in experiment.touched)
        for experiment, subjects in members.items():
            proposal = experiment.proposal
            for subject in (subject for subject in subjects if subject.function in changes):
                change, company = changes[subject.function], load[subject.function] - 1
                if outcome := change.outcome(self._conditions[subject], proposal.rewrite, proposal.goal):
                    before = subjects[subject]
                    keeps_size = before and outcome == before.outcome and company > before.company
                    experiment.results[subject] = (
                        before if before and keeps_size else _Observation(outcome, change, company)
                    )

    def _offered(self, subject: Subject, experiments: Iterable[_Experiment]) -> list[_Experiment]:
        """Those that leave no jump come first, then the least intrusive, then those that assume nothing."""

        def order(experiment: _Experiment) -> tuple[bool, int, bool]:
            still_jumps = experiment.results[subject].outcome.form in (Form.EXIT, Form.CHAINED)
            assumes = experiment.proposal.assumes or experiment.clearance.assumes
            return still_jumps, experiment.proposal.intrusion, bool(assumes)

        working = (e for e in experiments if subject in e.results and e.results[subject].outcome.works)
        return sorted((e for e in working if not e.clearance.objection), key=order)

    def _finished(
        self, subject: Subject, condition: SourceCondition, experiments: Sequence[_Experiment]
    ) -> SourceCondition:
        known = [e for e in experiments if subject in e.results]
        return replace(
            condition,
            remedies=tuple(self._trial(subject, e) for e in self._offered(subject, experiments)),
            no_effect=tuple(self._without_effect(subject, known)),
            withheld=tuple(
                f"{e.proposal.message}: {e.clearance.objection}."
                for e in known
                if e.clearance.objection and e.results[subject].outcome.works
            ),
            is_tried=all(experiment.is_tried for experiment in experiments),
        )

    def _without_effect(self, subject: Subject, experiments: Iterable[_Experiment]) -> Iterator[Trial]:
        """Obvious changes that did not help.

        They are listed without their edits, which nothing has vetted.
        """
        for experiment in experiments:
            proposal, outcome = experiment.proposal, experiment.results[subject].outcome
            if proposal.is_obvious and not outcome.works:
                yield Trial(proposal.message, outcome.form, proposal.flags)

    def _trial(self, subject: Subject, experiment: _Experiment) -> Trial:
        proposal, (outcome, change, company) = experiment.proposal, experiment.results[subject]
        assumes = (*proposal.assumes, *experiment.clearance.assumes)
        provided = "; ".join(assumes)
        trial = Trial(
            proposal.message + f" (assumes that {provided})" * bool(assumes), outcome.form, proposal.flags
        )
        if proposal.rewrite and (tree := self._sources.tree(proposal.rewrite.path)):
            edits = proposal.rewrite.line_edits(tree, [f"Assumes that {text}." for text in assumes])
            trial = replace(trial, edits=edits, assumes=assumes)
        if company:
            others = f"{company} other edit{'s' * (company > 1)}"
            return replace(trial, side_effects=f"It was tried together with {others} of the function.")
        is_exact = change.base.instructions == self._bench.real[subject.function].instructions
        effects = change.side_effects(self._conditions[subject], is_exact)
        return replace(trial, side_effects=effects, instructions=change.instructions, bytes=change.bytes)
