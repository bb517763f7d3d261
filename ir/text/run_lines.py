"""The llc commands in a test's `RUN:` lines. They are only ever read, never run."""

import re
import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_RUN = re.compile(r"[\s\ufeff]*[#;]+\s*RUN:(.*)")
_LLC = re.compile(r"(?:.*/)?%?llc(?:-\d+)?")


class RunLine(NamedTuple):
    line: int
    arguments: tuple[str, ...]


def _commands(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Join the lines that a backslash continues."""
    start, command = 0, ""
    for row, line in lines:
        if match := _RUN.match(line):
            start = start if command else row
            command += " " + match[1].strip()
            if command.endswith("\\"):
                command = command[:-1]
            else:
                yield start, command
                command = ""
    if command:
        yield start, command


def run_lines(lines: Iterable[tuple[int, str]]) -> Iterator[RunLine]:
    """The first llc command of each `RUN:` line among these numbered lines."""
    for row, command in _commands(lines):
        lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        try:
            words = list(lexer)
        except ValueError:
            words = command.split()
        start = next((i + 1 for i, word in enumerate(words) if _LLC.fullmatch(word)), None)
        if start is not None:
            end = next(
                (i for i in range(start, len(words)) if words[i] in ("|", "&&", "||", ";")), len(words)
            )
            yield RunLine(row, tuple(words[start:end]))
