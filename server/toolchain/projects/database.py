"""Compilation databases: `compile_commands.json` and `compile_flags.txt`."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any, NamedTuple

from ....ir import limits
from ...errors import InputError
from ..choice import language_of

_COMMANDS, _FLAGS = "compile_commands.json", "compile_flags.txt"
_LAUNCHERS = {"ccache", "sccache", "distcc", "icecc", "buildcache", "gomacc", "env"}
_MOST_WORDS = 100_000
_DEEPEST_RESPONSE_FILE = 16


class Command(NamedTuple):
    folder: Path
    file: Path
    """Resolved."""
    compiler: str
    """Empty where the database names none."""
    flags: tuple[str, ...]
    """As the project has them, so not to be trusted."""


class Database(NamedTuple):
    path: Path
    entries: Mapping[Path, Mapping[str, Any]]
    """By file. `compile_flags.txt` has none."""
    flags: tuple[str, ...] = ()

    def files(self) -> Iterable[Path]:
        found = self.entries or (path for path in self.path.parent.rglob("*") if path.is_file())
        return (path for path in found if language_of(path.name) in ("c", "c++"))

    def command_for(self, file: Path) -> tuple[Command, tuple[str, ...]]:
        """With a note where the database lacks the file, and the nearest one's flags stand in."""
        if self.path.suffix != ".json":
            return Command(self.path.parent, file, "", _expanded(self.flags, self.path.parent)), ()
        if file in self.entries:
            return self._command(file), ()
        alike = (path for path in self.entries if language_of(path.name) is language_of(file.name))
        if not (nearest := max(alike, key=lambda path: closeness(path, file), default=None)):
            raise InputError(
                f"{self.path} has no command for {file.name}, nor for another file of its language"
            )
        note = f"{self.path.name} lacks {file.name}, so it gets the flags of {nearest.name}."
        return self._command(nearest)._replace(file=file), (note,)

    def _command(self, file: Path) -> Command:
        entry = self.entries[file]
        words = entry.get("arguments") or split_words(entry.get("command"), self.path)
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            raise InputError(
                f"{self.path}: the entry of {file.name} needs `command` or a list of `arguments`"
            )
        folder = self.path.parent / entry["directory"]
        compiler, *flags = list(dropwhile(_launches, words)) or [""]
        if compiler.startswith("-"):
            compiler, flags = "", [compiler, *flags]
        return Command(folder, file, compiler, _expanded(flags, folder))


def closeness(path: Path, other: Path) -> tuple[bool, int, int]:
    shared = len(set(path.parents) & set(other.parents))
    return path.stem == other.stem, shared, -len(path.parts)


def find_database(file: Path, named: Path | None) -> Database | None:
    """As clangd does: in each folder above the file, and in its `build`."""
    if named:
        places = [named / _COMMANDS, named / _FLAGS] if named.is_dir() else [named]
    else:
        places = [
            folder / name for folder in file.parents for name in (_COMMANDS, f"build/{_COMMANDS}", _FLAGS)
        ]
    if path := next((place for place in places if os.path.isfile(place)), None):  # noqa: PTH113
        return _read(path.absolute(), path.stat().st_mtime_ns)
    if named:
        raise InputError(f"{named}: no {_COMMANDS} or {_FLAGS} is there")
    return None


def read_text(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > limits.FILE_BYTES:
            raise InputError(f"{path}: {limits.FILE_TOO_LARGE if path.is_file() else 'no such file'}")
        return path.read_text("utf-8-sig", "surrogateescape")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


@lru_cache(maxsize=4)
def _read(path: Path, _changed: int) -> Database:
    if path.suffix != ".json":
        return Database(path, {}, tuple(filter(None, map(str.strip, read_text(path).splitlines()))))
    try:
        # Of a file that is built twice, the first entry counts.
        entries = reversed(json.loads(read_text(path)))
        return Database(path, {(path.parent / e["directory"] / e["file"]).resolve(): e for e in entries})
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON in UTF-8: {error.msg}") from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise InputError(f"{path}: must be a list of objects, each with `directory` and `file`") from None


def _launches(word: str) -> bool:
    return Path(word).stem in _LAUNCHERS or bool(re.match(r"\w+=", word))


def split_words(text: object, source: Path | str) -> list[str] | None:
    if not isinstance(text, str):
        return None
    try:
        # On Windows a backslash escapes nothing but a quote.
        return shlex.split(re.sub(r'\\(?!")', r"\\\\", text) if os.name == "nt" else text)
    except ValueError as error:
        raise InputError(f"{source}: cannot read a command: {str(error).lower()}") from None


def _expanded(words: Sequence[str], folder: Path) -> tuple[str, ...]:
    """With the words of each `@FILE` in its place."""

    def expand(words: Sequence[str], depth: int) -> Iterator[str]:
        for word in words:
            if not word.startswith("@"):
                yield word
            elif depth == _DEEPEST_RESPONSE_FILE:
                raise InputError(f"{folder / word[1:]}: response files nest more than {depth} deep")
            else:
                yield ""  # counts towards the limit, even if the file is empty
                yield from expand(split_words(read_text(path := folder / word[1:]), path) or (), depth + 1)

    if len(found := list(islice(expand(words, 0), _MOST_WORDS + 1))) > _MOST_WORDS:
        raise InputError(f"a compile command has more than {_MOST_WORDS:,} words")
    return tuple(filter(None, found))
