"""Learns the tables of `ir/target/variants.py` by probing LLVM's resolver."""

import itertools
from collections.abc import Sequence
from functools import cache, partial

from ..backend import Backend
from ..instrs import InstrDesc
from ..sched import SchedModel
from ..variants import (
    COMPARED_OPERANDS,
    OTHER_IMMEDIATE,
    SPECIAL_REGISTERS,
    Value,
    immediate_trait,
    takes_register,
    traits,
)
from .oracle import Oracle
from .rules import Probes, Rules

TRIPLES = ("aarch64-linux-gnu", "x86_64-linux-gnu", "powerpc64le-linux-gnu", "s390x-linux-gnu")
_COPIED_REGISTERS = ("$d1", "$d2", "$x1", "$x2", "$q1", "$q2", "$sp", "$wsp", "$xzr")


def legal_registers(backend: Backend, desc: InstrDesc, index: int) -> Sequence[str]:
    if desc.name == "COPY":
        return _COPIED_REGISTERS
    info = desc.operands[index]
    members = backend.registers.classes[info.reg_class or info.mode_reg_class or ""].members
    # The parts of an x86 address may be absent.
    optional = info.mode_reg_class or info.reg_class in ("segment_reg", "gr64_nosp", "gr64")
    return (*members, "$noreg") if optional else members


def _choices(backend: Backend, desc: InstrDesc, index: int) -> Sequence[Value]:
    """The values worth trying for an operand."""
    if not takes_register(desc, index):
        return sorted({immediate_trait(desc, index, value) for value in (*range(256), OTHER_IMMEDIATE)})
    legal = legal_registers(backend, desc, index)
    if desc.name == "COPY":
        return legal
    plain = [reg for reg in legal if reg not in SPECIAL_REGISTERS]
    # One of its own, two that other operands may share, and the special ones.
    own = plain[(index + 2) % len(plain)]
    shared = plain[:2] if index < COMPARED_OPERANDS else []
    return list(dict.fromkeys([own, *shared, *(reg for reg in legal if reg in SPECIAL_REGISTERS)]))


@cache
def _probes(backend: Backend, desc: InstrDesc) -> Probes:
    """One list of operands for each combination of traits."""
    choices = [_choices(backend, desc, index) for index in range(len(desc.operands))]
    lists = {tuple(traits(desc, ops).values()): ops for ops in itertools.product(*choices)}
    names = list(traits(desc, next(iter(lists.values()))))
    return Probes(desc.name, names, list(lists), [question(desc, ops) for ops in lists.values()])


def question(desc: InstrDesc, operands: Sequence[Value]) -> str:
    return " ".join([desc.name, *map(str, operands)])


def first_equal_classes(model: SchedModel) -> list[int]:
    """For each class, the first with the same contents."""
    first = {sched_class: index for index, sched_class in reversed(list(enumerate(model.classes)))}
    return [first[sched_class] for sched_class in model.classes]


def variant_opcodes(backend: Backend, model: SchedModel) -> list[InstrDesc]:
    descs = filter(None, map(backend.instr, backend.opcodes)) if model.classes else ()
    return [desc for desc in descs if model.classes[desc.sched_class].variant]


def class_rules(oracle: Oracle, backend: Backend, triple: str) -> Rules:
    def ask(model: SchedModel, questions: list[str]) -> list[list[int]]:
        first = first_equal_classes(model)
        return [sorted({first[i] for i in found}) for found in oracle.classes(triple, model.name, questions)]

    rules = Rules()
    for model in backend.sched_models:
        if descs := variant_opcodes(backend, model):
            rules.probe(model.name, [_probes(backend, desc) for desc in descs], partial(ask, model))
    return rules
