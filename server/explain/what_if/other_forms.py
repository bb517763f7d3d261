"""The forms that a select pseudo would have taken under other features.

Instruction selection makes that choice, and mirls has no model of it to run. These what-ifs come from
the target's table, which tests/passes/test_other_forms.py holds against llc.
"""

from collections.abc import Iterator

from ....passes.analyses.target import target_hooks
from ....passes.hooks.expansion import ExpansionHooks
from ..explanation import Explanation
from .trial import WhatIf


def other_forms(explanation: Explanation) -> Iterator[WhatIf]:
    """Where the target gives the code of a form, the edit shows it in the pseudo's place."""
    analysis, say = explanation.analysis, explanation.speaker.phrase
    hooks = analysis.analyses.get(target_hooks)
    if not isinstance(hooks, ExpansionHooks):
        return
    written = explanation.snapshot.document.line(explanation.line)
    indent = written.removesuffix(written.lstrip())
    for form in hooks.other_forms(explanation.instr):
        phrase = "what-if-form-cpu" if form.cpu and form.features else "what-if-form"
        text, flags = say(phrase, form=form.phrase, flag=form.flag, example=form.cpu), [form.flag]
        if form.undone_by:
            later, switch = form.undone_by
            text += say("what-if-form-undone", later=later, flag=switch)
            flags.append(switch)
        code = "" if analysis.section.is_dump else "\n".join(f"{indent}{mi}" for mi in form.code)
        yield WhatIf(text, tuple(flags), ((explanation.line, code),) if code else ())
