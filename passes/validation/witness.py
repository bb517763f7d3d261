"""Turns a mismatch on a path from the entry into values for which the functions really behave differently."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...ir.target import mcid
from .execution import HEAP, MAPPED, Byte, ExactValues, written
from .integers import Number, low
from .memory import Transfer, split_address
from .program import MEMORY, StepKind
from .terms import INPUT, UNDEFINED, Symbolic
from .vocabulary import Vocabulary
from .walk import IN_MEMORY, Mismatch, Side, TakenStep, Unequal
from .wiring import WORD

_MOST_BASES, _MOST_BYTES, _SMALL = 40, 64, 256
# A processor may ignore the bits above these.
_ADDRESS_BITS = 40


class Witness(NamedTuple):
    """What the function is given. Any value will do for the rest."""

    registers: dict[str, int]
    memory: dict[int, int]
    """Bytes, by address."""
    results: dict[Symbolic, int]
    """What calls and volatile loads give."""


class WitnessResult(NamedTuple):
    mismatch: Mismatch
    """With only the difference that the judgement is about. For memory, its values are the two stores."""
    witness: Witness | None = None
    doubt: str = ""
    """Without a witness: what the difference rests on, or nothing if there is none on this path."""


class _Claim(NamedTuple):
    mismatch: Mismatch
    holds: Number
    doubt: str


def judge(mismatch: Mismatch, execution: ExactValues, vocabulary: Vocabulary) -> WitnessResult:
    found = WitnessResult(mismatch)
    if not vocabulary.have_like_frames:
        return found._replace(doubt="where the stack slots lie, which only one function says")
    walk = mismatch.walk
    for side, other in ((walk.before, walk.after), (walk.after, walk.before)):
        plain = (e for e in _accesses(other) if side.step.access and not e.step.is_effect)
        if any(event.step.may_be_ordered or event.address is side.address for event in plain):
            return found._replace(doubt="which accesses are volatile, on which the memory operands disagree")
    for claim in _claims(mismatch, execution, vocabulary):
        judgement = _settle(claim, execution)
        if judgement.witness:
            return judgement
        found = found if found.doubt else judgement
    return found


def _claims(mismatch: Mismatch, execution: ExactValues, vocabulary: Vocabulary) -> Iterator[_Claim]:
    """The ways in which the mismatch may be a real difference."""
    walk = mismatch.walk
    for load in walk.risked.values():
        address = execution.of(load.address)
        # An access of the input to an unknown address may trap just the same.
        others = (execution.of(e.address) for e in _accesses(walk.before) if e.step.may_trap or _stores(e))
        doubt = next((other.doubt for other in others if other.doubt and not other.in_frame), "")
        if load.address is UNDEFINED or doubt or address.doubt:
            yield _Claim(Mismatch(walk, load=load), None, "whether that address is valid")
        else:
            seen = low(address.value, _ADDRESS_BITS)
            is_unmapped = (seen < MAPPED.start) | (seen >= MAPPED.stop)
            yield _Claim(Mismatch(walk, load=load), is_unmapped, "")
    for unequal in mismatch.values:
        if unequal.new is None:
            yield _Claim(Mismatch(walk, (unequal,)), None, f"whether the output hands over {unequal.place}")
        elif unequal.place == IN_MEMORY:
            yield from _stores_differ(mismatch, unequal.old, unequal.new, execution)
        elif unequal.place:
            bits = vocabulary.locations.bits(unequal.place) or WORD
            yield _values_differ(mismatch, unequal, bits, execution)
        else:
            yield from _operands_differ(mismatch, execution)
    if (not mismatch.values and walk.before.term is not walk.after.term) or mismatch.is_adrift:
        doubt = "" if mismatch.is_adrift else _doubt_about_effects(walk.before, walk.after)
        yield _Claim(Mismatch(walk, is_adrift=mismatch.is_adrift), None if doubt else 1, doubt)


def _values_differ(mismatch: Mismatch, unequal: Unequal, bits: int, execution: ExactValues) -> _Claim:
    old, new = execution.of(unequal.old), execution.of(unequal.new or UNDEFINED)
    differ = low(old.value, bits) != low(new.value, bits)
    return _Claim(Mismatch(mismatch.walk, (unequal,)), differ, old.doubt or new.doubt)


def _operands_differ(mismatch: Mismatch, execution: ExactValues) -> Iterator[_Claim]:
    """The claims for two effects that have the same operator and other operands."""
    before, after = mismatch.walk.before, mismatch.walk.after
    transfer, loads = before.term.operator.detail, bool(before.step.access and before.step.access.loads)
    pairs = list(zip(before.term.args, after.term.args, strict=True))
    for index, (old, new) in enumerate(pairs[: len(pairs) - loads]):
        if old is not new:
            bits = 8 * transfer.size if isinstance(transfer, Transfer) and index else WORD
            claim = _values_differ(mismatch, Unequal("", old, new), bits, execution)
            if _deed(before) or before.step.targets:
                yield claim
            else:
                yield claim._replace(holds=None, doubt=f"what {before.term.operator.opcode} does")


def _stores_differ(
    mismatch: Mismatch, old: Symbolic, new: Symbolic, execution: ExactValues
) -> Iterator[_Claim]:
    ours, theirs = (dict(reversed(list(written(memory)))) for memory in (old, new))
    by_stores: dict[tuple[Symbolic, Symbolic], list[Byte]] = {}
    for place in ours | theirs:
        by_stores.setdefault((ours.get(place, UNDEFINED), theirs.get(place, UNDEFINED)), []).append(place)
    unlike = {stores: places for stores, places in by_stores.items() if stores[0] is not stores[1]}
    if not unlike and ours:
        last = Unequal(IN_MEMORY, old.args[2], new.args[2])
        yield _Claim(Mismatch(mismatch.walk, (last,)), None, "whether two addresses overlap")
    for stores, places in unlike.items():
        narrowed = Mismatch(mismatch.walk, (Unequal(IN_MEMORY, *stores),))
        if execution.of(places[0].base).in_frame:
            yield _Claim(narrowed, None, "whether that part of the stack is read again")
            continue
        differ: Number = 0
        doubt = ""
        for place in places[:_MOST_BYTES]:
            first, second = execution.byte(place, old), execution.byte(place, new)
            differ, doubt = differ | (first.value != second.value), doubt or first.doubt or second.doubt
        yield _Claim(narrowed, differ, doubt)


def _deed(side: Side) -> tuple[str, str] | None:
    """What an observer sees of an effect, and whom it calls. None where that is not modelled."""
    mi = side.step.instr
    if mi is None:
        return "stops" if side.step.kind is StepKind.UNREACHABLE else "spins", ""
    if mi.is_call:
        return "calls", next((op.text[1:] for op in mi.operands if op.text[:1] in ("@", "&")), "")
    if isinstance(side.term.operator.detail, Transfer):
        return side.term.operator.name, ""
    return ("returns", "") if mi.is_return else ("traps", "") if mi.has(mcid.TRAP) else None


def _doubt_about_effects(before: Side, after: Side) -> str:
    ours, theirs = _deed(before), _deed(after)
    if not (ours and theirs):
        return f"what {(after if ours else before).term.operator.opcode} does"
    if ours[0] == theirs[0] and (ours[1] == theirs[1] or not (ours[1] and theirs[1])):
        return f"how {before.term.operator.opcode} and {after.term.operator.opcode} differ"
    return "whether the input comes that far" if (ours[0], theirs[0]) == ("traps", "stops") else ""


def _stores(event: TakenStep) -> bool:
    return bool(event.step.access and event.step.access.stores)


def _accesses(side: Side) -> list[TakenStep]:
    """The side's accesses to memory since the entry, including the one that it stands at."""
    events = [*side.events(), TakenStep(side.step, side.term, None, side.address)]
    return [event for event in events if event.step.access and event.step.access.memory == MEMORY]


def _has_moved_load(before: Side, after: Side) -> bool:
    """Whether both load from one address, but not after the same stores."""
    ours, theirs = (
        {e.term: e.address for e in _accesses(side) if not _stores(e)} for side in (before, after)
    )
    alone = {address for term, address in ours.items() if term not in theirs}
    return any(term not in ours and address in alone for term, address in theirs.items())


def _settle(claim: _Claim, execution: ExactValues) -> WitnessResult:
    mismatch, solver = claim.mismatch, execution.solver
    walk = mismatch.walk
    if claim.holds is None:
        return WitnessResult(mismatch, None, claim.doubt)
    subjects = [execution.of(subject) for subject in walk.facts]
    conditions = [
        solver.is_among(known.value, left) for known, left in zip(subjects, walk.facts.values(), strict=True)
    ]
    conditions.append(claim.holds)
    doubt = claim.doubt or next((known.doubt for known in subjects if known.doubt), "")
    # A load that is to trap is the last thing that the output does.
    theirs = _accesses(walk.after)
    if mismatch.load:
        theirs = theirs[: [event.address for event in theirs].index(mismatch.load.address)]
    accesses = [e for e in (*_accesses(walk.before), *theirs) if e.address is not UNDEFINED]
    extents: dict[Symbolic, range] = {}
    wishes = []
    for event in accesses:
        assert event.step.access
        (base, start), size = split_address(event.address), event.step.access.footprint.size or 1
        extent = extents.get(base, range(start, start))
        extents[base] = range(min(start, extent.start), max(start + size, extent.stop))
        if not (address := execution.of(event.address)).doubt:
            wishes.append(address.value & min(size & -size, 8) - 1 == 0)
    if len(extents) > _MOST_BASES:
        return WitnessResult(mismatch, None, "more addresses than can be kept apart")
    placement = list(execution.placement(extents))
    given = [value for value in execution.registers.values() if not isinstance(value, int)]
    wishes += ((value < _SMALL) | (value >= HEAP.start) & (value < HEAP.stop) for value in given)
    if not solver.can_hold([*conditions, *placement]):
        overlaps = len(extents) > 1 and (
            _has_moved_load(walk.before, walk.after) or solver.can_hold(conditions)
        )
        return WitnessResult(mismatch, None, "whether two addresses overlap" if overlaps else "")
    if promises := list(execution.promises()):
        placement += promises
        if not solver.can_hold([*conditions, *placement]):
            return WitnessResult(mismatch, None, "whether an argument or a result is extended already")
    # With these values the input might trap on its way to the difference.
    if invalid := next(filter(None, map(execution.doubt_about_place, extents)), ""):
        return WitnessResult(mismatch, None, doubt or invalid)
    chosen = [*execution.registers.values(), *execution.results.values(), *execution.bytes.values()]
    places = [
        place for memory, place in execution.bytes if memory.operator is INPUT and place.base in extents
    ]
    asked = [*chosen, *(execution.of(place.base).value for place in places)]
    values = solver.values(asked)
    # Small numbers and aligned addresses are easier to read and to try.
    if solver.can_hold([*conditions, *placement, *wishes]):
        values = solver.values(asked)
    if doubt:
        holds: Number = 1
        for condition in conditions:
            holds &= condition
        if solver.can_hold([holds ^ 1, *(a == b for a, b in zip(chosen, values, strict=False))]):
            return WitnessResult(mismatch, None, doubt)
    rest = iter(values)
    registers = dict(zip(execution.registers, rest, strict=False))
    results = dict(zip(execution.results, rest, strict=False))
    contents = dict(zip(execution.bytes, rest, strict=False))
    initial = {place: value for (memory, place), value in contents.items() if memory.operator is INPUT}
    memory = {
        execution.address(base, place): initial[place] for place, base in zip(places, rest, strict=True)
    }
    return WitnessResult(mismatch, Witness(registers, dict(sorted(memory.items())), results))
