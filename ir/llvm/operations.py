"""What one instruction does, read from its text.

A trace shows the same instruction after every pass, each time with other metadata numbers, and a file has
many that differ only in their names. So the attachments and the comment are cut off, and what is left is
cached twice: by its text, and by its shape, which is the text without its names. Only a new shape reaches
the grammar. A test holds that shortcut to the grammar's own results.
"""

from __future__ import annotations

import re
from enum import StrEnum
from typing import NamedTuple

from .. import limits
from ..caches import forgettable
from .keywords import CASTS, TERMINATORS
from .names import NAME, name_of, split_comment
from .parser import parse, text_of

_MAX_CACHED = 200_000
_CALLS = frozenset(["call", "invoke", "callbr"])
_PREDICATED = frozenset(["icmp", "fcmp", "atomicrmw"])
# `, !dbg !12`. A string is matched only to step over it.
_FIRST_ATTACHED = re.compile(r",\s*![A-Za-z_][-\w.]*\s+[!<]")
_ATTACHED = re.compile(rf'"[^"]*"|({_FIRST_ATTACHED.pattern})')
# The `x` of `%x` or `@x`, but not the `2` of the string "%2".
_NAME_OR_STRING = re.compile(r'((?<=[%@])[-\w.$]+|"[^"]*")', re.ASCII)
_HOLE = re.compile(r'(?<=[%@])\d+|"\d+"')
_START = re.compile(rf"\s*(?:%({NAME})\s*=\s*)?(?:(?:must|no)?tail\s+)?(\w*)")
_TARGET = re.compile(rf'\blabel\s+%({NAME})|"[^"]*"')


class OperandKind(StrEnum):
    LOCAL = "local"
    """An argument, or an instruction's result."""
    GLOBAL = "global"
    CONSTANT = "constant"
    """A literal, an aggregate or a constant expression."""
    METADATA = "metadata"
    ASSEMBLY = "inline_assembly"


class IROperand(NamedTuple):
    kind: OperandKind
    type: str
    text: str
    """As written, without its type: `%x`, `@"a b"`, `-1`, `splat (i1 true)`."""
    name: str = ""
    """The name of a local or a global, without its sigil and quotes."""
    attributes: tuple[str, ...] = ()
    """For a call's argument, its attributes, such as `noundef` and `align 4`."""

    @property
    def is_local(self) -> bool:
        return self.kind is OperandKind.LOCAL


class IROperation(NamedTuple):
    """An instruction without its attachments. Names come without their sigil and quotes."""

    result: str
    opcode: str
    """`call` for a tail call too."""
    flags: tuple[str, ...] = ()
    """The words before the first type: `nsw`, `samesign`, `volatile`, `tail`, a result's attributes."""
    predicate: str = ""
    """The predicate of an `icmp` or `fcmp`, or the operation of an `atomicrmw`."""
    type: str = ""
    """The type that is compared, selected, stored, loaded, allocated, indexed, returned or cast from."""
    to_type: str = ""
    """A cast's destination, or what `va_arg` reads."""
    operands: tuple[IROperand, ...] = ()
    """In the order of the text. A call's are its arguments."""
    labels: tuple[str, ...] = ()
    """A terminator's successors (true before false, a switch's default first), or a PHI's blocks."""
    called: IROperand | None = None
    options: tuple[str, ...] = ()
    """What follows the operands: `align 4`, `seq_cst`, `#3`, the indices of `extractvalue`."""
    bundled: tuple[IROperand, ...] = ()
    """The operands of a call's bundles."""
    is_valid: bool = True
    """Where the text does not parse, only the result, the opcode and the successors are known."""

    @property
    def callee(self) -> str:
        """Empty unless it calls a function by name."""
        return self.called.name if self.called and self.called.kind is OperandKind.GLOBAL else ""

    @property
    def successors(self) -> tuple[str, ...]:
        return self.labels if self.opcode in TERMINATORS else ()

    @property
    def incoming(self) -> list[tuple[IROperand, str]]:
        """For a `phi`, each value and its block."""
        return list(zip(self.operands, self.labels, strict=True)) if self.opcode == "phi" else []

    @property
    def cases(self) -> list[tuple[IROperand, str]]:
        """For a `switch`, each case's value and block, without the default."""
        return list(zip(self.operands[1:], self.labels[1:], strict=False)) if self.opcode == "switch" else []

    @property
    def uses(self) -> list[str]:
        """The local values that it reads, in order."""
        called = (self.called,) if self.called else ()
        return [o.name for o in (*called, *self.operands, *self.bundled) if o.kind is OperandKind.LOCAL]


_KINDS = {kind.value: kind for kind in OperandKind}
_by_text: dict[str, IROperation] = forgettable({})
_by_shape: dict[tuple[str, ...], IROperation] = forgettable({})


def is_boolean(type_: str) -> bool:
    """Whether it is `i1`, or a vector of them."""
    return type_ == "i1" or type_.endswith(" i1>")


def split_instruction(text: str) -> tuple[str, str, str]:
    """An instruction's code on one line, its attachments from their first comma, and its last comment."""
    # Nearly every line that LLVM prints takes this way, which is several times as fast.
    if "\n" not in text and '"' not in text:
        code, _, comment = text.partition(";")
        end = first.start() if (first := _FIRST_ATTACHED.search(code)) else len(code)
        return code[:end].strip(), code[end:], comment
    if "\n" in text:
        parts = [split_comment(line) for line in text.split("\n")]
        code, comment = " ".join([part[0].strip() for part in parts]), parts[-1][1]
    else:
        code, comment = split_comment(text)
    if "!" in code:
        for match in _ATTACHED.finditer(code):
            if match[1]:
                return code[: match.start()].strip(), code[match.start() :], comment
    return code.strip(), "", comment


def operation_of(text: str) -> IROperation:
    """`text` is one instruction, with any attachments, comment and further lines."""
    code = split_instruction(text)[0]
    return _by_text.get(code) or _new_operation(code)


def _new_operation(code: str) -> IROperation:
    if len(_by_text) > _MAX_CACHED:
        _by_text.clear()
        _by_shape.clear()
    parts = _NAME_OR_STRING.split(code)
    shape, names = tuple(parts[::2]), parts[1::2]
    if (template := _by_shape.get(shape)) is None:
        parts[1::2] = [str(n) if shape[n][-1:] in ("%", "@") else f'"{n}"' for n in range(len(names))]
        template = _by_shape[shape] = parse_operation("".join(parts))
    found = _by_text[code] = _filled(template, names) if template.is_valid else _broken(code)
    return found


def _filled(template: IROperation, written: list[str]) -> IROperation:
    """Puts real names into a cached shape, whose names and strings are indexes into `written`."""

    def text(words: str) -> str:
        if "%" in words or "@" in words or '"' in words:
            return _HOLE.sub(lambda hole: written[int(hole[0].strip('"'))], words)
        return words

    def operand(old: IROperand) -> IROperand:
        kind, type_, value, hole, attributes = old
        attributes = attributes and tuple(map(text, attributes))
        if not hole:
            return IROperand(kind, text(type_), text(value), "", attributes)
        name = written[int(hole)]
        return IROperand(kind, text(type_), value[0] + name, name_of(name), attributes)

    result, opcode, flags, predicate, type_, to_type, operands, labels, called, options, bundled, _ = template
    return IROperation(
        result and name_of(written[0]),
        opcode,
        tuple(map(text, flags)) if called else flags,
        predicate,
        text(type_),
        to_type and text(to_type),
        tuple(map(operand, operands)),
        labels and tuple([name_of(written[int(hole)]) for hole in labels]),
        called and operand(called),
        options and tuple(map(text, options)),
        bundled and tuple(map(operand, bundled)),
    )


def _broken(code: str) -> IROperation:
    start = _START.match(code)
    assert start
    labels = [name_of(name) for name in _TARGET.findall(code) if name] if start[2] in TERMINATORS else []
    return IROperation(name_of(start[1] or ""), start[2], labels=tuple(labels), is_valid=False)


def parse_operation(code: str) -> IROperation:
    """Parses an instruction with the grammar, and without the caches."""
    root = parse(code) if len(code) <= limits.LINE_CHARACTERS else None
    statements = [] if root is None or root.has_error else [n for n in root.children if not n.is_extra]
    if [node.type for node in statements] != ["instruction"]:
        return _broken(code)
    result = opcode = ""
    types: list[str] = []
    flags: list[str] = []
    words: list[str] = []
    labels: list[str] = []
    operands: list[IROperand] = []
    bundled: list[IROperand] = []
    pending, into = statements[0].named_children[::-1], operands
    while pending:
        node = pending.pop()
        kind, text = node.type, text_of(node)
        if kind == "type":
            types.append(text)
        elif kind in _KINDS:
            name = name_of(text[1:]) if kind in ("local", "global") else ""
            attributes, words = (tuple(words), []) if into is operands else ((), words)
            into.append(IROperand(_KINDS[kind], types[-1] if types else "token", text, name, attributes))
        elif kind in ("attribute", "index"):
            (words if types or opcode == "fence" else flags).append(text)
        elif kind == "block":
            labels.append(name_of(text[1:]))
        elif kind == "name":
            result = name_of(text[1:-1].rstrip())
        elif kind == "opcode":
            opcode = text
        elif kind == "bundles":
            pending += node.named_children[::-1]
            into = bundled
    predicate = flags.pop() if opcode in _PREDICATED and flags else ""
    called = operands.pop(0)._replace(type="ptr") if opcode in _CALLS else None
    # The first type of a select is its condition's, and that of an atomic operation its pointer's. The type
    # of the values comes second.
    main = types[1:2] if opcode in ("select", "atomicrmw", "cmpxchg") else types[:1]
    return IROperation(
        result,
        opcode,
        tuple(flags),
        predicate,
        main[0] if main else "",
        types[1] if opcode in CASTS or opcode == "va_arg" else "",
        tuple(operands),
        tuple(labels),
        called,
        tuple(words),
        tuple(bundled),
    )
