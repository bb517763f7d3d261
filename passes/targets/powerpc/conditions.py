"""PowerPC's conditions. As in LLVM, each is two operands: a code, and the register that it tests.

The register is a condition register field, one bit of a field, or the count register.
"""

from ....ir.model.operand import immediate
from ....ir.target.conditions import code_names
from ...hooks.target import Condition

COUNT_REGISTERS = ("$ctr", "$ctr8")
# The codes for the count register, which the branch decrements before it tests.
COUNT_ZERO, COUNT_NONZERO = 0, 1
BIT_SET, BIT_UNSET = 1024, 1025

# The code for a field holds the bit's number from bit 5 on, the value to branch on, and a hint.
_IF_SET, _HAS_HINT, _LIKELY = 8, 2, 1
_NAMES = code_names("PowerPC")
_IMPLIED_BY = {"le": ("lt", "eq"), "ge": ("gt", "eq")}


def code_of(condition: Condition) -> int:
    return condition.operands[0].value


def counts(condition: Condition) -> bool:
    return condition.operands[1].reg in COUNT_REGISTERS


def opposite(condition: Condition) -> Condition:
    code = code_of(condition)
    if counts(condition) or code in (BIT_SET, BIT_UNSET):
        code ^= 1
    else:
        code ^= _IF_SET | (_LIKELY if code & _HAS_HINT else 0)
    return condition._replace(operands=(immediate(code), condition.operands[1]))


def name(condition: Condition) -> str:
    code, reg = code_of(condition), condition.operands[1].reg.removeprefix("$")
    if counts(condition):
        return "dnz" if code == COUNT_NONZERO else "dz"
    if code in (BIT_SET, BIT_UNSET):
        return reg if code == BIT_SET else f"!{reg}"
    test = _NAMES.get(code & ~(_HAS_HINT | _LIKELY), str(code))
    return test if reg == "cr0" else f"{test} {reg}"


def subsumes(wide: Condition, narrow: Condition) -> bool:
    if counts(wide) or wide.operands[1].reg != narrow.operands[1].reg:
        return False
    implying = _IMPLIED_BY.get(_NAMES.get(code_of(wide), ""), ())
    return code_of(wide) == code_of(narrow) or _NAMES.get(code_of(narrow)) in implying
