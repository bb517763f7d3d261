"""The checks within one function: its names, its blocks, its PHIs and dominance.

Each check runs only where those before it found nothing that it depends on, so that one mistake gives one
error: a broken line hides the blocks' structure, and a missing terminator or label hides the edges.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from ...graphs import immediate_dominators, post_order, subtree_ranges
from ...problem import Flaw, Problem, nearest
from ..keywords import TERMINATORS
from ..operations import IROperand, IROperation
from ..spelling import placed
from ..statements import PlacedStatement, StatementKind
from ..types import comparable
from .operands import expected_types, operand_flaws

_MOST_SUGGESTIONS = 5
_MOST_DIGITS = 9
_MOST_PROBLEMS = 100


def problem_at(here: PlacedStatement, flaw: Flaw) -> Problem:
    problem = placed(flaw, here.text)
    return problem._replace(line=here.row + problem.line)


@dataclass(eq=False, slots=True)
class _Block:
    name: str
    start: PlacedStatement
    instructions: list[tuple[PlacedStatement, IROperation]] = field(default_factory=list)
    successors: list[_Block] = field(default_factory=list)
    predecessors: list[_Block] = field(default_factory=list)


class _Value(NamedTuple):
    type: str
    """Empty where it is not known."""
    block: _Block | None
    """None for a parameter."""
    place: int


class FunctionChecker:
    def __init__(self, statements: list[PlacedStatement]) -> None:
        """The first statement is the function's header. The closing brace is left out."""
        self._header, *self._body = statements
        self._is_whole = all(here.statement.is_valid for here in statements)
        self._blocks: list[_Block] = []
        self._labels: dict[str, _Block] = {}
        self._values: dict[str, _Value] = {}
        self._repeated: set[str] = set()
        self._next_number = 0
        self._suggestions = 0
        self._found: list[Problem] = []
        self.outer_names: dict[str, PlacedStatement] = {}
        """After the check: the names that the module has to define, each with its first use."""

    def problems(self, is_closed: bool) -> list[Problem]:
        self._define_names()
        has_edges = self._is_whole and self._check_terminators(is_closed)
        has_edges &= self._check_names()
        if has_edges and not self._repeated:
            self._check_edges()
            self._check_dominance()
        return self._found

    def _report(self, here: PlacedStatement, token: str, code: str, message: str, nth: int = 0) -> None:
        self._add(here, Flaw(token, code, message, nth=nth))

    def _add(self, here: PlacedStatement, flaw: Flaw) -> None:
        if len(self._found) < _MOST_PROBLEMS:
            self._found.append(problem_at(here, flaw))

    def _claim(self, name: str, here: PlacedStatement, nth: int = 0) -> str:
        """Defines a local name.

        As in LLParser::checkValueID, numbers must rise, and "" takes the next one.
        """
        if not name:
            name = str(self._next_number)
        if name in self._values or name in self._labels:
            self._repeated.add(name)
            self._report(
                here, f"%{name}", "duplicate-name", f"%{name} is already defined in this function", nth
            )
        elif name.isdecimal() and len(name) <= _MOST_DIGITS and not _is_quoted(name, here):
            if int(name) < self._next_number and self._is_whole:
                message = f"%{name} comes after %{self._next_number - 1}, and numbers have to rise"
                self._report(here, f"%{name}", "numbering", message)
            self._next_number = int(name) + 1
        return name

    def _define_names(self) -> None:
        header = self._header.statement
        for parameter in header.signature.parameters if header.signature else ():
            self._values[self._claim(parameter.name, self._header, nth=1)] = _Value(parameter.type, None, 0)
        block, values = None, self._values
        for here in self._body:
            statement = here.statement
            operation = statement.operation
            if statement.kind is StatementKind.LABEL or (operation and block is None):
                is_certain = self._is_whole or not operation
                name = self._claim("" if operation else statement.name, here) if is_certain else ""
                self._blocks.append(block := _Block(name, here))
                self._labels.setdefault(name, block)
            if operation and block:
                name = operation.result
                if statement.type == "void":
                    if name:
                        self._report(
                            here, f"%{name}", "type", f"this {operation.opcode} gives no value to name"
                        )
                        values.setdefault(name, _Value("", None, 0))
                elif name or self._is_whole:
                    value = _Value(statement.type, block, len(block.instructions))
                    values.setdefault(self._claim(name, here), value)
                block.instructions.append((here, operation))
                if operation.opcode in TERMINATORS:
                    block = None

    def _check_terminators(self, is_closed: bool) -> bool:
        before = len(self._found)
        if not is_closed:
            self._report(self._header, "{", "syntax", "this function's '{' is never closed", nth=-1)
        elif not self._blocks:
            self._report(self._header, "", "terminator", "a function's body needs at least one block")
        for index, block in enumerate(self._blocks):
            if block.instructions and block.instructions[-1][1].opcode in TERMINATORS:
                continue
            if index and block.start.statement.operation:
                message = "this follows a terminator, so it starts a new block, which has none"
                self._report(block.start, "", "terminator", message)
            elif is_closed or block is not self._blocks[-1]:
                last = block.instructions[-1][0] if block.instructions else block.start
                message = f"block %{block.name} does not end with a terminator, such as br or ret"
                self._report(last, "", "terminator", message)
        return len(self._found) == before < _MOST_PROBLEMS

    def _check_names(self) -> bool:
        """Reports undefined values and labels. Returns whether every label that is used names a block."""
        values, labels, outer, has_labels = self._values, self._labels, self.outer_names, True
        # Do not report a name that a broken line mentions, since that line may define it. With a broken line,
        # no number is reported either: the line may define an unnamed value.
        broken = (
            [h for h in (self._header, *self._body) if not h.statement.is_valid] if not self._is_whole else []
        )
        excused = {word for here in broken for word in re.findall(r"[-\w.$]+", here.text)}
        excused.update(name[1:] for here in broken for name in here.statement.mentions)

        def is_excused(name: str) -> bool:
            return name in excused or name in self._repeated or (bool(broken) and name.isdecimal())

        signature = self._header.statement.signature
        for here in self._body:
            statement = here.statement
            for name in statement.mentions if statement.is_valid else ():
                if name[0] != "%" or not (name[1:] in values or is_excused(name[1:])):
                    if (
                        name[0] == "%"
                        and statement.kind is StatementKind.DEBUG_RECORD
                        and f"{name}," in here.text
                    ):
                        self._undefined(here, name[1:], "value")
                    else:
                        outer.setdefault(name, here)
            if not (operation := statement.operation):
                continue
            for name, written, expected in expected_types(operation):
                if (value := values.get(name)) is None:
                    if not is_excused(name) and not (written == "label" and name in labels):
                        self._undefined(here, name, "value")
                elif value.type != written and expected and not is_excused(name):
                    if comparable(value.type) not in ("", expected):
                        message = f"%{name} is of type {value.type}, not {written}"
                        self._report(here, f"%{name}", "type", message, nth=name == operation.result)
            for name in operation.labels:
                if name not in labels:
                    has_labels = False
                    if not is_excused(name):
                        self._undefined(here, name, "block")
            for flaw in operand_flaws(operation, signature.return_type if signature else ""):
                self._add(here, flaw)
        return has_labels

    def _undefined(self, here: PlacedStatement, name: str, what: str) -> None:
        known, others = (self._values, self._labels) if what == "value" else (self._labels, self._values)
        if name in others:
            other = "block" if what == "value" else "value"
            self._report(here, f"%{name}", "type", f"%{name} is a {other}, not a {what}", nth=-1)
            return
        self._suggestions += 1
        best = (
            nearest(name, known) if self._suggestions <= _MOST_SUGGESTIONS and not name.isdecimal() else None
        )
        message = f"undefined {what} %{name}" + f"; did you mean %{best}?" * bool(best)
        fix = f"%{best}" if best and re.fullmatch(r"[-\w.$]+", best, re.ASCII) else None
        self._add(here, Flaw(f"%{name}", "undefined-name", message, replacement=fix))

    def _check_edges(self) -> None:
        entry = self._blocks[0]
        for block in self._blocks:
            here, terminator = block.instructions[-1]
            block.successors = [self._labels[name] for name in terminator.labels]
            for successor in block.successors:
                successor.predecessors.append(block)
            if entry in block.successors:
                self._report(here, f"%{entry.name}", "terminator", "nothing may branch to the entry block")
        for block in self._blocks:
            edges, is_on_top = None, True
            for here, operation in block.instructions:
                if operation.opcode != "phi":
                    is_on_top = False
                elif not is_on_top:
                    self._report(here, "phi", "phi", "PHIs come before a block's other instructions")
                else:
                    edges = edges or sorted([predecessor.name for predecessor in block.predecessors])
                    if sorted(operation.labels) != edges or len(set(edges)) < len(edges):
                        for flaw in islice(_phi_flaws(operation, edges, block.name), 1):
                            self._add(here, flaw)

    def _check_dominance(self) -> None:
        """As in DominatorTree::dominates, any use in an unreachable block is dominated."""
        order = post_order(self._blocks[0], lambda block: block.successors)[::-1]
        children: dict[_Block, list[_Block]] = {block: [] for block in order}
        for block, parent in immediate_dominators(order, lambda block: block.predecessors).items():
            children[parent].append(block)
        subtree, values = subtree_ranges(order[0], children), self._values
        for block in order:
            number = subtree[block][-1]
            for index, (here, operation) in enumerate(block.instructions):
                if operation.opcode == "phi":
                    for operand, label in operation.incoming:
                        value, source = values.get(operand.name), self._labels[label]
                        if operand.is_local and value and value.block and source in subtree:
                            is_edge = source in block.predecessors
                            if is_edge and subtree[source][-1] not in subtree.get(value.block, ()):
                                where = f"the end of %{label}"
                                self._not_dominated(here, operand.name, value.block, where)
                    continue
                for name, _, _ in expected_types(operation):
                    if (value := values.get(name)) is None or value.block is None:
                        continue
                    if value.block is not block:
                        if number not in subtree.get(value.block, ()):
                            self._not_dominated(here, name, value.block, "here")
                    elif value.place >= index:
                        how = "in its own definition" if value.place == index else "before its definition"
                        self._report(here, f"%{name}", "dominance", f"%{name} is used {how}", nth=-1)

    def _not_dominated(self, here: PlacedStatement, name: str, home: _Block, where: str) -> None:
        message = f"%{name} is defined in %{home.name}, which is not on every path to {where}"
        self._report(here, f"%{name}", "dominance", message, nth=-1)


def _is_quoted(name: str, here: PlacedStatement) -> bool:
    """Whether a number is written in quotes. `%"7"` is an ordinary name, and not the value numbered 7."""
    return f'"{name}"' in here.text and bool(re.search(rf'%"{name}"|"{name}":', here.text))


def _phi_flaws(phi: IROperation, edges: list[str], block: str) -> Iterator[Flaw]:
    """Verifier::visitBasicBlock wants one entry for each edge, and one value for each predecessor."""
    wanted, given = Counter(edges), Counter(phi.labels)
    for label in given:
        if label not in wanted:
            yield Flaw(f"%{label}", "phi", f"%{label} is not a predecessor of %{block}", nth=-1)
    for label, count in wanted.items():
        if label not in given:
            yield Flaw("phi", "phi", f"this PHI has no value for the predecessor %{label}")
        elif given[label] != count:
            message = f"this PHI needs one entry for each edge from %{label}: {count}, not {given[label]}"
            yield Flaw(f"%{label}", "phi", message, nth=-1)
    first: dict[str, IROperand] = {}
    for operand, label in phi.incoming:
        # Only names are compared, since two constants may be different spellings of one value.
        if (other := first.setdefault(label, operand)).name != operand.name or other.kind != operand.kind:
            yield Flaw(f"%{label}", "phi", f"this PHI has different values for %{label}", nth=-1)
