"""Learns the table of `ir/target/arm_variants.py` by probing LLVM's resolver."""

import itertools
from collections.abc import Iterator
from functools import cache, partial

from .. import mcid
from ..arm_variants import ADDRESS_OPERANDS, ALWAYS, LSL, MAX_OPERANDS, MAX_WORDS, TRAITS, Instance
from ..backend import Backend
from ..instrs import InstrDesc
from .oracle import Oracle
from .rules import Probes, Rules
from .variants import variant_opcodes

_TRIPLE = "armv7a-none-eabi"
_FAST_SHIFT = 1 << 3 | LSL  # also the condition code GE
# Every combination of the traits that one immediate can have.
_IMMEDIATES = (
    _FAST_SHIFT,
    LSL << 13 | 2,
    *(sum(fields) for fields in itertools.product((0, 1 << 8), (0, 1 << 12), (0, LSL << 13))),
)


def _choices(desc: InstrDesc, index: int) -> tuple[str | int, ...]:
    """The values worth trying for an operand."""
    info = desc.operands[index]
    if index == desc.predicate_index:
        return (ALWAYS, 0, _FAST_SHIFT)
    if info.is_predicate or info.is_optional_def:
        return ("$noreg", "$cpsr") if index in ADDRESS_OPERANDS else ("$noreg",)
    if info.reg_class is None:
        return _IMMEDIATES if index in ADDRESS_OPERANDS else (0,)
    if index == 0:
        return ("$r0", "$pc")
    return ("$r1", "$noreg") if index in ADDRESS_OPERANDS else ("$r1",)


def _instances(desc: InstrDesc) -> Iterator[Instance]:
    has_list = bool(desc.flags & mcid.VARIADIC)
    fixed = [_choices(desc, index) for index in range(len(desc.operands) - has_list)]
    # Implicit operands count, and make the list longer than any in assembly.
    lengths = range(1, MAX_OPERANDS + 1 - len(fixed)) if has_list else range(3)
    tails: list[tuple[str, ...]] = [("$r2",) * length for length in lengths]
    if has_list:
        tails += [(base, *tail[1:]) for base in ("$r0", "$pc") for tail in tails]
    else:
        tails += [(*tail[1:], "$cpsr") for tail in tails if tail]
    for head in itertools.product(*fixed):
        for tail in tails:
            yield Instance(desc, head + tail, "$cpsr" in tail, 0)
        # No model counts both operands and words.
        for words in range(1, MAX_WORDS + 1) if has_list or "DMQIA" in desc.name else ():
            yield Instance(desc, head + tails[0], False, words)


def _question(mi: Instance) -> str:
    words = [mi.desc.name, *map(str, mi.operands)]
    if mi.sets_flags:
        words[-1] = "=$cpsr"
    if mi.words:
        words.append(f"@{4 * mi.words}:4")
    return " ".join(words)


@cache
def _probes(desc: InstrDesc) -> Probes:
    instances = list(_instances(desc))
    values = [tuple([trait(mi) for trait in TRAITS.values()]) for mi in instances]
    return Probes(desc.name, list(TRAITS), values, list(map(_question, instances)))


def latency_rules(oracle: Oracle, arm: Backend) -> Rules:
    rules = Rules()
    # Itineraries outrank the per-operand model.
    for model in (model for model in arm.sched_models if not model.itineraries):
        if descs := variant_opcodes(arm, model):
            rules.probe(
                model.name, list(map(_probes, descs)), partial(oracle.latencies, _TRIPLE, model.name, "")
            )
    return rules
