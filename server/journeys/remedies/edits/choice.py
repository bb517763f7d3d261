"""The ways to spell a choice between two values without a jump, for the edits that make one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum

from tree_sitter import Node

from ...model import Form
from ..candidate import Goal
from ..obstacles import ObstacleKind, obstacle_kind, was_select
from ..rewrite import Copied
from .site import Code, EditSite, copy, opaque, operator, parts

READS = ("subscript_expression", "field_expression", "pointer_expression")
_NOT_ALWAYS_EVALUATED = ("sizeof_expression", "conditional_expression", "lambda_expression")


class Style(Enum):
    HINT = "`__builtin_unpredictable`"
    MASK = "a mask behind an empty `asm`"
    SELECT = "`select_unpredictable`"
    INDEX = "an index into a pair"

    @property
    def goal(self) -> Goal:
        return Goal.ARITHMETIC if self is Style.MASK else Goal.FLIP


def styles(site: EditSite) -> Iterator[Style]:
    """The ways of writing the choice that could change this condition, and so are worth a compile."""
    condition = site.condition
    if obstacle_kind(condition) is ObstacleKind.CONTROL and not _returns(site):
        return
    if site.is_rust:
        if condition.form.jumps:
            yield Style.SELECT if site.allowances.rust_version >= (1, 88) else Style.INDEX
        return
    if condition.form.jumps:
        yield Style.HINT
    is_integer = re.fullmatch(r"(?:i\d+)?", condition.clues.selected_type)
    if is_integer and condition.form is not Form.ARITHMETIC:
        if was_select(condition) or not site.allowances.has_selects:
            yield Style.MASK


def _returns(site: EditSite) -> bool:
    return any(reason.code == "arms-apart" for reason in site.condition.reasons)


class Chooser:
    """Writes branchless choices on one test, and collects the statements that have to come before them."""

    def __init__(self, site: EditSite, test: Node, style: Style, is_tested_once: bool) -> None:
        self._site, self._style, self.names = site, style, site.names()
        self.needs_operands = style is Style.MASK
        self.statements: list[Code] = []
        self._loaded: dict[str, str] = {}
        self._test = site.boolean(test)
        if not is_tested_once:
            self._test = [self.keep("taken", self._test)]

    def keep(self, wanted: str, value: Code) -> str:
        self.statements.append(self._site.declare(name := self.names(wanted), value))
        return name

    def add(self, statement: Code) -> None:
        """Appends a statement. It may store, so earlier loads are not reused after it."""
        self.statements.append(statement)
        self._loaded.clear()

    def loaded(self, node: Node, without: Node | None = None) -> Code:
        """The expression with its loads moved into statements before it.

        `without` is an `x++` to spell `x`.
        """
        code, done = Code(), node.start_byte
        for read in () if self._site.is_rust else _reads(node):
            if (text := self._site.text(read)) not in self._loaded:
                words = re.findall(r"[A-Za-z]\w*", re.sub(r"\[.*", "", text)) or ["loaded"]
                self._loaded[text] = self.keep(f"{words[-1]}_value", spelled(read, without))
            code += [Copied(done, read.start_byte), self._loaded[text]]
            done = read.end_byte
        return [*code, Copied(done, node.end_byte)]

    def choose(self, then: Code, otherwise: Code) -> Code:
        """The code that chooses one of two values. For a mask, both need any parentheses already."""
        if self._style is Style.HINT:
            return ["__builtin_unpredictable(", *self._test, ") ? ", *then, " : ", *otherwise]
        if self._style is Style.SELECT:
            return ["core::hint::select_unpredictable(", *self._test, ", ", *then, ", ", *otherwise, ")"]
        if self._style is Style.INDEX:
            return ["[", *otherwise, ", ", *then, "][usize::from(", *self._test, ")]"]
        bit = self.names("bit")
        self.statements.append(["__typeof__(", *then, " + ", *otherwise, f") {bit} = ", *self._test, ";"])
        self.statements.append(opaque(bit))
        # Unlike `b ^ ((a ^ b) & mask)`, this is right where the value that is not chosen is uninitialised.
        return ["(", *then, f" & -{bit}) | (", *otherwise, f" & ({bit} - 1))"]

    def value(self, node: Node, without: Node | None = None) -> Code:
        """The expression as an argument for `choose`: with its loads moved out, and parentheses if needed."""
        code = self.loaded(node, without)
        is_bare = not self.needs_operands and node.type not in ("comma_expression", "assignment_expression")
        return code if is_bare or list(_reads(node)) == [node] else self._site.operand(node, code)


def spelled(node: Node, without: Node | None) -> Code:
    if without is None or not node.start_byte <= without.start_byte < node.end_byte:
        return [copy(node)]
    return [Copied(node.start_byte, parts(without)[0].end_byte), Copied(without.end_byte, node.end_byte)]


def has_reads(node: Node) -> bool:
    return any(_reads(node))


def _reads(node: Node) -> Iterator[Node]:
    """The outermost reads of memory that evaluating an expression always makes."""
    if node.type in _NOT_ALWAYS_EVALUATED or (node.type == "pointer_expression" and operator(node) == "&"):
        return
    if node.type in READS:
        yield node
    elif node.type == "call_expression":
        for argument in parts(node.child_by_field_name("arguments")):
            yield from _reads(argument)
    elif node.type == "assignment_expression":
        yield from _reads(parts(node)[-1])
    elif node.type != "update_expression":
        for part in parts(node)[: 1 if operator(node) in ("&&", "||") else None]:
            yield from _reads(part)
