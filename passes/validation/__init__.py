"""Decides whether a function computes the same after a pass. It shares no code with the passes."""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from ...ir.model.function import MachineFunction
from ...ir.model.instr import LABEL, MachineInstr
from . import witness
from .lowering import Code, Vocabulary
from .program import MEMORY, Undecided
from .proof import Proof
from .semantics import semantics_of
from .story import Outcome, Starts, Visit, tell
from .terms import INPUT
from .walk import Budget, Log, OutOfBudget, Side, Walk

__all__ = ["CONVERTING_PASSES", "Outcome", "Starts", "Status", "Validation", "Visit", "undecided", "validate"]

CONVERTING_PASSES = frozenset(
    """if-converter early-ifcvt early-if-predicator aarch64-ccmp x86-cmov-conversion hexagon-early-if
    ppc-early-ret thumb2-it branch-folder block-placement tailduplication early-tailduplication""".split()
)
"""LLVM's passes that only move code between branches, predicates and selects."""

# In steps, of which an instruction takes one to three.
_BASE_BUDGET, _PROOF_BUDGET, _SEARCH_BUDGET = 120_000, 60, 12
_STRIDE = 2000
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
        return _decide(before, after, starts)
    except Undecided as why:
        return undecided(why)


def _instrs(function: MachineFunction) -> Iterator[MachineInstr]:
    return (mi for block in function for bundle in block.instrs for mi in (bundle, *bundle.bundled))


def _outline(function: MachineFunction) -> object:
    blocks = [
        (b.id, b.attributes, [len(mi.bundled) for mi in b.instrs], [s.id for s in b.succs]) for b in function
    ]
    return blocks, list(map(str, _instrs(function))), function.jump_tables, function.header.get("constants")


def _decide(before: MachineFunction, after: MachineFunction, starts: Starts) -> Validation:
    assert before.subtarget
    vocabulary = Vocabulary(semantics_of(before.subtarget), (before, after))
    codes = Code(before, vocabulary, is_input=True), Code(after, vocabulary, is_input=False)
    programs = [code.program() for code in codes]
    terms, locations = vocabulary.terms, vocabulary.locations
    size = sum(len(program.steps) for program in programs)

    def start(budget: int, log: Log | None) -> Walk:
        inputs = {location: terms.leaf(INPUT, location) for location in (MEMORY, *locations.physical)}
        ours, theirs = (Side(program.entry, inputs.copy(), log) for program in programs)
        return Walk(ours, theirs, {}, terms, Budget(_BASE_BUDGET + budget * size, _STRIDE + 3 * size))

    why = ""
    proof = Proof(start(_PROOF_BUDGET, None), locations.physical)
    for suspect in islice(proof.mismatches(), _MOST_SUSPECTS):
        try:
            found = witness.search(start(_SEARCH_BUDGET, ()), programs[0], suspect)
            for mismatch, example in islice(found, _MOST_PATHS):
                if not (doubt := witness.doubt(mismatch, example, codes[0].operators)):
                    return Validation(Status.DIFFERS, *tell(mismatch, starts, locations.names))
                why = doubt
        except OutOfBudget:
            pass
        ours, theirs = suspect.walk.before.step.block, suspect.walk.after.step.block
        why = why or f"the input's {ours} and the output's {theirs} do not match, but no path shows it"
    if why:
        return undecided(why)
    labels = [sum(mi.has(LABEL) for mi in _instrs(function)) for function in (before, after)]
    if labels[0] != labels[1] and any(block.is_eh_pad for block in before):
        return undecided(
            "labels were merged or copied, and the text does not say which exception entry has which"
        )
    return Validation(Status.EQUIVALENT, "Both compute the same.")
