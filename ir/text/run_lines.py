"""The llc and opt commands in a test's `RUN:` lines, as lit reads them. They are read, never run."""

import re
import shlex
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

DIRECTIVE = re.compile(r"(RUN:|REDEFINE:|DEFINE:|END\.(?=\s*$))(.*)")
_DEFINITION = re.compile(r"(%\{[\w:-]+\})\s*=\s*(.*)")
_CONDITIONAL = re.compile(r"%if\s+(.*?)\s*%\{|%\}(\s*%else\s*%\{)?")
_PROGRAM = re.compile(r"(?:.*/)?%?(llc|opt)(?:_dwarf|-\d+|\.exe)?")
_FILE_CHECK = re.compile(r"(?:.*/)?%?FileCheck(?:-\d+|\.exe)?")
_WRAPPER = re.compile(r"not|--crash|env|\w+=.*")
_PREFIXES = re.compile(r"--?check-prefix(?:es)?(?:=(.*))?")
_WORD = re.compile(r"""(\|[|&]?|&&|;)|(\d?>>?&?|&>|<)|((?:"[^"]*"|'[^']*'|[^\s|&;<>])+)""")
_LONGEST_COMMAND = 1 << 16


class RunLine(NamedTuple):
    line: int
    arguments: tuple[str, ...]
    fails: bool = False
    """It stands under `not`."""
    prefixes: tuple[str, ...] = ()
    """Of the FileCheck that gets what llc makes of this very file, with nothing in between."""


class _Command(NamedTuple):
    words: list[str]
    redirections: dict[str, str]
    is_piped_into: bool


def _directives(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str, str]]:
    """Join the lines that a backslash continues."""
    start, keyword, text = 0, "", ""
    for row, line in lines:
        if match := DIRECTIVE.search(line):
            if match[1] == "END.":
                break
            start, keyword = (start, keyword) if text else (row, match[1])
            text += " " + match[2].strip()
            if text.endswith("\\"):
                text = text[:-1]
            else:
                yield start, keyword, text.strip()
                text = ""
    if text:
        yield start, keyword, text.strip()


def _holds(condition: str) -> bool:
    """On a release build with every back end, such as the one that mirls models."""
    text = re.sub(r"(?:\{\{.*?\}\}|[-+=.\w])+", lambda m: str(int(_is_feature(m[0]))), condition)
    text = "".join(text.split())
    rules = (r"\(1\)|!0", "1"), (r"\(0\)|!1", "0"), ("1&&1", "1"), ("[01]&&[01]", "0")
    rules_of_or = (r"(?<![&!])0\|\|0(?!&)", "0"), (r"(?<![&!])[01]\|\|[01](?!&)", "1")
    for _ in range(min(len(text), 100)):
        reduced = (re.sub(pattern, value, text, count=1) for pattern, value in (*rules, *rules_of_or))
        text = next((shorter for shorter in reduced if shorter != text), text)
    return text == "1"


def _is_feature(name: str) -> bool:
    return name == "true" or name.endswith("-registered-target")


def _chosen(command: str) -> str:
    """Resolve each `%if FEATURE %{ ... %} %else %{ ... %}`."""
    parts, start, taken = [], 0, list[bool]()
    for match in _CONDITIONAL.finditer(command):
        parts.append(command[start : match.start()] * all(taken))
        start = match.end()
        if match[1] is not None:
            taken.append(_holds(match[1]))
        elif taken:
            taken[-1:] = [not taken[-1]] if match[2] else []
    return "".join([*parts, command[start:]])


def _substituted(command: str, definitions: dict[str, str]) -> str:
    """A definition may use those before it, so the last goes first."""
    for name, value in reversed(definitions.items()):
        if command.count(name) * len(value) + len(command) <= _LONGEST_COMMAND:
            command = command.replace(name, value)
    return _chosen(command[:_LONGEST_COMMAND])


def _unquoted(word: str) -> str:
    try:
        return "".join(shlex.split(word)) if "'" in word or '"' in word else word
    except ValueError:
        return word


def _commands(script: str) -> list[_Command]:
    commands, pending = [_Command([], {}, False)], ""
    for separator, redirection, word in _WORD.findall(script):
        if separator:
            commands.append(_Command([], {}, separator in ("|", "|&")))
        elif pending:
            commands[-1].redirections[pending] = word
        elif word:
            commands[-1].words.append(_unquoted(word))
        pending = redirection
    return commands


def _prefixes(llc: _Command, arguments: list[str], following: list[_Command]) -> tuple[str, ...]:
    if not (following and following[0].is_piped_into and "%s" in following[0].words):
        return ()
    words = following[0].words
    outputs = {value for option, value in pairwise(arguments) if option in ("-o", "--o")}
    outputs |= {word.partition("=")[2] for word in arguments if word.startswith(("-o=", "--o="))}
    is_read = "%s" in arguments or llc.redirections.get("<") == "%s"
    if not (is_read and _FILE_CHECK.fullmatch(words[0])) or outputs - {"-"} or ">" in llc.redirections:
        return ()
    options = ((_PREFIXES.fullmatch(word), value) for word, value in pairwise([*words, ""]))
    lists = [match[1] or value for match, value in options if match]
    return tuple(",".join(lists or ["CHECK"]).split(","))


def run_lines(lines: Iterable[tuple[int, str]], program: str = "llc") -> Iterator[RunLine]:
    """The first command of `program`, llc or opt, on each `RUN:` line among these numbered lines."""
    definitions: dict[str, str] = {}
    for row, keyword, text in _directives(lines):
        if keyword != "RUN:":
            if definition := _DEFINITION.match(text):
                definitions[definition[1]] = definition[2]
            continue
        commands = _commands(_substituted(text, definitions))
        for index, command in enumerate(commands):
            words = command.words
            start = next((i for i, word in enumerate(words) if not _WRAPPER.fullmatch(word)), None)
            if start is not None and (named := _PROGRAM.fullmatch(words[start])) and named[1] == program:
                arguments, fails = words[start + 1 :], "not" in words[:start]
                prefixes = () if fails else _prefixes(command, arguments, commands[index + 1 :])
                yield RunLine(row, tuple(arguments), fails, prefixes)
                break
