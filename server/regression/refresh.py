"""Brings a test's CHECK lines up to date with what its `RUN:` lines now give.

Checks record whatever the pass did, so a refresh could make a miscompile the expected result. Where a `RUN:`
line runs only if-conversion passes, its output is validated against the input first.
"""

from __future__ import annotations

import asyncio
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from ...ir.text.document import Document, Position
from ...ir.text.run_lines import RunLine
from ...ir.text.section import Section
from ...passes.framework.registry import PASSES
from ...passes.options import Options
from ...passes.validation import Status, validate
from ..configuration.config import RUN_PASS, options_of, parse_options, run_lines_of
from ..errors import USER_ERRORS, InputError
from ..ranges import Range, TextEdit
from ..toolchain.projects.harmless import is_safe_for_llvm
from ..toolchain.tools import Tool
from ..workspace.snapshot import Snapshot
from .check_lines import check_lines, is_one_block
from .results import Body, by_llc, by_mirls, read_back

_NAMING = "mtriple march mcpu mattr run-pass passes target-abi float-abi relocation-model code-model".split()
_NAMING += [f"{end}-{side}" for end in ("start", "stop") for side in ("before", "after")]
_SIMPLIFY = "-simplify-mir"
_SUFFIXES = "NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-[0-9]+"


_PRINTS_MIR = re.compile(r"--?(?:run-pass|passes|stop-before|stop-after)(?:=|$)")


class Miscompiled(InputError):
    """The output that the checks would describe does not compute what the input does."""


class Refresh(NamedTuple):
    edits: list[TextEdit]
    summary: str
    """Whose output the checks describe, and how much of it was validated."""
    warnings: list[tuple[int, str]]
    """Checks that stay as they are, each by a line and with the cause."""


class _Result(NamedTuple):
    prefixes: tuple[str, ...]
    bodies: Mapping[str, Body]
    """Empty for a command that prints assembly."""


async def refreshed(snapshot: Snapshot, llc: Tool | None, seconds: float, validates: bool = True) -> Refresh:
    """Without an llc, mirls's own passes stand in. Only the checks inside functions' bodies change."""
    document, author = snapshot.document, str(llc or "the passes of mirls")
    if not (runs := [run for run in run_lines_of(document) if run.prefixes]):
        raise InputError("no `RUN:` line pipes llc's output for this file straight into FileCheck")
    if not (of_mir := [run for run in runs if any(map(_PRINTS_MIR.match, run.arguments))]):
        raise InputError("every `RUN:` line prints assembly, and mirls writes checks only for MIR")
    results, statuses = [], Counter[Status]()
    for run in of_mir:
        try:
            bodies = await _bodies(document, _options(run), llc, seconds)
        except USER_ERRORS as error:
            raise InputError(f"the `RUN:` line on line {run.line + 1}: {error}") from None
        results.append(_Result(run.prefixes, bodies))
        if validates:
            statuses += await asyncio.to_thread(_validate, document, options_of(run), bodies, author)
    others = [run for run in runs if run not in of_mir]
    results += (_Result(run.prefixes, {}) for run in others)
    edits = [edit for section in document.functions() for edit in _edits(document, section, results)]
    warnings = [(run.line, "this `RUN:` line prints assembly, so its checks are kept") for run in others]
    for line in _checks_outside_bodies(document, results)[:1]:
        warnings.append((line, "checks outside a function's body stay as they are"))
    right, total = statuses[Status.EQUIVALENT], statuses.total()
    validated = f"{right} of {total} results validated" if right else "not validated"
    return Refresh(edits, f"{'updated from' if edits else 'current, by'} {author}; {validated}", warnings)


def _under(document: Document, options: Options) -> Snapshot:
    """With the `RUN:` lines disabled, so that only these options count."""
    return Snapshot(Document.parse(document.text.replace("RUN:", "RAN:")), options)


def _validate(
    document: Document, options: Options, bodies: Mapping[str, Body], author: str
) -> Counter[Status]:
    """Raises `Miscompiled`. Other passes, such as frame lowering, may rightly change what is compared."""
    statuses = Counter({Status.UNKNOWN: len(bodies)})
    if not options[RUN_PASS] or not set(options[RUN_PASS]) <= {"none", *PASSES.names()}:
        return statuses
    snapshot = _under(document, options)
    for analysis in snapshot.functions():
        if (body := bodies.get(analysis.function.name)) and (after := read_back(analysis, body)):
            found = validate(analysis.function, after, (snapshot.start_of(analysis), None))
            if found.status is Status.DIFFERS:
                raise Miscompiled(
                    f"the checks were not changed, as '{analysis.function.name}' is miscompiled by {author}. "
                    f"{found.message} To record that on purpose, run `mirls update-checks --no-validate`."
                )
            statuses[Status.UNKNOWN] -= 1
            statuses[found.status] += 1
    return statuses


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
    return {
        analysis.function.name: by_mirls(analysis, options[RUN_PASS], _SIMPLIFY in words)
        for analysis in _under(document, options).functions()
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


def _check_pattern(results: Sequence[_Result]) -> re.Pattern[str]:
    """For the prefixes that no command that prints assembly reads."""
    prefixes = {prefix for result in results for prefix in result.prefixes}
    prefixes -= {prefix for result in results if not result.bodies for prefix in result.prefixes}
    return re.compile(rf"\s*[;#]+\s*(?:{'|'.join(map(re.escape, prefixes))})(?:-(?:{_SUFFIXES}))?:")


def _edits(document: Document, section: Section, results: Sequence[_Result]) -> Iterator[TextEdit]:
    lines, chosen = section.lines, _chosen(section.name, results)
    is_check = _check_pattern(results).match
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


def _checks_outside_bodies(document: Document, results: Sequence[_Result]) -> list[int]:
    is_check = _check_pattern(results).match
    return [
        start + row
        for section, start in zip(document.sections, document.starts, strict=True)
        for row, line in enumerate(section.lines)
        if is_check(line) and row not in section.body_rows
    ]
