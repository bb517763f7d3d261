"""Resolves the variant scheduling classes of AArch64, X86, PowerPC and SystemZ.

LLVM chooses among them with compiled tests on the operands. The generator runs those tests on
every combination of the `traits` below, and stores for each opcode the traits that matter and
the class for each of their values.
"""

import itertools
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from .backend import built_in_backend
from .instrs import InstrDesc
from .sched import SchedClass, SchedModel, WriteLatency
from .subtarget import Subtarget

# An operand: a register ("$x0", "%3"), an immediate, or None for anything else.
Value = str | int | None

# The tests single these out, and treat the registers of one group alike.
SPECIAL_REGISTERS = {
    "$noreg": 1,
    "$wzr": 1,
    "$xzr": 1,
    "$wsp": 2,
    "$sp": 2,
    "$lr": 3,
    "$ax": 4,
    "$eax": 4,
    "$rax": 4,
}
# They compare registers only among this many leading operands.
COMPARED_OPERANDS = 3
OTHER_IMMEDIATE = 1000
_SMALL_IMMEDIATES = (0, 1, 2, 4, 8, 31)


class Resolved(NamedTuple):
    sched_class: SchedClass
    exact: bool = True


def takes_register(desc: InstrDesc, index: int) -> bool:
    info = desc.operands[index]
    return bool(info.reg_class or info.mode_reg_class) or desc.name == "COPY"


def immediate_trait(desc: InstrDesc, index: int, value: int) -> int:
    """The immediate that stands for all those that no test tells from `value`."""
    if index == 3 and desc.name.endswith(("Wrs", "Xrs")):  # a shift's kind and amount
        amount = value & 0x3F
        return value & 0xC0 | (amount if amount in (31, 63) else min(amount, 9))
    if index == 3 and desc.name.endswith(("Wrx", "Xrx", "Xrx64")):  # an extension and a shift
        return value & 0x3F
    if index >= 3 and desc.name.endswith(("roW", "roX")):  # whether an index is signed, or scaled
        return value & 1
    if index == len(desc.operands) - 1 and desc.name.startswith(("CMOV", "SETCC")):  # a condition
        return value & 0xF
    return value if value in _SMALL_IMMEDIATES else OTHER_IMMEDIATE


def _register_trait(desc: InstrDesc, value: Value) -> int:
    if not isinstance(value, str):
        return SPECIAL_REGISTERS["$noreg"]  # a stack slot as the base of an address
    if desc.name == "COPY" and value[:2] in ("$w", "$x", "$q", "$f", "$l") and value != "$wsp":
        return 5 if value[1] == "q" else 6  # a physical vector or integer register
    return SPECIAL_REGISTERS.get(value, 0)


def traits(desc: InstrDesc, operands: Sequence[Value]) -> dict[str, int]:
    found = {}
    registers = []
    for index, value in enumerate(operands[: len(desc.operands)]):
        if takes_register(desc, index):
            registers.append(index)
            found[f"register.{index}"] = _register_trait(desc, value)
        else:
            number = value if isinstance(value, int) else OTHER_IMMEDIATE
            found[f"immediate.{index}"] = immediate_trait(desc, index, number)
    for first, second in itertools.combinations([i for i in registers if i < COMPARED_OPERANDS], 2):
        found[f"same.{first}.{second}"] = int(operands[first] == operands[second])
    return found


@cache
def answering_model(model: SchedModel, opcode: str) -> tuple[SchedModel, bool] | None:
    """The model that has a rule for a variant opcode, and whether its answers hold for `model`.

    Where a fork's tables have none, that is the built-in model of the same CPU.
    """
    if model.variant_rule(opcode):
        return model, True
    backend = built_in_backend(model.backend_name)
    twins = (backend.cpus[cpu].sched for cpu in model.cpus if backend and cpu in backend.cpus)
    twin = next(twins, None)
    return (twin, twin.classes == model.classes) if twin and twin.variant_rule(opcode) else None


def resolve_class(desc: InstrDesc, operands: Sequence[Value], subtarget: Subtarget) -> Resolved:
    """Mirrors `TargetSchedModel::resolveSchedClass`, for a model that has classes.

    The result is an estimate for operands that the opcode does not allow.
    """
    model = subtarget.sched
    sched_class = model.classes[desc.sched_class]
    if not sched_class.variant:
        return Resolved(sched_class)
    source, holds = answering_model(model, desc.name) or (model, False)
    if (rule := source.variant_rule(desc.name)) is None:
        return Resolved(SchedClass(True, False, 1, (WriteLatency(1, 0),), (), ()), exact=False)
    names, cases = rule
    values = traits(desc, operands) if names else {}
    found = cases.get(",".join(str(values.get(name)) for name in names), [])
    resolved = source.classes[(found or next(iter(cases.values())))[0]]
    if not holds:
        # Another model numbers its resources and writes otherwise.
        writes = tuple(write._replace(write_id=0) for write in resolved.writes)
        resolved = resolved._replace(writes=writes, read_advances=(), resources=())
    return Resolved(resolved, exact=holds and len(found) == 1)
