"""Opcode descriptors, as in LLVM's `MCInstrDesc`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from .tables import Table

# Values of `OperandInfo.type`. Those from OPERAND_FIRST_TARGET on belong to the target.
OPERAND_UNKNOWN = 0
OPERAND_IMMEDIATE = 1
OPERAND_REGISTER = 2
OPERAND_MEMORY = 3
OPERAND_PCREL = 4
OPERAND_FIRST_GENERIC = 6
OPERAND_LAST_GENERIC = 11
OPERAND_GENERIC_IMM = 12
OPERAND_FIRST_TARGET = 13


class OperandInfo(NamedTuple):
    """What an opcode expects of one explicit operand."""

    type: int
    reg_class: str | None
    is_predicate: bool
    is_optional_def: bool
    tied_to: int | None
    early_clobber: bool
    # Set instead of `reg_class` where the class depends on the hardware mode, as for x86
    # addresses. It is the class in the mode that the tables were generated for: 64-bit.
    mode_reg_class: str | None = None


@dataclass(frozen=True, slots=True, eq=False)
class InstrDesc:
    """One opcode. A back end has one object for each, so they compare by identity."""

    name: str
    number: int
    flags: int = field(repr=False)
    ts_flags: int = field(repr=False)
    size: int = field(repr=False)
    num_defs: int = field(repr=False)
    operands: tuple[OperandInfo, ...] = field(repr=False)
    implicit_uses: tuple[str, ...] = field(repr=False)
    implicit_defs: tuple[str, ...] = field(repr=False)
    sched_class: int = field(repr=False)
    # The first predicate operand, whether or not the opcode is predicable.
    predicate_index: int | None = field(repr=False)


class InstrInfo:
    """A back end's opcodes. Descriptors are built when first asked for."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.names: tuple[str, ...] = tuple(table["names"])
        # The names that may stand in `target-flags(...)`, with their values.
        self.direct_flags: Mapping[str, int] = table["direct_flags"]
        self.bitmask_flags: Mapping[str, int] = table["bitmask_flags"]
        self._numbers = {name: number for number, name in enumerate(self.names)}
        self._built: dict[str, InstrDesc] = {}

    def get(self, name: str) -> InstrDesc | None:
        desc = self._built.get(name)
        if desc is None and name in self._numbers:
            desc = self._built.setdefault(name, self._build(self._numbers[name]))
        return desc

    def _build(self, number: int) -> InstrDesc:
        table = self._table
        flags, ts_flags, size = table["traits"][table["traits_of"][number]]
        num_defs, operand_ids, uses, defs = table["signatures"][table["signature_of"][number]]
        operands = tuple(OperandInfo(*table["operands"][id_]) for id_ in operand_ids)
        return InstrDesc(
            name=self.names[number],
            number=number,
            flags=flags,
            ts_flags=ts_flags,
            size=size,
            num_defs=num_defs,
            operands=operands,
            implicit_uses=tuple(uses),
            implicit_defs=tuple(defs),
            sched_class=table["sched_class_of"][number],
            predicate_index=next((i for i, op in enumerate(operands) if op.is_predicate), None),
        )
