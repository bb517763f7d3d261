"""Walks two versions of a function side by side, pairs their values, and compares the edited spans."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from .....ir.llvm.operations import IROperand, IROperation
from ..rewrite import Rewrite
from .spans import Assumption, SpanComparison, are_equal
from .versions import FunctionVersion, NotShown, Point, is_marker, pair_slots

_AROUND = "it changes the code around it"
Points = tuple[Point, Point]


class Lockstep:
    def __init__(self, old: FunctionVersion, new: FunctionVersion) -> None:
        self._versions = old, new
        self._pairs: dict[str, str] = {}
        """For each value of the new version, the corresponding value of the old."""
        self._aliases: tuple[dict[str, str], dict[str, str]] = {}, {}
        """For each version: values that stand for others. They are loads of a span's result, and hints."""
        self._owners: tuple[dict[str, Rewrite], dict[str, Rewrite]] = {}, {}
        """For each version: the edited span that computes each value."""
        self._demands: dict[tuple[IROperand, IROperand], Rewrite] = {}
        """The pairs of values that code after a span uses, which have to be shown equal, and that span."""
        self._spans: dict[Rewrite, list[SpanComparison]] = defaultdict(list)
        self.blamed: Rewrite | None = None
        """The span that a `NotShown` is about, if that is known."""

    def run(self) -> dict[Rewrite, list[Assumption]]:
        """The assumptions that each rewrite needs. Raises `NotShown` unless the meaning is the same."""
        old, new = self._versions
        pair_slots(old, new)
        if len(old.definition.parameters) != len(new.definition.parameters):
            raise NotShown(_AROUND)
        for names in zip(old.definition.parameters, new.definition.parameters, strict=True):
            self._pair(*names)
        pending = [(Point(old.definition.blocks[0].name, 0), Point(new.definition.blocks[0].name, 0))]
        seen: set[Points] = set()
        while pending:
            if (points := pending.pop()) not in seen:
                seen.add(points)
                pending += self._walk(points, seen)
        for (first, second), rewrite in self._demands.items():
            self.blamed = rewrite
            self._check_demand(first, second, rewrite)
        return {r: [a for span in spans for a in span.assumptions] for r, spans in self._spans.items()}

    def _pair(self, old: str, new: str) -> None:
        if self._pairs.setdefault(new, old) != old:
            raise NotShown(_AROUND)

    def _settled(self, side: int, point: Point) -> Point:
        """The next point past markers, hints, allocas, plain jumps and loads of a span's result."""
        version, jumps = self._versions[side], 0
        while True:
            operation = version.at(point).operation
            if operation.opcode == "br" and not operation.operands and jumps < len(version.definition.blocks):
                point, jumps = Point(operation.labels[0], 0, point.block), jumps + 1
                continue
            if operation.opcode == "load" and operation.operands[0].name in version.results:
                self._aliases[side][operation.result] = operation.operands[0].name
            elif operation.callee.startswith("llvm.expect") and operation.operands[0].is_local:
                hinted = operation.operands[0].name
                self._aliases[side][operation.result] = self._aliases[side].get(hinted, hinted)
            elif not is_marker(operation) and operation.result not in version.slots:
                return point if operation.opcode == "phi" else point._replace(came_from="")
            point = point._replace(index=point.index + 1)

    def _walk(self, points: Points, seen: set[Points]) -> Iterator[Points]:
        """Compares both versions up to the next terminator or span, and yields where to continue."""
        while True:
            settled = self._settled(0, points[0]), self._settled(1, points[1])
            if (settled[0].block, settled[1].block) != (points[0].block, points[1].block):
                yield settled
                return
            instructions = [version.at(point) for version, point in zip(self._versions, settled, strict=True)]
            spans = (
                version.owner.place(i)[1] for version, i in zip(self._versions, instructions, strict=True)
            )
            if rewrite := next(filter(None, spans), None):
                if settled == points or settled not in seen:
                    seen.add(settled)
                    yield from self._cross(rewrite, settled)
                return
            old, new = (instruction.operation for instruction in instructions)
            self._match(old, new, settled)
            if instructions[0] is self._versions[0].definition.block_named[settled[0].block].terminator:
                for first, second in zip(old.labels, new.labels, strict=True):
                    yield Point(first, 0, settled[0].block), Point(second, 0, settled[1].block)
                return
            points = (
                settled[0]._replace(index=settled[0].index + 1),
                settled[1]._replace(index=settled[1].index + 1),
            )

    def _cross(self, rewrite: Rewrite, starts: Points) -> Iterator[Points]:
        self.blamed = rewrite

        def old_symbol(name: str) -> str:
            return f"value {self._aliases[0].get(name, name)}"

        def new_symbol(name: str) -> str:
            return f"value {self._pairs.get(self._aliases[1].get(name, name), f'new {name}')}"

        span = SpanComparison(rewrite, self._versions, (old_symbol, new_symbol), starts)
        self._spans[rewrite].append(span)
        for path in span.paths:
            for side, execution in enumerate((path.old, path.new)):
                self._owners[side].update(dict.fromkeys([*execution.values, *execution.results], rewrite))
            if path.exits == starts and not (path.old.values or path.new.values):
                raise NotShown(_AROUND)
            yield from [path.exits] if path.exits else []

    def _match(self, old: IROperation, new: IROperation, points: Points) -> None:
        if _shape(old) != _shape(new):
            raise NotShown(_AROUND)
        if old.opcode == "phi":
            both = zip((old, new), points, strict=True)
            operands = [[op.operands[op.labels.index(point.came_from)]] for op, point in both]
        else:
            operands = [[*filter(None, [op.called]), *op.operands, *op.bundled] for op in (old, new)]
        for first, second in zip(*operands, strict=True):
            self._match_operands(first, second)
        if old.result or new.result:
            self._pair(old.result, new.result)

    def _match_operands(self, first: IROperand, second: IROperand) -> None:
        old, new = self._versions
        first, second = (
            operand._replace(name=aliases.get(operand.name, operand.name)) if operand.is_local else operand
            for operand, aliases in zip((first, second), self._aliases, strict=True)
        )
        owners = (own.get(o.name) for o, own in zip((first, second), self._owners, strict=True) if o.is_local)
        if rewrite := next(filter(None, owners), None):
            self._demands[first, second] = rewrite
            is_same = True
        elif not first.is_local or not second.is_local:
            is_same = first.kind is second.kind and old.owner.constant(first.text) == new.owner.constant(
                second.text
            )
        elif first.name in old.keys:
            is_same = old.keys[first.name] == new.keys.get(second.name)
        else:
            is_same = self._pairs.get(second.name) == first.name
        if not is_same or (first.type, first.attributes) != (second.type, second.attributes):
            raise NotShown(_AROUND)

    def _check_demand(self, first: IROperand, second: IROperand, rewrite: Rewrite) -> None:
        for path in (path for span in self._spans[rewrite] for path in span.paths if path.exits):
            sides = (path.old, first), (path.new, second)
            if any(o.is_local and (o.name in e.values or o.name in e.results) for e, o in sides):
                values = [execution.handed_on(operand) for execution, operand in sides]
                if not are_equal(path.known, *values):
                    raise NotShown("it could change the expression's value")


def _shape(operation: IROperation) -> object:
    options = [option for option in operation.options if option[0] != "#"]
    count = (0, 0) if operation.opcode == "phi" else (len(operation.operands), len(operation.bundled))
    return operation[1:6], options, count, operation.opcode == "phi" or len(operation.labels)
