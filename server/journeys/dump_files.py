"""Journeys through a file of dumps that the user made. No compiler runs."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice

from ...ir.dumps.machine import MachineCode
from ...ir.dumps.stream import Dump, dumps_in
from ...ir.target.backend import Backend, backend_for
from ...ir.target.infer import infer_triple
from .causes.reasons import reasons_of
from .lineage.conditions import conditions_of
from .lineage.follower import Follower
from .model import Function, SourceCondition

_SAMPLES = 8


def follow_dumps(text: str) -> list[Function]:
    """A condition's `rows` are its lines in `text`, and `frontend` means that it was so in the first dump."""
    dumps = dumps_in(text.removeprefix("\ufeff"))
    follower = Follower(None, _backend_of(dumps))
    for dump in dumps:
        follower.take(dump)
    functions = []
    for name, track in follower.tracks.items():
        found = (condition for _, condition in conditions_of(track, None))
        conditions = tuple(replace(c, reasons=reasons_of(c, [], [], [])) for c in found)
        functions.append(Function(name, name, "", 0, 0, conditions))
    return functions


def _backend_of(dumps: list[Dump]) -> Backend | None:
    """Most dumps name no target, so it is told from the opcodes and registers of the last few functions."""
    texts = (text for dump in reversed(dumps) for _, is_machine, text, _ in dump.functions() if is_machine)
    instrs = [mi for text in islice(texts, _SAMPLES) for mi in MachineCode(text, None).instrs]
    registers = frozenset(op.reg for mi in instrs for op in mi.operands if op.is_physical)
    triple = infer_triple(frozenset(mi.opcode for mi in instrs), registers)
    return backend_for(triple) if triple else None


def conditions_on_row(functions: list[Function], row: int) -> list[SourceCondition]:
    """Before inlining, a callee's own comes alone."""
    return [condition for function in functions for condition in function.conditions if row in condition.rows]
