"""The cases of a `switch` of LLVM IR."""

from __future__ import annotations

from itertools import pairwise

from .blocks import IRDefinition, IRInstruction
from .hammocks import body_of

_LITERALS = {"true": 1, "false": 0}


def case_values(switch: IRInstruction) -> dict[str, list[int]]:
    """The sorted case values for each destination. The default's block is listed only for explicit cases."""
    found: dict[str, list[int]] = {}
    for value, label in switch.operation.cases:
        found.setdefault(label, []).append(
            _LITERALS[value.text] if value.text in _LITERALS else int(value.text)
        )
    return {label: sorted(values) for label, values in found.items()}


def runs_in(values: list[int]) -> int:
    """How many ranges these sorted values make."""
    return 1 + sum(high > low + 1 for low, high in pairwise(values))


def has_default(definition: IRDefinition, switch: IRInstruction) -> bool:
    """Whether the default can be reached. It is `unreachable` where the cases cover every possible value."""
    return definition.block_named[switch.operation.labels[0]].instructions[0].opcode != "unreachable"


def working_case(definition: IRDefinition, label: str, switch: IRInstruction) -> IRInstruction | None:
    """An instruction by which a case does more than give constants to PHIs. A lookup table cannot do that."""
    tested = set(switch.operation.uses)
    for target in case_values(switch):
        block, source = definition.block_named[target], label
        if set(definition.predecessors[target]) == {label}:
            # What follows from the tested value alone is a constant in each case.
            known = set(tested)
            for instruction in body_of(block):
                if instruction.opcode in ("call", "load", "store") or not known.issuperset(
                    instruction.operation.uses
                ):
                    return instruction
                known.add(instruction.result)
            if len(block.successors) != 1:
                return block.terminator
            block, source = definition.block_named[block.successors[0]], target
        else:
            known = tested
        for phi in (i for i in block.instructions if i.opcode == "phi"):
            if any(v.is_local and v.name not in known for v, to in phi.operation.incoming if to == source):
                return phi
    return None
