"""Prints a function in llc's own spelling, whatever the text had, for CHECK lines to match."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from ..model import probability
from ..model.function import Block, MachineFunction
from ..model.instr import INLINE_ASM, MachineInstr
from ..model.operand import DEF, IMPLICIT, RENAMABLE, Kind, Operand, immediate
from ..model.virtual_registers import declared_classes, spelled_class
from ..target import mcid
from ..target.conditions import code_names
from ..target.instrs import OPERAND_FIRST_GENERIC, OPERAND_LAST_GENERIC
from .printer import print_function, spell_label, spell_live_in
from .section import Section

_TYPE = re.compile(r"\((?!tied-def)[^()]*\)")
_ARM = code_names("ARM")
_SLOT = re.compile(r"(%(?:fixed-)?stack\.\d+)[-\w.$]*")
_LISTS = {"registers": "%", "stack": "%stack.", "fixedStack": "%fixed-stack."}
_ASM_TRAITS = {1: "sideeffect", 8: "mayload", 16: "maystore", 32: "isconvergent", 2: "alignstack"}
_TIE = re.compile(r"\(tied-def (\d+)\)")


class Printed(NamedTuple):
    text: str
    """Without the indentation that the whole body has, and without a line end."""
    row: int | None = None
    """The source line of its instruction."""


def _virtual_registers(function: MachineFunction) -> list[str]:
    return [
        op.reg for block in function for mi in block.instrs for op in mi.bundle_operands() if op.is_virtual
    ]


def new_names(original: MachineFunction, changed: MachineFunction) -> dict[str, str]:
    """What llc calls the virtual registers and stack objects once it has read and changed a function.

    It numbers them as it meets them, and fixed objects backwards. A named register uses up a number.
    """
    header = original.header
    met = [
        *declared_classes(header),
        *(str(entry.get("virtual-reg", "")) for entry in header.records("liveins")),
    ]
    met += _virtual_registers(original)
    met += sorted(_virtual_registers(changed), key=lambda reg: (len(reg), reg))
    order = dict.fromkeys(filter(None, met))
    names = {reg: f"%{number}" if reg[1:].isdecimal() else reg for number, reg in enumerate(order)}
    for number, slot in enumerate(header.records("stack")):
        name = str(slot.get("name", ""))
        names[f"%stack.{slot.get('id')}"] = f"%stack.{number}{'.' * bool(name)}{name}"
    for number, slot in enumerate(reversed(header.records("fixedStack"))):
        names[f"%fixed-stack.{slot.get('id')}"] = f"%fixed-stack.{number}"
    return names


def print_body(
    function: MachineFunction, names: Mapping[str, str] | None = None, simplify: bool = False
) -> list[Printed]:
    """`names` come from `new_names`. `simplify` leaves out what llc would infer, as `-simplify-mir` does."""
    printer = _Printer(function, names, simplify)
    return [line for block in function for line in (Printed(""), *printer.block(block))][1:]


def print_as_llc(
    section: Section, original: MachineFunction, function: MachineFunction, simplify: bool
) -> str:
    """The whole section, without comments. Its keys keep their spelling."""
    names = new_names(original, function)
    updated = Section(tuple(print_function(section, original, function, as_llc=True)))
    lines = ["---"]
    for key, rows in updated.header.spans.items():
        text = "".join(line for row in rows if not (line := updated.lines[row]).lstrip().startswith("#"))
        lines += _renamed(key, text, names).rstrip().splitlines()
    body = (f"  {line.text}" for line in print_body(function, names, simplify))
    return "\n".join([*lines, "body:             |", *body, "...", ""])


def _renamed(key: str, text: str, names: Mapping[str, str]) -> str:
    def number(found: re.Match[str]) -> str:
        return found[1] + str(re.findall(r"\d+", names.get(sigil + found[2], found[2]))[0])

    if sigil := _LISTS.get(key, ""):
        text = re.sub(r"((?<![-\w])id: +)(\d+)", number, text)
    return re.sub(r"(?<=')(%(?:stack\.)?\d+)[^']*", lambda found: names.get(found[1], found[0]), text)


class _Printer:
    def __init__(self, function: MachineFunction, names: Mapping[str, str] | None, simplify: bool) -> None:
        self.function, self.simplify = function, simplify
        self.names_conditions = bool(function.subtarget and function.subtarget.backend.name == "ARM")
        self.slots = {old: new for old, new in (names or {}).items() if _SLOT.match(old)}
        self.registers = {old: new for old, new in (names or {}).items() if old not in self.slots}
        self.classes = declared_classes(function.header)
        self.types: dict[str, str] = {}
        self.defined: set[str] = set()
        virtual = [
            op for block in function for mi in block.instrs for op in mi.bundle_operands() if op.is_virtual
        ]
        for op in virtual:
            if (name := spelled_class(op)) and (op.is_def or op.reg not in self.classes):
                self.classes[op.reg] = name
            if found := _TYPE.search(op.text):
                self.types[op.reg] = found[0]
            if op.is_def:
                self.defined.add(op.reg)

    def block(self, block: Block) -> Iterator[Printed]:
        yield Printed(spell_label(block, block.number))
        head = [*self.successors(block)]
        if block.live_ins:
            head.append(f"liveins: {', '.join(map(spell_live_in, block.live_ins))}")
        yield from (Printed(f"  {line}") for line in head)
        if head and block.instrs:
            yield Printed("")
        for mi in block.instrs:
            yield Printed(f"  {self.instruction(mi)}{' {' * bool(mi.bundled)}", mi.line)
            yield from (Printed(f"    {self.instruction(member)}", member.line) for member in mi.bundled)
            if mi.bundled:
                yield Printed("  }")

    def successors(self, block: Block) -> Iterator[str]:
        probs = probability.resolve(block.probs)
        is_even = len(probs) < 2 or probability.normalize(probs) == probability.normalize([None] * len(probs))
        is_implied = [succ.id for succ in block.succs] == block.implied_successors()
        if (block.succs and not self.simplify) or not is_even or not is_implied:
            weighted = not (self.simplify and is_even)
            edges = (
                f"%bb.{s.number}" + f"(0x{p:08x})" * weighted for s, p in zip(block.succs, probs, strict=True)
            )
            yield f"successors: {', '.join(edges)}".rstrip()

    def instruction(self, mi: MachineInstr) -> str:
        ties = {
            index: int(tie[1])
            for index, op in enumerate(mi.operands)
            if op.reg and (tie := _TIE.search(op.text))
        }
        usual = {
            index: info.tied_to for index, info in enumerate(mi.desc.operands) if info.tied_to is not None
        }
        operands, leads = [], True
        for index, op in enumerate(mi.operands):
            leads = leads and op.flags & (DEF | IMPLICIT) == DEF
            op = self.operand(mi, index, leads)
            if index in ties and ties != usual:
                op = op._replace(text=re.sub(r"^(:[\w.]+)?", rf"\g<0>(tied-def {ties[index]})", op.text))
            operands.append(op)
        return str(
            replace(mi, operands=tuple(operands), memory=tuple(map(self.with_slots, mi.memory)), text=None)
        )

    def operand(self, mi: MachineInstr, index: int, leads: bool) -> Operand:
        op = mi.operands[index]
        if op.is_virtual:
            shows_class = leads or op.reg not in self.defined
            suffix = f":{self.classes.get(op.reg, '_')}" * shows_class
            suffix += self.types.get(op.reg, "") * _shows_type(mi, index)
            return op._replace(reg=self.registers.get(op.reg, op.reg), text=suffix).with_flag(
                RENAMABLE, False
            )
        if op.reg:
            is_pinned = mi.desc.flags & (
                mcid.EXTRA_DEF_REG_ALLOC_REQ if op.is_def else mcid.EXTRA_SRC_REG_ALLOC_REQ
            )
            return op._replace(text="", flags=op.flags & ~RENAMABLE if is_pinned else op.flags)
        if op.kind is Kind.BLOCK:
            target = self.function.blocks.get(op.value)
            return op._replace(text=f"%bb.{target.number if target else -1}")
        if op.kind is Kind.IMMEDIATE and not mi.has(INLINE_ASM) and op.text[:1] != "%":
            is_condition = (
                self.names_conditions and index == mi.desc.predicate_index and mi.desc.flags & mcid.PREDICABLE
            )
            comment = f"CC::{_ARM[op.value]}" if is_condition and op.value in _ARM else ""
            return op._replace(text=immediate(op.value, comment).text)
        if op.kind is Kind.IMMEDIATE and mi.has(INLINE_ASM) and index == 1:
            traits = [word for bit, word in _ASM_TRAITS.items() if op.value & bit]
            return immediate(op.value, " ".join([*traits, "inteldialect" if op.value & 4 else "attdialect"]))
        if op.kind is Kind.FRAME_INDEX:
            return op._replace(text=self.with_slots(op.text))
        if op.kind in (Kind.GLOBAL_ADDRESS, Kind.EXTERNAL_SYMBOL) and op.value:
            return op._replace(text=re.sub(r" *([-+]) *(\d+)$", r" \1 \2", op.text))
        return op

    def with_slots(self, text: str) -> str:
        return _SLOT.sub(lambda slot: self.slots.get(slot[1], slot[0]), text)


def _shows_type(mi: MachineInstr, index: int) -> bool:
    """Of the operands that a generic opcode gives one type, only the first shows it."""
    infos = mi.desc.operands
    if mi.has(mcid.VARIADIC) or index >= len(infos):
        return True
    kind = infos[index].type
    is_generic = OPERAND_FIRST_GENERIC <= kind <= OPERAND_LAST_GENERIC
    return not is_generic or all(info.type != kind for info in infos[:index])
