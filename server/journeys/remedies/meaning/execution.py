"""Runs one version of an edited span along one path, on z3 terms.

A branch or select asks `decide`, which is what makes it one path. Floats, vectors and aggregates are computed
by uninterpreted functions, so they are equal only where the same operations made them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import z3

from .....ir.llvm.blocks import IRDefinition, IRInstruction
from .....ir.llvm.locations import SourceLocation
from .....ir.llvm.operations import IROperand, IROperation, OperandKind
from .....ir.llvm.variables import element_type
from ..rewrite import Rewrite
from .arithmetic import BINARY, COMPARISONS, INTEGER_CASTS, bit, resized, undefined_when
from .memory import Address, PathMemory, Temporary, Value
from .versions import FunctionVersion, NotShown, Point, is_marker

_MOST_STEPS = 3000
_DEEPEST_CALL = 6
_LARGEST_CALLEE = 12_000
_LARGEST_COPY = 64
_LARGEST_TABLE = 2100
_PURE = re.compile(
    r"f(?:add|sub|mul|div|rem|neg|cmp|ptrunc|pext|pto[su]i)|[su]itofp|(?:extract|insert)(?:value|element)"
    r"|shufflevector|landingpad|addrspacecast|getelementptr|select|icmp"
)
_PURE_INTRINSIC = re.compile(
    r"llvm\.(?:fmuladd|fma|fabs|copysign|(?:min|max)num|[su](?:min|max|cmp)|ctpop|bswap|bitreverse|fsh[lr]"
    r"|[su](?:add|sub|mul)\.(?:with\.overflow|sat)|is\.fpclass|threadlocal\.address)\."
)
_RUST_HINT = re.compile(
    r"_(?:ZN|R).*4core(?:4hint|10intrinsics)\d+(?:select_unpredictable|cold_path|black_box)"
)
# `asm sideeffect "", "r,~{memory}"`, with its constraints.
_EMPTY_ASM = re.compile(r'asm (?:\w+ )*"", "([^"]*)"')
_BRANCHES = ("br", "switch")
_ALWAYS_IN_SPAN = (*_BRANCHES, "phi", "ret", "unreachable")


class OpaqueEffect(NamedTuple):
    """A call, or any other instruction that is not understood."""

    what: str
    arguments: tuple[z3.ExprRef, ...]
    memory: z3.ExprRef
    opcode: str


class Hazard(NamedTuple):
    """An instruction that is undefined for some inputs."""

    when: z3.ExprRef
    opcode: str
    at: SourceLocation | None


class _Ended(Exception):
    """The path has reached `unreachable`."""


class Execution:
    def __init__(
        self,
        version: FunctionVersion,
        symbol: Callable[[str], str],
        decide: Callable[[z3.ExprRef], bool],
        follows_calls: bool,
    ) -> None:
        """`symbol` gives the z3 name of a value from before the span. Paired values get the same name."""
        self._version, self._symbol, self._decide = version, symbol, decide
        self._owner, self._follows_calls = version.owner, follows_calls
        self._layout = version.owner.variables
        self.memory = PathMemory(self._layout.pointer_bits, self._layout.is_big_endian)
        self.values: dict[str, Value] = {}
        self.variables: dict[str, z3.ExprRef] = {}
        """The values that this path has stored in variables, by `FunctionVersion.keys`."""
        self.read: set[str] = set()
        """The names of the variables whose value from before the span this path has read."""
        self.effects: list[OpaqueEffect] = []
        self.hazards: list[Hazard] = []
        self.facts: list[z3.ExprRef] = []
        self.returned: z3.ExprRef | None = None
        self.is_unreachable = False
        self._temporaries: dict[str, Address] = {}
        self._at: SourceLocation | None = None
        self._callees: list[IRDefinition] = []
        self._steps = self._invokes = 0

    def run(self, point: Point, rewrite: Rewrite) -> Point | None:
        """Runs from `point`.

        Returns the point at which the path leaves the span, or None if the function ends.
        """
        version, visited = self._version, {point.block}
        while True:
            instruction = version.at(point)
            self._at, around = self._owner.place(instruction)
            operation = instruction.operation
            is_outside = self._at and around != rewrite and operation.opcode not in _ALWAYS_IN_SPAN
            if is_outside and not is_marker(operation) and not version.results.intersection(operation.uses):
                return point
            try:
                target = self._step(instruction, self.values, point.came_from)
            except _Ended:
                self.is_unreachable = True
                return None
            if operation.opcode == "ret":
                self.returned = self.term(operation.operands[0]) if operation.operands else None
                return None
            point = Point(target, 0, point.block) if target else point._replace(index=point.index + 1)
            if target in visited or (target and self._has_dependent_phis(target)):
                return point
            visited.update(filter(None, [target]))

    def _has_dependent_phis(self, block: str) -> bool:
        """Whether one of the block's PHIs reads another, so that running them in order is wrong."""
        phis = [i for i in self._version.definition.block_named[block].instructions if i.opcode == "phi"]
        return any(phi.result in other.operation.uses for phi in phis for other in phis)

    def term(self, operand: IROperand) -> z3.ExprRef:
        return self.memory.term(self._value(operand, self.values))

    @property
    def results(self) -> set[str]:
        """The slots in `FunctionVersion.results` that this path has set."""
        return self._version.results & self._temporaries.keys()

    def handed_on(self, operand: IROperand) -> z3.ExprRef:
        """A value as the code after the span sees it."""
        if not operand.is_local or operand.name not in self.results:
            return self.term(operand)
        bits = self._layout.bits(operand.type) or 8
        value = self.memory.load(self._temporaries[operand.name], (bits + 7) // 8, None)
        return resized(self.memory.term(value), bits)

    def _sort(self, type_: str) -> z3.SortRef:
        bits = self._layout.bits(type_)
        return z3.BitVecSort(bits) if bits else z3.DeclareSort("opaque")

    def _pointer(self, number: int = 0) -> z3.ExprRef:
        return z3.BitVecVal(number, self._layout.pointer_bits)

    def _value(self, operand: IROperand, frame: dict[str, Value]) -> Value:
        name, text, sort = operand.name, operand.text, self._sort(operand.type)
        if operand.is_local:
            if name in frame:
                return frame[name]
            if name in self._version.keys:
                return z3.Const(f"slot {self._version.keys[name]}", sort)
            if name in self._version.slots:
                return self._temporaries.setdefault(name, Address(Temporary(), self._pointer()))
            return z3.Const(self._symbol(name), sort)
        if operand.kind is OperandKind.GLOBAL:
            address = z3.Const(f"global {self._owner.identity(name)}", sort)
            data = self._layout.constant_bytes(name)
            return (
                Address((data, address), self._pointer()) if data and len(data) < _LARGEST_TABLE else address
            )
        text = {"true": "1", "false": "0", "null": "0", "zeroinitializer": "0"}.get(text, text)
        if z3.is_bv_sort(sort) and text.lstrip("-").isdecimal():
            return z3.BitVecVal(int(text), sort)
        return z3.Const(f"{operand.type} {self._owner.constant(text)}", sort)

    def _step(self, instruction: IRInstruction, frame: dict[str, Value], came_from: str) -> str:
        """Runs one instruction. For a branch, returns the block that it goes to."""
        operation = instruction.operation
        opcode, self._steps = operation.opcode, self._steps + 1
        if self._steps > _MOST_STEPS or not operation.is_valid:
            raise NotShown("the edited code is too long to compare")
        if opcode == "unreachable":
            raise _Ended
        if opcode in _BRANCHES:
            return self._branch(operation, frame)
        if opcode == "phi":
            value: Value | None = self._value(operation.operands[operation.labels.index(came_from)], frame)
        elif (
            opcode == "ret"
            or is_marker(operation)
            or (not self._callees and operation.result in self._version.slots)
        ):
            return ""
        elif opcode in ("call", "invoke"):
            effects = len(self.effects)
            value = self._call(operation, frame)
            if opcode == "invoke":
                frame.update({} if value is None else {operation.result: value})
                may_throw = len(self.effects) > effects
                return operation.labels[may_throw and self._decide(z3.Bool(f"throws{effects}"))]
        elif operation.labels or opcode == "resume":
            raise NotShown("the edited code has a jump that mirls cannot follow")
        elif opcode in ("load", "store") and not operation.flags and self._layout.bits(operation.type):
            value = self._access(instruction, frame)
        else:
            value = self._compute(operation, [self._value(operand, frame) for operand in operation.operands])
        if operation.result and value is not None:
            frame[operation.result] = value
        return ""

    def _branch(self, operation: IROperation, frame: dict[str, Value]) -> str:
        if not operation.operands:
            return operation.labels[0]
        tested = self.memory.term(self._value(operation.operands[0], frame))
        if operation.opcode == "br":
            return operation.labels[not self._decide(tested == 1)]
        cases = (
            label for value, label in operation.cases if self._decide(tested == self._value(value, frame))
        )
        return next(cases, operation.labels[0])

    def _access(self, instruction: IRInstruction, frame: dict[str, Value]) -> Value | None:
        operation = instruction.operation
        slot, bits = operation.operands[-1].name, self._layout.bits(operation.type) or 0
        stored = self._value(operation.operands[0], frame) if operation.opcode == "store" else None
        size, metadata = (bits + 7) // 8, self._owner.module.metadata
        tag = metadata.operands(instruction.attachments.get("tbaa", ""))
        named = metadata.operands(tag[1])[0] if len(tag) > 1 and metadata.operands(tag[1]) else ""
        self.memory.alias_type = "" if named == "omnipotent char" else named
        if frame is self.values and operation.operands[-1].is_local and slot in self._version.variables:
            key = self._version.keys[slot]
            if stored is not None:
                self.variables[key] = self.memory.term(stored)
                return None
            if key not in self.variables:
                self.read.add(slot)
            value = self.variables.get(key, z3.BitVec(f"variable {key}", bits))
        elif stored is not None:
            stored = stored if bits % 8 == 0 else resized(self.memory.term(stored), 8 * size)
            self.memory.store(self._value(operation.operands[1], frame), stored, size, self._at)
            return None
        else:
            value = self.memory.load(self._value(operation.operands[0], frame), size, self._at)
            value = value if bits % 8 == 0 else resized(self.memory.term(value), bits)
        # `!range` says that a loaded `bool` is 0 or 1. Without that fact, storing it back would seem to
        # change it.
        if metadata.operands(instruction.attachments.get("range", "")) == ["0", "2"]:
            self.facts.append(z3.ULE(self.memory.term(value), 1))
        return value

    def _compute(self, operation: IROperation, values: list[Value]) -> Value | None:
        opcode = operation.opcode
        if opcode == "alloca" and self._callees and all(map(z3.is_bv_value, values)):
            return Address(Temporary(), self._pointer())
        if opcode == "select" and operation.operands[0].type == "i1":
            return values[1 if self._decide(values[0] == 1) else 2]
        if opcode == "getelementptr" and operation.operands[0].type == "ptr":
            offset = self._offset(operation.type, [self.memory.term(index) for index in values[1:]])
            base = values[0]
            if isinstance(base, Address) and isinstance(base.target, Temporary):
                # Rust's `[b, a][c]` indexes a pair of values. Each index is followed as a path of its own.
                starts = [start for start, cell in base.target.cells.items() if not cell[1]]
                offset = next((self._pointer(n) for n in starts[:2] if self._decide(offset == n)), offset)
            return base._replace(offset=base.offset + offset) if isinstance(base, Address) else base + offset
        if opcode == "freeze":
            return values[0]
        terms = [self.memory.term(value) for value in values]
        are_scalars = all(map(z3.is_bv, terms))
        if opcode in BINARY and are_scalars:
            if (when := undefined_when(operation, *terms)) is not None:
                self.hazards.append(Hazard(when, opcode, self._at))
            return BINARY[opcode](*terms)
        if opcode == "icmp" and are_scalars:
            return bit(COMPARISONS[operation.predicate](*terms))
        if opcode in INTEGER_CASTS and are_scalars and (bits := self._layout.bits(operation.to_type)):
            return resized(terms[0], bits, opcode == "sext")
        if not (_PURE.fullmatch(opcode) or opcode in INTEGER_CASTS):
            return self._effect(operation, terms)
        if opcode in ("fptosi", "fptoui"):
            when = self._applied(f"outside {opcode} {operation.to_type}", terms, z3.BoolSort())
            self.hazards.append(Hazard(when, opcode, self._at))
        name = f"{self._shape(operation)} {len(self.effects) if opcode == 'landingpad' else ''}"
        type_ = "i1" if opcode == "fcmp" and are_scalars else operation.to_type or operation.type
        is_part = opcode.startswith("extract") or (opcode == "fcmp" and not are_scalars)
        return self._applied(name, terms, self._sort(self._used_as(operation.result) if is_part else type_))

    def _used_as(self, name: str) -> str:
        """The type that a value's first user gives it, for a value whose own instruction does not say."""
        uses = (operand for i in self._running.instructions() for operand in i.operation.operands)
        return next((operand.type for operand in uses if operand.is_local and operand.name == name), "")

    @property
    def _running(self) -> IRDefinition:
        return self._callees[-1] if self._callees else self._version.definition

    @staticmethod
    def _applied(name: str, terms: Sequence[z3.ExprRef], sort: z3.SortRef) -> z3.ExprRef:
        return z3.Function(name, *(term.sort() for term in terms), sort)(*terms)

    def _offset(self, type_: str, indices: list[z3.ExprRef]) -> z3.ExprRef:
        """The offset that a `getelementptr` adds.

        A field's is unknown, so two fields are not known to differ.
        """
        total, bits = self._pointer(), self._layout.pointer_bits
        indices = [z3.simplify(resized(index, bits, is_signed=True)) for index in indices]
        for position, index in enumerate(indices):
            if all(z3.is_bv_value(rest) and rest.as_long() == 0 for rest in indices[position:]):
                break
            inner = element_type(type_) if position else type_
            if not (inner and (stride := self._layout.stride(inner))):
                return total + self._applied(f"offset {position} {type_}", indices[position:], total.sort())
            total, type_ = total + index * stride, inner
        return total

    def _shape(self, operation: IROperation) -> str:
        """The instruction as text, without its operands' values."""
        called = operation.called
        words = [
            operation.opcode.replace("invoke", "call"),
            *operation.flags,
            operation.predicate,
            operation.type,
        ]
        words += [operation.to_type, called.text if called and not called.is_local else ""]
        words += (f"{operand.type} {' '.join(operand.attributes)}" for operand in operation.operands)
        return " ".join([*words, *(option for option in operation.options if option[0] != "#")])

    def _effect(self, operation: IROperation, terms: Sequence[z3.ExprRef]) -> z3.ExprRef:
        if self._invokes:
            raise NotShown("the edited code calls a function that may throw")
        self.effects.append(
            OpaqueEffect(self._shape(operation), tuple(terms), self.memory.shared, operation.opcode)
        )
        self.memory.forget()
        type_ = {"alloca": "ptr", "cmpxchg": "", "va_arg": operation.to_type}.get(
            operation.opcode, operation.type
        )
        return z3.Const(f"result{len(self.effects)}", self._sort(type_))

    def _call(self, operation: IROperation, frame: dict[str, Value]) -> Value | None:
        called, callee = operation.called, operation.callee
        assert called
        values = [self._value(operand, frame) for operand in (*operation.operands, *operation.bundled)]
        if callee.startswith("llvm.expect"):
            return values[0]
        if called.kind is OperandKind.ASSEMBLY and (empty := _EMPTY_ASM.fullmatch(called.text)):
            if operation.type == "void" and "=" not in empty[1]:
                return None
            if (
                empty[1].startswith("=r,0")
                and len(values) == 1
                and operation.operands[0].type == operation.type
            ):
                return values[0]
        if callee.startswith(("llvm.memcpy.", "llvm.memmove.")) and operation.operands[3].text == "false":
            if z3.is_bv_value(size := self.memory.term(values[2])) and size.as_long() <= _LARGEST_COPY:
                self.memory.alias_type = ""
                self.memory.copy(values[0], values[1], size.as_long(), self._at)
                return None
        if callee == "llvm.assume":
            self.hazards.append(Hazard(values[0] == 0, "assume", self._at))
            return None
        if definition := self._followed(operation):
            return self._run_callee(definition, values, operation.opcode == "invoke")
        terms = [self.memory.term(value) for value in values]
        if _PURE_INTRINSIC.match(callee):
            return self._applied(self._shape(operation), terms, self._sort(operation.type))
        return self._effect(operation, [*terms, *([self._value(called, frame)] if called.is_local else [])])

    def _followed(self, operation: IROperation) -> IRDefinition | None:
        callee = operation.callee
        if (
            not callee
            or not (self._follows_calls or _RUST_HINT.match(callee))
            or len(self._callees) >= _DEEPEST_CALL
        ):
            return None
        definition = self._owner.module.definition(callee)
        if not definition or len(definition.text) > _LARGEST_CALLEE or self._layout.may_be_replaced(callee):
            return None
        copies = any(a.startswith("byval") for operand in operation.operands for a in operand.attributes)
        return None if copies or len(definition.parameters) != len(operation.operands) else definition

    def _run_callee(self, definition: IRDefinition, arguments: list[Value], may_unwind: bool) -> Value | None:
        frame = dict(zip(definition.parameters, arguments, strict=True))
        block, came_from, visited = definition.blocks[0], "", set()
        self._callees.append(definition)
        self._invokes += may_unwind
        while block.name not in visited:
            visited.add(block.name)
            for instruction in block.instructions:
                target = self._step(instruction, frame, came_from)
            if instruction.opcode == "ret":
                self._callees.pop()
                self._invokes -= may_unwind
                return next((self._value(operand, frame) for operand in instruction.operation.operands), None)
            block, came_from = definition.block_named[target], block.name
        raise NotShown("the edited code calls a function that has a loop")
