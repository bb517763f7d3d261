"""The sentences that findings share. They are plain text on one line, and name no folder."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ....ir.llvm.blocks import IRInstruction
from ....ir.llvm.locations import SourceLocation
from ....ir.llvm.operations import OperandKind
from ....ir.target.control import ControlKind
from ..capture.names import demangled
from ..model import FRONT_END, UNKNOWN_PASS, Form, SourceCondition, Trial
from .build import BuildFacts
from .comments import Comment
from .findings import UNDECIDED, CheckFinding, PathStep
from .jumps import Jump

_QUOTED_SYMBOL = re.compile(r"(?<=')_[ZR][\w.$]+(?=')")
_JUMPS = {
    ControlKind.EXIT: "a conditional return or tail call",
    ControlKind.CALL: "a conditional call",
    ControlKind.TRAP: "a conditional trap",
    ControlKind.INDIRECT: "an indirect jump",
}
_FORMS = {
    Form.BRANCH: "a branch",
    Form.EXIT: _JUMPS[ControlKind.EXIT],
    Form.SELECT: "a select",
    Form.CHAINED: "joined to another test",
}


def plain(text: str) -> str:
    """Replaces backquotes, since no client shows a diagnostic as Markdown."""
    return text.replace("`", "'")


def jump_words(jump: Jump) -> str:
    return _JUMPS.get(jump.decision, "a branch")


def callee_words(call: IRInstruction) -> str:
    operation = call.operation
    if operation.called and operation.called.kind is OperandKind.ASSEMBLY:
        return "inline assembly"
    return f"'{operation.callee}'" if operation.callee else "an indirect call"


def form_words(form: Form) -> str:
    return _FORMS.get(form, form.value)


def line_words(build: BuildFacts, place: SourceLocation, seen_from: Path) -> str:
    """Such as "line 5" or "verify.c:57"."""
    path = build.path_of(place.file)
    return f"line {place.line}" if path == seen_from else f"{path.name}:{place.line}"


def maker(condition: SourceCondition | None) -> str:
    """Such as ", made by x86-cmov-conversion"."""
    if condition and condition.decided_by not in ("", FRONT_END, UNKNOWN_PASS):
        return f", made by {condition.decided_by}"
    if condition and not condition.is_written:
        return ", made by the compiler"
    return ", as written" if condition and condition.decided_by == FRONT_END else ""


def condition_steps(build: BuildFacts, condition: SourceCondition | None) -> list[PathStep]:
    """A step that says why the condition has its form, at the condition's place."""
    place = build.own_place(condition.chain) if condition else None
    return [build.step(place, plain(r.message)) for r in condition.reasons[:1]] if condition and place else []


def jump_step(build: BuildFacts, jump: Jump, place: SourceLocation) -> PathStep:
    code = build.assembly_of(jump)
    return build.step(place, f"the jump: {code}" if code else "the jump")


def with_source_names(build: BuildFacts, findings: Sequence[CheckFinding]) -> list[CheckFinding]:
    """Demangles the symbols that the findings quote, all in one run of the demangler."""
    texts = (text for f in findings for text in (f.message, *(step.message for step in f.path)))
    if not (symbols := {symbol for text in texts for symbol in _QUOTED_SYMBOL.findall(text)}):
        return list(findings)
    names = demangled(build.tracer.driver, build.tracer.front(build.control).text, symbols, build.control)

    def spell(text: str) -> str:
        return _QUOTED_SYMBOL.sub(lambda symbol: names.get(symbol[0], symbol[0]), text)

    return [
        replace(f, message=spell(f.message), path=tuple(s._replace(message=spell(s.message)) for s in f.path))
        for f in findings
    ]


def on_comment(comment: Comment, code: str, message: str) -> CheckFinding:
    return CheckFinding(comment.file, comment.line, comment.column, code, plain(message))


def undecided(comment: Comment, why: object) -> CheckFinding:
    return on_comment(comment, UNDECIDED, f"Cannot check this: {why}" + "." * (str(why)[-1] not in ".?"))


def with_advice(finding: CheckFinding, remedy: Trial | None) -> str:
    message = finding.message
    if not remedy:
        return f"{message} No remedy that mirls tried helps."
    files = {edit.file.name for edit in remedy.edits if edit.file.resolve() != finding.file}
    fix = remedy.message if remedy.message[:2].isupper() else remedy.message[0].lower() + remedy.message[1:]
    return f"{message} Fix: {plain(fix)}{''.join(f', in {name}' for name in sorted(files))}."
