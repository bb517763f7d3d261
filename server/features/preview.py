"""A function after the passes, at once or step by step."""

from __future__ import annotations

from collections.abc import Sequence

from ...ir.model.function import MachineFunction
from ...ir.text.printer import print_function
from ...passes.analyses.target import target_hooks
from ...passes.decisions import Verdict
from ...passes.framework.base import Context, Pass
from ...passes.framework.findings import Freezer
from ...passes.framework.manager import PassManager
from ...passes.options import ANNOTATE
from ..errors import InputError
from ..explain.explanation import explanations, speaker_for
from ..explain.wording.text import plain
from ..workspace.analysis import FunctionAnalysis
from ..workspace.before_after import Preview
from ..workspace.config import make_pass
from ..workspace.snapshot import Snapshot


def _text(analysis: FunctionAnalysis, function: MachineFunction) -> str:
    return "".join(print_function(analysis.section, analysis.function, function))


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
    if final and (hooks := analysis.analyses.get(target_hooks)):
        names += hooks.preview_passes
        PassManager(analysis.inputs.options).run(
            [make_pass(name) for name in hooks.preview_passes], [context]
        )
    title = f"{analysis.function.name} after {', '.join(names) or 'no pass'}"
    return Preview(title, "".join(analysis.section.lines), _text(analysis, context.function))


def steps(snapshot: Snapshot, analysis: FunctionAnalysis) -> list[Preview]:
    """Each step that changes the function, against the one before."""
    speaker, before = speaker_for(snapshot, analysis), "".join(analysis.section.lines)
    found = []
    for reason, function in _run(snapshot, analysis, None, steps=True).record.steps:
        what = Freezer().remark(reason)
        # The if-converter parks the blocks that it has emptied, and only the last folding deletes them.
        for block in (
            [b for b in function if b.prev and not (b.instrs or b.preds or b.succs)]
            if "conversion" in what.facts
            else ()
        ):
            function.erase(block)
        if (after := _text(analysis, function)) != before:
            title = plain(speaker.phrase(f"step-{what.code}", **what.facts))
            found.append(Preview(title, before, after, speaker.line_of(what.facts.get("conversion"))))
            before = after
    return found
