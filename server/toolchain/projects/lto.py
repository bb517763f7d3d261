"""Gives a build with `-flto` its link: the project's own, or failing that one of the named files."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path

from ...errors import InputError
from ..build import Build, Link, link_time_mode
from ..choice import Language, language_of
from .database import Command, Database, spelled_path
from .links import LinkCommand, commands_in, link_commands, links_of, members_by_archive, vet_link
from .project import Project

Maker = Callable[[Path | Command], Awaitable[Build]]
"""Makes the build of a source file or a database's entry, with what the user adds."""
_MOST_NAMED = 6


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {more} more" * (more > 0)


async def with_link(
    build: Build, own: Command | None, database: Database | None, make: Maker, project: Project, folder: Path
) -> Build | None:
    """The build with its link, or None if `project.link` names a link that lacks this entry.

    Relative paths in `project.link` start from `folder`.
    """
    objects = {c.output: c for c in database.commands() if c.output} if database else {}
    known, read = await link_commands(database.path.parent, objects, build.timeout) if database else ([], [])
    build = replace(build, inputs=(*build.inputs, *read))
    if " " in project.link.strip():
        where = own.folder if own and own.output else folder
        given = list(commands_in(project.link, where, "the link command"))
        if not given:
            raise InputError("the link command names no object, archive or source file")
        return await _from_command(build, own, given[-1], [*known, *given], objects, make, project)
    links = links_of(own.output, known) if own and own.output else []
    if project.link:
        starts = f"{project.link}.", f"lib{project.link}."
        links = [link for link in links if f"{link.output.name}.".startswith(starts)]
        if not links:
            return None
    if len(links) > 1 and not project.wants_one:
        outputs = _listed([link.output.name for link in links])
        raise InputError(f"{build.file.name} is linked into {outputs}; choose one with --link")
    if links:
        return await _from_command(build, own, links[0], known, objects, make, project)
    return await _from_named_files(build, make, project)


async def _from_named_files(build: Build, make: Maker, project: Project) -> Build:
    own = spelled_path(build.path)
    files = [
        f for f in map(spelled_path, project.together) if language_of(f.name) in (Language.C, Language.CPP)
    ]
    files = list(dict.fromkeys([*files, own]))
    units = [None if file == own else await make(file) for file in files]
    vetted = vet_link(LinkCommand(build.folder, own, build.flags), is_users=True)
    # The build's flags reach clang's link as they are, so only the linker's options are taken from them here.
    options = [item for item in vetted.items if isinstance(item, str)]
    named = _listed([file.name for file in files])
    link = Link((*units, *options), vetted.flags, is_guessed=True)
    return replace(build, link=link, notes=(*build.notes, f"Linked with lld: {named}."))


async def _from_command(
    build: Build,
    own: Command | None,
    command: LinkCommand,
    known: Sequence[LinkCommand],
    objects: dict[Path, Command],
    make: Maker,
    project: Project,
) -> Build:
    archives, vetted = members_by_archive(known), vet_link(command)
    made_here = {other.output for other in known}
    sources = {spelled_path(path).with_suffix(".o").resolve(): path for path in project.together}
    inputs: list[Build | str | None] = []
    missing: list[str] = []

    async def add(path: Path) -> None:
        source = objects.get(path) or sources.get(path) or path
        file = source.file if isinstance(source, Command) else source
        if source == own or (not isinstance(source, Command) and file.resolve() == build.path.resolve()):
            inputs.extend([None] * (None not in inputs))
        elif language_of(file.name) in (Language.C, Language.CPP):
            inputs.append(await make(source))
        elif path.is_file():
            inputs.append(str(path))
        elif path not in made_here:  # a shared library of the project's takes no part in LTO
            missing.append(path.name)

    folders = [Path(item[2:]) for item in vetted.items if isinstance(item, str) and item.startswith("-L")]
    is_whole = command.is_archive
    for item in archives[command.output] if command.is_archive else vetted.items:
        if isinstance(item, str) and item.startswith("-l"):
            item = next((p for f in folders if (p := f / f"lib{item[2:]}.a") in archives), item)
        if isinstance(item, str):
            is_whole = item == "--whole-archive" or (is_whole and item != "--no-whole-archive")
            inputs.append(item)
        elif item in archives:
            # CMake may name an archive twice, which lld does not need.
            members = archives.pop(item)
            inputs += ["--start-lib"] * (not is_whole)
            for member in members:
                await add(member)
            inputs += ["--end-lib"] * (not is_whole)
        elif not (item in made_here and item.suffix == ".a"):
            await add(item)
    if None not in inputs:
        raise InputError(
            f"the link command does not take {build.file.name}, nor an object that is made of it"
        )
    units = [unit or build for unit in inputs if not isinstance(unit, str)]
    named = _listed([unit.file.name for unit in units if link_time_mode(unit.flags)])
    notes, doubts = [f"Linked with lld as {command.output.name}: {named}."], list(build.doubts)
    if missing:
        doubts.append(
            f"The link also takes {_listed(missing)}, which mirls cannot make; build the project first."
        )
    if vetted.dropped and not command.is_archive:
        doubts.append(f"The link has options that mirls does not pass on: {_listed(vetted.dropped)}.")
    if command.is_archive:
        doubts.append(
            f"Nothing links {command.output.name}, so its final code is not made here; give --link."
        )
    other = next((m[1] for word in command.words if (m := re.fullmatch("-fuse-ld=(.*)", word))), "")
    if not command.is_archive and "lld" not in other:
        notes.append("The project may use another linker, whose choice of what to export can differ.")
    flags = None if command.is_archive else (*vetted.flags, *_levels(project.flags))
    link = Link(tuple(inputs), flags, is_guessed=command.is_archive)
    build = replace(build, link=link, name=command.output.name)
    return replace(build, notes=(*build.notes, *notes), doubts=tuple(doubts))


def _levels(flags: Sequence[str]) -> list[str]:
    """The user's flags that also mean something to the link."""
    return [flag for flag in flags if re.match(r"-O|-m(?!llvm)|--target=|-Wl,", flag)]
