"""Looks up what a sparse `switch` or `match` of constants gives, in a table whose last entry is the default.

switch (c) { case 2: return 7; case 90: return 1; default: return 0; }
becomes    static const unsigned char table[] = {7, 0, ..., 1, 0}; return table[slot < 89 ? slot : 89];
"""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from tree_sitter import Node

from ..candidate import Proposal
from ..rewrite import Layout
from .site import Code, EditSite, copy, parts, statements_of

_MOST_ENTRIES = 256
_ROW = 72
_SUFFIX = re.compile(r"(?<=[\da-fA-F_])(?:[uUlL]+|[iu](?:8|16|32|64|size))$")
_TYPES = (
    (range(1 << 8), "unsigned char", "u8"),
    (range(-(1 << 7), 1 << 7), "signed char", "i8"),
    (range(-(1 << 15), 1 << 15), "short", "i16"),
    (range(-(1 << 31), 1 << 31), "int", "i32"),
    (range(-(1 << 63), 1 << 63), "long long", "i64"),
)


class _Cases(NamedTuple):
    values: dict[int | None, str]
    """Each case's value as it is written, by the case's label. The default's label is None."""
    use: Code
    """What comes before the value, such as `return `."""
    last: Node


def propose(site: EditSite) -> Iterator[Proposal]:
    construct, test = site.construct, site.test
    if not construct or not test or not site.condition.form.jumps:
        return
    read = {"switch_statement": _switch, "match_expression": _match}.get(construct.type)
    if not read or not (cases := read(site, construct)) or None not in cases.values:
        return
    labels = [label for label in cases.values if label is not None]
    if not labels or min(labels) < 0 or (count := max(labels) - min(labels) + 1) > _MOST_ENTRIES:
        return
    low, default = min(labels), cases.values[None]
    entries = [*(cases.values.get(low + slot, default) for slot in range(count)), default]
    numbers = [_integer(entry) for entry in entries]
    fitting = (t for t in _TYPES if all(number is not None and number in t[0] for number in numbers))
    _, c_type, rust_type = next(fitting, _TYPES[3])
    inner = site.line_break(construct, deeper=True).offered
    rows: Code = []
    for row in textwrap.wrap(", ".join(entries), _ROW, break_long_words=False, break_on_hyphens=False):
        rows += [Layout(inner + site.step(construct) * (inner != " ")), row]
    names, operand = site.names(), site.operand(test)
    if site.is_rust:
        table = names("TABLE")
        slot = ["(", *operand, f" as usize){f'.wrapping_sub({low})' * bool(low)}.min({count})"]
        statements: list[Code] = [
            [f"static {table}: [{rust_type}; {count + 1}] = [", *rows, Layout(inner), "];"],
            [f"{table}[", *slot, "] as _"],
        ]
    else:
        table, index = names("table"), names("slot")
        statements = [
            [f"static const {c_type} {table}[] = {{", *rows, Layout(inner), "};"],
            [f"unsigned long {index} = (unsigned long)", *operand, f" - {low}" * bool(low), ";"],
            [*cases.use, f"{table}[{index} < {count} ? {index} : {count}];"],
        ]
    rewrite = site.rewrite(construct, site.block(construct, statements), cases.last)
    yield Proposal(f"A table of {count + 1} entries", rewrite=rewrite)


def _integer(text: str) -> int | None:
    """The value of a C or Rust integer or character literal. `meaning` would catch a wrong reading."""
    text = re.sub(r"^0(?=\d)", "0o", _SUFFIX.sub("", text))
    with suppress(ValueError, SyntaxError, TypeError):
        value = ast.literal_eval(text) if re.fullmatch(r"-?\d\w*|b?'.{1,4}'", text) else None
        return value if isinstance(value, int) else ord(value)  # type: ignore[arg-type]
    return None


def _constant(site: EditSite, node: Node) -> str | None:
    text = site.text(node)
    is_constant = _integer(text) is not None or (not site.is_rust and re.fullmatch(r"[A-Z]\w*", text))
    return str(_integer(text)) if "' '" in text else text if is_constant else None


def _switch(site: EditSite, switch: Node) -> _Cases | None:
    values: dict[int | None, str] = {}
    uses: dict[str, Code] = {}
    labels: list[int | None] = []
    for case in parts(switch.child_by_field_name("body")):
        label = case.child_by_field_name("value")
        if case.type != "case_statement" or (label and _integer(site.text(label)) is None):
            return None
        labels.append(_integer(site.text(label)) if label else None)
        if body := [inner for node in parts(case) if node != label for inner in statements_of(node)]:
            if not (found := _result(site, body)):
                return None
            uses[found[0]], value = found[1], found[2]
            values |= dict.fromkeys(labels, value)
            labels = []
    last = switch
    following = [node for node in parts(switch.parent) if node.start_byte > switch.start_byte][:1]
    if None not in values and (found := _result(site, following)) and found[0] == "return":
        uses[found[0]], values[None], last = found[1], found[2], following[0]
    return _Cases(values, uses.popitem()[1], last) if len(uses) == 1 and not labels else None


def _result(site: EditSite, body: list[Node]) -> tuple[str, Code, str] | None:
    """For `return 3;` or `x = 3; break;`: the destination, the code before the value, and the value."""
    if not body or not parts(body[0]) or [node.type for node in body[1:]] not in ([], ["break_statement"]):
        return None
    node = parts(body[0])[0]
    if body[0].type == "return_statement" and (value := _constant(site, node)):
        return "return", ["return "], value
    if node.type == "assignment_expression" and (value := _constant(site, parts(node)[1])):
        return site.text(parts(node)[0]), [copy(parts(node)[0]), " = "], value
    return None


def _match(site: EditSite, match: Node) -> _Cases | None:
    values: dict[int | None, str] = {}
    for arm in parts(match.child_by_field_name("body")):
        pattern, result = arm.child_by_field_name("pattern"), arm.child_by_field_name("value")
        if not pattern or not result or (value := _integer(site.text(result))) is None:
            return None
        for choice in re.split(r"(?<!')\||\|(?!')", site.text(pattern)):
            bounds = [_integer(bound.strip()) for bound in choice.split("..=")]
            low, high = bounds[0], bounds[-1]
            if choice.strip() == "_":
                values.setdefault(None, str(value))
            elif low is None or high is None or high - low > _MOST_ENTRIES:
                return None
            else:
                values = dict.fromkeys(range(low, high + 1), str(value)) | values
    return _Cases(values, [], match)
