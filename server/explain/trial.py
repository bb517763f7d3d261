"""Whether a branch converts after a change to the text or the options. A yes comes only from a full run."""

from __future__ import annotations

from collections.abc import Mapping

from ...ir.text.document import split_lines
from ...passes.framework.manager import PassManager
from ...passes.options import Options
from ..workspace.analysis import FunctionAnalysis
from ..workspace.attributes import attributes_after
from .explanation import Explanation
from .wording.catalogue import Category

# In a shorter one runs cost little, and may find that folding or a neighbour's conversion opens the way.
_LONG_FUNCTION = 500
# Options and attributes seldom work that way, and are many.
_LONG_FOR_OPTIONS = 100


def converts(explanation: Explanation, edits: Mapping[int, str], options: Options, may_glance: bool) -> bool:
    """`edits` replace lines of the file, in the function or else in its attributes, and must add no error."""
    snapshot, analysis, start = explanation.snapshot, explanation.analysis, explanation.speaker.start
    section, name = analysis.section, explanation.finding.pass_name
    own = {line - start: text for line, text in edits.items() if 0 <= line - start < len(section.lines)}
    row = explanation.finding.line
    row += sum(text.count("\n") for at, text in own.items() if at < row)
    if snapshot.is_sequential:
        # What the functions before this one convert counts too, so nothing can be kept with this one.
        changed = snapshot.variant(edits, options, remember=not own).function_at(start)
        return bool(
            changed and not (own and _is_spoilt(analysis, changed)) and row in changed.converted_by(name)
        )
    if own:
        changed = analysis.of_text(_replaced(section.lines, own))
    else:
        ir = attributes_after(snapshot.document, section.name, edits) if edits else analysis.inputs.ir
        changed = analysis.under(snapshot.inputs_with(section, ir, snapshot.options | options))
    key = name, tuple(own.items()), changed.inputs
    if key not in analysis.trials:
        is_long = len(section.body_rows) > (_LONG_FUNCTION if own else _LONG_FOR_OPTIONS)
        if is_long and may_glance and _is_hopeless(explanation, changed):
            return False
        if own and _is_spoilt(analysis, changed):
            return False
        analysis.trials[key] = changed.converted_by(name)
    return row in analysis.trials[key]


def _replaced(lines: tuple[str, ...], edits: Mapping[int, str]) -> list[str]:
    result = list(lines)
    for row, text in sorted(edits.items(), reverse=True):
        result[row : row + 1] = split_lines(f"{text}\n")
    return result


def _is_spoilt(analysis: FunctionAnalysis, changed: FunctionAnalysis) -> bool:
    return len(changed.reading.problems) > len(analysis.reading.problems) or analysis.is_spoilt_in(
        changed.function
    )


def _is_hopeless(explanation: Explanation, changed: FunctionAnalysis) -> bool:
    """A look at the one branch saves most of the runs that would fail."""
    if explanation.finding.changes or explanation.category not in (Category.ILLEGAL, Category.UNPROFITABLE):
        return False
    if changed.pipeline.obstacle():
        return True
    context = PassManager(changed.inputs.options).context(changed.function)
    head = changed.function.blocks[explanation.block.id]
    return not explanation.pass_.might_convert(head, context)
