"""opt's complaints about a module, each on its line.

LLVM's parser says where it stopped. Its verifier does not: it prints the instructions at fault, which may
read the same in many functions. So for a second run each instruction gets an empty attachment that is named
after its line, and the verifier prints that along with it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...problem import Flaw, Problem, Severity
from ..module import Module
from ..names import references, split_comment
from ..spelling import placed
from ..statements import read, statements_in, without_block_comments

CODE = "opt-verifier"
ABORTED = "LLVM ERROR: Broken module"
"""What opt prints after the verifier's messages, as it aborts on a module with debug information."""
_TAG = re.compile(r", !mirls\.line\.(\d+) ")
# An instruction, a metadata node, or a value after its type, such as `ptr @f` or `label %then`.
_DETAIL = re.compile(
    r"\s|$|[!<%@#{\[]|(?:ptr|label|void|token|metadata|half|b?float|double|i\d+)\b(?! [a-z]+ [a-z]+ )"
)
_SUMMARY = re.compile(r"\S*opt\S*: |warning: |in function ")
_NODE = re.compile(r"!\d+ = (.*)")
_NUMBERS = re.compile(r"(?<=!)\d+|\s")
_LONGEST_MESSAGE = 300


def parser_complaint(errors: str, name: str, text: str) -> Problem | None:
    """The parser's error in opt's output, if there is one. `name` is what opt calls the file."""
    if not (match := re.search(rf"\b{re.escape(name)}:(\d+):(\d+): error: (.*)", errors)):
        return None
    lines = text.split("\n")
    row = min(int(match[1]), len(lines)) - 1
    start = len(lines[row].encode(errors="replace")[: int(match[2]) - 1].decode(errors="ignore"))
    token = re.compile(r"[^\s,()]+|.?").match(lines[row], start)
    return Problem(row, start, token.end() if token else start, CODE, match[3][:_LONGEST_MESSAGE])


def tagged(text: str) -> str:
    lines = without_block_comments(text).split("\n")
    for row, group, statement in list(statements_in(lines)):
        if statement.operation and read(group)[-1] is statement:
            last = row + group.count("\n")
            lines[last] = f"{split_comment(lines[last])[0]}, !mirls.line.{row} !{{}}"
    return "\n".join(lines)


def _reports(errors: str) -> list[tuple[str, list[str]]]:
    """Each message, with the lines that were printed after it."""
    reports: list[tuple[str, list[str]]] = []
    for line in errors.partition(ABORTED)[0].split("\n"):
        if reports and _DETAIL.match(line):
            reports[-1][1].append(line)
        elif line and not _SUMMARY.match(line):
            reports.append((line, []))
    return reports


def _row_of(message: str, details: list[str], module: Module, lines: list[str]) -> int | None:
    if rows := [int(row) for line in details for row in _TAG.findall(line)]:
        # For a dominance error, the definition is printed first and the faulty use last.
        return rows[-1] if "dominate" in message else rows[0]
    for line in details:
        # opt has renumbered the metadata, so a node is found by its text without the numbers.
        if node := _NODE.match(line):
            wanted = _NUMBERS.sub("", node[1])
            nodes = ((row, _NODE.match(split_comment(own)[0].strip())) for row, own in enumerate(lines))
            if len(rows := [row for row, own in nodes if own and _NUMBERS.sub("", own[1]) == wanted]) == 1:
                return rows[0]
    heads = {f"@{head.name}": head.row for head in module.globals}
    return next((heads[name] for name in references("\n".join([*details, message])) if name in heads), None)


def verifier_complaints(errors: str, text: str, severity: Severity) -> Iterator[Problem]:
    """The verifier's messages as problems. One that cannot be placed goes on the first line, and says so."""
    module, lines, seen = Module(text), text.split("\n"), set()
    for message, details in _reports(errors):
        row = _row_of(message, details, module, lines)
        if row is None:
            message = " ".join([f"{message} (it names no line)", *map(str.strip, details[:1])])
        if (row, message) not in seen:
            seen.add((row, message))
            flaw = Flaw("", CODE, f"opt: {message[:_LONGEST_MESSAGE]}", severity)
            yield placed(flaw, lines[row or 0])._replace(line=row or 0)
