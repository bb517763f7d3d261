"""`mirls compare` on MIR: two versions of the files, or the same files under two sets of options or llcs."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ...passes.options import OptionError, Options
from ..configuration.config import MATTR, MCPU, TABLES, chosen_tables, parse_options
from ..errors import InputError
from ..explain.differences import BranchSide, Shift, ShiftKind, Shifts
from ..printable import printable
from ..workspace.snapshot import Snapshot
from .files import Input, read_input, report_error
from .source.options import JSON, LLC, TIMEOUT
from .terminal import paint, remark

_HEADINGS = {
    ShiftKind.VERDICT: ("Verdicts that flip", "flipped"),
    ShiftKind.MARGIN: ("Margins that move", "moved"),
    ShiftKind.REASON: ("Branches that stay for another reason", "with another reason"),
    ShiftKind.UNPAIRED: ("Branches on one side only", "on one side only"),
}
_CPU_NOTE = "a function's target-cpu attribute beats -mcpu; -force-cpu sets the CPU of every function"


def run(names: Sequence[str], options: Options, other_flags: Sequence[str], other_llc: str) -> int:
    parsed = parse_options(other_flags)
    if parsed.positional:
        raise OptionError(f"--other-flags takes llc's options for MIR, and not '{parsed.positional[0]}'")
    if options[LLC] and not other_llc:
        raise OptionError("on MIR, --llc needs --other-llc; `mirls explain --verify-with` checks one llc")
    if other_flags or other_llc:
        pairs = [(file, file) for name in names for file in _files_in(name).values()]
    else:
        pairs = _versions(names)
    comparison = _OfCode(options, other_llc) if other_llc else _OfVerdicts()
    errors = []
    for name, other_name in pairs:
        try:
            comparison.add(*_both_sides(name, other_name, options, parsed.options))
        except InputError as error:
            errors.append(error)
    if len(errors) < len(pairs):
        print(json.dumps(comparison.json()) if options[JSON] else "\n".join(comparison.text()))
    return max(map(report_error, errors), default=comparison.status)


def _files_in(name: str) -> dict[str, str]:
    """The `.mir` files in a folder, by their paths within it. A single file has the key ""."""
    if not (folder := Path(name)).is_dir():
        return {"": name}
    files = {str(path.relative_to(folder)): str(path) for path in sorted(folder.rglob("*.mir"))}
    if not files:
        raise InputError(f"{name}: the folder has no .mir file")
    return files


def _versions(names: Sequence[str]) -> list[tuple[str, str]]:
    if len(names) != 2 or Path(names[0]).is_dir() != Path(names[1]).is_dir():
        raise OptionError("give two MIR files or two folders, or else --other-flags or --other-llc")
    first, second = map(_files_in, names)
    # A file that one folder lacks is reported as missing when it is read.
    return [
        (first.get(path) or str(Path(names[0], path)), second.get(path) or str(Path(names[1], path)))
        for path in first | second
    ]


def _both_sides(name: str, other_name: str, options: Options, added: Options) -> tuple[Input, Input]:
    first, merged = read_input(name, options), options | added
    if added[MATTR]:
        merged = merged.with_value(MATTR, (*first.snapshot.options[MATTR], *added[MATTR]))
    if name == other_name == "-":
        return first, first._replace(snapshot=Snapshot(first.snapshot.document, merged))
    return first, read_input(other_name, merged)


def _ignores_its_cpu(first: Input, second: Input) -> bool:
    is_changed = first.snapshot.options[MCPU] != second.snapshot.options[MCPU]
    return is_changed and any(a.inputs.ir.has("target-cpu") for a in second.snapshot.functions())


def _unused_tables(side: Input) -> set[str]:
    """A note for each back end of the file that `-tables` does not describe, and so has no effect on."""
    if not (tables := chosen_tables(side.snapshot.options)):
        return set()
    subtargets = (analysis.function.subtarget for analysis in side.snapshot.functions())
    lacking = {s.backend.name for s in subtargets if s and not tables.describes(s.backend.name)}
    path = printable(side.snapshot.options[TABLES])
    return {f"-tables={path} does not describe {name}, so it has no effect there" for name in lacking}


def _counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{plural * (count != 1)}"


class _OfVerdicts:
    def __init__(self) -> None:
        self._shifts, self._notes = Shifts(), set[str]()

    def add(self, first: Input, second: Input) -> None:
        self._shifts.add((first.name, first.snapshot), (second.name, second.snapshot))
        self._notes |= {_CPU_NOTE} if _ignores_its_cpu(first, second) else set()
        self._notes |= _unused_tables(first) | _unused_tables(second)

    @property
    def status(self) -> int:
        return int(bool(self._shifts.found))

    def _ranked(self) -> list[Shift]:
        return sorted(self._shifts.found, key=lambda shift: shift.rank)

    def json(self) -> dict[str, Any]:
        changes = [
            {
                "kind": kind,
                "function": function,
                "first": one and one._asdict(),
                "second": other and other._asdict(),
            }
            for kind, function, one, other in self._ranked()
        ]
        counts = {"compared": self._shifts.compared, "unknown": self._shifts.unknown}
        return {**counts, "notes": sorted(self._notes), "changes": changes}

    def text(self) -> Iterator[str]:
        shifts, counts = self._shifts, Counter(shift.kind for shift in self._shifts.found)
        parts = [f"{counts[kind]:,} {words}" for kind, (_, words) in _HEADINGS.items() if counts[kind]]
        parts += [f"{shifts.unknown:,} without a verdict on either side"] * bool(shifts.unknown)
        compared = _counted(shifts.compared, "branch", "es")
        yield paint(f"{compared} compared: {', '.join(parts) or 'no difference'}", "bold")
        yield from (f"{paint('note:', 'note')} {note}" for note in self._notes)
        for shift in self._ranked():
            if counts.pop(shift.kind, None):
                yield from ("", paint(_HEADINGS[shift.kind][0], "bold"))
            yield from _shift_text(shift)


def _margin(side: BranchSide) -> str:
    if side.margin is None or side.unit is None:
        return ""
    unit = side.unit.removesuffix("s") if abs(side.margin) == 1 else side.unit
    return f"converting {'costs' if side.margin < 0 else 'saves'} {abs(side.margin):.3g} {unit}"


def _shift_text(shift: Shift) -> Iterator[str]:
    sides = {label: side for label, side in (("first", shift.first), ("second", shift.second)) if side}
    places = dict.fromkeys(f"{side.file}:{side.line}" for side in sides.values())
    verdicts = " → ".join(dict.fromkeys(side.verdict for side in sides.values()))
    yield f"{paint(printable(', '.join(places) + ':'), 'bold')} {verdicts} in '{printable(shift.function)}'"
    for label, side in sides.items():
        said = [] if shift.kind is ShiftKind.MARGIN else [side.summary]
        yield remark(label, "; ".join(filter(None, [*said, _margin(side)])), 2)


class _OfCode:
    def __init__(self, options: Options, other_llc: str) -> None:
        from ..toolchain.tools import WrongProgram, blocking, find  # slow to import

        self._seconds = options[TIMEOUT]
        try:
            self._llcs = [blocking(find("llc", name, self._seconds)) for name in (options[LLC], other_llc)]
        except WrongProgram as error:
            raise InputError(str(error)) from None
        self._compared, self._notes = 0, set[str]()
        self._changes: list[dict[str, Any]] = []
        self._unchecked: list[dict[str, str]] = []

    def add(self, first: Input, second: Input) -> None:
        from ..crosscheck.llc import Runner
        from ..crosscheck.two_llcs import other_code
        from ..toolchain.tools import blocking

        self._notes |= {_CPU_NOTE} if _ignores_its_cpu(first, second) else set()
        for analyses in zip(first.snapshot.functions(), second.snapshot.functions(), strict=True):
            if not any(analysis.subjects() for analysis in analyses):
                continue
            place = {"file": first.name, "function": analyses[0].section.name}
            sides = zip(self._llcs, (first, second), analyses, strict=True)
            try:
                runners = [
                    Runner(llc, self._seconds, file.snapshot, analysis) for llc, file, analysis in sides
                ]
                found = blocking(other_code(runners))
            except InputError as error:
                self._unchecked.append({**place, "why": str(error)})
                continue
            self._compared += 1
            self._changes += [{**place, **found._asdict()}] if found else []

    @property
    def status(self) -> int:
        return 1 if self._changes else 2 if self._unchecked else 0

    def json(self) -> dict[str, Any]:
        return {
            "llcs": list(map(str, self._llcs)),
            "compared": self._compared,
            "notes": sorted(self._notes),
            "functions": self._changes,
            "unchecked": self._unchecked,
        }

    def text(self) -> Iterator[str]:
        outcome = f"{len(self._changes):,} with other code" if self._changes else "no difference"
        outcome += f", and {len(self._unchecked):,} not compared" * bool(self._unchecked)
        yield paint(f"{_counted(self._compared, 'function')} compared: {outcome}", "bold")
        yield paint(printable("first: {}; second: {}".format(*self._llcs)), "dim")
        yield from (f"{paint('note:', 'note')} {note}" for note in self._notes)
        for change in self._changes:
            left = "conditional branches left: {} → {}".format(*change["branches"])
            yield from ("", paint(printable("{file}: in '{function}': ".format_map(change) + left), "bold"))
            yield from change["diff"].splitlines()
        for entry in self._unchecked:
            yield printable("{file}: '{function}' was not compared: {why}".format_map(entry))
