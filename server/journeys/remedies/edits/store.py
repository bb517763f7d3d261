"""Makes a conditional store, update or swap an unconditional one of a chosen value.

    if (x > *p) *p = x;    becomes    { __auto_type p_value = *p; *p = ...(x > *p) ? x : p_value; }

Each statement is rewritten where it stands, so that a later one sees what an earlier one stored.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from ..candidate import Proposal
from ..obstacles import ObstacleKind, obstacle_kind
from .choice import Chooser, Style, spelled, styles
from .site import IFS, Code, EditSite, copy, parts, statements_of
from .updates import Update, expression_of, update_of

_MOST_STATEMENTS = 4
_DECLARATIONS = ("declaration", "let_declaration")


def propose(site: EditSite) -> Iterator[Proposal]:
    construct, test = site.construct, site.test
    if not construct or not test or construct.type not in IFS:
        return
    then, otherwise = (
        statements_of(construct.child_by_field_name(f)) for f in ("consequence", "alternative")
    )
    statements = [*then, *otherwise]
    if not 0 < len(statements) <= _MOST_STATEMENTS:
        return
    if not all(s.type in _DECLARATIONS or update_of(s) or _swapped(site, s) for s in statements):
        return
    for style in styles(site):
        # If nothing in the arms is unsafe to speculate, the edit in hint.py has the same effect, and is
        # smaller.
        if (
            style is Style.HINT
            and obstacle_kind(site.condition) is ObstacleKind.NONE
            and _are_plain(statements)
        ):
            continue
        code = site.block(construct, _unconditional(site, test, style, then, otherwise))
        if site.is_rust and code[0] != "{" and not _stands_alone(construct):
            code = ["{ ", *code, " }"]
        message = f"Assign always, and choose the value with {style.value}"
        yield Proposal(message, rewrite=site.rewrite(construct, code), goal=style.goal)


def _stands_alone(construct: Node) -> bool:
    return bool(construct.parent and construct.parent.type in ("expression_statement", "block"))


def _are_plain(statements: Sequence[Node]) -> bool:
    return all((update := update_of(s)) and update.target.type == "identifier" for s in statements)


def _swapped(site: EditSite, statement: Node) -> list[Node]:
    call = expression_of(statement)
    function, arguments = call.child_by_field_name("function"), parts(call.child_by_field_name("arguments"))
    is_swap = site.is_cpp and function and site.text(function) in ("std::swap", "swap")
    return arguments if is_swap and len(arguments) == 2 else []


def _unconditional(
    site: EditSite, test: Node, style: Style, then: Sequence[Node], otherwise: Sequence[Node]
) -> list[Code]:
    firsts, seconds = ([update_of(statement) for statement in arm] for arm in (then, otherwise))
    pairs = [
        (a, b)
        for a, b in zip(firsts, seconds, strict=False)
        if a and b and site.text(a.target) == site.text(b.target) and not a.step
    ]
    are_alike = len(pairs) == len(then) == len(otherwise)
    is_one = len(then) == 1 and (are_alike or bool(not otherwise and firsts[0] and not firsts[0].step))
    chooser = Chooser(site, test, style, is_tested_once=is_one)
    for a, b in pairs if are_alike else ():
        values = chooser.choose(_new_value(site, chooser, a), _new_value(site, chooser, b))
        chooser.add([copy(a.target), " = ", *values, ";"])
    for arm, runs_if in () if are_alike else ((then, True), (otherwise, False)):
        for statement in arm:
            _rewrite_statement(site, chooser, statement, runs_if)
    return chooser.statements


def _rewrite_statement(site: EditSite, chooser: Chooser, statement: Node, runs_if: bool) -> None:
    def assign(target: Code, new: Code, old: Code) -> None:
        chooser.add(
            [*target, " = ", *(chooser.choose(new, old) if runs_if else chooser.choose(old, new)), ";"]
        )

    if update := update_of(statement):
        new = _new_value(site, chooser, update)
        assign(spelled(update.target, update.step), new, chooser.value(update.target, update.step))
        if update.step:
            _rewrite_statement(site, chooser, update.step, runs_if)
    elif swapped := _swapped(site, statement):
        first, second = chooser.keep("first", [copy(swapped[0])]), chooser.keep("second", [copy(swapped[1])])
        assign([copy(swapped[0])], [second], [first])
        assign([copy(swapped[1])], [first], [second])
    else:
        chooser.add([copy(statement)])


def _new_value(site: EditSite, chooser: Chooser, update: Update) -> Code:
    if not update.operator and update.value:
        return chooser.value(update.value)
    change = site.operand(update.value, chooser.loaded(update.value)) if update.value else ["1"]
    code: Code = [*chooser.value(update.target, update.step), f" {update.operator} ", *change]
    return ["(", *code, ")"] if chooser.needs_operands else code
