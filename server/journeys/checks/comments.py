"""Finds the `mirls:` comments of a source file, and the lines that each one is about."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ....ir.problem import did_you_mean, nearest
from ...toolchain.choice import Language
from ..model import Form

_RAW_STRINGS = r'R"(?P<tag>[^\s()]*)\(.*?\)(?P=tag)"|\bb?r(?P<hashes>#*)".*?"(?P=hashes)'
_STRINGS = r"""'(?:\\.[^'\n]*|[^'\\])'|"(?:\\.|[^"\\])*["]"""
_C_LIKE = re.compile(rf"(?P<comment>//[^\n]*|/\*.*?\*/)|{_RAW_STRINGS}|{_STRINGS}", re.DOTALL)
_IR = re.compile(r'(?P<comment>;[^\n]*)|"[^"]*"')
_DIRECTIVE = re.compile(r"\b(?P<tool>\w{4,6})\b(?P<colon> *:)? *(?=(?P<verb>[\w-]*)(?P<rest>[^\n]*))")
_REMARK = re.compile(r"\s+-|[(:;.]|\*/|//")
_STATEMENT = re.compile(r"\s*\}?\s*(?:'?\w+:\s*)?(?:if|else|for|while|do|switch|match|loop|let|return)\b")
_FORMS = [form.value for form in Form if form is not Form.UNKNOWN]
_VERBS = ("branchless", "expect")


class Expectation(NamedTuple):
    line: int
    """Of the comment. Lines and columns count from 1."""
    column: int
    lines: range
    """Of the code that it is about."""
    is_function: bool
    forms: frozenset[Form]
    """Those that are allowed. Empty for `branchless`."""
    mistake: str = ""

    def __str__(self) -> str:
        return " or ".join(form for form in Form if form in self.forms) or "branchless"


def expectations_in(text: str, language: Language) -> list[Expectation]:
    pattern = _IR if language is Language.IR else _C_LIKE
    directives = [
        (comment.start() + start, forms, mistake)
        for comment in pattern.finditer(text)
        if comment["comment"]
        for start, forms, mistake in _directives(comment[0])
    ]
    if not directives:
        return []
    # A literal still counts as code, but none of its brackets do.
    blanked = pattern.sub(lambda found: re.sub(r"[^\n]", " " if found["comment"] else "0", found[0]), text)
    code = [line.strip() for line in blanked.split("\n")]
    continued = [False] * len(code) if language is Language.IR else list(_continued(code))
    found = []
    for offset, forms, mistake in directives:
        row, column = text.count("\n", 0, offset), offset - text.rfind("\n", 0, offset)
        first = next((r for r in range(row, len(code)) if code[r] and (r == row or code[r][0] != "#")), None)
        if first is None:
            rows, is_function, mistake = range(0), False, mistake or "no code follows this comment"
        else:
            rows, is_function = _extent(code, continued, first, language)
        found.append(
            Expectation(row + 1, column, range(rows.start + 1, rows.stop + 1), is_function, forms, mistake)
        )
    return found


def _directives(comment: str) -> Iterator[tuple[int, frozenset[Form], str]]:
    """One that is nearly right is a mistake, since passing over it would let the code go unchecked."""
    for found in _DIRECTIVE.finditer(comment):
        if not nearest(found["tool"], ["mirls"]):
            continue
        leads = not re.search(r"\w", comment[: found.start()].rpartition("\n")[2])
        is_exact = found["tool"] == "mirls" and found["colon"]
        if (leads and is_exact) or (nearest(found["verb"], _VERBS) and (leads or found["colon"])):
            forms, mistake = _meaning(found["verb"], _REMARK.split(found["rest"])[0].strip())
            yield found.start(), forms, mistake if is_exact else "an expectation starts with `mirls:`"


def _meaning(verb: str, rest: str) -> tuple[frozenset[Form], str]:
    if verb not in _VERBS:
        hint = did_you_mean(verb, _VERBS) or "; write `branchless` or `expect FORM`"
        return frozenset(), f"unknown expectation '{verb}'{hint}"
    if verb == "branchless" or rest == "branchless":
        is_bare = verb == "expect" or not rest or rest[0] == ","
        return frozenset(), "" if is_bare else f"'{rest}' follows `branchless`; put a remark in parentheses"
    words = re.split(r"\s*(?:\||,|\bor\b)\s*", rest)
    for word in (word for word in words if word not in _FORMS):
        return (
            frozenset(),
            f"unknown form '{word}'{did_you_mean(word, _FORMS) or '; the forms are ' + ', '.join(_FORMS)}",
        )
    return frozenset(map(Form, words)), ""


def _continued(code: Sequence[str]) -> Iterator[bool]:
    """For each line, whether it carries on the expression of the one before."""
    opened: list[str] = []
    before = ""
    for line in code:
        follows_operator = before[-1:] in tuple("=?&|^+-*/%<") and not before.endswith(("++", "--"))
        starts_with_operator = bool(re.match(r"[?:|^.=<>%/]|&&|[-+*&] ", line)) or (before[-2:] == " :")
        yield opened[-1:] in (["("], ["["]) or follows_operator or starts_with_operator or before[-1:] == "\\"
        for bracket in re.findall(r"[][(){}]", line):
            opened = [*opened, bracket] if bracket in "([{" else opened[:-1]
        before = line if line[:1] not in ("", "#") or line[-1:] == "\\" else before * (not line)


def _extent(
    code: Sequence[str], continued: Sequence[bool], row: int, language: Language
) -> tuple[range, bool]:
    """The whole expression that a line is part of; or the whole function, if one starts there."""
    first, last = row, row
    while first and continued[first]:
        first -= 1
    while last + 1 < len(code) and continued[last + 1]:
        last += 1
    text = "\n".join(code[first:])
    head = re.match(r"(?:[^;{}\[]|\[[^\]]*\])*\{", text)
    if language is Language.IR:
        is_function = text.startswith("define")
    else:
        signature = re.sub(r"(?s)\(.*\)|<.*>|operator\W+|\[.*\]", "", head[0]) if head else "="
        is_function = "=" not in signature and not _STATEMENT.match(text)
        is_function &= bool(head and re.search(r"\(|\b(?:impl|mod|namespace|struct|class)\b", head[0]))
    if not is_function:
        return range(first, last + 1), False
    depth = 0
    for line in range(first, len(code)):
        depth += code[line].count("{") - code[line].count("}")
        if depth <= 0 and code[line].rstrip(";").endswith("}"):
            return range(first, line + 1), True
    return range(first, len(code)), True
