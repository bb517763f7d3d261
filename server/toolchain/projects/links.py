"""What a file is linked with: from the link commands of a build folder, or from one that the user gives.

A link command is data, as a compile command is. Its objects are traced back to entries of the database, its
archives to the commands that make them, and of its options only those are kept that bear on what LTO makes.
"""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from ..choice import is_source
from ..process import Invocation, run_async
from .database import expanded, read_text, split_words
from .harmless import LINK_DRIVER, LINKER, LINKER_WITHOUT_BEARING, is_safe_for_llvm
from .vetting import vet_clang

_ARCHIVER = re.compile(r"(?:.*-)?ar(?:-[\d.]+)?")
_INPUT = re.compile(r"[^-].*\.(?:o|obj|lo|a|so(?:\.\d+)*)")
_WITH_VALUE = re.compile(
    r"-[LlTeuzmh]|--?(?:mllvm|plugin-opt|version-script|dynamic-list|script|entry|undefined|wrap|defsym|soname"
    r"|export-dynamic-symbol|exclude-libs|rpath(?:-link)?|Map|out-implib|dependency-file)"
)
_NAMES_FILE = re.compile(r"(-[LT]|--?(?:version-script|dynamic-list|script)=)(.+)")


class LinkCommand(NamedTuple):
    folder: Path
    output: Path
    words: tuple[str, ...]
    """The command's arguments, without the program and the output."""
    is_archive: bool = False

    def path_of(self, word: str) -> Path:
        return Path(os.path.realpath(self.folder / word))

    @property
    def inputs(self) -> list[Path]:
        return [self.path_of(word) for word in self.words if is_input(word)]


class VettedLink(NamedTuple):
    items: tuple[str | Path, ...]
    """In order: the linker's options, and the files."""
    flags: tuple[str, ...]
    """For clang, which turns them into more options."""
    dropped: tuple[str, ...]


def is_input(word: str) -> bool:
    return bool(_INPUT.fullmatch(word)) or (not word.startswith("-") and is_source(word))


def commands_in(line: str, folder: Path, source: Path | str) -> Iterator[LinkCommand]:
    """The commands that link or archive, in a shell line that may join several with `&&`."""
    words = split_words(line, source) or []
    for program, *rest in (list(part) for joins, part in groupby(words, "&&".__eq__) if not joins):
        given = list(expanded(rest, folder))
        if _ARCHIVER.fullmatch(Path(program).name) and len(given) > 1:
            yield LinkCommand(folder, Path(os.path.realpath(folder / given[1])), tuple(given[2:]), True)
        elif "-c" not in given and "-E" not in given and any(map(is_input, given)):
            at = given.index("-o") if "-o" in given[:-1] else len(given)
            output = Path(os.path.realpath(folder / "".join(given[at + 1 : at + 2] or "a.out")))
            if "ranlib" not in program:
                yield LinkCommand(folder, output, (*given[:at], *given[at + 2 :]))


async def link_commands(
    folder: Path, objects: Iterable[Path], seconds: float
) -> tuple[list[LinkCommand], list[Path]]:
    """The link commands of a Ninja or CMake Makefile build folder, and the files they were read from."""
    if (folder / "build.ninja").is_file() and (ninja := shutil.which("ninja")):
        # This tool only prints. It runs no rule, not even the one that would renew build.ninja.
        printed = await run_async(Invocation([ninja, "-t", "compdb", "-x"], seconds, folder))
        lines: list[str] = []
        with suppress(ValueError):
            lines = [edge["command"] for edge in json.loads(printed.output) if " -c " not in edge["command"]]
        linking = (line for line in lines if re.search(r"\.(?:o|obj|a)\b", line))
        return [c for line in linking for c in commands_in(line, folder, "build.ninja")], [
            folder / "build.ninja"
        ]
    targets = {up for path in objects for up in path.parents if up.parent.name == "CMakeFiles"}
    files = sorted(path for target in targets if (path := target / "link.txt").is_file())
    return [
        command
        for path in files
        for line in read_text(path).splitlines()
        for command in commands_in(line, path.parents[2], path)
    ], files


def members_by_archive(commands: Sequence[LinkCommand]) -> dict[Path, list[Path]]:
    """Each archive's members, which a build may add with several commands."""
    members: dict[Path, list[Path]] = {}
    for command in commands:
        if command.is_archive:
            members.setdefault(command.output, []).extend(command.inputs)
    return members


def links_of(file: Path, commands: Sequence[LinkCommand]) -> list[LinkCommand]:
    """The links that take this object, directly or from an archive. If there is none, its archive."""
    holders = {file} | {archive for archive, own in members_by_archive(commands).items() if file in own}
    final = [c for c in commands if not c.is_archive and not holders.isdisjoint(c.inputs)]
    return final or [c for c in commands if c.is_archive and c.output in holders][:1]


def _for_linker(words: Iterable[str]) -> Iterator[tuple[bool, str]]:
    """Each word, and whether it is the linker's or else clang's."""
    rest = iter(words)
    for word in rest:
        if word.startswith("-Wl,"):
            yield from ((True, part) for part in word.split(",")[1:])
        elif word == "-Xlinker":
            yield True, next(rest, "")
        elif re.fullmatch(r"-[LlTeuz]", word):
            yield from ((True, word), (True, next(rest, "")))
        elif word in ("-mllvm", "-Xclang", "-include", "-I", "-D"):
            yield from ((False, word), (False, next(rest, "")))
        else:
            yield bool(re.match(r"-[LlT].", word)) or is_input(word), word


def vet_link(command: LinkCommand, is_users: bool = False) -> VettedLink:
    """The command's harmless part. With `is_users`, it is the user's own, and may give LLVM any option."""
    tagged = list(_for_linker(command.words))
    items: list[str | Path] = []
    dropped: list[str] = []
    rest = iter([word for is_linkers, word in tagged if is_linkers])
    for word in rest:
        if _WITH_VALUE.fullmatch(word):
            word += "=" * (len(word) > 2) + next(rest, "")
        llvm = re.fullmatch(r"--?(?:mllvm|plugin-opt)=(-.*)", word)
        if is_input(word):
            items.append(command.path_of(word))
        elif named := _NAMES_FILE.fullmatch(word):
            items.append(f"{named[1]}{command.path_of(named[2])}")
        elif llvm and (is_users or is_safe_for_llvm(llvm[1])):
            items.append(f"-mllvm={llvm[1]}")
        elif LINKER.fullmatch(word):
            items.append(word)
        elif not LINKER_WITHOUT_BEARING.fullmatch(word):
            dropped.append(word)
    clangs = [word for is_linkers, word in tagged if not is_linkers]
    vetted = vet_clang(word for word in clangs if not LINK_DRIVER.fullmatch(word))
    flags = (*chain.from_iterable(vetted.options), *filter(LINK_DRIVER.fullmatch, clangs), "-w")
    return VettedLink(tuple(items), flags, (*dropped, *vetted.dropped * (not is_users)))
