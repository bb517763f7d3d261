"""What the source itself says that some lines depend on, going by the front end's IR.

A jump of the final code is *accounted for* if the tests that are said to steer it explain all of its inputs.
That does not rest on debug locations surviving the optimiser, so it catches a secret that has been merged
into a loop's guard. Inputs are those of the function that holds the code, as in `dependence.values`.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import Enum, auto
from functools import cache, cached_property, partial

from ....ir.llvm.blocks import IRInstruction
from ....ir.llvm.debug_info import Scopes
from ....ir.llvm.locations import Location, SourceLocation
from ....ir.llvm.loops import IRLoops
from ....ir.llvm.names import references
from ....ir.target.control import ControlKind
from ....passes.analyses.dependence.regions import FAR, Cell, MemoryRegion, Root
from ....passes.analyses.dependence.values import Input, InputArgument, ProgramFlow, Unseen, ValueFlow
from ..model import SourceCondition
from .build import BuildFacts
from .comments import Comment
from .jumps import Jump

_CHOICES = ("br", "select", "switch")
_BODIES = ("for.body", "while.body", "do.body")
_COMPARISONS = ("icmp", "fcmp")


class Pick(Enum):
    """Which instructions of a line are meant."""

    CHOICES = auto()
    """The tests of its branches and selects."""
    TESTS = auto()
    """Those, and comparisons that are used as values."""
    VALUES = auto()
    LOOPS = auto()
    """The tests of its loops."""


class FrontEnd:
    def __init__(self, build: BuildFacts) -> None:
        self._build, self._module = build, build.front_module
        self._locate = cache(lambda node: tuple(frame.location for frame in self._module.frames(node)))
        self._loops = cache(IRLoops)
        self._located = cache(self._locations)
        self.written_in = cache(self._written_in)
        self.holders = cache(self._holders)
        self.uses_of = cache(self._uses_of)
        self._direct_holders = cache(self._called_directly)
        self.inputs_of = cache(self._inputs_of)
        self.inputs_at = cache(self._inputs_at)
        self.residue_of = cache(self._residue_of)
        self._by_lines = cache(self._lines_index)
        self._picked: dict[tuple[str, object, Pick], list[int]] = {}

    @cached_property
    def _program(self) -> ProgramFlow:
        return ProgramFlow(self._module)

    def start_of(self, name: str) -> SourceLocation | None:
        definition = self._module.definition(name) or self._module.definition(name.partition(".")[0])
        return next(iter(self._locate(definition.attachments.get("dbg", ""))), None) if definition else None

    def _locations(self, name: str) -> dict[IRInstruction, Location]:
        definition = self._module.definition(name)
        instructions = definition.instructions() if definition else ()
        return {i: self._locate(i.attachments.get("dbg", "")) for i in instructions}

    @cached_property
    def _lines(self) -> dict[str, set[tuple[str, int]]]:
        """For each function, the lines that it has code from. rustc has inlined some already."""
        scopes = Scopes(self._module.metadata)
        return {d.name: scopes.lines_in(d) for d in self._module.definitions()}

    def _written_in(self, comment: Comment) -> list[str]:
        """The functions that have code on its lines."""
        path_of = self._build.path_of
        return [
            name
            for name, lines in self._lines.items()
            if any(line in comment.lines and path_of(file) == comment.file for file, line in lines)
        ]

    def lines_of(self, name: str) -> set[int]:
        """The lines from where a function starts to its last code."""
        start = self.start_of(name)
        places = (location[-1] for location in self._located(name).values() if location)
        lines = [at.line for at in places if start and at.file == start.file]
        return set(range(start.line, max(lines, default=0) + 1)) if start else set()

    @cached_property
    def _callers(self) -> dict[str, set[str]]:
        found = defaultdict(set)
        for definition in self._module.definitions():
            for word in set(references(definition.text)):
                if word[0] == "@":
                    found[word[1:]].add(definition.name)
        return found

    def _holders(self, comment: Comment) -> set[str]:
        """The functions with code on its lines, and all that name one of them, at any depth."""
        pending = list(self.written_in(comment))
        found = set(pending)
        while pending:
            pending += (fresh := self._callers.get(pending.pop(), set()) - found)
            found |= fresh
        return found

    def _uses_of(self, name: str) -> tuple[list[tuple[str, Location]], set[str]]:
        """A function's direct calls, and the functions whose address it takes."""
        definition = self._module.definition(name)
        if not definition:
            return [], set()
        calls = [call for call in definition.instructions_with("call", "invoke") if call.operation.callee]
        counts = Counter(word[1:] for word in references(definition.text) if word[0] == "@")
        counts.subtract([name, *(call.operation.callee for call in calls)])
        located = [(call.operation.callee, self._locate(call.attachments.get("dbg", ""))) for call in calls]
        return located, set(+counts)

    def _called_directly(self, comment: Comment) -> set[str]:
        """The holders that get to its lines without a call through a pointer."""
        pending = list(self.written_in(comment))
        found = set(pending)
        while pending:
            callee = pending.pop()
            callers = self._callers.get(callee, set()) - found
            pending += (
                fresh := {c for c in callers if any(callee == name for name, _ in self.uses_of(c)[0])}
            )
            found |= fresh
        return found

    def _flow(self, name: str) -> ValueFlow | None:
        known = (n for n in (name, name.partition(".")[0]) if self._module.defines(n))
        return next(map(self._program.of, known), None)

    def _nodes(self, flow: ValueFlow, instruction: IRInstruction, pick: Pick) -> list[int]:
        operation = instruction.operation
        if pick is Pick.LOOPS:
            block = flow.definition.block_at(instruction.offset) if instruction.opcode == "br" else None
            # After an `&&`, the test is not in the header, and only clang's name for the body tells it.
            is_test = block and (
                self._loops(flow.definition).is_test(block.name)
                or (operation.labels[1:] and operation.labels[0].startswith(_BODIES))
            )
            return flow.nodes_of(operation.operands[:1]) if is_test else []
        if pick is Pick.VALUES or (pick is Pick.TESTS and instruction.opcode in _COMPARISONS):
            return [flow.nodes[instruction]]
        if instruction.opcode in _CHOICES:
            return flow.nodes_of(operation.operands[:1])
        return flow.nodes_of([operation.called]) if operation.called else []

    def _through(
        self, flow: ValueFlow, call: IRInstruction, inner: Callable[[str], list[int]]
    ) -> Iterator[int]:
        """The nodes here that some nodes of the callee depend on."""
        if (callee := self._program.finished(call.operation.callee)) and (
            nodes := inner(callee.definition.name)
        ):
            for input_ in callee.inputs_behind(nodes):
                yield from flow.passed(input_, callee, call)

    def _on(self, name: str, comment: Comment | None, pick: Pick) -> list[int]:
        """The picked nodes on a comment's lines and in their callees. With None, of the whole function."""
        if (key := (name, comment, pick)) not in self._picked:
            self._picked[key], flow = [], self._program.of(name)
            found: list[int] = []
            for instruction, location in self._located(name).items():
                is_meant = comment is None or self._build.covers(comment, location)
                found += self._nodes(flow, instruction, pick) if is_meant else ()
                if is_meant and pick is not Pick.VALUES:
                    found += self._through(flow, instruction, lambda callee: self._on(callee, None, pick))
                elif comment and not is_meant and instruction.operation.callee in self.holders(comment):
                    found += self._through(flow, instruction, lambda callee: self._on(callee, comment, pick))
            self._picked[key] = found
        return self._picked[key]

    def _inputs_of(self, holder: str, comment: Comment, pick: Pick) -> list[Input] | None:
        """None if the front end did not make the function, or it inlines the lines through a pointer."""
        if not (flow := self._flow(holder)):
            return None
        name = flow.definition.name
        if name not in self._direct_holders(comment) and self._build.shows(holder, comment):
            return None
        return flow.inputs_behind(self._on(name, comment, pick))

    def _at(self, name: str, chain: Location, pick: Pick) -> list[int]:
        """The picked nodes of one inlined copy: on its innermost line, and on the calls that lead there."""
        flow, found = self._program.of(name), list[int]()
        for depth in range(len(chain)):
            for instruction in self._by_lines(name).get(tuple(at[:2] for at in chain[depth:]), ()):
                found += self._nodes(flow, instruction, pick)
                if depth and self._located(name)[instruction] == chain[depth:]:
                    found += self._through(
                        flow, instruction, partial(self._at, chain=chain[:depth], pick=pick)
                    )
        return found

    def _lines_index(self, name: str) -> dict[object, list[IRInstruction]]:
        """A function's instructions by their locations, without the columns."""
        found: dict[object, list[IRInstruction]] = defaultdict(list)
        for instruction, location in self._located(name).items():
            found[tuple(at[:2] for at in location)].append(instruction)
        return found

    def waived_by(self, holder: str, waiver: Comment) -> list[Input]:
        """The inputs that `expect branch` allows. On a loop's line they are only those of the loop's test."""
        has_loop = not waiver.heads and any(
            self._nodes(self._program.of(name), instruction, Pick.LOOPS)
            for name in self.written_in(waiver)
            for instruction, location in self._located(name).items()
            if instruction.opcode == "br" and self._build.covers(waiver, location)
        )
        return self.inputs_of(holder, waiver, Pick.LOOPS if has_loop else Pick.CHOICES) or []

    def _marked(self, comment: Comment) -> set[str]:
        written = self.written_in(comment) if comment.heads else []
        return {name for name in written if self._build.covers(comment, [self.start_of(name)])}

    def calls_of(self, comment: Comment) -> set[SourceLocation]:
        """Where the functions that it marks are called."""
        marked = self._marked(comment)
        callers = {caller for name in marked for caller in self._callers.get(name, ())}
        definitions = filter(None, map(self._module.definition, callers))
        calls = (
            call for definition in definitions for call in definition.instructions_with("call", "invoke")
        )
        nodes = (call.attachments.get("dbg", "") for call in calls if call.operation.callee in marked)
        return {at for node in nodes for at in self._locate(node)[:1] if at.line}

    def is_of_loops(self, jump: Jump, condition: SourceCondition) -> bool:
        """Whether a loop pass made the jump, out of nothing but what the function's loops test."""
        flow = self._flow(jump.function)
        if not (flow and (condition.routine == "loop" or condition.decided_by.startswith("loop-"))):
            return False
        tested = flow.inputs_behind(self._on(flow.definition.name, None, Pick.LOOPS))
        return not unexplained(self._build.inputs_of(jump), tested)

    def may_share(self, holder: str, inputs: Collection[Input], written: Collection[Input]) -> bool:
        """Whether inputs of the final code may be among some of the front end's, under any name.

        The optimiser splits and merges variables, replaces an argument with a global, and finds the callee
        of an indirect call. So an input that the front end lacks may be any that could have been replaced.
        """
        if shared(inputs, written):
            return True
        if Unseen("") in written and any(isinstance(input_, Unseen) for input_ in inputs):
            return True
        if not {*map(_root, inputs)} - {*map(_root, self.inputs_in(holder))}:
            return False
        kept = set(map(_root, self._build.flow(holder).values.inputs))
        return any(root not in kept or root[0] is Root.GLOBAL for root in map(_root, written))

    def inputs_in(self, holder: str) -> Collection[Input]:
        return flow.inputs if (flow := self._flow(holder)) else ()

    def _inputs_at(self, holder: str, chain: Location, pick: Pick) -> list[Input]:
        flow = self._flow(holder)
        return flow.inputs_behind(self._at(flow.definition.name, chain, pick)) if flow else []

    def _residue_of(self, jump: Jump, with_pointers: bool = False) -> list[Input]:
        """The inputs of a jump that the branches and selects of its own line do not explain."""
        inputs = self._build.inputs_of(jump, with_pointers)
        for location in jump.locations:
            inputs = inputs and unexplained(inputs, self.inputs_at(jump.function, location, Pick.CHOICES))
        return inputs

    def is_foreign(self, jump: Jump, comment: Comment) -> bool:
        """Whether a jump on other lines comes neither from the comment's tests nor from its values."""
        name = jump.function
        # No pass makes a call through a pointer out of a mask.
        is_call = jump.is_call and jump.decision is ControlKind.INDIRECT
        if not (jump.locations or is_call):
            return False
        if not (inputs := self._build.inputs_of(jump, with_pointers=True)):
            return True
        if (tests := self.inputs_of(name, comment, Pick.TESTS)) is None or self.may_share(
            name, inputs, tests
        ):
            return False
        residue = [] if is_call else self.residue_of(jump)
        return not (
            residue and self.may_share(name, residue, self.inputs_of(name, comment, Pick.VALUES) or ())
        )

    def tests_result_of(self, jump: Jump, comment: Comment) -> bool:
        """Whether the source has a test on the jump's line that reads what a marked function returns."""
        marked = self._marked(comment)

        def is_result(flow: ValueFlow, nodes: list[int]) -> bool:
            sites = (flow.graph.sites[node] for node in flow.graph.behind(nodes))
            calls = (site for site in sites if isinstance(site, IRInstruction) and site.result)
            return any(map(returns_it, {call.operation.callee for call in calls}))

        @cache
        def returns_it(name: str) -> bool:
            if name in marked or name not in self.holders(comment) or name in entered:
                return name in marked
            entered.add(name)
            return bool((flow := self._program.finished(name)) and is_result(flow, [flow.result]))

        def is_tested(name: str, chain: Location) -> bool:
            if not (flow := self._flow(name)):
                return False
            own = self._by_lines(flow.definition.name)
            if is_result(flow, self._at(flow.definition.name, chain, Pick.CHOICES)):
                return True
            calls = own.get((chain[-1][:2],), ()) if chain[1:] else ()
            return any(
                is_tested(call.operation.callee, chain[:-1]) for call in calls if call.operation.callee
            )

        entered: set[str] = set()
        return any(is_tested(jump.function, location) for location in jump.locations)

    def flows_to(self, holder: str, comment: Comment, chain: Location) -> bool:
        """Whether a value from a comment's lines may reach the holder's line that has this place."""
        if not (flow := self._flow(holder)) or not chain[-1].line:
            return True
        located = self._located(flow.definition.name)
        there = [i for i, location in located.items() if location and location[-1][:2] == chain[-1][:2]]
        operands = (node for i in there for node in (flow.nodes[i], *flow.nodes_of(i.operation.operands)))
        sites = (flow.graph.sites[node] for node in flow.graph.behind(operands))
        return not there or any(
            self._build.covers(comment, located[site]) or site.operation.callee in self.holders(comment)
            for site in sites
            if isinstance(site, IRInstruction)
        )


def _as_written(input_: Input) -> Input:
    """`argpromotion` passes `%p.0.val` in place of the pointer `%p`."""
    if isinstance(input_, InputArgument) and input_.name.endswith(".val"):
        name, _, offset = input_.name.removesuffix(".val").rpartition(".")
        if offset.isdecimal():
            return Cell(MemoryRegion(Root.ARGUMENT, name), int(offset), int(offset) + 1)
    return input_


def _root(input_: Input) -> tuple[Root | None, str]:
    if isinstance(input_ := _as_written(input_), Cell):
        return input_.region[:2]
    return (Root.ARGUMENT, input_.name) if isinstance(input_, InputArgument) else (None, input_.callee)


def _is_same_region(one: MemoryRegion, other: MemoryRegion) -> bool:
    steps = zip(one.path, other.path, strict=False)
    is_alike = all(a == b or not (isinstance(a, int) and isinstance(b, int)) for a, b in steps)
    return one[:2] == other[:2] and len(one.path) == len(other.path) and is_alike


def _spans_among(inputs: Iterable[Input]) -> Callable[[MemoryRegion], list[tuple[int, int]]]:
    """Gives the bytes of a region that are among the inputs, in order."""
    by_name: dict[str, dict[MemoryRegion, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
    for cell in inputs:
        if isinstance(cell, Cell):
            by_name[cell.region.name][cell.region].append((cell.start, cell.end))

    @cache
    def spans_in(region: MemoryRegion) -> list[tuple[int, int]]:
        alike = (spans for other, spans in by_name[region.name].items() if _is_same_region(region, other))
        return sorted({span for spans in alike for span in spans})

    return spans_in


def _is_covered(cell: Cell, spans: Iterable[tuple[int, int]]) -> bool:
    """Whether the spans cover the cell. Any indexed span covers an indexed cell, as passes lose bounds."""
    if cell.is_indexed:
        return any(FAR in (-start, end) for start, end in spans)
    covered = cell.start
    for start, end in spans:
        covered = max(covered, end) if start <= covered else covered
    return covered >= cell.end


def unexplained(inputs: Iterable[Input], explanations: Collection[Input]) -> list[Input]:
    spans_in = _spans_among(explanations)
    return [
        input_
        for input_ in map(_as_written, inputs)
        if not (
            _is_covered(input_, spans_in(input_.region))
            if isinstance(input_, Cell)
            else input_ in explanations
        )
    ]


def shared(inputs: Iterable[Input], others: Collection[Input]) -> list[Input]:
    spans_in, exact = _spans_among(others), set(others)

    def overlaps(cell: Cell) -> bool:
        return any(start < cell.end and cell.start < end for start, end in spans_in(cell.region))

    return [
        input_
        for input_ in map(_as_written, inputs)
        if input_ in exact or (isinstance(input_, Cell) and overlaps(input_))
    ]


def input_words(input_: Input) -> str:
    if isinstance(input_, Cell):
        return f"'{'*' * (input_.region.root is Root.ARGUMENT)}{input_.region.name.partition('.')[0]}'"
    return (
        f"'{input_.name.partition('.')[0]}'"
        if isinstance(input_, InputArgument)
        else f"what '{input_.callee}' returns"
    )
