"""Damages a fixture as some bytes dictate, and holds every feature to what must be true of any text."""

import re
from contextlib import suppress
from functools import cache

from mirls.ir.syntax.parser import Line, parse_line
from mirls.ir.syntax.phrases import assemble
from mirls.ir.text.document import Position
from mirls.server.errors import InputError
from mirls.server.explain.report import file_json
from mirls.server.features.actions import actions
from mirls.server.features.cfg import dot
from mirls.server.features.diagnostics import Hints, hints, problems
from mirls.server.features.hover import hover
from mirls.server.features.inlay_hints import inlay_hints
from mirls.server.features.preview import steps
from mirls.server.features.quick_fixes import quick_fixes
from tests.support.mir import ROOT, apply_edits, snapshot_of

WORD = re.compile(r"[-\w$%.@!]+|\S")
ODD_WORDS = [
    "",
    "{",
    "}",
    "(",
    ",",
    "'",
    "_",
    "-1",
    "9" * 30,
    "$noreg",
    "%0",
    "%bb.0",
    "killed",
    "implicit",
    "é",
    "[",
    ":",
]


@cache
def seeds():
    """Each fixture's opening, with one function at a time."""
    texts = [path.read_text() for path in sorted(ROOT.glob("tests/**/*.mir"))]
    parts = [re.split(r"(?m)^(?=---\n)", text) for text in texts]
    dumps = [path.read_text() for path in sorted(ROOT.glob("tests/ir/fixtures/*.txt"))]
    return [opening + function for opening, *functions in parts for function in functions] + dumps


def damaged(data, texts=None):
    """Two bytes choose the seed, and every four after them make one change. Returns the text and a line."""
    texts = texts or seeds()
    lines = texts[int.from_bytes(data[:2]) % len(texts)].split("\n")
    words, row = ODD_WORDS + sorted(set(WORD.findall(" ".join(lines)))), 0
    for kind, place, which, choice in zip(*(data[start:34:4] for start in range(2, 6)), strict=False):
        row = place % len(lines)
        spans = [match.span() for match in WORD.finditer(lines[row])]
        if kind % 8 == 0:
            lines[row] = ""
        elif kind % 8 == 1:
            lines.insert(row, lines[choice % len(lines)])
        elif spans:
            start, end = spans[which % len(spans)]
            alike = [word for word in words if word[:2] == lines[row][start : start + 2]] or words
            pool = words if kind % 8 == 2 else alike
            rest = "" if kind % 8 == 3 else lines[row][end:]
            lines[row] = lines[row][:start] + pool[choice % len(pool)] + rest
    return "\n".join(lines), row


def errors_in(snapshot):
    sections = snapshot.document.sections
    found = (d for s in sections for d in (*problems(snapshot, s), *hints(snapshot, s, Hints.ALL)))
    return [d for d in found if d.severity == "error"]


def exercise(data):
    text, line = damaged(data)
    snapshot = snapshot_of(text)
    assert snapshot.document.text == text
    if (code := text.split("\n")[line].strip()) and (assembled := assemble(code)):
        assert Line((assembled,)) == parse_line(code)
    errors = errors_in(snapshot)
    branches = [b for function in file_json("", snapshot, True)["functions"] for b in function["branches"]]
    failures = [r["message"] for b in branches for r in b["reasons"] if r["code"] == "internal-error"]
    assert not failures, failures
    list(inlay_hints(snapshot, 0, snapshot.document.line_count))
    for at in (
        line,
        *(branch["line"] - 1 for branch in branches[:2]),
        *(e.range.start.line for e in errors[:2]),
    ):
        hover(snapshot, Position(at, 8))
        for fix in quick_fixes(snapshot, at, at):
            apply_edits(text, fix.edits)
        for action in actions(snapshot, at, at):
            assert len(errors_in(snapshot_of(apply_edits(text, action.edits)))) <= len(errors), action.title
    for analysis in snapshot.functions():
        dot(snapshot, analysis)
        with suppress(InputError):
            steps(snapshot, analysis)
