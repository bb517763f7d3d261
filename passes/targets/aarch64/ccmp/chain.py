"""Two tests in a row that can leave for the same block, and whether the second can be conditional."""

from __future__ import annotations

from collections.abc import Iterator, Set
from typing import NamedTuple

from .....ir.model.function import Block
from .....ir.model.instr import DEBUG, MachineInstr
from .....ir.model.operand import DEF, Kind
from .....ir.model.ssa import incoming, phis
from .....ir.target.conditions import Code, codes_of
from ....analyses import Analyses
from ....decisions import Reason
from ....hooks.target import Branches, TargetHooks
from ....transforms.early_ifcvt.region import body, hazard, worth_telling
from ...endings import exits_of
from ..branches import ON_BIT, ON_ZERO, code_of

FLAGS = "$nzcv"
CONDITIONAL_FORMS = {
    **{
        f"{plain}{width}r{kind}": f"{conditional}{width}{kind}"
        for plain, conditional in (("SUBS", "CCMP"), ("ADDS", "CCMN"))
        for width in "WX"
        for kind in "ir"
    },
    **{f"FCMP{rest}rr": f"FCCMP{rest}rr" for rest in ("S", "D", "ES", "ED")},
}
LARGEST_IMMEDIATE = 31
_ZERO_OR_SIGN, _ALWAYS = (0, 1, 4, 5), (14, 15)


class Links(NamedTuple):
    """The blocks of `a && b` or `a || b`."""

    head: Block
    second: Block
    """It holds the second test, and only the head leads to it."""
    shared: Block
    """Where either test can send control."""


class Chain(NamedTuple):
    """The plan for folding the second test into the head."""

    links: Links
    proceeds_on: Code
    """The condition code under which the head goes on to the second test."""
    leaves_on: Code
    """The condition code under which the second test goes to the shared block."""
    compare: MachineInstr
    """What makes the second test: the instruction that sets its flags, or its `CBZ`."""


def registers_read(analyses: Analyses) -> set[str]:
    """The virtual registers that any real instruction reads."""
    instrs = (mi for block in analyses.function for mi in block.instrs if not mi.properties & DEBUG)
    return {op.reg for mi in instrs for op in mi.operands if op.reg[:1] == "%" and not op.flags & DEF}


def find_links(head: Block) -> Links | Reason:
    if len(head.succs) != 2:
        return Reason("no-second-test", detail=Reason("ccmp-ways", head, count=len(head.succs)))
    detail = Reason("ccmp-no-test-follows", ways=head.succs[:])
    for second, shared in (head.succs, head.succs[::-1]):
        if second is head or len(second.succs) != 2:
            continue
        if shared in second.succs and len(second.preds) == 1:
            return Links(head, second, shared)
        if shared in second.succs:
            other = next((pred for pred in second.preds if pred is not head), head)
            return Reason("second-test-shared", second, other=other, shared=shared)
        if len(second.preds) == 1 and second.conditional_branches():
            detail = Reason("ccmp-tests-part", second, exits=second.succs[:], other=shared)
    return Reason("no-second-test", detail=detail)


def plan_chain(links: Links, hooks: TargetHooks, read: Set[str]) -> Chain | list[Reason]:
    """The plan for chaining the two tests, or else every reason that forbids it."""
    head, second, shared = links
    first_exits, last_exits = exits_of(head, hooks), exits_of(second, hooks)
    reasons = [
        reason
        for block, exits in ((head, first_exits), (second, last_exits))
        if (reason := _why_no_code(block, exits))
    ]
    compare = None if _why_no_code(second, last_exits) else _second_compare(second, read)
    if isinstance(compare, Reason):
        reasons.append(compare)
    reasons += _differences(links)
    reasons += [
        Reason("chain-live-ins", block, regs=[live.reg for live in block.live_ins])
        for block in (shared, second)
        if block.live_ins
    ]
    reasons += _hazards(second)
    if reasons or not isinstance(compare, MachineInstr):
        return reasons
    codes = codes_of(hooks.subtarget.backend)
    return Chain(
        links, codes[_code_towards(second, first_exits)], codes[_code_towards(shared, last_exits)], compare
    )


def _code_towards(block: Block, exits: Branches) -> int:
    assert exits.condition
    return code_of(exits.condition) ^ (exits.taken is not block)


def _why_no_code(block: Block, exits: Branches) -> Reason | None:
    """A `CCMP` can hang only on a condition code, and yields only flags."""
    condition = exits.condition
    if condition is None or {exits.taken, exits.other} != set(block.succs) or code_of(condition) in _ALWAYS:
        return Reason("chain-unanalyzable", block)
    if condition.opcode in ("Bcc", *ON_ZERO):
        return None
    rule = "ccmp-bit-test" if condition.opcode in ON_BIT else "ccmp-compare-and-branch"
    return Reason("test-sets-no-flags", block.terminators()[0], rule=rule)


def _uses_flags(mi: MachineInstr, *, writing: bool) -> bool:
    return any(op.reg == FLAGS and op.is_def == writing for op in mi.operands)


def _second_compare(second: Block, read: Set[str]) -> MachineInstr | Reason | None:
    """None where the flags are live-in, which is a reason of its own."""
    branch, code = second.terminators()[0], [mi for mi in body(second) if not mi.is_debug]
    writers = [mi for mi in code if _uses_flags(mi, writing=True)]
    if branch.opcode in ON_ZERO:
        compare = branch
    elif writers:
        compare = writers.pop()
        if reason := _why_not_conditional(compare, read):
            return reason
        after = code[code.index(compare) + 1 :]
        if reader := next((mi for mi in after if _uses_flags(mi, writing=False)), None):
            return Reason("flags-read-again", reader, compare=compare)
    else:
        return None if second.live_ins else Reason("chain-unanalyzable", second)
    return Reason("flags-overwritten", writers[0]) if writers else compare


def _why_not_conditional(compare: MachineInstr, read: Set[str]) -> Reason | None:
    opcode, operands = compare.opcode, compare.operands
    if opcode not in CONDITIONAL_FORMS:
        return Reason("no-conditional-compare", compare, rule=_kind_of(opcode))
    if opcode.startswith("F"):
        return None
    if opcode.endswith("ri"):
        value = operands[2].value << operands[3].value
        if operands[2].kind is not Kind.IMMEDIATE or operands[3].value or value > LARGEST_IMMEDIATE:
            signed = f"{'-' * opcode.startswith('ADDS')}{value}"
            return Reason("immediate-too-large", compare, value=signed, limit=LARGEST_IMMEDIATE)
    result = operands[0]
    if result.reg in read or (result.is_physical and result.reg not in ("$wzr", "$xzr")):
        return Reason("compare-result-used", compare, reg=result.reg)
    return None


def _kind_of(opcode: str) -> str:
    if opcode.startswith(("ANDS", "BICS")):
        return "ccmp-tests-bits"
    if opcode.startswith(("SUBS", "ADDS")):
        return "ccmp-shifted"
    if opcode.startswith("FCMP"):
        return "ccmp-fp-zero" if opcode.endswith("ri") else "ccmp-fp-half"
    return "ccmp-chained" if opcode.startswith(("CCM", "FCCMP")) else "ccmp-other-writer"


def tuned_test(block: Block, analyses: Analyses) -> MachineInstr | None:
    """Arithmetic whose result is tested for zero or its sign, as aarch64-cond-br-tuning leaves it."""
    codes = [mi.operands[0].value for mi in block.terminators()[:1] if mi.opcode == "Bcc"]
    setter = next((mi for mi in reversed(block.instrs) if _uses_flags(mi, writing=True)), None)
    if not (setter and codes and codes[0] in _ZERO_OR_SIGN):
        return None
    return setter if setter.desc.num_defs and setter.operands[0].reg in analyses.get(registers_read) else None


def _differences(links: Links) -> Iterator[Reason]:
    """One edge will stand for two, so the shared block must not care which it was entered by."""
    for phi in phis(links.shared):
        first, last = (phi.operands[incoming(phi, pred) or 0].reg for pred in (links.head, links.second))
        if first != last:
            yield Reason("phi-tells-tests-apart", phi, first=first, last=last, second=links.second)


def _hazards(second: Block) -> list[Reason]:
    return worth_telling(hazard(mi) for mi in body(second) if not mi.is_debug)
