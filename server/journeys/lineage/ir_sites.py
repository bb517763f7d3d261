"""The sites of a function in LLVM IR."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, partial

from ....ir.llvm.blocks import IRDefinition, IRInstruction
from ....ir.llvm.locations import Location, commented_location
from ....ir.llvm.operations import IROperand, IROperation, OperandKind, is_boolean
from ..model import Form
from .sites import MOST_STEPS, Argument, Pointer, Site, SiteInputs, State, stem

_WIDENING = ("zext", "sext", "uitofp", "sitofp")
_JOINING = ("and", "or", "xor")
_PASSING = ("freeze", "extractelement", "insertelement", "shufflevector")
_CHOICE = re.compile(r"llvm\.([su]m(?:ax|in)|abs)\.")
# A target without the instruction has to spell out the condition that these hold.
_HIDING = re.compile(r"llvm\.(c[lt][lt]?z|[su](?:(?:add|sub|shl)\.sat|cmp))\.")
_MASKED = re.compile(r"llvm\.(masked)\.")
# How clang widens a `bool` to store it. One that is an argument or a call's result is no test.
_KEPT_BOOL = ("storedv", "frombool")
_MASKING = ("ashr", "lshr", "shl", "and", "or", "xor", "sext", "zext", "sub")
_MOST_TESTS = 16


class IRState(State):
    is_machine = False

    def __init__(
        self, text: str, locate: Callable[[str], Location] = commented_location, row: int = 0
    ) -> None:
        """`text` starts with the `define` line."""
        self.text, self.locate, self.row = text, locate, row
        self.definition = IRDefinition(text)
        self._joins: dict[str, IRInstruction] = {}
        self._reached: set[str] = set()
        self.sites = list(self._find_sites())
        self.is_located = any(site.at for site in self.sites) or any(map(locate, text.split("\n")[1:]))

    def _find_sites(self) -> Iterator[Site]:
        for instruction in self.definition.acting_on_conditions():
            op, opcode = instruction.operation, instruction.opcode
            if not op.operands:
                continue
            first = op.operands[0]
            if opcode in ("br", "switch", "indirectbr"):
                yield from self._sites_of(instruction, Form.BRANCH, opcode, first.name)
            elif opcode in _JOINING or (opcode == "select" and is_boolean(op.type)) or _is_discriminant(op):
                if sum(operand.is_local for operand in op.operands) > 1 or _is_discriminant(op):
                    self._joins[op.result] = instruction
            elif opcode == "select":
                yield from self._sites_of(instruction, Form.SELECT, opcode, first.name)
            elif opcode in _WIDENING:
                if first.is_local and not (
                    op.result.startswith(_KEPT_BOOL) and not self._is_test(first.name)
                ):
                    yield from self._sites_of(instruction, Form.ARITHMETIC, opcode, first.name)
            elif kind := _CHOICE.match(op.callee) or _HIDING.match(op.callee):
                form = Form.SELECT if kind.re is _CHOICE else Form.ARITHMETIC
                yield from self._sites_of(instruction, form, kind[1], op.result)
            elif _MASKED.match(op.callee):
                for mask in (
                    operand for operand in op.operands if operand.is_local and is_boolean(operand.type)
                ):
                    yield from self._sites_of(instruction, Form.PREDICATED, "masked", mask.name)
        # Tests that are joined into a value, and decide nothing here.
        for name, instruction in reversed(self._joins.items()):
            if name not in self._reached:
                op = instruction.operation
                if op.opcode == "select" and not _is_logical(op):
                    yield from self._sites_of(instruction, Form.SELECT, "select", op.operands[0].name)
                else:
                    yield from self._sites_of(instruction, Form.ARITHMETIC, "and", name)

    def _is_test(self, name: str) -> bool:
        return name in self.definition.values and self.definition.values[name].opcode not in (
            "call",
            "invoke",
        )

    def _sites_of(self, user: IRInstruction, form: Form, opcode: str, value: str) -> Iterator[Site]:
        block, op = self.definition.block_at(user.offset), user.operation
        label, at, targets = block.name if block else "", self.locate(user.text), tuple(sorted(op.successors))
        for name in self._tests_in(value):
            site = Site(
                form, opcode, user.offset, label, label, at, user.offset, partial(self.inputs_of, name)
            )
            site.name, site.targets, site.result = name, targets, op.result
            if opcode == "switch":
                site.bound = "cases", len(op.cases)
            elif (test := self.definition.values.get(name)) and test.opcode in (
                "icmp",
                "fcmp",
                "trunc",
                "call",
            ):
                compared = test.operation
                site.test_at = self.locate(test.text)
                site.test, site.bound = (
                    f"{test.opcode} {compared.predicate} {compared.type}",
                    _bound_of(compared),
                )
            yield site

    def _tests_in(self, value: str) -> list[str]:
        """The values that `and`, `or` and `not` have joined into this one."""
        found: list[str] = []
        pending, seen = [value], set[str]()
        while pending and len(found) < _MOST_TESTS:
            if (value := pending.pop()) not in seen:
                seen.add(value)
                parts = self._parts_of(value)
                pending += parts[::-1]
                found += [value] * (not parts)
        self._reached |= seen
        return found or [value]

    def _parts_of(self, name: str) -> Sequence[str]:
        instruction = self.definition.values.get(name)
        if not instruction or instruction.opcode in ("icmp", "fcmp", "load"):
            return ()
        op = instruction.operation
        if op.opcode == "trunc" and op.uses and (wide := self.definition.values.get(op.uses[0])):
            return [wide.result] * _is_discriminant(wide.operation)
        booleans = [
            operand.name for operand in op.operands if _is_variable(operand) and is_boolean(operand.type)
        ]
        # clang writes the value of `a && b` as a PHI of `false` and `b`.
        is_short_circuit = op.opcode == "phi" and len(booleans) == 1
        is_hint = op.callee.startswith(("llvm.expect.", "llvm.vector.reduce."))
        is_logic = op.opcode in (*_JOINING, *_PASSING) or (op.opcode == "select" and is_boolean(op.type))
        is_logic = is_logic or _is_discriminant(op)
        return booleans if is_logic or is_short_circuit or is_hint else ()

    def inputs_of(self, value: str) -> SiteInputs:
        """Reads through the variables that the front end keeps in memory, as SROA will."""
        values = self.definition.values
        roots, steps, constants, seen = set[Hashable](), set[Hashable](), set[int](), {value}
        pending = deque([(value, True)])
        for _ in range(MOST_STEPS):
            if not pending:
                break
            name, is_firm = pending.popleft()
            starts = roots if is_firm else steps
            if not (instruction := values.get(name)):
                starts.update([self._arguments[name]] if name in self._arguments else ())
                continue
            op, at = instruction.operation, self.locate(instruction.text)
            operands: Sequence[IROperand] = op.operands
            if op.opcode == "load" and operands and (stored := self._stored(operands[0].name)):
                operands, is_firm = stored, is_firm and len(stored) == 1
            elif op.opcode == "load":
                starts.update(
                    (at, *(Pointer(stem(pointer.name)) for pointer in operands if stem(pointer.name)))
                )
                continue
            elif op.called and (not op.callee.startswith("llvm.") or _MASKED.match(op.callee)):
                starts.add(at)
                continue
            steps.add(at)
            is_firm &= op.opcode not in ("phi", "select") or _is_logical(op)
            for operand in operands:
                if operand.is_local and operand.name not in seen:
                    seen.add(operand.name)
                    (pending.appendleft if is_firm else pending.append)((operand.name, is_firm))
                elif is_firm and (number := _number(operand)) is not None:
                    constants.add(abs(number))
        return SiteInputs(frozenset(roots - {()}), frozenset(steps - {()}), frozenset(constants))

    @cached_property
    def _arguments(self) -> dict[str, Argument]:
        return {name: Argument(position) for position, name in enumerate(self.definition.parameters)}

    def _stored(self, pointer: str) -> list[IROperand]:
        """What is stored there, if it is a variable."""
        if not (made := self.definition.values.get(pointer)) or made.opcode != "alloca":
            return []
        return [
            value for store in self.definition.stores_to(pointer) for value in store.operation.operands[:1]
        ]

    @cached_property
    def used_arguments(self) -> list[Argument]:
        used = self.definition.used_parameters
        return [argument for name, argument in self._arguments.items() if name in used]

    def offset_of(self, pointer: str) -> int | None:
        """From its base, where the optimiser has made that a number of bytes."""
        if not (made := self.definition.values.get(pointer)) or made.opcode != "getelementptr":
            return 0
        return _number(made.operation.operands[-1]) if made.operation.type == "i8" else None

    def calls(self) -> Iterator[tuple[IROperation, Location]]:
        for call in self.definition.instructions_with("call", "invoke"):
            if not call.operation.callee.startswith("llvm."):
                yield call.operation, self.locate(call.text)

    @cached_property
    def locations(self) -> set[Location]:
        return set(map(self.locate, self.text.split("\n")[1:])) - {()}

    @cached_property
    def mask_marks(self) -> set[Hashable]:
        """The locations and stems of the instructions that LLVM makes where it replaces a choice with
        arithmetic.
        """
        found = [
            i
            for i in self.definition.instructions_with(*_MASKING)
            if i.opcode != "xor" or i.operation.type != "i1"
        ]
        found += self.definition.intrinsic_calls()
        found += (
            self.definition.values[name] for name in self.definition.values if name.startswith("switch.")
        )
        return {mark for made in found for mark in (self.locate(made.text), stem(made.result))} - {()}

    def mask_behind(self, at: Location, new: IRState) -> Location:
        """For a select that replaces a mask's user: where the mask was made, if on another line."""
        values = self.definition.values
        for user in (i for i in self.definition.instructions_with(*_JOINING) if self.locate(i.text) == at):
            for operand in filter(None, map(values.get, user.operation.uses)):
                made = self.locate(operand.text)
                is_mask = operand.opcode in ("add", "sub", "ashr", "sext", "xor")
                if is_mask and made and made[1:] == at[1:] and made not in new.locations:
                    return made if made[0][:2] != at[0][:2] else ()
        return ()

    @cached_property
    def block_names(self) -> dict[str, str]:
        return {name: name for name in self.definition.block_named}

    def successors(self, label: str) -> Sequence[str]:
        known = self.definition.block_named
        return [name for name in known[label].successors if name in known] if label in known else ()

    def lines(self, label: str) -> Iterator[tuple[int, str]]:
        offset, end = self.definition.block_named[label].span
        for line in self.text[offset:end].split("\n"):
            yield offset, line
            offset += len(line) + 1

    def located(self, label: str) -> Iterator[tuple[int, Location]]:
        lines = self.lines(label) if label in self.block_names else ()
        return ((offset, at) for offset, line in lines if (at := self.locate(line)))

    def row_of(self, offset: int) -> int:
        return self.row + self.definition.row_at(offset)


def _is_discriminant(op: IROperation) -> bool:
    """rustc tells `Some` from a null `None` with a select of 0 or 1, which it narrows again at once."""
    return op.opcode == "select" and op.type == "i64" and {arm.text for arm in op.operands[1:]} == {"0", "1"}


def _is_variable(operand: IROperand) -> bool:
    """ConstantHoisting hides a constant behind a cast, which it names `const`."""
    return operand.is_local and operand.name.rstrip("0123456789") != "const"


def _is_logical(op: IROperation) -> bool:
    """Whether it is `a && b` or `a || b`, which LLVM writes as a select with a constant arm."""
    return op.opcode == "select" and is_boolean(op.type) and not all(map(_is_variable, op.operands[1:]))


def _number(operand: IROperand) -> int | None:
    text = operand.text.removeprefix("-")
    return int(operand.text) if operand.kind is OperandKind.CONSTANT and text.isdecimal() else None


def _bound_of(test: IROperation) -> Hashable:
    """`x > 7`, `x >= 8`, `x < 8` and `x <= 7` all cut between 7 and 8."""
    if test.opcode not in ("icmp", "fcmp") or len(test.operands) != 2:
        return ()
    relation, number = test.predicate[-2:], _number(test.operands[1])
    if relation in ("eq", "ne"):
        return "at", "" if test.operands[1].is_local else test.operands[1].text
    return "below", None if number is None else number + (relation in ("gt", "le"))
