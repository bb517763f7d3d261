"""Fills the catalogue's templates with facts.

In a template, backticks mark code and `{name}` is a fact, rendered by its type. After a colon may come
`phrase` (the fact names a phrase, to fill with the same facts), `percent`, a noun to count, as in
`{size:instruction}`, or for a list `or`, `code`, `chain` or `sentences`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from string import Formatter
from typing import Any

from ....ir.model import probability
from ....ir.model.function import Block
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import Operand
from ....passes.decisions import Crowd, Reason, Row
from ....passes.framework.findings import BlockRef, ConversionRef, Freezer, InstrRef, Remark
from ....passes.plugins import PluginError
from .catalogue import Category, Entry, catalogue, literal
from .text import Span, Text, join, words

_FORMATTER = Formatter()
_LONGEST_LIST = 4


@lru_cache(maxsize=4096)
def _parts(template: str) -> tuple[tuple[str, str | None, str | None, str | None], ...]:
    return tuple(_FORMATTER.parse(template))


@lru_cache(maxsize=4096)
def _pieces(template: str) -> tuple[Span | tuple[str, str, bool], ...]:
    """Literal spans, and each fact's name, with its format and whether it stands in backticks."""
    pieces: list[Span | tuple[str, str, bool]] = []
    in_code = False
    for text, name, spec, _ in _parts(template):
        for index, piece in enumerate(text.split("`")):
            in_code ^= index > 0
            pieces += [Span(piece, in_code)] * bool(piece)
        if name is not None:
            pieces.append((name, spec or "", in_code))
    return tuple(pieces)


def family(shape: str) -> str:
    """`triangle` for all four kinds of triangle, and so on."""
    return shape.removesuffix("-rev").removesuffix("-false")


def percent(value: int) -> str:
    share = 100 * value / probability.ONE
    return f"{share:.2g}%" if 0 < share < 1 else f"{round(share, 2 if share > 99 else 1):g}%"


def entry_of(reason: Remark, pass_name: str = "") -> Entry:
    """A pass from another package may give reasons that the catalogue lacks."""
    if entry := catalogue().entry(reason.code, pass_name):
        return entry
    facts = ", ".join(f"{name} {{{name}}}" for name in reason.facts)
    code, faults = literal(reason.code), literal("".join(f" ({fault})" for fault in catalogue().faults))
    return Entry(Category.UNKNOWN, code, f"{code}: {facts}{faults}" if facts else code + faults, "")


class Speaker:
    """Speaks of one function, whose section starts at line `start` of the file."""

    def __init__(self, start: int, **common: Any) -> None:
        self.start, self.common = start, common
        self.pass_name: str = common.get("pass_name", "")

    def title(self, reason: Remark) -> Text:
        return self.fill(entry_of(reason, self.pass_name).title, {"at": reason.at, **reason.facts})

    def message(self, reason: Remark) -> Text:
        return self.fill(entry_of(reason, self.pass_name).message, {"at": reason.at, **reason.facts})

    def phrase(self, name: str, /, **facts: Any) -> Text:
        return self.fill(catalogue().phrase(name, self.pass_name), facts)

    def fill(self, template: str, facts: Mapping[str, Any]) -> Text:
        facts = {**self.common, **facts}
        try:
            used = []
            for _, name, spec, _ in _parts(template):
                if name:
                    if spec or not _is_worded(value := facts.get(name)):
                        return self._fill(template, facts)
                    used.append((name, value))
            return _with_words(template, *used)
        except (LookupError, AttributeError, ValueError) as error:
            if origin := catalogue().plugins.get(template):
                raise PluginError(f'{origin}: cannot fill "{template}": {error!r}') from error
            raise

    def _fill(self, template: str, facts: Mapping[str, Any]) -> Text:
        spans: list[Span] = []
        for piece in _pieces(template):
            if isinstance(piece, Span):
                _append(spans, piece)
                continue
            name, spec, in_code = piece
            value = facts[name] if name in facts else _FORMATTER.get_field(name, (), facts)[0]
            for span in self.phrase(value, **facts) if spec == "phrase" else self.render(value, spec):
                _append(spans, Span(span.text, True, span.line) if in_code else span)
        return tuple(spans)

    def line_of(self, place: object) -> int | None:
        """The line of the file that an instruction, block, row or conversion stems from."""
        if not isinstance(place, (InstrRef, BlockRef, Row, ConversionRef)):
            return None
        line = place.split_at if isinstance(place, BlockRef) and place.line is None else place.line
        return None if line is None else self.start + line

    def _link(self, place: object) -> Text:
        line = self.line_of(place)
        return () if line is None else (Span(f"line {line + 1}", line=line),)

    def render(self, value: Any, spec: str = "") -> Text:
        if type(value) is str:
            return words(value)
        link = self._link(value) if isinstance(value, (InstrRef, Row, ConversionRef)) else ()
        match value:
            case Block() | MachineInstr() | Reason():
                return self.render(Freezer().freeze(value))
            case Operand():
                return (Span(value.spell(), code=True),)
            case InstrRef():
                name = f"{value.opcode} {value.callee}".rstrip()
                return (Span(name, code=True), Span(" ("), *(link or words("added on the way")), Span(")"))
            case BlockRef() if value.line is None:
                link = self._link(value)
                return (Span("the merged tail"), *(words(" at ") if link else ()), *link)
            case BlockRef():
                return (Span(str(value), line=self.line_of(value)),)
            case Row():
                return link
            case ConversionRef():
                shape = self.phrase(f"shape-{family(value.shape or '')}")
                return (Span("the "), *shape, Span(" at "), *(link or self.render(value.head)))
            case Remark():
                return self.phrase(value.code, at=value.at, **value.facts)
            case Crowd():
                return self._list(value.first, spec or "and", value.total)
            case (Span(), *_):
                return tuple(value)
            case list() | tuple() if spec == "chain":
                return join(map(self.render, value), " → ")
            case list() | tuple() if spec == "sentences":
                return tuple(span for item in value for span in (Span(" "), *self.render(item), Span(".")))
            case list() | tuple() if spec == "code":
                return self._list([(Span(name, code=True),) for name in value], "and")
            case list() | tuple():
                return self._list(value, spec or "and")
            case int() | float():
                if spec == "percent":
                    return words(percent(int(value)))
                return words(f"{round(value, 2):g}" + (f" {spec}{'s' * (value != 1)}" if spec else ""))
        return words(str(value))

    def _list(self, values: Sequence[Any], conjunction: str, total: int = 0) -> Text:
        """With a `total`, the values are only the first of so many."""
        total = total or len(values)
        shown = values if total <= _LONGEST_LIST else values[: _LONGEST_LIST - 1]
        items = [self.render(value) for value in shown]
        items += [words(f"{total - len(shown)} more")] * (len(shown) < total)
        return (
            join([join(items[:-1], ", "), items[-1]], f" {conjunction} ")
            if len(items) > 1
            else join(items, "")
        )


def _is_worded(value: object) -> bool:
    return type(value) is str or (type(value) is tuple and all(type(span) is Span for span in value))


@lru_cache(maxsize=1024)
def _with_words(template: str, *facts: tuple[str, Any]) -> Text:
    """Such a text is the same wherever it stands, and a long function says it of thousands of branches."""
    return Speaker(0)._fill(template, dict(facts))


def _append(spans: list[Span], span: Span) -> None:
    if spans and span.line is None and (last := spans[-1]).line is None and last.code == span.code:
        spans[-1] = Span(last.text + span.text, span.code)
    elif span.text:
        spans.append(span)
