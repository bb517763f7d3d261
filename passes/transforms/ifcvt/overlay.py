"""How a diamond's two arms lie in one block: what they share runs once, and the rest under two guards."""

from collections.abc import Sequence

from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEAD, KILL, NOREG, UNDEF
from ...edit.plan import Segment, rebranched
from ...edit.quirks import Quirks
from ...hooks.target import Condition, PredicationHooks
from ..folding.edit import combined
from .candidate import Candidate
from .facts import BlockFacts

Code = Sequence[MachineInstr]


def overlay(
    hooks: PredicationHooks,
    quirks: Quirks,
    head: Block,
    candidate: Candidate,
    ways: Sequence[tuple[BlockFacts, Condition]],
) -> list[Segment]:
    """`ways` are the arms with their guards, in the order in which they will run."""
    (first, first_guard), (second, second_guard) = ways
    prefix, suffix = candidate.shared_prefix, candidate.shared_suffix
    a: Code = first.block.instrs
    b: Code = second.block.instrs
    if not quirks.shared_code_keeps_claims:
        a, b = _reconciled(a, b, prefix, suffix), _reconciled(b, a, prefix, suffix)

    # The first arm supplies the shared start, and the second the shared end.
    start = _past(a, prefix) or _next_real(a, 0)
    shared_start, a = a[:start], a[start:]
    a = a[: _before(a, suffix, past_branches=True)]
    b = b[_next_real(b, _past(b, prefix)) :]
    if second.analyzable:
        b = rebranched(second.block, hooks, code=b)
    end = _before(b, suffix, past_branches=not second.analyzable)
    bare = _overwritten(hooks, a, b[:end]) if quirks.first_arm_runs_bare else 0
    if end == len(b) and _leaves_unguarded(hooks, b) and (not second.analyzable or _terminators(a)):
        # Control gets that far only on the second arm's way, and a block should end unconditionally.
        end -= 1

    unseen = quirks.moved_code_is_unseen
    return [
        Segment(head, shared_start, opaque=not hooks.function.tracks_liveness),
        Segment(first.block, a[:bare], opaque=unseen),
        Segment(first.block, a[bare:], first_guard, unseen),
        Segment(second.block, b[:end], second_guard, unseen),
        Segment(second.block, b[end:], opaque=True),
    ]


def _past(code: Code, count: int) -> int:
    """The index just past `count` instructions that are not debug ones."""
    return [index for index, mi in enumerate(code) if not mi.is_debug][count - 1] + 1 if count else 0


def _next_real(code: Code, start: int) -> int:
    return next((index for index in range(start, len(code)) if not code[index].is_debug), len(code))


def _before(code: Code, count: int, past_branches: bool) -> int:
    """Where the last `count` instructions start."""
    end = len(code)
    while past_branches and end and (code[end - 1].is_branch or code[end - 1].is_debug):
        end -= 1
    return end - _past(code[:end][::-1], count)


def _terminators(code: Code) -> list[MachineInstr]:
    return [mi for mi in code if mi.is_terminator]


def _leaves_unguarded(hooks: PredicationHooks, code: Code) -> bool:
    return any(not hooks.is_predicated(mi) for mi in _terminators(code)[:1])


def _reconciled(code: Code, twin: Code, prefix: int, suffix: int) -> Code:
    """With only those claims on its shared instructions that the other arm makes too."""
    own, other = ([i for i, mi in enumerate(c) if not (mi.is_debug or mi.is_branch)] for c in (code, twin))
    result = list(code)
    for nth in (*range(prefix), *range(-suffix, 0)):
        result[own[nth]] = combined(code[own[nth]], twin[other[nth]], DEAD | KILL | UNDEF)
    return result


def _overwritten(hooks: PredicationHooks, first: Code, second: Code) -> int:
    """How many instructions at the start of the first arm write only what the second sets before reading."""
    if not hooks.profitable_to_unpredicate:
        return 0
    first_touch_writes: dict[str, bool] = {}
    for mi in second:
        operands = [op for op in mi.operands if op.reg and op.reg != NOREG and not mi.is_debug]
        for op in sorted(operands, key=lambda op: op.is_def):
            if first_touch_writes.setdefault(op.reg, op.is_def) == op.is_def:
                for part in hooks.registers.with_sub_regs(op.reg):
                    first_touch_writes[part] = op.is_def or first_touch_writes.get(part, False)

    def is_harmless(mi: MachineInstr) -> bool:
        written = (op.reg for op in mi.operands if op.is_def and op.reg != NOREG)
        return mi.is_debug or (mi.is_safe_to_speculate and all(map(first_touch_writes.get, written)))

    return next((index for index, mi in enumerate(first) if not is_harmless(mi)), len(first))
