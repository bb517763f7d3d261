"""The dependences among a function's IR values and memory, and its summary for callers.

What a function reads from outside is its *inputs*, and its summary says which of them reach its result and
each cell that it writes. A call copies that summary into the caller's graph, so a helper that is given a
secret by one caller and a length by another does not mix them up.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

from ....ir.llvm.blocks import IRDefinition, IRInstruction
from ....ir.llvm.debug_info import Declarations
from ....ir.llvm.layout import DataLayout, access_type
from ....ir.llvm.module import Module
from ....ir.llvm.names import references
from ....ir.llvm.operations import IROperand, IROperation
from .accesses import MemoryAccesses, times_in
from .budget import StepBudget
from .calls import CallKind, is_pure, kind_of, length_of, may_write
from .graph import DependenceGraph, bits
from .implicit import decided
from .pointers import Pointers
from .regions import ANYWHERE, Cell, MemoryRegion, Root, cells

_ACCESSES = ("load", "store", "atomicrmw", "cmpxchg", "va_arg")


class InputArgument(NamedTuple):
    name: str


class Unseen(NamedTuple):
    """Whatever a function without a body knows, such as random numbers."""

    callee: str
    is_unseen: bool = True
    """Keeps it from being equal to an argument of the same name."""


Input = InputArgument | Cell | Unseen
Through = tuple[str, str] | None
"""The callee and its parameter, for a write that a call makes."""


class FlowCall(NamedTuple):
    instruction: IRInstruction
    callee: str
    """Empty unless the module has its body."""
    given: int | None
    """The node for all that goes into code that cannot be seen."""


class ValueFlow:
    def __init__(self, definition: IRDefinition, program: ProgramFlow) -> None:
        self.definition, self._program, self._layout = definition, program, program.layout
        self.instructions = list(definition.instructions())
        operations = [instruction.operation for instruction in self.instructions]
        self.unread = [operation.opcode for operation in operations if not operation.is_valid]
        """The opcodes of instructions that the grammar refuses. With any, the graph lacks edges."""
        valid = (operation for operation in operations if operation.is_valid)
        self._budget = budget = StepBudget(definition.name)
        self.pointers = program.pointers(definition, valid, self._layout, self._pointers_of, budget)
        self._translated = cache(self.pointers.translated)
        self._cells = cache(lambda targets, *span: cells(dict(targets), *span))
        self.graph = graph = DependenceGraph()
        self.inputs: dict[Input, int] = {InputArgument(name): graph.add() for name in definition.parameters}
        self.values = {name: self.inputs[InputArgument(name)] for name in definition.parameters}
        self.nodes = {instruction: graph.add(instruction) for instruction in self.instructions}
        self.values |= {i.result: node for i, node in self.nodes.items() if i.result}
        self.memory, self._times = MemoryAccesses(graph, budget), times_in(definition)
        self.calls: list[FlowCall] = []
        self.addresses: list[tuple[IRInstruction, int]] = []
        """Each access to memory, with the node of its address."""
        self.result = graph.add()
        for instruction, node in self.nodes.items():
            if instruction.operation.is_valid and instruction in self._times:
                self._add(instruction, node)
        for branch, decisions in decided(definition):
            for instruction in () if program.is_declassified(branch) else decisions:
                graph.link(self.nodes[instruction], [self.nodes[branch]])
        self.memory.link()
        self._size = len(graph.sites)

    def _pointers_of(self, call: IROperation) -> Pointers | None:
        return callee.pointers if (callee := self._program.finished(call.callee)) else None

    def nodes_of(self, operands: Iterable[IROperand]) -> list[int]:
        return [self.values[op.name] for op in operands if op.is_local and op.name in self.values]

    def _input(self, input_: Input) -> int:
        if input_ not in self.inputs:
            self.inputs[input_] = self.graph.add()
        return self.inputs[input_]

    def _is_given(self, region: MemoryRegion) -> bool:
        """Whether the caller decides what it holds."""
        is_constant = region.root is Root.GLOBAL and not region.path and region.name in self._layout.constants
        return region.root in (Root.ARGUMENT, Root.GLOBAL) and not is_constant

    def _read(self, places: Iterable[Cell], instruction: IRInstruction) -> list[int]:
        time = self._times[instruction]
        return [
            self.memory.read(cell, time, [self._input(cell)] if self._is_given(cell.region) else ())
            for cell in places
        ]

    def _bounded(
        self, places: Iterable[Cell], write: IRInstruction, through: Through = None
    ) -> Iterator[Cell]:
        name, bound = self.definition.name, self._program.bound
        for cell in places:
            yield from bound(name, cell, write, through) if bound and cell.is_indexed else [cell]

    def _write(self, places: Iterable[Cell], instruction: IRInstruction, source: int) -> None:
        for cell in self._bounded(places, instruction):
            self.memory.write(cell, self._times[instruction], source)

    def loaded_by(self, load: IRInstruction) -> list[int]:
        return self.memory.contents(self.accessed(load), self._times.get(load))

    def loaded_through(self, pointer: str, start: int, end: int) -> list[int]:
        """The reads behind a machine load, which may be a part of a load of the IR, or several of them."""
        loads = self._loads.get(pointer, [])
        if loads and all(start >= 0 and end <= size for _, size, _ in loads):
            return [node for i, _, places in loads for node in self.memory.contents(places, self._times[i])]
        return self.memory.readers(cells(self.pointers.of_value[pointer], start, end))

    @cached_property
    def _loads(self) -> dict[str, list[tuple[IRInstruction, int, list[Cell]]]]:
        """Loads and copies by their pointer, with their sizes, unless something else reads through it too."""
        found, others = defaultdict(list), set[str]()
        for instruction in self._times:
            operation = instruction.operation
            if instruction.opcode == "load":
                size = self._layout.size(operation.type) or 0
                found[operation.operands[0].name].append((instruction, size, self.accessed(instruction)))
            elif operation.callee.startswith("llvm.memcpy.p") and (length := length_of(operation)):
                source = operation.operands[1]
                found[source.name].append((instruction, length, self.pointers.accessed(source, length)))
            elif operation.called or instruction.opcode in ("atomicrmw", "cmpxchg"):
                others.update(operation.uses)
        return {pointer: loads for pointer, loads in found.items() if pointer not in others}

    def accessed(self, access: IRInstruction) -> list[Cell]:
        """The bytes that a load or a store may touch."""
        operation = access.operation
        pointer = operation.operands[operation.opcode == "store"]
        type_ = self._program.access_type(
            access.attachments.get("tbaa", "") if "!tbaa" in access.text else ""
        )
        return self.pointers.accessed(pointer, self._layout.size(operation.type), type_)

    @cached_property
    def pointer_inputs(self) -> set[Input]:
        """The arguments and the cells that are read as pointers."""
        operands = (
            operand for instruction in self.instructions for operand in instruction.operation.operands
        )
        found: set[Input] = {
            InputArgument(op.name) for op in operands if op.is_local and op.type.startswith("ptr")
        }
        loads = (i for i in self.instructions if i.opcode == "load" and i.operation.type.startswith("ptr"))
        return found.union(*map(self.accessed, loads))

    def _add(self, instruction: IRInstruction, node: int) -> None:
        operation = instruction.operation
        if operation.called:
            self._call(instruction, node)
            return
        self.graph.link(node, self.nodes_of(operation.operands))
        if operation.opcode == "ret":
            self.graph.link(self.result, [node])
        elif operation.opcode in _ACCESSES:
            pointer = operation.operands[operation.opcode == "store"]
            places = self.accessed(instruction)
            self.addresses += ((instruction, address) for address in self.nodes_of([pointer]))
            if operation.opcode != "store":
                self.graph.link(node, self._read(places, instruction))
            if operation.opcode != "load":
                self._write(places, instruction, node)

    def _call(self, instruction: IRInstruction, node: int) -> None:
        call, graph, pointers = instruction.operation, self.graph, self.pointers
        kind = kind_of(call)
        if kind is CallKind.MARKER:
            return
        if callee := self._program.finished(call.callee):
            self.calls.append(FlowCall(instruction, callee.definition.name, None))
            self._apply(callee, instruction, node)
            return
        if kind in (CallKind.COPY, CallKind.FILL):
            to, what, length = call.operands[:3]
            graph.link(node, self.nodes_of([to]))
            read = (
                self._read(pointers.accessed(what, length_of(call)), instruction)
                if kind is CallKind.COPY
                else ()
            )
            moved = graph.add(instruction, [*self.nodes_of(call.operands), *read])
            self._write(pointers.accessed(to, length_of(call)), instruction, moved)
            self.addresses += (
                (instruction, n) for n in self.nodes_of([to, what][: 1 + (kind is CallKind.COPY)])
            )
            self.calls.append(FlowCall(instruction, "", graph.add(None, self.nodes_of([length]))))
            return
        given = graph.add(instruction, self.nodes_of(call.operands))
        graph.link(node, [given, *self.nodes_of([call.called] if call.called else [])])
        constant = self._program.constant_parameters(call.callee, len(call.operands))
        for index, operand in enumerate(call.operands):
            if "ptr" in operand.type or self._is_cast_pointer(operand):
                places = [Cell(region) for region in pointers.reachable(pointers.of(operand))]
                graph.link(given, self._read(places, instruction))
                if may_write(call) and index not in constant and "readonly" not in operand.attributes:
                    self._write(places, instruction, node)
                if call.callee.startswith("llvm."):
                    self.addresses += ((instruction, address) for address in self.nodes_of([operand]))
        if kind is CallKind.FUNCTION:
            graph.link(node, [] if is_pure(call) else [self._input(Unseen(call.callee))])
            name = self._program.module.aliasee(call.callee)
            if self._program.has_body(name):
                # The call closes a cycle, so there is no summary yet of what it does to variables.
                named = {MemoryRegion(Root.GLOBAL, n): ANYWHERE for n in self._program.variables_of(name)}
                places = [Cell(region) for region in pointers.reachable(named)]
                graph.link(given, self._read(places, instruction))
                self._write(places, instruction, node)
                self.calls.append(FlowCall(instruction, name, None))
                return
            if self._program.module.defines(name) or (call.called and call.called.is_local):
                # A variadic or an indirect call may enter this module, whose code reads its variables.
                variables = (Cell(MemoryRegion(Root.GLOBAL, name)) for name in self._layout.variables)
                given = graph.add(None, [given, *self._read(variables, instruction)])
            self.calls.append(FlowCall(instruction, "", given))

    def _is_cast_pointer(self, operand: IROperand) -> bool:
        made = self.definition.values.get(operand.name) if operand.is_local else None
        return bool(made and made.opcode == "ptrtoint")

    def _places(self, cell: Cell, callee: ValueFlow, call: IROperation) -> list[Cell]:
        return self._cells(self._translated(cell.region, callee.pointers, call), *cell[1:])

    def passed(self, input_: Input, callee: ValueFlow, instruction: IRInstruction) -> list[int]:
        """The nodes here that give a callee one of its inputs."""
        call = instruction.operation
        if isinstance(input_, Cell):
            return self.memory.contents(self._places(input_, callee, call), self._times.get(instruction))
        if isinstance(input_, Unseen):
            return [self.inputs[input_]] if input_ in self.inputs else []
        index = callee.definition.parameters.index(input_.name)
        return self.nodes_of(call.operands[index : index + 1])

    def _apply(self, callee: ValueFlow, instruction: IRInstruction, node: int) -> None:
        call, given = instruction.operation, list[list[int]]()
        for input_ in callee.inputs:
            if isinstance(input_, Cell):
                given.append(self._read(self._places(input_, callee, call), instruction))
            else:
                given.append(
                    [self._input(input_)]
                    if isinstance(input_, Unseen)
                    else self.passed(input_, callee, instruction)
                )
        result, writes = callee.summary
        self.graph.link(node, [source for bit in bits(result) for source in given[bit]])
        for mask, written in writes.items():
            sources = dict.fromkeys(source for bit in bits(mask) for source in given[bit])
            self._budget.spend(len(sources))
            output = self.graph.add(instruction, sources)
            places = dict[Cell, None]()
            for cell in written:
                own: Iterable[Cell] = self._places(cell, callee, call)
                if cell.region.root is Root.ARGUMENT and not cell.region.path:
                    own = self._bounded(own, instruction, (callee.definition.name, cell.region.name))
                places.update(dict.fromkeys(own))
            for place in places:
                self.memory.write(place, self._times[instruction], output)

    @cached_property
    def summary(self) -> tuple[int, dict[int, list[Cell]]]:
        """As masks of `inputs`: what the result depends on, and what the written cells do."""
        masks, writes = self._masks, defaultdict(list)
        for cell, node in self.memory.last_writes():
            if cell.region.root is not Root.LOCAL:
                writes[masks[node]].append(cell)
        return masks[self.result], writes

    def passes_on(self, nodes: Iterable[int]) -> bool:
        """Whether these reach the result, or memory that a caller can read without naming a variable."""
        reached = self.graph.reach(nodes)
        written = (
            n for cell, n in self.memory.last_writes() if cell.region.root in (Root.ARGUMENT, Root.HEAP)
        )
        return any(node in reached for node in (self.result, *written))

    def inputs_behind(self, nodes: Iterable[int]) -> list[Input]:
        # Only machine instructions are added later, and no node of the IR depends on one.
        masks, mask = self._masks, 0
        pending = list(seen := set(nodes))
        while pending:
            if (node := pending.pop()) < self._size:
                mask |= masks[node]
            else:
                pending += (fresh := set(self.graph.sources[node]) - seen)
                seen |= fresh
        inputs = list(self.inputs)
        return [inputs[bit] for bit in bits(mask)]

    @cached_property
    def _masks(self) -> list[int]:
        """For each node of the IR, a bit for each of the `inputs` that it depends on."""
        return self.graph.masks(self.inputs.values())


class ProgramFlow:
    """The functions of one module, each analysed when it is first needed."""

    def __init__(
        self,
        module: Module,
        is_declassified: Callable[[IRInstruction], bool] = lambda branch: False,
        bound: Callable[[str, Cell, IRInstruction, Through], list[Cell]] | None = None,
        pointers: type[Pointers] = Pointers,
    ) -> None:
        """A branch that `is_declassified` passes nothing on. `bound` narrows a function's indexed writes."""
        self.bound, self.pointers = bound, pointers
        self.module, self.layout, self.is_declassified = module, DataLayout(module), is_declassified
        self._flows: dict[str, ValueFlow] = {}
        self.has_body, self.named_by = cache(self._has_body), cache(self._named_by)
        self.access_type = cache(partial(access_type, module.metadata))
        self.constant_parameters = cache(Declarations(module).constant_parameters)

    def _has_body(self, name: str) -> bool:
        """A variadic function counts as having none, since its arguments cannot be followed."""
        definition = self.module.definition(name)
        return definition is not None and "@llvm.va_start" not in definition.text

    def _named_by(self, name: str) -> set[str]:
        """The functions and variables that a function's body names."""
        definition = self.module.definition(name)
        words = set(references(definition.text)) if definition else ()
        return {self.module.aliasee(word[1:]) for word in words if word[0] == "@"} - {name}

    @cached_property
    def users(self) -> dict[str, set[str]]:
        """For each function or variable, the functions that name it."""
        found = defaultdict(set)
        for user in self.module.defined_names:
            for name in self.named_by(user):
                found[name].add(user)
        return dict(found)

    def variables_of(self, name: str) -> list[str]:
        """Those that a function names, or one that it may call."""
        found, pending = {name}, [name]
        while pending:
            pending += (fresh := self.named_by(pending.pop()) - found)
            found |= fresh
        layout = self.layout
        return sorted(
            found.intersection([*layout.variables, *filter(layout.initial_targets, layout.constants)])
        )

    def finished(self, name: str) -> ValueFlow | None:
        """A callee's analysis. None within a cycle of calls, where a call mixes all that it is given."""
        name = self.module.aliasee(name)
        return self._flows.get(name) if self.has_body(name) else None

    def of(self, name: str) -> ValueFlow:
        """Analyses a function after its callees. It does not recurse, since calls may nest very deeply."""
        stack, entered = [name], set[str]()
        while stack:
            definition = self.module.definition(current := stack[-1])
            assert definition
            if current in self._flows:
                stack.pop()
            elif current in entered:
                self._flows[current] = ValueFlow(definition, self)
            else:
                entered.add(current)
                calls = definition.instructions_with("call", "invoke")
                callees = (self.module.aliasee(call.operation.callee) for call in calls)
                stack += (c for c in dict.fromkeys(callees) if c not in entered and self.has_body(c))
        return self._flows[name]
