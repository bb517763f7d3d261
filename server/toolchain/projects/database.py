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
    compiler: str
    """Empty where the database names none."""
    flags: tuple[str, ...]
    """As the project has them, so not to be trusted."""
    output: Path | None = None
    note: str = ""
    """If the database lacks the file, a note that says whose flags were borrowed."""


class Database(NamedTuple):
    path: Path
    entries: Mapping[Path, Sequence[Mapping[str, Any]]]
    """The entries by their file's resolved path. `compile_flags.txt` has none."""
    flags: tuple[str, ...] = ()

    def files(self) -> Iterable[Path]:
        found = self.entries or (path for path in self.path.parent.rglob("*") if path.is_file())
        return (path for path in found if language_of(path.name) in ("c", "c++"))

    def commands(self) -> Iterator[Command]:
        return (self._command(entry) for entries in self.entries.values() for entry in entries)

    def commands_for(self, file: Path) -> list[Command]:
        if self.path.suffix != ".json":
            return [Command(self.path.parent, file, "", expanded(self.flags, self.path.parent))]
        if entries := self.entries.get(file.resolve()):
            return list(map(self._command, entries))
        alike = (path for path in self.entries if language_of(path.name) is language_of(file.name))
        if not (nearest := max(alike, key=lambda path: closeness(path, file), default=None)):
            raise InputError(
                f"{self.path} has no command for {file.name}, nor for another file of its language"
            )
        note = f"{self.path.name} lacks {file.name}, so it gets the flags of {nearest.name}."
        return [c._replace(file=file, output=None, note=note) for c in self.commands_for(nearest)]

    def _command(self, entry: Mapping[str, Any]) -> Command:
        folder = self.path.parent / entry["directory"]
        file = spelled_path(folder / entry["file"])
        words = entry.get("arguments") or split_words(entry.get("command"), self.path)
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            raise InputError(
                f"{self.path}: the entry of {file.name} needs `command` or a list of `arguments`"
            )
        compiler, *given = list(dropwhile(_launches, words)) or [""]
        if compiler.startswith("-"):
            compiler, given = "", [compiler, *given]
        flags = expanded(given, folder)
        output = flags[flags.index("-o") + 1] if "-o" in flags[:-1] else f"{file.stem}.o"
        return Command(folder, file, compiler, flags, None if "\0" in output else (folder / output).resolve())


def spelled_path(file: Path) -> Path:
    """The absolute path, without resolving a final symlink: a compiler looks for headers beside the link."""
    return file.parent.resolve() / file.name


def closeness(path: Path, other: Path) -> tuple[bool, int, int]:
    shared = len(set(path.parents) & set(other.parents))
    return path.stem == other.stem, shared, -len(path.parts)


def database_places(file: Path, named: Path | None) -> list[Path]:
    """Where to look for a database: as in clangd, each folder above the file, and its `build`.

    For a symlink, the folders above its target follow.
    """
    if named:
        named = named.absolute()
        return [named / _COMMANDS, named / _FLAGS] if named.is_dir() else [named]
    folders = dict.fromkeys([*file.parents, *file.resolve().parents])
    return [folder / name for folder in folders for name in (_COMMANDS, f"build/{_COMMANDS}", _FLAGS)]


def find_database(file: Path, named: Path | None) -> Database | None:
    if path := next(filter(os.path.isfile, database_places(file, named)), None):
        return _parsed(path, read_text(path))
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
def _parsed(path: Path, text: str) -> Database:
    if path.suffix != ".json":
        return Database(path, {}, tuple(filter(None, map(str.strip, text.splitlines()))))
    try:
        entries: dict[Path, list[Mapping[str, Any]]] = {}
        for entry in json.loads(text):
            entries.setdefault((path.parent / entry["directory"] / entry["file"]).resolve(), []).append(entry)
        return Database(path, entries)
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


def expanded(words: Sequence[str], folder: Path) -> tuple[str, ...]:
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
