"""A function after the passes, at once or step by step."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...ir.model.function import MachineFunction
from ...ir.text.printer import print_function
from ...passes.analyses.target import target_hooks
from ...passes.decisions import Row, Verdict
from ...passes.framework.base import Context, Pass
from ...passes.framework.findings import Freezer
from ...passes.framework.manager import PassManager
from ...passes.options import ANNOTATE
from ..configuration.config import make_pass
from ..errors import InputError
from ..explain.before_after import Preview
from ..explain.explanation import explanations, speaker_for
from ..explain.wording.text import bare, plain
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot


def _preview(
    snapshot: Snapshot, analysis: FunctionAnalysis, title: str, before: str, function: MachineFunction
) -> Preview:
    lines, start = print_function(analysis.section, analysis.function, function), snapshot.start_of(analysis)
    origins = tuple(None if row is None else start + row for row in _origins(analysis, function, lines))
    return Preview(title, before, "".join(lines), origins=origins)


def _origins(analysis: FunctionAnalysis, function: MachineFunction, lines: Sequence[str]) -> list[int | None]:
    """The text holds the function's blocks and instructions in their order, and each knows its row."""

    def rows(of: MachineFunction) -> Iterator[int | None]:
        for block in of:
            yield block.line
            yield from (mi.line for bundle in block.instrs for mi in (bundle, *bundle.bundled))

    def key(line: str) -> str:
        return line.partition(":")[0].strip()

    written, origins = analysis.section.lines, list[int | None]([None] * len(lines))
    printed = dict(zip(rows(analysis.of_text(lines).function), rows(function), strict=False))
    # Any other line is known by its neighbour: from the top down, and then from the bottom up.
    for step, last in ((1, -1), (-1, len(written))):
        neighbour: int | None = last
        for row in range(len(lines))[::step]:
            beside = -1 if neighbour is None else neighbour + step
            if row in printed:
                origins[row] = printed[row]
            elif (
                origins[row] is None
                and 0 <= beside < len(written)
                and key(written[beside]) == key(lines[row])
            ):
                origins[row] = beside
            neighbour = origins[row]
    return origins


def _warning(snapshot: Snapshot, analysis: FunctionAnalysis, result: MachineFunction) -> str:
    speaker = speaker_for(snapshot, analysis)
    for error in analysis.errors:
        return bare(speaker.phrase("input-invalid", error=error.message, row=Row(error.line)))
    return "".join(bare(speaker.render(invalid)) for invalid in analysis.invalid_in(result)[:1])


def _run(
    snapshot: Snapshot, analysis: FunctionAnalysis, passes: Sequence[Pass] | None, steps: bool = False
) -> Context:
    """None stands for the function's own passes, which do nothing where the pipeline would not run them."""
    if passes is None and analysis.run.result is None:
        for explanation in explanations(snapshot, analysis):
            if explanation.verdict is Verdict.UNKNOWN:
                raise InputError(plain(explanation.reasons[0].text))
        passes = []
    if analysis.inputs.target_error or analysis.reading.problems:
        raise InputError(
            analysis.inputs.target_error
            or f"the function has an error: {analysis.reading.problems[0].message}"
        )
    context = analysis.context(ANNOTATE, keep_steps=steps)
    PassManager(analysis.inputs.options).run(
        analysis.pipeline.passes if passes is None else passes, [context]
    )
    return context


def preview(
    snapshot: Snapshot, analysis: FunctionAnalysis, pass_names: Sequence[str] = (), final: bool = False
) -> Preview:
    """After the named passes, or else the function's own. `final` adds those that finish their work."""
    names = list(pass_names) or [pass_.name for pass_ in analysis.pipeline.passes]
    context = _run(snapshot, analysis, [make_pass(name) for name in pass_names] or None)
    warning = _warning(snapshot, analysis, context.function)
    if final and (hooks := analysis.analyses.get(target_hooks)):
        names += hooks.preview_passes
        PassManager(analysis.inputs.options).run(
            [make_pass(name) for name in hooks.preview_passes], [context]
        )
    title = f"{analysis.function.name} after {', '.join(names) or 'no pass'}"
    shown = _preview(snapshot, analysis, title, "".join(analysis.section.lines), context.function)
    return shown._replace(warning=warning)


def steps(snapshot: Snapshot, analysis: FunctionAnalysis) -> list[Preview]:
    """Each step that changes the function, against the one before."""
    speaker, before = speaker_for(snapshot, analysis), "".join(analysis.section.lines)
    found = []
    context = _run(snapshot, analysis, None, steps=True)
    warning = _warning(snapshot, analysis, context.function)
    for reason, function in context.record.steps:
        what = Freezer().remark(reason)
        # The if-converter parks the blocks that it has emptied, and only the last folding deletes them.
        for block in (
            [b for b in function if b.prev and not (b.instrs or b.preds or b.succs)]
            if "conversion" in what.facts
            else ()
        ):
            function.erase(block)
        title = plain(speaker.phrase(f"step-{what.code}", **what.facts))
        if (step := _preview(snapshot, analysis, title, before, function)).after != before:
            found.append(step._replace(line=speaker.line_of(what.facts.get("conversion")), warning=warning))
            before = step.after
    return found
