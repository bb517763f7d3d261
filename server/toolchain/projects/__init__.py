"""How a project builds one of its files. What a project says is data: it runs nothing unless allowed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..build import Build, build_of
from ..choice import Language, Toolchain, is_header, language_of
from .cargo import cargo_build
from .clang import clang_build
from .database import find_database
from .headers import including_file


class Project(NamedTuple):
    """Where the user says that the project is described, and what they allow it."""

    database: Path | None = None
    """A compilation database or its folder. None to search for one."""
    own_compiler: bool = False
    """Whether a clang that the database names, or a toolchain that Rust's files name, may run."""
    run_cargo: bool = False
    """Whether Cargo may run, and with it the build scripts."""


async def find_build(
    file: Path, toolchain: Toolchain, project: Project, fallback: Sequence[str] = ()
) -> Build:
    """For a header or a Rust module, that of the file that brings it in.

    `fallback` has the flags for a file outside any project.
    """
    path, language = file.resolve(), language_of(file.name)
    if not path.is_file():
        raise InputError(f"{file}: no such file")
    if language is Language.RUST:
        found = await cargo_build(path, toolchain, project.run_cargo)
    elif language is not Language.IR and (database := find_database(path, project.database)):
        source = including_file(path, database) if is_header(file.name) else path
        command, notes = database.command_for(source)
        found = await clang_build(command, toolchain, project.own_compiler)
        notes += (f"The header is compiled as {source.name} includes it.",) * (source != path)
        found = replace(found, notes=(*notes, *found.notes))
    elif is_header(file.name):
        raise InputError(f"{file}: a header needs a compilation database, to find a file that includes it")
    else:
        found = None
    allows_own = project.own_compiler or project.run_cargo
    return replace(found or build_of(file, fallback, toolchain), own_compiler=allows_own)
