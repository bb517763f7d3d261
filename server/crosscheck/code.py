"""A function's code in a normal form: what is left to compare when spelling and bookkeeping are set aside."""

from __future__ import annotations

import re
from collections import defaultdict

from ...ir.model.function import MachineFunction
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import Kind, Operand

_NUMBERED = {Kind.FRAME_INDEX, Kind.CONSTANT_POOL_INDEX, Kind.JUMP_TABLE_INDEX, Kind.METADATA}
_NUMBER = re.compile(r"(%[a-z-]+\.|!)(\d+)\S*")


class _Speller:
    """Blocks are numbered in layout order, and whatever else has a number by first use."""

    def __init__(self, function: MachineFunction, outline: bool) -> None:
        self.places = {block.id: place for place, block in enumerate(function)}
        self.numbers: defaultdict[str, dict[str, int]] = defaultdict(dict)
        self.outline = outline

    def numbered(self, prefix: str, name: str) -> str:
        known = self.numbers[prefix]
        return f"{prefix}{known.setdefault(name, len(known))}"

    def operand(self, op: Operand) -> str:
        if op.reg:
            name = self.numbered("%", op.reg) if op.is_virtual else op.reg
            return f"{name}.{op.subreg}" if op.subreg else name
        if op.kind is Kind.BLOCK:
            return f"%bb.{self.places.get(op.value, '?')}"
        if op.kind is Kind.MC_SYMBOL:
            # One without a name is like no other.
            is_unnamed = op.text.replace(" ", "") == "<mcsymbol>"
            return self.numbered("symbol.", str(len(self.numbers["symbol."])) if is_unnamed else op.text)
        if self.outline:
            return "_"
        if op.kind in _NUMBERED:
            return _NUMBER.sub(lambda match: self.numbered(match[1], match[2]), op.text)
        return str(op.value) if op.kind is Kind.IMMEDIATE and not op.text.startswith("%") else op.text

    def instr(self, mi: MachineInstr) -> str:
        explicit = [op for op in mi.operands if not op.is_implicit]
        count = next((index for index, op in enumerate(explicit) if not op.is_def), len(explicit))
        defs, uses = (", ".join(map(self.operand, ops)) for ops in (explicit[:count], explicit[count:]))
        return f"{defs}{' = ' * bool(defs)}{mi.opcode} {uses}".rstrip()


def code_of(function: MachineFunction, outline: bool = False) -> list[str]:
    """Blocks, edges, opcodes and explicit operands. An `outline` names only registers and blocks."""
    speller, lines = _Speller(function, outline), []
    for block in function:
        lines.append(f"bb.{speller.places[block.id]}:")
        if places := sorted({speller.places[succ.id] for succ in block.succs}):
            lines.append(f"  successors: {', '.join(f'%bb.{place}' for place in places)}")
        for bundle in block.instrs:
            members = (mi for mi in (bundle, *bundle.bundled) if not mi.is_debug)
            lines += (f"  {'  ' * (mi is not bundle)}{speller.instr(mi)}" for mi in members)
    return lines
