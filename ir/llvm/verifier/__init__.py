"""The mistakes in a module of LLVM IR that need no LLVM to be found.

Errors have to follow each keystroke in a file of any size. So the text is cut into parts, a function or a
hundred metadata nodes each, and a part is checked once for as long as its text stays the same. Only the
names that the parts share are compared anew, as sets.

Whatever is an error here is one for LLVM's LLParser or Verifier too. The converse does not hold: attributes
that do not go together, the signatures of intrinsics and the contents of metadata are left to `opt`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...problem import Flaw, Problem, Severity, nearest
from ..module import Module
from ..spelling import UNKNOWN_WORD, placed
from ..statements import PlacedStatement, StatementKind, statements_in, without_block_comments
from .function import FunctionChecker, problem_at

OLDEST_RELEASE, NEWEST_RELEASE = 19, 22
"""The LLVM releases whose keywords ir/llvm/keywords.py has."""
MOST_PROBLEMS = 500
# A part starts at each function, and at each metadata node whose number ends in 00. Such cuts do not move
# when lines are added above, so the other parts stay cached.
_CUT = re.compile(r"\n(?=[ \t]*+define\s|!\d*00 = )")
_MOST_SUGGESTIONS = 20
_KINDS = {"@": "global", "%": "type", "!": "metadata", "$": "comdat"}
_LINES_A_STEP = 200


class _Part(NamedTuple):
    """The result of checking one part of the text. Rows count from the part's first line."""

    line_count: int
    problems: list[Problem]
    defined: dict[str, PlacedStatement]
    """The statements that define top-level names, by name with its sigil."""
    needed: dict[str, PlacedStatement]
    """The names that another part has to define, each with its first use."""


class Verifier:
    """Remembers the parts of the last text that it checked."""

    def __init__(self) -> None:
        self._parts: dict[str, _Part] = {}
        self.problems: list[Problem] = []

    def steps(self, text: str) -> Iterator[None]:
        """Sets `problems` once it has run to its end. Between the steps, the caller may do other work."""
        text = f" {text[1:]}" if text[:1] == "\ufeff" else text
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        texts = _CUT.split(without_block_comments(text))
        for piece in texts:
            if piece not in self._parts:
                lines = piece.split("\n")
                statements = []
                for statement in statements_in(lines):
                    statements.append(statement)
                    if len(statements) % _LINES_A_STEP == 0:
                        yield
                self._parts[piece] = _checked(statements, len(lines))
                yield
        parts = [self._parts[piece] for piece in texts]
        self._parts = dict(zip(texts, parts, strict=True))
        problems = sorted(_across(parts))[:MOST_PROBLEMS]
        if (
            any(p.code == UNKNOWN_WORD for p in problems)
            and (Module(text).llvm_release or 0) > NEWEST_RELEASE
        ):
            problems = [
                p._replace(severity=Severity.WARNING) if p.code == UNKNOWN_WORD else p for p in problems
            ]
        self.problems = problems


def verify(text: str) -> list[Problem]:
    verifier = Verifier()
    for _ in verifier.steps(text):
        pass
    return verifier.problems


def _checked(statements: list[PlacedStatement], line_count: int) -> _Part:
    part = _Part(line_count, [], {}, {})
    function: list[PlacedStatement] = []
    is_astray = False

    def finish(is_closed: bool) -> None:
        checker = FunctionChecker(function)
        part.problems.extend(checker.problems(is_closed))
        for name, user in checker.outer_names.items():
            part.needed.setdefault(name, user)
        function.clear()

    for here in statements:
        row, _, statement = here
        kind = statement.kind
        if statement.problems:
            part.problems.extend(p._replace(line=row + p.line) for p in statement.problems)
        if kind is StatementKind.TOP_LEVEL or kind is StatementKind.DEFINE:
            if function and (statement.is_valid or kind is StatementKind.DEFINE):
                finish(is_closed=False)
            is_astray = not statement.is_valid
            if (first := part.defined.setdefault(statement.name, here)) is not here and _is_unique(here):
                part.problems.append(_repeated(here, first, None))
            for name in statement.mentions if statement.is_valid else ():
                part.needed.setdefault(name, here)
        if function or kind is StatementKind.DEFINE:
            if kind is StatementKind.END:
                finish(is_closed=True)
            else:
                function.append(here)
        elif not statement.is_valid:
            # This may be a misspelled `declare` or `define`, so the lines of a body after it are not reported
            # as stray.
            is_astray = True
            part.defined.update(dict.fromkeys(set(statement.mentions[:1]) - part.defined.keys(), here))
        elif kind not in (StatementKind.TOP_LEVEL, StatementKind.OTHER) and not is_astray:
            is_astray = True
            part.problems.append(problem_at(here, Flaw("", "syntax", "this stands outside any function")))
    if function:
        finish(is_closed=False)
    part.defined.pop("", None)
    for name in part.needed.keys() & part.defined.keys():
        del part.needed[name]
    return part


def _is_unique(here: PlacedStatement) -> bool:
    """Whether the name may be defined only once. LLVM merges repeated named metadata and attribute groups."""
    name = here.statement.name
    return here.statement.is_valid and (
        name[:1] in ("@", "%", "$") or (name[:1] == "!" and name[1:].isdecimal())
    )


def _repeated(here: PlacedStatement, first: PlacedStatement, line: int | None) -> Problem:
    name = here.statement.name
    where = "above" if line is None else f"on line {line + 1}"
    return problem_at(here, Flaw(name, "duplicate-name", f"{name} is already defined {where}"))


def _across(parts: list[_Part]) -> Iterator[Problem]:
    defined: set[str] = set()
    starts, start = [], 0
    for index, part in enumerate(parts):
        starts.append(start)
        found = list(part.problems)
        for name in defined.intersection(part.defined) if not defined.isdisjoint(part.defined) else ():
            earlier = next(n for n in range(index) if name in parts[n].defined)
            first = parts[earlier].defined[name]
            if _is_unique(part.defined[name]) and first.statement.is_valid:
                found.append(_repeated(part.defined[name], first, starts[earlier] + first.row))
        yield from (problem._replace(line=start + problem.line) for problem in found)
        defined.update(part.defined)
        start += part.line_count
    count = 0
    for part, start in zip(parts, starts, strict=True):
        for name in () if defined.issuperset(part.needed) else sorted(part.needed.keys() - defined):
            # LLVM declares an intrinsic at its first call.
            if not name.startswith("@llvm."):
                count += 1
                user = part.needed[name]
                problem = placed(
                    _undefined(name, defined if count <= _MOST_SUGGESTIONS else set()), user.text
                )
                yield problem._replace(line=start + user.row + problem.line)


def _undefined(name: str, defined: set[str]) -> Flaw:
    if name[0] == "#":
        return Flaw(name, "undefined-name", f"{name} is not defined, so it adds nothing", Severity.WARNING)
    is_word = not name[1:].isdecimal()
    best = nearest(name, sorted(other for other in defined if other[0] == name[0])) if is_word else None
    hint = f"; did you mean {best}?" if best else ""
    is_plain = best and re.fullmatch(r".[-\w.$]+", best, re.ASCII)
    message = f"undefined {_KINDS[name[0]]} {name}{hint}"
    return Flaw(name, "undefined-name", message, replacement=best if is_plain else None)
