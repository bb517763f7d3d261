"""Decides whether a function computes the same after a pass. It shares no code with the passes.

Both functions become graphs of small steps (`lowering`), which `proof` walks together. It is tried in a few
ways, the cheapest first, and only the last loads the solver. If none succeeds, `search` looks for a path from
the entry to the mismatch, and `witness` for values on which it is a real difference. So `equivalent` needs a
proof, `differs` needs a witness, and all else is `unknown`.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from itertools import chain, islice
from typing import NamedTuple

from ...ir.model.function import MachineFunction
from ...ir.model.instr import LABEL
from .execution import ExactValues
from .lowering import StepWriter
from .memory import AliasFacts, Memory
from .program import Program, Undecided
from .proof import Proof
from .prover import Prover
from .search import search
from .semantics import semantics_of
from .smt import OutOfTime, Solver
from .story import Direction, Starts, Visit, tell
from .vocabulary import Vocabulary, instructions
from .walk import Budget, Log, Mismatch, OutOfBudget, Side, Walk, WalkRules
from .witness import judge

__all__ = [
    "JUDGED_PASSES",
    "AliasFacts",
    "Direction",
    "Example",
    "Starts",
    "Status",
    "Validation",
    "Visit",
    "undecided",
    "validate",
]

JUDGED_PASSES = frozenset(
    """if-converter early-ifcvt early-if-predicator aarch64-ccmp x86-cmov-conversion hexagon-early-if
    ppc-early-ret thumb2-it branch-folder block-placement tailduplication early-tailduplication
    machine-sink postra-machine-sink machine-cp machine-cse early-machinelicm machinelicm
    machine-scheduler postmisched post-RA-sched finalize-isel riscv-expand-pseudo""".split()
)
"""LLVM's passes that move, merge or drop instructions, or turn selects and branches into each other."""

# Budgets count steps, of which an instruction has one to three: a base, and so many for each step.
_BASE_BUDGET, _PROOF_BUDGET, _SEARCH_BUDGET = 120_000, 60, 12
_STRIDE = 2000
_MOST_SUSPECTS, _MOST_PATHS = 3, 6


class Status(StrEnum):
    EQUIVALENT = "equivalent"
    DIFFERS = "differs"
    UNKNOWN = "unknown"


class Example(NamedTuple):
    """Values on which two functions differ. Whatever is not listed may have any value."""

    registers: dict[str, int]
    """On entry."""
    memory: dict[int, int]
    """Bytes on entry, by address."""
    results: dict[str, int]
    """What calls and volatile loads give."""


class Validation(NamedTuple):
    status: Status
    message: str
    path: tuple[Visit, ...] = ()
    """For a difference: the blocks that the input runs through, and then the output's."""
    witness: Example | None = None
    lines: tuple[int | None, int | None] = (None, None)
    """For a difference: where it shows in the input and in the output, counted from 1."""


def undecided(why: object) -> Validation:
    return Validation(Status.UNKNOWN, f"Not decided: {why}.")


def validate(
    before: MachineFunction,
    after: MachineFunction,
    starts: Starts = (0, 0),
    aliases: AliasFacts | None = None,
) -> Validation:
    """Both must have been read without a problem."""
    if not (before.subtarget and after.subtarget):
        return undecided("the target is not known")
    if before.subtarget.backend is not after.subtarget.backend:
        return undecided("the functions are for different targets")
    if _shape(before) == _shape(after):
        return Validation(Status.EQUIVALENT, "The code is the same.")
    if not (before.first and after.first):
        return undecided("one of the functions has no body")
    if _outlined(before) != _outlined(after):
        return undecided("code was outlined, and mirls does not look into a callee")
    try:
        found = _Comparison(before, after, starts, aliases or AliasFacts()).decide()
    except Undecided as why:
        return undecided(why)
    labels = {sum(mi.has(LABEL) for mi in instructions(function)) for function in (before, after)}
    if found.status is Status.EQUIVALENT and len(labels) > 1 and any(block.is_eh_pad for block in before):
        return undecided("labels were merged or copied, and the text does not say which entry has which")
    return found


def _outlined(function: MachineFunction) -> set[str]:
    """The callees that machine-outliner has made."""
    calls = (mi for mi in instructions(function) if mi.is_call)
    return {op.text for mi in calls for op in mi.operands if op.text.startswith("@OUTLINED_FUNCTION")}


def _shape(function: MachineFunction) -> object:
    blocks = [
        (b.id, b.attributes, [len(mi.bundled) for mi in b.instrs], [s.id for s in b.succs]) for b in function
    ]
    return (
        blocks,
        list(map(str, instructions(function))),
        function.jump_tables,
        function.header.get("constants"),
    )


class _Tactic(NamedTuple):
    """One way to try the proof. Each is sound, and they differ in what they find equal and how soon."""

    is_aligned: bool
    """For passes that leave the branches alone: selects do not fork, and accesses may change places."""
    patience: int = 0
    """How many forks a matching point may be put off for, while one function is ahead."""
    folds: bool = False
    commutes: bool = False
    asks_solver: bool = False


_ALIGNED = _Tactic(True)
_COMMUTING = _Tactic(True, commutes=True)
_FOLDING = _Tactic(True, folds=True, commutes=True)
# A scheduler may move an instruction past predicated ones, each of which is a fork.
_ALIGNED_PATIENT = _Tactic(True, patience=12)
_GENERAL = _Tactic(False, patience=6, folds=True)
_PATIENT = _GENERAL._replace(patience=16)
_SOLVING = _GENERAL._replace(commutes=True, asks_solver=True)


def _branches(function: MachineFunction) -> int:
    return sum(mi.is_conditional_branch for mi in instructions(function))


class _Comparison:
    def __init__(
        self, before: MachineFunction, after: MachineFunction, starts: Starts, aliases: AliasFacts
    ) -> None:
        assert before.subtarget
        self._functions, self._starts = (before, after), starts
        self._semantics = semantics_of(before.subtarget)
        self._vocabulary = Vocabulary(self._semantics, self._functions, aliases)
        self._lowered: dict[bool, list[Program]] = {}

    def _programs(self, forks_selects: bool) -> list[Program]:
        if forks_selects not in self._lowered:
            before = self._functions[0]
            codes = [
                StepWriter(f, before, self._semantics, self._vocabulary, forks_selects)
                for f in self._functions
            ]
            self._lowered[forks_selects] = programs = [code.program() for code in codes]
            if not any(code.has_selects for code in codes):
                self._lowered[not forks_selects] = programs
        return self._lowered[forks_selects]

    def _rules(self, tactic: _Tactic) -> WalkRules:
        terms = self._vocabulary.terms.variant(tactic.folds, tactic.commutes)
        memory = Memory(terms, self._vocabulary.aliases if tactic.is_aligned or tactic.asks_solver else None)
        return WalkRules(
            terms,
            memory,
            not tactic.is_aligned,
            Prover(self._vocabulary.locations) if tactic.asks_solver else None,
        )

    def _start(self, rules: WalkRules, budget: int, log: Log | None = None) -> Walk:
        programs = self._programs(rules.meets_anywhere)
        inputs = self._vocabulary.locations.initial(rules.terms)
        ours, theirs = (Side(program.entry, inputs.copy(), log) for program in programs)
        size = sum(len(program.steps) for program in programs)
        return Walk(ours, theirs, {}, rules, Budget(_BASE_BUDGET + budget * size, _STRIDE + 3 * size))

    def _proof(self, tactic: _Tactic) -> Proof:
        start = self._start(self._rules(tactic), _PROOF_BUDGET)
        return Proof(start, self._vocabulary.locations.physical, tactic.patience)

    def _tactics(self) -> Iterator[_Tactic]:
        if _branches(self._functions[0]) == _branches(self._functions[1]):
            yield from (_ALIGNED, _COMMUTING, _FOLDING)
            steps = self._programs(False)[0].steps
            if any(step.test and step.instr and not step.instr.is_conditional_branch for step in steps):
                yield _ALIGNED_PATIENT
        yield from (_GENERAL, _PATIENT, _SOLVING)

    def decide(self) -> Validation:
        suspects: Iterator[Mismatch] = iter(())
        doubt, was_hasty = "", False
        for tactic in self._tactics():
            if tactic is _PATIENT and not was_hasty:
                continue
            proof = self._proof(tactic)
            try:
                if (first := next(mismatches := proof.mismatches(), None)) is None:
                    return Validation(Status.EQUIVALENT, "Both compute the same.")
                if tactic is _GENERAL:
                    suspects, was_hasty = chain([first], mismatches), proof.was_hasty
            except (OutOfBudget, OutOfTime) as why:
                doubt = doubt or str(why)
        return self._pursue(suspects, doubt)

    def _pursue(self, suspects: Iterator[Mismatch], doubt: str) -> Validation:
        """A difference with its witness, or else the best account of why there is none to show."""
        rules = self._rules(_Tactic(False, folds=True, commutes=True))
        locations, suspicion = self._vocabulary.locations, ""
        execution = ExactValues(Solver(), self._semantics, locations, self._vocabulary.is_compiled)
        try:
            for suspect in islice(suspects, _MOST_SUSPECTS):
                ours, theirs = suspect.walk.before.step.block, suspect.walk.after.step.block
                doubt = (
                    doubt
                    or f"the input's {ours} and the output's {theirs} do not match, but no path shows it"
                )
                found = search(
                    self._start(rules, _SEARCH_BUDGET, ()), self._programs(True)[0], suspect, execution
                )
                with suppress(OutOfBudget):
                    for mismatch in islice(found, _MOST_PATHS):
                        narrowed, witness, basis = judge(mismatch, execution, self._vocabulary)
                        if witness:
                            story = tell(narrowed, witness, self._starts, locations)
                            example = Example(witness.registers, witness.memory, story.results)
                            return Validation(
                                Status.DIFFERS, story.sentence, story.path, example, story.lines
                            )
                        if basis and not suspicion:
                            sentence = tell(narrowed, None, self._starts, locations).sentence
                            suspicion = (
                                f"Suspected, but that rests on {basis}: {sentence[0].lower()}{sentence[1:]}"
                            )
                if suspicion:
                    break
        except (OutOfBudget, OutOfTime) as why:
            doubt = doubt or str(why)
        return Validation(Status.UNKNOWN, f"Not decided. {suspicion}") if suspicion else undecided(doubt)
