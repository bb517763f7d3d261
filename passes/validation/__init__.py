"""Decides whether a function computes the same after a pass. It shares no code with the passes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from ...ir.model.function import MachineFunction
from ...ir.model.instr import LABEL, MachineInstr
from . import witness
from .lowering import StepWriter
from .operations import Vocabulary
from .program import MEMORY, Undecided
from .proof import Proof
from .semantics import semantics_of
from .story import Direction, Starts, Visit, tell
from .terms import INPUT
from .walk import Budget, Log, Mismatch, OutOfBudget, Side, Walk

__all__ = [
    "CONVERTING_PASSES",
    "Direction",
    "Starts",
    "Status",
    "Validation",
    "Visit",
    "undecided",
    "validate",
]

CONVERTING_PASSES = frozenset(
    """if-converter early-ifcvt early-if-predicator aarch64-ccmp x86-cmov-conversion hexagon-early-if
    ppc-early-ret thumb2-it branch-folder block-placement tailduplication early-tailduplication""".split()
)
"""LLVM's passes that only move code between branches, predicates and selects."""

# In steps, of which an instruction takes one to three.
_BASE_BUDGET, _PROOF_BUDGET, _SEARCH_BUDGET = 120_000, 60, 12
_STRIDE = 2000
_PATIENCE = (6, 16)
_MOST_SUSPECTS, _MOST_PATHS = 3, 8


class Status(StrEnum):
    EQUIVALENT = "equivalent"
    DIFFERS = "differs"
    UNKNOWN = "unknown"


class Validation(NamedTuple):
    status: Status
    message: str
    path: tuple[Visit, ...] = ()
    """For a difference: the blocks that the input runs through, and then the output's."""


def undecided(why: object) -> Validation:
    return Validation(Status.UNKNOWN, f"Not decided: {why}.")


def validate(before: MachineFunction, after: MachineFunction, starts: Starts = (0, 0)) -> Validation:
    """Both must have been read without a problem."""
    if not (before.subtarget and after.subtarget):
        return undecided("the target is not known")
    if before.subtarget.backend is not after.subtarget.backend:
        return undecided("the functions are for different targets")
    if _outline(before) == _outline(after):
        return Validation(Status.EQUIVALENT, "The code is the same.")
    if not (before.first and after.first):
        return undecided("one of the functions has no body")
    try:
        found = _Comparison(before, after, starts).decide()
    except Undecided as why:
        return undecided(why)
    labels = {sum(mi.has(LABEL) for mi in _instrs(function)) for function in (before, after)}
    if found.status is Status.EQUIVALENT and len(labels) > 1 and any(block.is_eh_pad for block in before):
        return undecided("labels were merged or copied, and the text does not say which entry has which")
    return found


def _instrs(function: MachineFunction) -> Iterator[MachineInstr]:
    return (mi for block in function for bundle in block.instrs for mi in (bundle, *bundle.bundled))


def _outline(function: MachineFunction) -> object:
    blocks = [
        (b.id, b.attributes, [len(mi.bundled) for mi in b.instrs], [s.id for s in b.succs]) for b in function
    ]
    return blocks, list(map(str, _instrs(function))), function.jump_tables, function.header.get("constants")


class _Comparison:
    def __init__(self, before: MachineFunction, after: MachineFunction, starts: Starts) -> None:
        assert before.subtarget
        semantics = semantics_of(before.subtarget)
        vocabulary = Vocabulary(semantics, (before, after))
        codes = (
            StepWriter(before, semantics, vocabulary, is_input=True),
            StepWriter(after, semantics, vocabulary, is_input=False),
        )
        self._programs, self._familiar = [code.program() for code in codes], codes[0].operators
        self._terms, self._locations, self._starts = vocabulary.terms, vocabulary.locations, starts
        self._is_allocated = not after.has_virtual_registers
        self._size = sum(len(program.steps) for program in self._programs)

    def _start(self, budget: int, log: Log | None) -> Walk:
        inputs = {place: self._terms.leaf(INPUT, place) for place in (MEMORY, *self._locations.physical)}
        ours, theirs = (Side(program.entry, inputs.copy(), log) for program in self._programs)
        steps = Budget(_BASE_BUDGET + budget * self._size, _STRIDE + 3 * self._size)
        return Walk(ours, theirs, {}, self._terms, steps)

    def decide(self) -> Validation:
        doubts: list[str] = []
        for patience in _PATIENCE:
            proof = Proof(self._start(_PROOF_BUDGET, None), self._locations.physical, patience)
            earlier = len(doubts)
            try:
                for suspect in islice(proof.mismatches(), _MOST_SUSPECTS):
                    if isinstance(found := self._pursue(suspect), Validation):
                        return found
                    doubts.append(found)
            except OutOfBudget as why:
                return undecided([*doubts, why][0])
            if len(doubts) == earlier:
                return Validation(Status.EQUIVALENT, "Both compute the same.")
            if not proof.was_hasty:
                break
        return undecided(doubts[0])

    def _pursue(self, suspect: Mismatch) -> Validation | str:
        """A difference, or why there is none to show."""
        ours, theirs = suspect.walk.before.step.block, suspect.walk.after.step.block
        why = f"the input's {ours} and the output's {theirs} do not match, but no path shows it"
        found = witness.search(
            self._start(_SEARCH_BUDGET, ()), self._programs[0], suspect, self._is_allocated
        )
        with suppress(OutOfBudget):
            for mismatch, example in islice(found, _MOST_PATHS):
                if not (doubt := witness.doubt(mismatch, example, self._familiar, self._is_allocated)):
                    return Validation(Status.DIFFERS, *tell(mismatch, self._starts, self._locations.names))
                why = doubt
        return why
