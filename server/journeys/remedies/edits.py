"""Edits to a condition's line that may flip it. Each leaves what the program computes as it was."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...toolchain.choice import Language, language_of
from ..model import Edit, Form, SourceCondition
from .candidate import Intrusion, Proposal
from .syntax import SourceSpan, closing, code_of, first_outside, if_around, ternary_around, trimmed

_BARRIER = '__asm__ volatile("");'
_ASSIGNMENT = re.compile(r"\s*(?:[A-Za-z_][\w:]*\s+)*([A-Za-z_]\w*)\s*[-+^|&]?=(?!=)[^;]*;(?=\s*$)")
_ODDS = re.compile(r"__builtin_expect_with_probability\s*\(.*?,\s*([\w.]+)\s*\)")
_COMPOUND = re.compile(r"\s*(?:if|for|while|do|switch|case|#|\w+\s*:(?!:))")
_RUST_IF = re.compile(r"\bif\s+(?!let\b)([^{}]+?)\s*\{")
_RUST_ASSIGNS = re.compile(r"\s*(\w+)\s*=\s*(\w+)\s*;?\s*\}(?!\s*else)")
_RUST_CHOOSES = re.compile(r"\s*(\w+)\s*\}\s*else\s*\{\s*(\w+)\s*\}")


class Editor:
    """Of one condition."""

    def __init__(self, path: Path, lines: Sequence[str], condition: SourceCondition) -> None:
        self._path, self._lines, self._condition = path, lines, condition
        self._line = lines[condition.line - 1]
        self._code = code_of(self._line)
        # The compiler counts bytes.
        before = self._line.encode(errors="surrogateescape")[: max(condition.column - 1, 0)]
        self._column = len(before.decode(errors="surrogateescape"))
        self._was_select = Form.SELECT in (condition.start, *(step.form for step in condition.steps))

    def _candidate(
        self, message: str, span: SourceSpan, text: str, offset: int = 0, **marks: bool
    ) -> Proposal:
        number = self._condition.line + offset
        line = self._lines[number - 1]
        edit = Edit(self._path, number, line[: span.start] + text + line[span.end :])
        return Proposal(message, Intrusion.SOURCE, edits=(edit,))._replace(**marks)  # type: ignore[arg-type]

    def in_c(self) -> Iterator[Proposal]:
        if self._code.lstrip().startswith("#") or self._line.endswith("\\"):
            return
        if not self._condition.is_written:
            yield from self._hiding()
            return
        ternary = ternary_around(self._code, self._column)
        if not (span := ternary.condition if ternary else if_around(self._code, self._column)):
            return
        text = span.of(self._line).strip()
        # A class may overload `!`, and a header does not tell its language.
        if not (language := language_of(self._path.name)):
            return
        boolean = f"static_cast<bool>({text})" if language is Language.CPP else f"!!({text})"
        is_hinted = "__builtin_expect" in text or "__builtin_unpredictable" in text
        if self._condition.form.jumps and "__builtin_unpredictable" not in text:
            hinted = f"__builtin_unpredictable({boolean})"
            yield self._candidate(
                "`__builtin_unpredictable` around the condition", span, hinted, is_obvious=True
            )
        if self._condition.form is not Form.BRANCH:
            yield from self._odds(span)
            for value, when in () if is_hinted else ((1, "holds"), (0, "fails")):
                message = f"`__builtin_expect(..., {value})`, if the condition nearly always {when}"
                yield self._candidate(message, span, f"__builtin_expect({boolean}, {value})", is_obvious=True)
            yield from () if ternary else self._barrier_in_arm(span)

    def _odds(self, span: SourceSpan) -> Iterator[Proposal]:
        """CodeGenPrepare wants more than 99%."""
        if (odds := self._condition.clues.odds) and odds > 0.9 and (found := _ODDS.search(self._code, *span)):
            if found[1][0].isalpha():
                flag = f"-D{found[1]}=0.991"
                yield Proposal(f"`{flag}`, for odds above 99%", Intrusion.SOURCE, (flag,))
            else:
                odds_text = "0.009" if re.match(r"0?\.0", found[1]) else "0.991"
                yield self._candidate("Odds above 99%", SourceSpan(*found.span(1)), odds_text)

    def _barrier_in_arm(self, span: SourceSpan) -> Iterator[Proposal]:
        message = "An empty `asm` in one arm"
        offset, start, code = 0, span.end + 1, self._code
        if not code[start:].strip() and self._condition.line < len(self._lines):
            offset, start, code = 1, 0, code_of(self._lines[self._condition.line])
        start = trimmed(code, start, len(code)).start
        if code[start : start + 1] == "{":
            yield self._candidate(message, SourceSpan(start + 1, start + 1), f" {_BARRIER}", offset)
        elif (
            not _COMPOUND.match(code, start) and (end := first_outside(code, start, ";")) and code[end] == ";"
        ):
            body = self._lines[self._condition.line + offset - 1][start : end + 1]
            yield self._candidate(message, SourceSpan(start, end + 1), f"{{ {_BARRIER} {body} }}", offset)

    def _hiding(self) -> Iterator[Proposal]:
        """The optimiser cannot make a condition of a value that it cannot see through."""
        if self._condition.form in (Form.ARITHMETIC, Form.GONE):
            return
        if (found := _ASSIGNMENT.match(self._code)) and found.end() > self._column:
            at_end = SourceSpan(found.end(), found.end())
            message = f"An empty `asm` on `{found[1]}`"
            yield self._candidate(
                message, at_end, f" {_opaque(found[1])}", is_obvious=True, hides_condition=True
            )

    def in_rust(self) -> Iterator[Proposal]:
        found = next((m for m in _RUST_IF.finditer(self._code) if m.start() <= self._column < m.end()), None)
        if not found or not self._condition.is_written:
            return
        test, is_chained = (
            self._line[slice(*found.span(1))],
            self._code[: found.start()].rstrip().endswith("else"),
        )
        inside = SourceSpan(found.end(), found.end())
        if self._condition.form is not Form.BRANCH:
            cold = " core::hint::cold_path();"
            yield self._candidate(
                "`cold_path()` in the arm, if it seldom runs", inside, cold, is_obvious=True
            )
            yield self._candidate("`black_box(())` in the arm", inside, " core::hint::black_box(());")
        elif self._was_select and not is_chained and closing(self._code, found.end() - 1):
            select, message = (
                "core::hint::select_unpredictable",
                "`select_unpredictable` in place of the `if`",
            )
            if arm := _RUST_ASSIGNS.match(self._code, found.end()):
                text = f"{arm[1]} = {select}({test}, {arm[2]}, {arm[1]});"
            elif arm := _RUST_CHOOSES.match(self._code, found.end()):
                text = f"{select}({test}, {arm[1]}, {arm[2]})"
            if arm:
                yield self._candidate(
                    message, SourceSpan(found.start(), arm.end()), text, is_obvious=True, hides_condition=True
                )


def _opaque(name: str) -> str:
    return f'__asm__("" : "+r"({name}));'
