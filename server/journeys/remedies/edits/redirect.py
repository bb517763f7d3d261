"""Makes a conditional store or load an unconditional one, through a pointer that is chosen.

    if (out) *out = n;    becomes    int unused; int *place = out ? out : &unused; __asm__(...); *place = n;
    p ? *p : 7            becomes    int other = 7; int *place = p ? p : &other; __asm__(...); *place

This touches the program's memory only when the old code did, so it is right behind a null or bounds test too.
Without the empty `asm`, SROA would put the branch back, to keep the spare variable in a register.
"""

from __future__ import annotations

from collections.abc import Iterator

from tree_sitter import Node

from ..candidate import Proposal
from .choice import READS, Chooser, Style, spelled, styles
from .site import Code, EditSite, bare, copy, opaque, operator, parts, statements_of
from .updates import Update, update_of

_MOST_STATEMENTS = 2


def propose(site: EditSite) -> Iterator[Proposal]:
    construct, test = site.construct, site.test
    if not construct or not test or Style.HINT not in styles(site):
        return
    then, otherwise = map(construct.child_by_field_name, ("consequence", "alternative"))
    if construct.type == "conditional_expression" and then and otherwise:
        if _is_read(then) != _is_read(otherwise):
            chooser = Chooser(site, test, Style.HINT, is_tested_once=True)
            read, other = (then, otherwise) if _is_read(then) else (otherwise, then)
            place = _place(chooser, bare(read), chooser.loaded(other), runs_if=read == then)
            rewrite = site.rewrite(construct, site.expression(chooser.statements, [f"*{place}"]))
            yield Proposal("Load always, from a chosen address", rewrite=rewrite)
    elif construct.type == "if_statement" and not otherwise:
        updates = [update for statement in statements_of(then) if (update := update_of(statement))]
        if len(updates) == len(statements_of(then)) <= _MOST_STATEMENTS and any(
            map(_needs_a_pointer, updates)
        ):
            chooser = Chooser(
                site, test, Style.HINT, is_tested_once=len(updates) == 1 and not updates[0].step
            )
            for update in updates:
                _rewrite_update(site, chooser, update)
            rewrite = site.rewrite(construct, site.block(construct, chooser.statements))
            yield Proposal("Assign always, through a chosen address", rewrite=rewrite)


def _is_address(node: Node) -> bool:
    return node.type == "pointer_expression" and operator(node) == "&"


def _is_read(node: Node | None) -> bool:
    return node is not None and bare(node).type in READS and not _is_address(bare(node))


def _needs_a_pointer(update: Update) -> bool:
    is_copied = update.value and not update.operator and (_is_read(update.value) or _is_address(update.value))
    return _is_read(update.target) or bool(is_copied)


def _place(chooser: Chooser, node: Node, spare: Code, runs_if: bool = True, step: Node | None = None) -> str:
    """Declares a pointer to `node` where the old code used it, and otherwise to a variable set to `spare`."""
    name, lvalue = chooser.names("spare"), spelled(node, step)
    chooser.statements.append(["__typeof__(", *lvalue, f") {name} = ", *spare, ";"])
    address = spelled(parts(node)[0], step) if node.type == "pointer_expression" else ["&", *lvalue]
    sides = (address, [f"&{name}"]) if runs_if else ([f"&{name}"], address)
    place = chooser.keep("place", chooser.choose(*sides))
    chooser.statements.append(opaque(place))
    return place


def _rewrite_update(site: EditSite, chooser: Chooser, update: Update) -> None:
    target, value = update.target, update.value
    new: Code = [copy(value)] if value else ["1"]
    if _is_read(target):
        place = _place(chooser, bare(target), ["0"], step=update.step)
        chooser.add([f"*{place} {update.operator}= ", *new, ";"])
    elif value and _is_read(value) and not update.operator:
        chooser.add([copy(target), f" = *{_place(chooser, bare(value), [copy(target)])};"])
    else:
        new = (
            [copy(target), f" {update.operator} ", *site.operand(value or target, new)]
            if update.operator
            else new
        )
        chooser.add([copy(target), " = ", *chooser.choose(new, [copy(target)]), ";"])
        if value and _is_address(value):
            chooser.add(opaque(copy(target)))
    if update.step and (step := update_of(update.step)):
        _rewrite_update(site, chooser, step)
