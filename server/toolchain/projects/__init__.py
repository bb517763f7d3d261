"""How a project builds one of its files. What a project says is data: it runs nothing unless allowed.

A file may have several builds: one for each entry of the database, each architecture of a universal build,
each file that instantiates a header, and each of the builds that the user lists.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from ...errors import InputError
from ..build import Build, build_of, link_time_mode
from ..choice import Language, Toolchain, is_header, language_of
from .cargo import cargo_builds
from .clang import clang_build
from .database import Command, Database, database_places, expanded, find_database, spelled_path
from .headers import including_commands, instantiating
from .lto import with_link
from .project import Project, Variant, read_settings, settings_places, variants_of

__all__ = ["Project", "find_builds"]


async def find_builds(
    file: Path, toolchain: Toolchain, project: Project, fallback: Sequence[str] = ()
) -> list[Build]:
    """The file's builds: at least one. A header or a Rust module has those of the files that include it.

    `fallback` has the flags for a file outside any project.
    """
    path, language = spelled_path(file), language_of(file.name)
    if not path.is_file():
        raise InputError(f"{file}: no such file")
    is_alone = bool(project.flags) and not (project.database or project.run_cargo or is_header(file.name))
    variants, folder, inputs = variants_of(project.builds, "--build"), Path.cwd(), list[Path]()
    if not is_alone and language is not Language.IR:
        settings = read_settings(path, language or Language.C, project)
        variants, inputs = variants or list(settings.variants), _up_to_first(settings_places(path))
        if settings.link and settings.folder and not project.link:
            project, folder = project._replace(link=settings.link), settings.folder
    database = None
    if not is_alone and language not in (Language.RUST, Language.IR):
        database = find_database(path, project.database)
        inputs += _up_to_first(database_places(path, project.database))
    if is_header(file.name) and not database:
        raise InputError(f"{file}: a header needs a compilation database, to find a file that includes it")
    builds: list[Build] = []
    for variant in variants or [Variant()]:
        chosen = toolchain
        if variant.compiler:
            chosen = Toolchain(variant.compiler, variant.compiler, toolchain.timeout, variant.compiler)
        own = project._replace(flags=(*project.flags, *variant.flags, *project.last_flags))
        if language is Language.RUST:
            found = [] if is_alone else await cargo_builds(path, chosen, own)
            found = found or [build_of(file, fallback, chosen).adding(own.flags)]
            found = [replace(build, shown=path) for build in found]
        else:
            found = await _llvm_builds(file, database, chosen, own, fallback, folder)
        for build, label in zip(found, _labels(found), strict=True):
            name = ", ".join(filter(None, (label, variant.name)))
            allows_own = project.own_compiler or project.run_cargo
            build = replace(build, name=name, variant=variant.name, own_compiler=allows_own)
            builds.append(replace(build, inputs=(*inputs, *build.inputs)))
    return builds


def _up_to_first(places: Sequence[Path]) -> list[Path]:
    """The first place that exists, and the absent ones before it, whose creation would matter."""
    return list(places[: len(list(takewhile(lambda place: not place.is_file(), places))) + 1])


async def _llvm_builds(
    file: Path,
    database: Database | None,
    toolchain: Toolchain,
    project: Project,
    fallback: Sequence[str],
    folder: Path,
) -> list[Build]:
    given = (
        expanded(project.flags, Path.cwd()) if language_of(file.name) is not Language.IR else project.flags
    )

    async def make(source: Path | Command) -> Build:
        if isinstance(source, Path):
            if not database:
                named = next((f for f in (file, *project.together) if spelled_path(f) == source), source)
                return build_of(named, (*fallback, *given), toolchain)
            source = database.commands_for(source)[0]
        return (await clang_build(source, toolchain, project.own_compiler)).adding(given)

    path = spelled_path(file)
    found: list[tuple[Command | None, Build]]
    if not database:
        found = [(None, await make(path))]
    elif is_header(file.name):
        found = [*await instantiating(path, including_commands(path, database), make, project.wants_one)]
    else:
        found = [(command, await make(command)) for command in database.commands_for(path)]
    builds = []
    for command, whole in found:
        for build in _architectures(whole):
            if build.language is Language.IR or not link_time_mode(build.flags):
                builds.append(build)
            elif linked := await with_link(build, command, database, make, project, folder):
                builds.append(linked)
    if not builds:
        raise InputError(f"{file.name} is not linked into '{project.link}', as far as the build folder tells")
    # A file is often compiled alike for several targets.
    return list(dict.fromkeys(builds))


def _architectures(build: Build) -> Iterator[Build]:
    """A build for each `-arch`, since clang compiles the file once for each."""
    places = [index for index, flag in enumerate(build.flags[:-1]) if flag == "-arch"]
    for kept in places or [-1]:
        dropped = {index + step for index in places if index != kept for step in (0, 1)}
        yield replace(build, flags=tuple(f for index, f in enumerate(build.flags) if index not in dropped))


def _labels(builds: Sequence[Build]) -> list[str]:
    """A short name for each build, made of what tells it from the others."""
    if len(builds) == 1:
        return [""]
    words = [[build.file.name, *build.flags] for build in builds]
    shared = set(words[0]).intersection(*words)
    labels = [
        b.name or " ".join([w for w in own if w not in shared][:4])
        for b, own in zip(builds, words, strict=True)
    ]
    return [
        label if label and labels.count(label) == 1 else f"entry {number} {label}".strip()
        for number, label in enumerate(labels, 1)
    ]
