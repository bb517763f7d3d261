"""Looks for a path from the entry that shows a mismatch, forgetting nothing on the way."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Hashable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from ...ir.model.operand import UNDEF
from ...ir.target import mcid
from .example import Example
from .program import MEMORY, Apply, Program, Step, StepKind
from .terms import EFFECT, INPUT, UNDEFINED, Operator, Symbolic
from .walk import Mismatch, PathSplit, Side, TakenStep, Trail, Walk

_FORK_COST = 10
_PATIENCE = 2
_LOOK_AHEAD = 24


class _Attempt(NamedTuple):
    cost: int
    serial: int
    walk: Walk
    example: Example
    seen: Trail
    visits: Counter[Step]
    """Of the steps of the trail, up to `seen`."""


def _since(trail: Trail, seen: Trail = None) -> Iterator[tuple[Step, Hashable]]:
    """The latest first."""
    while trail is not seen and trail:
        trail, step, choice = trail
        yield step, choice


def _distances(program: Program, goal: Step) -> dict[Step, int]:
    distances, queue = {goal: 0}, deque([goal])
    while queue:
        step = queue.popleft()
        for earlier in program.predecessors[step]:
            if earlier not in distances:
                distances[earlier] = distances[step] + 1
                queue.append(earlier)
    return distances


def search(
    start: Walk, program: Program, suspect: Mismatch, is_allocated: bool
) -> Iterator[tuple[Mismatch, Example]]:
    """Takes the way that the proof took to the suspect, and leaves it as seldom as the conditions allow."""
    advice: dict[Step, list[Hashable]] = {}
    for step, choice in reversed(list(_since(suspect.walk.trail))):
        advice.setdefault(step, []).append(choice)
    distances, far = _distances(program, suspect.walk.before.step), len(program.steps)
    serial, tried = count(0, -1), Counter[tuple[Step, Hashable, int]]()
    attempts = [_Attempt(0, next(serial), start, Example(start.budget, {}, {}), None, Counter())]
    while attempts and start.budget.steps > 0:
        cost, _, walk, example, seen, visits = heappop(attempts)
        while not isinstance(stop := walk.advance(), PathSplit | Mismatch):
            pass
        if isinstance(stop, Mismatch):
            if not stop.is_adrift or stop.walk.never_ends():
                yield stop, example
            continue
        walk.budget.steps -= _FORK_COST + len(visits) // 32
        visits = visits.copy()
        visits.update(step for step, _ in _since(walk.trail, seen))
        advised, visit = advice.get(stop.step, []), visits[stop.step]
        # The output may go either way on a virtual register that nothing defines.
        ways, is_wild = [], not is_allocated and stop.step not in program.predecessors
        for choice, other in stop.walks.items():
            is_advised = choice in advised[min(visit, len(advised) - 1) :][:1]
            found = (
                example.with_outcome(stop.subject, other.facts[stop.subject], is_wild)
                if stop.subject
                else example
            )
            # Ways that led nowhere before give way to others, and so a loop is left in the end.
            wear = tried[stop.step, choice, min(visit, 2)] // _PATIENCE
            if found:
                ways.append(((wear, not is_advised, distances.get(other.before.step, far)), choice, found))
        for rank, ((_, strays, distance), choice, found) in enumerate(sorted(ways, key=lambda way: way[0])):
            tried[stop.step, choice, min(visit, 2)] += not rank
            # Going round once more is a detour too, unless there is no choice. So is going past the suspect.
            extra = bool(rank) + (len(ways) > 1 and visit > len(advised) + 1) + (strays and distance == far)
            other = stop.walks[choice]
            heappush(attempts, _Attempt(cost + extra, next(serial), other, found, walk.trail, visits))


def doubt(mismatch: Mismatch, example: Example, familiar: set[Operator], is_allocated: bool) -> str | None:
    """Why the functions might do the same on this path after all. `familiar` are the input's operators."""
    before, after = mismatch.walk.before, mismatch.walk.after
    if why := _doubt_twins(before, after):
        return why
    if mismatch.load:
        return _doubt_trap(mismatch.load, before)
    if after.step.kind is StepKind.UNREACHABLE or mismatch.is_adrift:
        return None
    old, new = mismatch.values or (before.term, after.term)
    if new is None:
        return f"the output's {after.term.operator.opcode} does not name {mismatch.register}"
    if not mismatch.values and (why := _doubt_effects(before, after)):
        return why
    pairs = [(a, b) for a, b in _divergences(old, new) if a is not UNDEFINED]
    if pairs and all(_is_memory(a) and _is_memory(b) for a, b in pairs):
        return "a load has moved past a store or a call, which may not touch what it reads"
    if is_allocated and any(b is UNDEFINED for _, b in pairs) and _undefined(after) - _undefined(before):
        return "the output calls a register undefined, which may still hold the right value"
    only_immediates = any(
        a.operator.opcode and (a.operator.opcode, a.args) == (b.operator.opcode, b.args) for a, b in pairs
    )
    for operator in (*(event.term.operator for event in after.events()), after.term.operator):
        if operator.opcode and operator not in familiar and not only_immediates:
            return (
                f"the output has a form of {operator.opcode} that the input lacks, and that is not modelled"
            )
    if not any(example.with_unequal(a, b) for a, b in pairs):
        return "the functions compute a value in different ways, which may come to the same"
    return None


def _undefined(side: Side) -> set[str]:
    """The registers that are said to be undefined on the way. Predication says so of those that it writes."""
    instrs = filter(None, (side.step.instr, *(event.step.instr for event in side.events())))
    return {
        op.reg
        for mi in instrs
        for op in mi.operands
        if mi.opcode == "IMPLICIT_DEF"
        or (op.flags & UNDEF and (not op.is_implicit or mi.is_call or mi.is_return))
    }


def _is_memory(term: Symbolic) -> bool:
    return term.operator is EFFECT or (term.operator is INPUT and term.number == MEMORY)


def _divergences(old: Symbolic, new: Symbolic) -> Iterator[tuple[Symbolic, Symbolic]]:
    """The innermost terms in which two differ, through the uninterpreted operators that they share."""
    seen, work = set(), [(old, new)]
    while work:
        a, b = pair = work.pop()
        if a is b or pair in seen:
            continue
        seen.add(pair)
        is_alike = a.operator is b.operator and a.args and len(a.args) == len(b.args)
        if not is_alike or a.operator is EFFECT or (not a.operator.opcode and a.args[0].operator is EFFECT):
            yield pair
        elif not (a.operator.commutes and Counter(a.args) == Counter(b.args)):
            work += [] if a.operator.evaluate else zip(a.args, b.args, strict=True)
            yield from [pair] * bool(a.operator.evaluate)


def _doubt_twins(before: Side, after: Side) -> str | None:
    """A branch on a value that merely looks different would have led the functions apart."""
    ours, theirs = (
        {e.term for e in side.events() if e.step.kind is StepKind.COMPUTE} for side in (before, after)
    )

    def outline(term: Symbolic) -> Hashable:
        if term.operator.opcode and term.args and _is_memory(term.args[-1]):
            return term.operator, term.args[:-1]
        return (term.operator, frozenset(term.args)) if term.operator.commutes else term

    alone = {outline(term) for term in ours - theirs}
    for term in theirs - ours:
        if term.operator.opcode and outline(term) in alone:
            return (
                f"the output's {term.operator.opcode} has moved past an effect, or has its operands swapped"
            )
    return None


def _doubt_trap(load: TakenStep, before: Side) -> str | None:
    for event in before.events():
        if event.step.may_trap and event.term.operator is load.term.operator:
            if event.term.args[:-1] == load.term.args[:-1]:
                return "the output repeats a load, and the address may no longer be valid"
    return None


def _upcoming(step: Step | None) -> Iterator[Apply]:
    """Of the next few effects, predicated or not."""
    for _ in range(_LOOK_AHEAD):
        if step and step.is_effect and isinstance(step.value, Apply):
            yield step.value
        step = step and (step.taken if step.taken and step.taken.instr else step.next)


def _doubt_effects(before: Side, after: Side) -> str | None:
    instrs = [side.step.instr for side in (before, after) if side.step.instr]
    for mi in instrs:
        if mi.is_conditional_branch and mi.names_a_block:
            return f"the condition of {mi.opcode} is not modelled"
    if len(instrs) == 2 and any(
        e.term is after.term and not (e.step.is_effect or e.step.kind is StepKind.MOVE)
        for e in before.events()
    ):
        return f"the output's {instrs[1].opcode} counts as a side effect, and the input's does not"
    ours, theirs = list(_upcoming(before.step)), list(_upcoming(after.step))
    if all(mi.has(mcid.MAY_STORE) and not mi.is_call for mi in instrs) and ours and theirs:
        is_swapped = ours[0] != theirs[0] and ours[0] in theirs and theirs[0] in ours
        is_named = "stack." in ours[0].operator.name + theirs[0].operator.name
        if is_swapped and (is_named or not set(before.term.args).isdisjoint(after.term.args)):
            return "two stores have changed places, and may not overlap"
    return None
