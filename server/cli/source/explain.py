"""One source file's conditions, function by function."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....ir.text.document import Document
from ....ir.text.source import Source
from ....passes.options import Options
from ...configuration.config import RUN_LINE
from ...configuration.pipeline_range import PASSES
from ...errors import InputError
from ...explain.cross_check import CrossCheck, exit_status
from ...explain.report import branches_json, check_json, function_json
from ...journeys import report
from ...journeys.model import Function, SourceCondition
from ...journeys.profiles.costs import Costs
from ...journeys.profiles.measured import Measurement, read_measurement
from ...journeys.profiles.ranking import rank
from ...journeys.remedies.builds import across_builds
from ...journeys.tracer import Tracer
from ...printable import printable
from ...workspace.snapshot import Snapshot
from ..explain_text import Origin, file_text
from ..files import Input, write_output
from ..terminal import paint
from .matrix import CheckedBuild, form_table, merged_notes
from .options import (
    ALL,
    DIFF,
    FORMS,
    FUNCTION,
    JSON,
    LINE,
    MIR,
    NO_WHAT_IF,
    PROFILE,
    SAVE_MIR,
    VERIFY_WITH,
    with_passes,
)
from .patch import chosen_edits, patch
from .remedy_text import RemedyList, costliest, costliest_text, trials_text
from .selection import Selection
from .session import Builds, ProgressBar, compiling
from .text import folded_as, folded_text, function_text, heading, stories

# With one of these options, each of several builds is explained in full. Otherwise they share one table.
_DETAILS = (JSON, LINE, FUNCTION, DIFF, PROFILE, MIR, SAVE_MIR, VERIFY_WITH)
Verify = Callable[[Snapshot], list[CrossCheck]]


def explain_source(
    name: str, names: Sequence[str], options: Options, flags: Sequence[str], verify: Verify
) -> int:
    """`names` are all of the command's files, which LTO links together."""
    flags, options = with_passes([name], options, flags), options.without(PASSES)
    for option in (JSON, FORMS, NO_WHAT_IF, MIR, VERIFY_WITH) if options[DIFF] else ():
        if option in options:
            raise InputError(f"--diff takes no --{option.name}")
    measurement = read_measurement(Path(options[PROFILE])) if PROFILE in options else None
    with compiling(name) as bar:
        builds = Builds(names, options, flags)
        tracers = list(map(builds.tracer, builds.listed(name)))
        if len(tracers) > 1 and not any(option in options for option in _DETAILS):
            _print(bar, _table(name, tracers, options, bar))
            return 0
        if len(tracers) > 1 and SAVE_MIR in options:
            raise InputError("--save-mir needs exactly one build")
        reports = [_BuildReport(name, tracer, options, measurement, bar) for tracer in tracers]
        for each in reports:
            each.follow(is_only=len(reports) == 1)
        if not (options[FORMS] or options[NO_WHAT_IF]):
            _try_remedies(reports, options, bar)
        _print(bar, reports[0].closing_text)
        files = [_saved(text, options) if text else None for text in (each.mir() for each in reports)]
    if options[DIFF]:
        _print_patch(reports, options)
    return max(each.finish(file, verify) for each, file in zip(reports, files, strict=True))


def _table(name: str, tracers: Sequence[Tracer], options: Options, bar: ProgressBar) -> Iterator[str]:
    """The final form of each condition in each build."""
    builds = {}
    for tracer in tracers:
        selection = Selection(tracer, Path(name), options, bar.control)
        functions = map(selection.of, tracer.quick(selection.names, bar.control))
        builds[tracer.build.name] = [
            replace(f, conditions=tuple(c for c in f.conditions if options[ALL] or c.routine != "loop"))
            for f in functions
        ]
    notes = [CheckedBuild(t.build.name, notes=t.outline(bar.control).notes) for t in tracers]
    yield paint(printable(f"{name}: {len(tracers)} builds"), "dim")
    yield from (f"{paint('note:', 'note')} {printable(note)}" for note in merged_notes(notes))
    yield from form_table(builds)


def _print(bar: ProgressBar, lines: Iterable[str]) -> None:
    if text := list(lines):
        bar.clear()
        print(*text, sep="\n", flush=True)


class _BuildReport:
    """Gathers and prints the results for one build of the file."""

    def __init__(
        self, name: str, tracer: Tracer, options: Options, measurement: Measurement | None, bar: ProgressBar
    ) -> None:
        self._name, self.tracer, self._options, self._bar = name, tracer, options, bar
        self._trace = tracer.outline(bar.control)
        self.selection = Selection(tracer, Path(name), options, bar.control)
        self.costs = Costs(tracer.compiles(bar.control), measurement)
        if measurement:
            doubts = self.costs.doubts(tracer.quick(None, bar.control), self._trace.inputs)
            self._trace = replace(self._trace, notes=(*self._trace.notes, *doubts))
        self._shows_all = options[ALL] or LINE in options
        self._wants_mir_text = options[MIR] or VERIFY_WITH in options
        self.is_text = not (options[JSON] or options[DIFF])
        self.functions: list[Function] = []
        self.only_condition: SourceCondition | None = None
        """Set if just one condition is shown, whose remedies are then printed right under its journey."""
        self.closing_text: list[str] = []

    def mir(self) -> str:
        options, names, control = self._options, self.selection.names, self._bar.control
        if self._wants_mir_text or SAVE_MIR in options:
            return self.tracer.first_mir(options, control)
        if options[JSON] and not options[FORMS] and self.tracer.has_if_conversion(control):
            alone = names[0] if self.selection.is_narrowed and len(names) == 1 else ""
            return self.tracer.first_mir(options, control, alone)
        return ""

    def follow(self, is_only: bool) -> None:
        """Prints each function as soon as it is ready, unless a profile is to order them."""
        tracer, selection, variant = self.tracer, self.selection, self.tracer.build.variant
        if self.is_text:
            _print(self._bar, heading(f"{self._name} [{variant}]" if variant else self._name, self._trace))
        found = (tracer.quick if self._options[FORMS] else tracer.journeys)(
            selection.names, self._bar.control
        )
        functions: Iterable[Function] = map(selection.of, map(self.costs.of, found))
        if self.is_text and self.costs.has_profile:
            functions = sorted(functions, key=lambda f: min(map(rank, f.conditions), default=(2,)))
            _print(self._bar, costliest_text(functions, tracer.build.folder))
        for function in functions:
            self.functions.append(function)
            if self.is_text and (function.conditions or selection.is_narrowed or len(selection.names) == 1):
                _print(self._bar, function_text(function, tracer.build.folder, self._shows_all))
                folded = [] if self._shows_all else list(folded_text(function))
                shown = stories(function, self._shows_all)
                if is_only and len(selection.names) == 1 and len(shown) == 1:
                    self.only_condition, self.closing_text = shown[0][0], folded
                else:
                    _print(self._bar, folded)

    def is_wanted(self, condition: SourceCondition) -> bool:
        if self._shows_all or condition.is_tried:
            return not condition.is_tried
        return condition.routine != "loop" if self._options[JSON] else not folded_as(condition)

    def try_remedies(self, wanted: Callable[[SourceCondition], bool]) -> None:
        self.functions = self.tracer.experiments(self.functions, wanted, self._bar.control)

    def finish(self, file: Input | None, verify: Verify) -> int:
        options, trace, name = self._options, self._trace, self._name
        checks = verify(file.snapshot) if file and VERIFY_WITH in options else []
        if options[JSON]:
            about = {"compiler": trace.compiler, "target": trace.triple, "notes": trace.notes}
            about |= {"build": self.tracer.build.variant} if self.tracer.build.variant else {}
            found = report.ranked_json(self.functions)
            functions = found if options[FORMS] and not file else _with_branches(found, file, checks, options)
            print(
                json.dumps({"file": name, "functions": functions, "mir": options[SAVE_MIR] or None} | about)
            )
        elif options[DIFF]:
            sys.stderr.writelines(f"note: {printable(note)}\n" for note in trace.notes)
        elif file and self._wants_mir_text:
            source = Document.parse(self.tracer.build.path.read_text("utf-8-sig", "replace"))
            print("", *file_text(file, not options[NO_WHAT_IF], checks, Origin(name, source)), sep="\n")
            if SAVE_MIR not in options:
                print(paint(f"Other line numbers are those of {file.name}; --save-mir=OUT keeps it.", "dim"))
        if file:
            file.snapshot.instruments.report()
        return exit_status(checks)


def _try_remedies(reports: Sequence[_BuildReport], options: Options, bar: ProgressBar) -> None:
    first = reports[0]
    listing = RemedyList(first.tracer.build.folder, LINE in options or options[ALL])

    def show() -> None:
        found = [(r, f, c) for r in reports for f in r.functions for c in f.conditions]
        if only := first.only_condition:
            _print(bar, trials_text(next(c for _, _, c in found if c.key == only.key)))
        elif first.is_text:
            _print(bar, listing.text((_where(r, function), condition) for r, function, condition in found))

    # With a profile, the costliest conditions' remedies are tried and printed first, so that the user need
    # not wait for the rest.
    top = [c for _, c in costliest(first.functions)] if first.is_text and len(reports) == 1 else []
    if top and not first.only_condition:
        first.try_remedies(top.__contains__)
        show()
    for each in reports:
        each.try_remedies(each.is_wanted)
    if len(reports) > 1:
        tried = across_builds({each.tracer.build.name: each.functions for each in reports})
        for each in reports:
            each.functions = tried[each.tracer.build.name]
    show()


def _where(own: _BuildReport, function: Function) -> str:
    return f"in '{function.display_name}'" + f" [{own.tracer.build.variant}]" * bool(own.tracer.build.variant)


def _print_patch(reports: Sequence[_BuildReport], options: Options) -> None:
    if not all(each.tracer.is_current() for each in reports):
        raise InputError("a file has changed meanwhile, so the edits no longer fit")
    conditions = [c for each in reports for function in each.functions for c in function.conditions]
    trials, left_out = chosen_edits(conditions, LINE in options)
    sys.stdout.flush()
    sys.stdout.buffer.writelines(patch(trials))
    sys.stdout.flush()
    if left_out:
        print(
            f"note: {left_out} more share lines with these; apply the patch and run again.", file=sys.stderr
        )
    if not trials:
        assuming = any(trial.assumes for condition in conditions for trial in condition.remedies)
        hint = " Those that assume something are printed only for a --line." * assuming
        print(f"note: there is no edit to print.{hint}", file=sys.stderr)


def _saved(mir: str, options: Options) -> Input:
    source = Source(mir)
    if SAVE_MIR in options:
        write_output(options[SAVE_MIR], source.encode())
    # Naming a target would void the RUN line, and with it what the compiler's flags implied.
    snapshot = Snapshot(Document.parse(mir), options.with_value(RUN_LINE, 1))
    return Input(options[SAVE_MIR] or "<mir>", source, snapshot)


def _with_branches(
    functions: list[dict[str, Any]], file: Input | None, checks: Sequence[CrossCheck], options: Options
) -> list[dict[str, Any]]:
    """The verdicts on the MIR before the target's first if-conversion pass."""
    by_name: dict[str, dict[str, Any]] = {
        function["name"]: function | {"branches": []} for function in functions
    }
    for index, section in enumerate(file.snapshot.document.functions() if file else ()):
        if file and section.name in by_name:
            by_name[section.name] |= function_json(
                section, branches_json(file.snapshot, section, not options[NO_WHAT_IF])
            )
            by_name[section.name] |= {"verification": check_json(checks[index])} if checks else {}
    return list(by_name.values())
