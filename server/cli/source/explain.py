"""One source file's conditions, function by function."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ....ir.text.document import Document
from ....ir.text.source import Source
from ....passes.options import Options
from ...configuration.config import RUN_LINE
from ...configuration.pipeline_range import PASSES
from ...explain.cross_check import CrossCheck, exit_status
from ...explain.report import branches_json, check_json, function_json
from ...journeys import report
from ...journeys.model import Function, SourceCondition
from ...journeys.tracer import Tracer
from ...toolchain.control import Control
from ...workspace.snapshot import Snapshot
from ..explain_text import Origin, file_text
from ..files import Input, write_output
from ..terminal import paint
from .options import ALL, FORMS, JSON, LINE, MIR, NO_WHAT_IF, SAVE_MIR, VERIFY_WITH, with_passes
from .selection import Selection
from .session import build_for, compiling
from .text import folded_as, function_text, heading

# Experiments on the first functions are shown before those on the last begin.
_CONDITIONS_A_BATCH = 400


def explain_source(
    name: str, options: Options, flags: Sequence[str], verify: Callable[[Snapshot], list[CrossCheck]]
) -> int:
    flags, options = with_passes([name], options, flags), options.without(PASSES)
    wants_text = options[MIR] or VERIFY_WITH in options
    wants_mir = wants_text or SAVE_MIR in options
    with ThreadPoolExecutor(1) as background, compiling(name) as bar:
        tracer = Tracer(build_for(name, options, flags))
        trace = tracer.outline(bar.control)
        selection = Selection(tracer, Path(name), options, bar.control)
        has_branches = options[JSON] and not options[FORMS] and tracer.has_if_conversion(bar.control)
        alone = (
            selection.names[0]
            if selection.is_narrowed and len(selection.names) == 1 and not wants_mir
            else ""
        )
        mir = (
            background.submit(tracer.first_mir, options, bar.control, alone)
            if wants_mir or has_branches
            else None
        )
        bar.clear()
        if not options[JSON]:
            print(*heading(name, trace), sep="\n")
        found = []
        for function in _functions(tracer, selection, options, bar.control):
            if options[JSON]:
                found.append(report.function_json(function))
            elif function.conditions or selection.is_narrowed or len(selection.names) == 1:
                bar.clear()
                shows_all = options[ALL] or LINE in options
                text = function_text(function, tracer.build.folder, shows_all, not options[NO_WHAT_IF])
                print(*text, sep="\n", flush=True)
        file = _saved(mir.result(), options) if mir else None
    checks = verify(file.snapshot) if file and VERIFY_WITH in options else []
    if options[JSON]:
        about = {"compiler": trace.compiler, "target": trace.triple, "notes": trace.notes}
        functions = found if options[FORMS] and not file else _with_branches(found, file, checks, options)
        print(json.dumps({"file": name, "functions": functions, "mir": options[SAVE_MIR] or None} | about))
    elif file and wants_text:
        source = Document.parse(tracer.build.path.read_text("utf-8-sig", "replace"))
        print("", *file_text(file, not options[NO_WHAT_IF], checks, Origin(name, source)), sep="\n")
        if SAVE_MIR not in options:
            print(paint(f"Other line numbers are those of {file.name}; --save-mir=OUT keeps it.", "dim"))
    if file:
        file.snapshot.instruments.report()
    return exit_status(checks)


def _functions(
    tracer: Tracer, selection: Selection, options: Options, control: Control
) -> Iterator[Function]:
    if options[FORMS]:
        yield from map(selection.of, tracer.quick(selection.names, control))
        return
    journeys = map(selection.of, tracer.journeys(selection.names, control))
    if options[NO_WHAT_IF]:
        yield from journeys
        return

    def is_wanted(condition: SourceCondition) -> bool:
        if LINE in options or options[ALL]:
            return True
        return condition.routine != "loop" if options[JSON] else not folded_as(condition)

    batch: list[Function] = []
    for function in journeys:
        batch.append(function)
        if (
            not options[JSON]
            and sum(is_wanted(c) for f in batch for c in f.conditions) >= _CONDITIONS_A_BATCH
        ):
            yield from tracer.experiments(batch, is_wanted, control)
            batch = []
    yield from tracer.experiments(batch, is_wanted, control)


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
