"""What one line of a function body says, whatever the target and wherever the line stands."""

import re
import sys
from typing import NamedTuple

from tree_sitter import Node

from ..model.operand import DEF, NOREG, REGISTER_FLAGS, Kind, LiveIn, Operand


class Label(NamedTuple):
    id: int
    name: str
    attributes: tuple[str, ...]


class Successors(NamedTuple):
    edges: tuple[tuple[int, int | None], ...]
    """Block ids, each with its weight if it has one."""


class LiveIns(NamedTuple):
    registers: tuple[LiveIn, ...]


class Instruction(NamedTuple):
    opcode: str
    operands: tuple[Operand, ...]
    flags: tuple[str, ...]
    memory: tuple[str, ...]
    attachments: tuple[str, ...]
    text: str


class Brace(NamedTuple):
    opens: bool


class Invalid(NamedTuple):
    message: str
    start: int
    end: int
    """Columns in the line without its indentation."""


Statement = Label | Successors | LiveIns | Instruction | Brace | Invalid

_BLOCK = re.compile(r"%?bb\.(\d+)\.?(.*)")
_INDEX = re.compile(r"\d+")
_ADDRESS_KINDS = {
    "global": Kind.GLOBAL_ADDRESS,
    "external_symbol": Kind.EXTERNAL_SYMBOL,
    "mc_symbol": Kind.MC_SYMBOL,
    "subregister_index": Kind.IMMEDIATE,
}
_INDEX_KINDS = {
    "stack_object": Kind.FRAME_INDEX,
    "constant_pool_index": Kind.CONSTANT_POOL_INDEX,
    "jump_table_index": Kind.JUMP_TABLE_INDEX,
}
_NAMED_KINDS = {
    "CustomRegMask": Kind.REGISTER_MASK,
    "blockaddress": Kind.BLOCK_ADDRESS,
    "dbg-instr-ref": Kind.DBG_INSTR_REF,
    "floatpred": Kind.PREDICATE,
    "intpred": Kind.PREDICATE,
    "intrinsic": Kind.INTRINSIC_ID,
    "lanemask": Kind.LANE_MASK,
    "liveout": Kind.REGISTER_LIVE_OUT,
    "shufflemask": Kind.SHUFFLE_MASK,
    "target-index": Kind.TARGET_INDEX,
    **dict.fromkeys(
        ["half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128"], Kind.FP_IMMEDIATE
    ),
}
_MAX_CACHED_OPERANDS = 50_000
_operands: dict[bytes | None, Operand] = {}
_definitions: dict[bytes | None, tuple[Operand, ...]] = {}


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="surrogateescape")


def _parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


def _integer(text: str) -> int:
    # Python refuses to convert thousands of digits, and no operand holds that many.
    return int(text, 16) if text[:2] in ("0x", "0X") else int(text[:400])


def _block(node: Node) -> tuple[int, str]:
    match = _BLOCK.match(text_of(node))
    assert match
    return _integer(match[1]), match[2]


def _optional_integer(parts: list[Node]) -> int | None:
    return _integer(text_of(parts[1])) if len(parts) > 1 else None


def _register(node: Node) -> Operand:
    flags, reg, subreg, suffix = 0, NOREG, "", ""
    for part in _parts(node):
        text = text_of(part)
        match part.type:
            case "register_flag":
                flags |= REGISTER_FLAGS[text]
            case "physical_register":
                reg = NOREG if text == "$" else text
            case "virtual_register":
                reg = f"%{_integer(text[1:])}" if text[:2] == "%0" and text[1:].isdecimal() else text
            case "subregister":
                subreg = text[1:]
            case "register_class":
                suffix += f":{text}"
            case "arguments":
                suffix += text
    return Operand(Kind.REGISTER, suffix, reg, flags, subreg=subreg)


def _address(node: Node) -> Operand:
    base, *offset = _parts(node)
    if base.type in _INDEX_KINDS:
        index = _INDEX.findall(text_of(base))[0]
        return Operand(_INDEX_KINDS[base.type], text_of(node), value=_integer(index))
    value = _integer(text_of(_parts(offset[0])[0])) if offset else 0
    negative = bool(offset) and text_of(offset[0]).startswith("-")
    return Operand(_ADDRESS_KINDS[base.type], text_of(node), value=-value if negative else value)


def _named(node: Node) -> Operand:
    name, *rest = _parts(node)
    word = text_of(name)
    if word in _NAMED_KINDS:
        kind = _NAMED_KINDS[word]
    elif not rest:
        kind = Kind.REGISTER_MASK
    else:
        kind = Kind.C_IMMEDIATE if re.fullmatch(r"[isp]\d+", word) else Kind.CFI_INDEX
    return Operand(kind, text_of(node))


def _new_operand(node: Node) -> Operand:
    match node.type:
        case "register_operand":
            return _register(node)
        case "integer":
            return Operand(Kind.IMMEDIATE, text_of(node), value=_integer(text_of(node)))
        case "block_ref":
            return Operand(Kind.BLOCK, text_of(node), value=_block(node)[0])
        case "address":
            return _address(node)
        case "metadata":
            return Operand(Kind.METADATA, text_of(node))
        case "flagged_operand":
            arguments, operand = _parts(node)
            return _new_operand(operand)._replace(target_flags=f"target-flags{text_of(arguments)}")
    return _named(node)


def _operand(node: Node) -> Operand:
    key = node.text
    if (operand := _operands.get(key)) is None:
        operand = _operands[key] = _new_operand(node)
    return operand


def _defined(node: Node) -> tuple[Operand, ...]:
    key = node.text
    if (operands := _definitions.get(key)) is None:
        operands = _definitions[key] = tuple(_register(part).with_flag(DEF) for part in _parts(node))
    return operands


def _commented(operand: Operand, comment: Node) -> Operand:
    if operand.kind is not Kind.IMMEDIATE:
        return operand
    text = f"{operand.text} {text_of(comment)}"
    return _operands.setdefault(text.encode(errors="surrogateescape"), operand._replace(text=text))


def _instruction(node: Node) -> Instruction:
    if len(_operands) + len(_definitions) > _MAX_CACHED_OPERANDS:
        _operands.clear()
        _definitions.clear()
    opcode = ""
    operands: list[Operand] = []
    texts: dict[str, tuple[str, ...]] = {"instruction_flag": (), "memory_operand": (), "attachment": ()}
    for part in node.named_children:
        kind = part.type
        if kind == "opcode":
            opcode = sys.intern(text_of(part))
        elif kind == "definitions":
            operands += _defined(part)
        elif kind == "inline_comment":
            if operands and opcode:
                operands[-1] = _commented(operands[-1], part)
        elif kind in texts:
            texts[kind] += (text_of(part),)
        elif kind != "skipped":
            operands.append(_operand(part))
    if opcode == "CFI_INSTRUCTION" and operands:
        # One directive, whose own arguments are separated by commas.
        operands = [Operand(Kind.CFI_INDEX, ", ".join(op.spell() for op in operands))]
    flags, memory, attachments = texts.values()
    return Instruction(opcode, tuple(operands), flags, memory, attachments, text_of(node))


def statement(node: Node) -> Statement:
    """Build a statement from an error-free node."""
    match node.type:
        case "instruction":
            return _instruction(node)
        case "block_label":
            name, *attributes = _parts(node)
            return Label(*_block(name), tuple(map(text_of, attributes)))
        case "successors":
            return Successors(
                tuple((_block(p[0])[0], _optional_integer(p)) for p in map(_parts, _parts(node)))
            )
        case "liveins":
            entries = map(_parts, _parts(node))
            return LiveIns(tuple(LiveIn(sys.intern(text_of(p[0])), _optional_integer(p)) for p in entries))
    return Brace(opens=node.type == "bundle_start")
