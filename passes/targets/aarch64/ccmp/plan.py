"""The plan for a chain: the head takes in the second test, whose compare becomes conditional."""

from dataclasses import replace

from .....ir.model.function import Block
from .....ir.model.instr import MachineInstr
from .....ir.model.operand import DEAD, Operand, immediate
from .....ir.model.ssa import Values, all_incoming, phis
from ....edit.edges import Edges
from ....edit.plan import Plan, Segment, follower
from ....edit.quirks import QUIRKS
from ....hooks.target import Condition, TargetHooks
from ....transforms.folding.edit import branch_location
from ...endings import exits_of, relocated
from ..branches import ON_ZERO, code_of
from .chain import CONDITIONAL_FORMS, Chain

# The one bit of NZCV that makes each condition hold. The others hold with all four clear.
_SATISFYING = {"mi": 8, "lt": 8, "eq": 4, "le": 4, "hs": 2, "hi": 2, "vs": 1}


def conditional_opcode(compare: MachineInstr) -> str:
    return CONDITIONAL_FORMS.get(compare.opcode) or f"CCMP{_width(compare)}i"


def plan_for(chain: Chain, hooks: TargetHooks, values: Values) -> Plan:
    """It may create a virtual register and narrow classes, but leaves the function's code alone."""
    (head, second, shared), compare = chain.links, chain.compare
    first_branch, exits = head.terminators()[0], exits_of(second, hooks)
    first_test = [_zero_test(first_branch, hooks, values)] if first_branch.opcode in ON_ZERO else []
    second_test = [_conditional(chain, hooks, values)]
    if compare.opcode in ON_ZERO:
        assert exits.condition
        on_flags = immediate(code_of(exits.condition))
        exits = exits._replace(condition=Condition((on_flags,), "Bcc", compare.line))
        second_test += [
            hooks.build("Bcc", (on_flags, compare.operands[1]), compare.debug_location, compare.line)
        ]
    code = [new for mi in second.instrs for new in (second_test if mi is compare else [mi])]
    following = follower(head, () if hooks.given[QUIRKS].chained_test_keeps_its_place else (second,))
    kept, branches = relocated(second, code, exits, following, hooks)
    return Plan(
        head,
        [Segment(head, first_test), Segment(second, kept)],
        branches,
        Edges.of(head).through(second).normalized(),
        retired=[second],
        rewritten={shared: _without_inputs(shared, second)},
        location=branch_location(second),
    )


def _width(branch: MachineInstr) -> str:
    return branch.opcode[-1]


def _fitted(
    opcode: str, operands: list[Operand], like: MachineInstr, hooks: TargetHooks, values: Values
) -> MachineInstr:
    """A new instruction, with its virtual registers narrowed to the classes that it takes."""
    mi = hooks.build(opcode, operands, like.debug_location)
    for op, info in zip(mi.operands, mi.desc.operands, strict=False):
        if op.is_virtual and info.reg_class and not op.subreg:
            values.constrain(op.reg, info.reg_class)
    return mi


def _zero_test(branch: MachineInstr, hooks: TargetHooks, values: Values) -> MachineInstr:
    """Sets the flags for what a `CBZ` tested by itself."""
    unused = values.defining(values.create("gpr64" if _width(branch) == "X" else "gpr32"))
    operands = [unused.with_flag(DEAD), branch.operands[0], immediate(0), immediate(0)]
    return _fitted(f"SUBS{_width(branch)}ri", operands, branch, hooks, values)


def _conditional(chain: Chain, hooks: TargetHooks, values: Values) -> MachineInstr:
    """Where the first test decides, it makes up flags that lead to the shared block."""
    compare, is_branch = chain.compare, chain.compare.opcode in ON_ZERO
    inputs = (
        (compare.operands[0], immediate(0)) if is_branch else compare.operands[compare.desc.num_defs :][:2]
    )
    operands = [
        *inputs,
        immediate(_SATISFYING.get(chain.leaves_on.name, 0)),
        immediate(chain.proceeds_on.value),
    ]
    ccmp = _fitted(conditional_opcode(compare), operands, compare, hooks, values)
    return ccmp if is_branch else replace(ccmp, line=compare.line)


def _without_inputs(block: Block, pred: Block) -> list[MachineInstr]:
    """The block's code, once that predecessor is gone."""
    code = block.instrs[:]
    for place, phi in enumerate(phis(block)):
        gone = {index + half for index in all_incoming(phi, pred) for half in (0, 1)}
        code[place] = phi.with_operands(op for i, op in enumerate(phi.operands) if i not in gone)
    return code
