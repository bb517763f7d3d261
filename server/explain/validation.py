"""Validates the functions of two files, or the passes of one dump."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ...ir.text.dump_reader import DumpSection
from ...ir.text.section import Section
from ...passes.validation import JUDGED_PASSES, AliasFacts, Starts, Status, Validation, undecided, validate
from ..workers.sections import map_sections
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot
from .aliases import DumpAliases, file_aliases

_BANNER = re.compile(r"(Before|After) .* \(([-\w]+)\)")
# llc has no name for this pass, and prints it only under -print-changed.
_UNNAMED = ("Thumb IT blocks insertion pass ()", "Thumb IT blocks insertion pass (thumb2-it)")
# The validator goes by the branches themselves.
_HARMLESS = ("missing-successor",)
# With fewer dumps of a function, passes that were not printed probably ran between them.
_FEWEST_OF_ALL = 20


class Validated(NamedTuple):
    name: str
    validation: Validation
    pass_name: str = ""
    """In a dump: the pass that the result is about."""
    unjudged: tuple[str, ...] = ()
    """In a dump: the other passes that changed the function."""


def validate_analyses(
    before: FunctionAnalysis,
    after: FunctionAnalysis,
    starts: Starts = (0, 0),
    aliases: AliasFacts | None = None,
) -> Validation:
    if before.inputs.subtarget is None:
        return undecided(before.inputs.target_error)
    if after.inputs.subtarget is None or "assumed-target" in after.inputs.assumed:
        after = before.of_text(after.section.lines)
    for analysis, side, start in zip((before, after), ("input", "output"), starts, strict=True):
        for problem in analysis.reading.problems:
            if problem.code not in _HARMLESS:
                return undecided(
                    f"line {(start or 0) + problem.line + 1} of the {side} is broken: {problem.message}"
                )
    return validate(before.function, after.function, starts, aliases)


def _validate_sections(
    before: Snapshot, old: Section, after: Snapshot, new: Section, aliases: AliasFacts
) -> Validation:
    starts = before.document.start_of(old), after.document.start_of(new)
    return validate_analyses(before.function(old), after.function(new), starts, aliases)


def validate_files(before: Snapshot, after: Snapshot, only: str = "") -> Iterator[Validated]:
    """Functions are paired by name."""
    old, new = before.document.first_named, after.document.first_named
    names = (section.name for snapshot in (before, after) for section in snapshot.document.functions())
    for name in dict.fromkeys(names):
        if only in ("", name):
            if name in old and name in new:
                aliases = file_aliases(before.document, name)
                yield Validated(name, _validate_sections(before, old[name], after, new[name], aliases))
            else:
                yield Validated(name, undecided(f"only the {'input' if name in old else 'output'} has it"))


def validate_dump(snapshot: Snapshot, only: str = "") -> list[Validated]:
    """For each function, the first pass that changed its meaning; else the first that is in doubt."""
    firsts = [states[0] for name, states in snapshot.document.dumps_of.items() if only in ("", name)]
    return map_sections(snapshot, firsts, partial(_validate_history, snapshot))


def _validate_history(snapshot: Snapshot, first: Section) -> Validated:
    states = snapshot.document.dumps_of[first.name]
    found = _first_fault(snapshot, first.name, states)
    changed = (by for by, old, new in _steps(states) if by not in JUDGED_PASSES and not _are_same(old, new))
    return found._replace(unjudged=tuple(dict.fromkeys(filter(None, changed))))


def _announced(banner: str) -> tuple[str, str]:
    """`Before` or `After`, and the pass."""
    match = _BANNER.fullmatch(banner.replace(*_UNNAMED))
    return (match[1], match[2]) if match else ("", "")


def _steps(states: Sequence[Section]) -> Iterator[tuple[str, Section, Section]]:
    """Each pair of consecutive dumps, with the name of the pass that ran between them."""
    for old, new in pairwise(states):
        earlier, later = _announced(old.banner), _announced(new.banner)
        yield earlier[1] if earlier[0] == "Before" else later[1] if later[0] == "After" else "", old, new


def _are_same(old: Section, new: Section) -> bool:
    """Whether two dumps have the same text, so that neither needs parsing. Most passes change nothing."""
    tables = (state.header.records("jumpTable", "entries") for state in (old, new))
    bodies = (state.lines[state.body_rows.start : state.body_rows.stop] for state in (old, new))
    return next(bodies) == next(bodies) and next(tables) == next(tables)


def _first_fault(snapshot: Snapshot, name: str, states: Sequence[Section]) -> Validated:
    checked: list[str] = []
    doubts: list[Validated] = []
    idle = [banner for state in states if isinstance(state, DumpSection) for banner in state.idle_passes]
    aliases = DumpAliases(snapshot, states)
    for pass_name, old, new in _steps(states):
        if pass_name not in JUDGED_PASSES:
            continue
        checked.append(pass_name)
        if _are_same(old, new):
            continue
        found = _validate_sections(snapshot, old, snapshot, new, aliases.at(old))
        is_alone = (
            _announced(old.banner)[1] == _announced(new.banner)[1]
            or len(states) + len(idle) >= _FEWEST_OF_ALL
        )
        who = pass_name if is_alone else f"{pass_name}, or a pass beside it that the dump leaves out,"
        where = (
            f"(the dumps on lines {' and '.join(str(snapshot.document.start_of(s) + 1) for s in (old, new))})"
        )
        if found.status is Status.DIFFERS:
            lead = f"{who} changed the meaning {where}."
            return Validated(name, found._replace(message=f"{lead} {found.message}"), pass_name)
        if found.status is Status.UNKNOWN:
            lead = f"{who} may have changed the meaning {where}."
            doubts.append(Validated(name, found._replace(message=f"{lead} {found.message}"), pass_name))
    if doubts:
        return doubts[0]
    checked = checked or [idler for _, idler in map(_announced, idle) if idler in JUDGED_PASSES]
    if not checked:
        why = "the dump does not show the function on both sides of a pass that mirls judges"
        return Validated(name, undecided(why))
    unchanged = f"Unchanged in meaning by {', '.join(dict.fromkeys(checked))}."
    when, first = _announced(states[0].banner)
    if when == "After" and first in JUDGED_PASSES:
        doubt = undecided(f"the dump lacks the input of {first}, which -print-before={first} adds")
        return Validated(name, doubt._replace(message=f"{doubt.message} {unchanged}"), first)
    return Validated(name, Validation(Status.EQUIVALENT, unchanged))


def validation_json(validation: Validation) -> dict[str, object]:
    path = [
        visit._asdict() | {"outcomes": [o._asdict() for o in visit.outcomes]} for visit in validation.path
    ]
    example = validation.witness
    witness = example and example._asdict() | {
        "memory": {hex(at): byte for at, byte in example.memory.items()}
    }
    return {
        "status": validation.status.value,
        "message": validation.message,
        "path": path,
        "witness": witness,
    }


def example_of(validation: Validation) -> str:
    """The witness in words, or nothing where any values will do."""
    if not (example := validation.witness):
        return ""
    runs: list[tuple[int, bytearray]] = []
    for address, byte in example.memory.items():
        if not runs or runs[-1][0] + len(runs[-1][1]) != address:
            runs.append((address, bytearray()))
        runs[-1][1].append(byte)
    values = (example.registers | example.results).items()
    words = [f"{name} = {value if value < 1000 else hex(value)}" for name, value in values]
    words += (f"bytes {data.hex(' ')} at {address:#x}" for address, data in runs)
    return f"For example: {', '.join(words)}." if words else ""


def path_lines(
    validation: Validation, names: tuple[str, str] = ("input", "output"), most: int = 16
) -> Iterator[str]:
    """The witness, and then the end of the path through each function, a block to a line."""
    yield from filter(None, [example_of(validation)])
    for side, name in zip(("before", "after"), names, strict=True):
        visits = [visit for visit in validation.path if visit.side == side]
        if visits:
            yield f"{name}:"
        if len(visits) > most:
            yield f"  ({len(visits) - most} earlier blocks)"
        for visit in visits[-most:]:
            outcomes = (
                f"{o.opcode}{_on(o.line)}: {o.outcome}" + f" ({o.condition})" * bool(o.condition)
                for o in visit.outcomes
            )
            yield f"  {visit.block + _on(visit.line):22} {'; '.join(outcomes)}".rstrip()


def _on(line: int | None) -> str:
    return f", line {line}" if line else ""
