"""Which of a project's files include a header, and which of those make code of it."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

from ....ir.llvm.merge import functions_defined
from ....ir.llvm.module import Module
from ...errors import InputError
from ..build import Build
from ..control import Control
from ..drivers import CompileError, CompileRequest, CompileStage, find_driver
from .database import Command, Database, closeness, read_text
from .vetting import vet_clang

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*(?:include|import)[ \t]*["<]([^">\n\0]+)', re.MULTILINE)
_MOST_FILES = 500
_MOST_INCLUDERS = 64


def including_commands(header: Path, database: Database) -> Iterator[Command]:
    """The commands of the files that include the header, nearest first. `#if` is not evaluated."""

    @cache
    def names_in(path: Path) -> list[str]:
        with suppress(InputError):
            return _INCLUDE.findall(read_text(path))
        return []

    nearest = sorted(sorted(database.files()), key=lambda path: closeness(path, header), reverse=True)
    is_included = False
    for source in islice(nearest, _MOST_FILES):
        with suppress(InputError):
            for command in database.commands_for(source):
                if header.resolve() in _included(command, names_in):
                    is_included = True
                    yield command
    if not is_included:
        among = f"none of the {_MOST_FILES} nearest files" if len(nearest) > _MOST_FILES else "no file"
        raise InputError(f"{header.name}: {among} of {database.path} includes it")


async def instantiating(
    header: Path, commands: Iterable[Command], make: Callable[[Command], Awaitable[Build]], wants_one: bool
) -> list[tuple[Command, Build]]:
    """The builds that compile some of the header's code, or else the first, which can still show errors."""
    rest = iter(commands)
    tried: list[tuple[Command, Build]] = []
    found: list[tuple[Command, Build]] = []
    for command in islice(rest, _MOST_INCLUDERS):
        build = await make(command)
        note = f"The header is compiled as {command.file.name} includes it."
        tried.append((command, replace(build, notes=(note, *build.notes))))
        try:
            is_wanted = await _has_code_of(header, build)
        except CompileError:
            is_wanted = not wants_one  # `check` must not pass over it
        if is_wanted:
            found.append(tried[-1])
            if wants_one:
                return found
    doubt = f"Only the {_MOST_INCLUDERS} nearest files that include the header were tried."
    doubts = (doubt,) * (next(rest, None) is not None)
    return [(command, replace(build, doubts=doubts)) for command, build in found or tried[:1]]


async def _has_code_of(header: Path, build: Build) -> bool:
    driver, control = await find_driver(build.adding(["-fno-lto"])), Control()
    try:
        front = await asyncio.to_thread(driver.compile, CompileRequest(CompileStage.FRONT_END), control)
    finally:
        control.stopping.set()
    module = Module(front.text)
    files = {f.location.file for own in functions_defined(front.text) for f in module.frames(own.subprogram)}
    return header.resolve() in {(build.folder / file).resolve() for file in files}


def _included(command: Command, names_in: Callable[[Path], list[str]]) -> Iterator[Path]:
    options = [
        re.match(r"(?s)(-I|-iquote|-isystem|-include)?(.*)", "".join(o))
        for o in vet_clang(command.flags).options
    ]
    given = [(match[1], match[2]) for match in options if match and match[1]]
    folders = [command.folder / value for kind, value in given if kind != "-include"]
    work = [(command.folder, value) for kind, value in given if kind == "-include"]
    work.append((command.file.parent, command.file.name))
    seen = set()
    while work:
        beside, name = work.pop()
        found = next((path.resolve() for f in (beside, *folders) if (path := f / name).is_file()), None)
        if found and found not in seen:
            seen.add(found)
            yield found
            work += ((found.parent, inner) for inner in names_in(found))
