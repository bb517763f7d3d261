"""The branches that `finalize-isel` makes on RISC-V. The rules are those of emitSelectPseudo."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import KILL, Operand, register
from ....ir.model.ssa import Values
from ....ir.target import mcid
from ...hooks.expansion import ARM, Ladder, following, next_real
from ...hooks.target import Condition, TargetHooks
from .opcodes import INTEGER_SELECT, SELECTS, ZERO, branch_on

_COMPARED, _TRUE, _FALSE = slice(1, 4), 4, 5
_IMMOVABLE = mcid.UNMODELED_SIDE_EFFECTS | mcid.MAY_LOAD | mcid.MAY_STORE | mcid.USES_CUSTOM_INSERTER
# The suffix of the floating-point type, and that of an integer wide enough for its whole part.
ROUNDINGS = {"PseudoFROUND_H": ("H", "W"), "PseudoFROUND_S": ("S", "W"), "PseudoFROUND_D": ("D", "L")}


def select_ladder(code: Sequence[MachineInstr], index: int) -> Ladder:
    first, (second, between) = code[index], next_real(code, index)
    if second and _is_cascade(first, second):
        inputs = [(second.operands[_TRUE], 0), (first.operands[_TRUE], 1), (first.operands[_FALSE], ARM)]
        return Ladder([first, second], [branch_on(second), branch_on(first)], {second: inputs}, sunk=between)
    places = _sharing_a_branch(code, index) if first.operands[2].reg else []
    pseudos = [code[place] for place in places] or [first]
    phis = {mi: [(mi.operands[_TRUE], 0), (mi.operands[_FALSE], ARM)] for mi in pseudos}
    return Ladder(pseudos, [branch_on(first)], phis, sunk=[m for p in places for m in _describing(code, p)])


def _is_cascade(first: MachineInstr, second: MachineInstr) -> bool:
    """`second ? a : (first ? b : c)`, of floating-point values. The three meet in one PHI."""
    if first.opcode != second.opcode or first.opcode == INTEGER_SELECT or not first.operands[2].reg:
        return False
    inner = second.operands[_FALSE]
    return inner.reg == first.operands[0].reg and bool(inner.flags & KILL)


def _sharing_a_branch(code: Sequence[MachineInstr], index: int) -> list[int]:
    """The places of the selects on the same condition. Whatever stands between them must be able to run
    before all of them: it has no effects, and reads none of their results."""
    condition = [op.identity() for op in code[index].operands[_COMPARED]]
    places, results = [index], {code[index].operands[0].reg}
    for place, mi in enumerate(following(code, index), index + 1):
        if mi.is_debug:
            continue
        if any(op.reg in results for op in mi.operands):
            break
        if mi.opcode in SELECTS and [op.identity() for op in mi.operands[_COMPARED]] == condition:
            places.append(place)
            results.add(mi.operands[0].reg)
        elif mi.has(_IMMOVABLE) or mi.opcode.startswith("ADJCALLSTACK"):
            break
    return places


def _describing(code: Sequence[MachineInstr], index: int) -> list[MachineInstr]:
    """The debug values that directly follow an instruction, and describe its result."""
    debug_values = takewhile(lambda mi: mi.opcode.startswith("DBG_VALUE"), following(code, index))
    return [mi for mi in debug_values if any(op.reg == code[index].operands[0].reg for op in mi.operands)]


def rounding_ladder(pseudo: MachineInstr, hooks: TargetHooks, values: Values) -> Ladder:
    """`floor` and its kin round by way of an integer, unless the value is too large for one (emitFROUND)."""
    result, source, largest, mode = pseudo.operands[:4]
    (real, whole), location = ROUNDINGS[pseudo.opcode], pseudo.debug_location
    flags = tuple(flag for flag in pseudo.flags if flag == "nofpexcept")
    code: list[MachineInstr] = []

    def emit(opcode: str, reg: str, *inputs: Operand) -> Operand:
        mi = hooks.build(opcode, (values.defining(reg), *inputs), location)
        code.append(replace(mi, flags=flags) if mi.has(mcid.MAY_RAISE_FP_EXCEPTION) else mi)
        return register(reg)

    source, largest = register(source.reg), register(largest.reg)
    magnitude = emit(f"FSGNJX_{real}", values.create_like(result.reg), source, source)
    fits = emit(f"FLT_{real}", values.create("gpr"), magnitude, largest)
    integer = emit(f"FCVT_{whole}_{real}", values.create("gpr"), source, mode)
    rounded = emit(f"FCVT_{real}_{whole}", values.create_like(result.reg), integer, mode)
    signed = emit(f"FSGNJ_{real}", values.create_like(result.reg), rounded, source)
    test = Condition((fits, register(ZERO)), "BEQ")
    return Ladder([pseudo], [test], {pseudo: [(source, 0), (signed, ARM)]}, prelude=code[:2], arm=code[2:])
