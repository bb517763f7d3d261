"""Brings a test's CHECK lines up to date with what its `RUN:` lines now give."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from ...ir.text.document import Document, Position
from ...ir.text.run_lines import RunLine
from ...ir.text.section import Section
from ..configuration.config import RUN_PASS, parse_options, run_lines_of
from ..errors import USER_ERRORS, InputError
from ..ranges import Range, TextEdit
from ..toolchain.projects.vetting import is_safe_for_llvm
from ..toolchain.tools import Tool
from ..workspace.snapshot import Snapshot
from .check_lines import check_lines, is_one_block
from .results import Body, by_llc, by_mirls

_NAMING = "mtriple march mcpu mattr run-pass passes target-abi float-abi relocation-model code-model".split()
_NAMING += [f"{end}-{side}" for end in ("start", "stop") for side in ("before", "after")]
_SIMPLIFY = "-simplify-mir"
_SUFFIXES = "NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-[0-9]+"


class _Result(NamedTuple):
    prefixes: tuple[str, ...]
    bodies: Mapping[str, Body]


async def refreshed(snapshot: Snapshot, llc: Tool | None, seconds: float) -> list[TextEdit]:
    """Without an llc, mirls's own passes stand in. Only the checks inside functions' bodies change."""
    document = snapshot.document
    if not (runs := [run for run in run_lines_of(document) if run.prefixes]):
        raise InputError("no `RUN:` line pipes llc's output for this file straight into FileCheck")
    results = []
    for run in runs:
        try:
            bodies = await _bodies(document, _options(run), llc, seconds)
        except USER_ERRORS as error:
            raise InputError(f"the `RUN:` line on line {run.line + 1}: {error}") from None
        results.append(_Result(run.prefixes, bodies))
    return [edit for section in document.functions() for edit in _edits(document, section, results)]


def _options(run: RunLine) -> list[str]:
    """Leaving one out would give wrong checks, so one that is not known to be harmless is refused."""
    words, rest = [], iter(run.arguments)
    for word in rest:
        name, equals, value = word.lstrip("-").partition("=")
        if not equals and name in (*_NAMING, "o", "x"):
            value = next(rest, "")
        if name in _NAMING and re.fullmatch(r"[\w.,+<>;=()-]*", value):
            words.append(f"-{name}={value}")
        elif is_safe_for_llvm(word) and name not in ("o", "o-", "x"):
            words.append("-" + word.lstrip("-"))
        elif name not in ("o", "o-", "x", "%s", ""):
            raise InputError(f"mirls does not pass '{word}' to llc, as it could load code or write a file")
    return words


async def _bodies(
    document: Document, words: Sequence[str], llc: Tool | None, seconds: float
) -> dict[str, Body]:
    if llc:
        if bodies := await by_llc(llc, document.text, words, seconds):
            return bodies
        raise InputError("it prints no MIR")
    try:
        options = parse_options(word for word in words if word != _SIMPLIFY).options
        if not options[RUN_PASS]:
            raise InputError("it has no -run-pass")
    except USER_ERRORS as error:
        raise InputError(f"it needs an llc, and there is none: {error}") from None
    # Without the other `RUN:` lines, lest their options count.
    snapshot = Snapshot(Document.parse(document.text.replace("RUN:", "RAN:")), options)
    return {
        analysis.function.name: by_mirls(analysis, options[RUN_PASS], _SIMPLIFY in words)
        for analysis in snapshot.functions()
    }


def _chosen(name: str, results: Sequence[_Result]) -> dict[str, Body]:
    """Each command's checks go under its first prefix that serves no command with another result."""
    chosen: dict[str, Body] = {}
    for prefixes, bodies in results:
        if (body := bodies.get(name)) is None or chosen.keys() & set(prefixes):
            continue
        fits = (p for p in prefixes if all(r.bodies.get(name) == body for r in results if p in r.prefixes))
        if not (prefix := next(fits, None)):
            raise InputError(
                f"`RUN:` lines that share {prefixes[0]} differ on '{name}'; give each a prefix of its own"
            )
        chosen[prefix] = body
    return chosen


def _check_pattern(prefixes: Iterable[Iterable[str]]) -> re.Pattern[str]:
    return re.compile(rf"\s*[;#]+\s*(?:{'|'.join(map(re.escape, chain(*prefixes)))})(?:-(?:{_SUFFIXES}))?:")


def _edits(document: Document, section: Section, results: Sequence[_Result]) -> Iterator[TextEdit]:
    lines, chosen = section.lines, _chosen(section.name, results)
    is_check = _check_pattern(result.prefixes for result in results).match
    code = [row for row in section.body_rows if lines[row].strip() and lines[row].lstrip()[0] not in ";#"]
    if not (code and chosen):
        return
    inside = is_one_block([lines[row] for row in code])
    heads = ("bb.", "liveins:", "successors:") if inside else ()
    old = [row for row in section.body_rows if is_check(lines[row])]
    at = next(chain(old, (row for row in code if not lines[row].lstrip().startswith(heads))), code[0])
    indent, newline = (
        lines[at][: -len(lines[at].lstrip())],
        "\r\n" if lines[code[0]].endswith("\r\n") else "\n",
    )
    new = [
        line
        for prefix, body in chosen.items()
        for line in (";", *check_lines(prefix, section.name, body, inside))
    ][1:]
    old += (row + 1 for row in old[:] if row + 2 in old and lines[row + 1].strip() == ";")
    if [lines[row].strip() for row in sorted(old)] == new:
        return
    start = document.start_of(section)
    yield TextEdit(Range.on_line(start + at, 0, 0), "".join(indent + line + newline for line in new))
    yield from (TextEdit(Range(Position(start + row, 0), Position(start + row + 1, 0)), "") for row in old)


def foreign_checks(document: Document) -> list[int]:
    """The lines of checks that stand outside any body, which a refresh leaves as they are."""
    is_check = _check_pattern(run.prefixes for run in run_lines_of(document)).match
    return [
        start + row
        for section, start in zip(document.sections, document.starts, strict=True)
        for row, line in enumerate(section.lines)
        if is_check(line) and row not in section.body_rows
    ]
