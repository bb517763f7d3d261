"""How Cargo builds a file for release. Cargo itself is asked, so every source of settings counts.

It builds the crate's dependencies in mirls's cache, and prints its command for the crate, which rustc is told
not to carry out. Nothing is written into the project.
"""

from __future__ import annotations

import hashlib
import json
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_path

from ...errors import InputError
from ...printable import printable
from ..build import Build, Link
from ..choice import Language, Toolchain
from ..process import Finished, Invocation, ToolError, run_async
from ..tools import find_rustc
from .cargo_guard import MARK, config_places, guard_in, read_toml, refusal_in, vet_configuration
from .database import read_text
from .project import Project

_BUILD_SECONDS = 3600
_RUNNING = re.compile(r"^ *Running `(.*?)`$", re.MULTILINE | re.DOTALL)
_LINKED_KINDS = {"bin", "cdylib", "staticlib"}
_NAMED_KINDS = ("bin", "example", "test", "bench")
_LTO_LATER = "-Clinker-plugin-lto"


class _Target(NamedTuple):
    package: Mapping[str, Any]
    name: str
    kinds: Sequence[str]
    root: Path

    @property
    def words(self) -> list[str]:
        kind = self.kinds[0]
        return [
            f"--package={self.package['name']}",
            f"--{kind}={self.name}" if kind in _NAMED_KINDS else "--lib",
        ]


@dataclass
class _Cargo:
    program: str
    folder: Path
    """The package's folder, from which Cargo looks for its configuration."""
    environment: dict[str, str]
    options: list[str]
    """The options for every Cargo command that builds."""
    workspace: Path = Path()
    mirror: Path | None = None

    async def run(self, *words: str) -> Finished:
        return await run_async(
            Invocation([self.program, *words], _BUILD_SECONDS, self.folder, self.environment)
        )

    async def commands(self, target: _Target, cache: Path) -> list[list[str]]:
        """The rustc commands of the crates that had to be built, with the target's own last."""
        words = ["rustc", "-vv", "--color=never", *self.options, *target.words]
        finished = await self.run(*words, *self.manifest(), "--", MARK)
        if not self.mirror and "--locked was passed" in finished.errors:
            self.mirror = _mirror(self.workspace, cache)
            return await self.commands(target, cache)
        commands = [shlex.split(command) for command in _RUNNING.findall(finished.errors)]
        if not any(MARK in command for command in commands):
            raise refusal_in(finished.errors) or _failure(finished)
        if self.mirror:
            commands = [[word.replace(str(self.mirror), str(self.workspace)) for word in c] for c in commands]
        return [command for command in commands if "--crate-name" in command]

    def manifest(self) -> list[str]:
        return [f"--manifest-path={self.mirror / 'Cargo.toml'}"] if self.mirror else ["--locked"]


def _failure(finished: Finished) -> ToolError:
    complaint = re.search(r"^error.*", finished.errors, re.MULTILINE)
    advice = "; run `cargo fetch`, or ask for Cargo, as with --cargo" * ("offline" in finished.errors)
    return ToolError(f"cargo failed: {printable(complaint[0]) if complaint else 'it ran no rustc'}{advice}")


def _mirror(workspace: Path, cache: Path) -> Path:
    """A folder of links to the workspace, in which Cargo can write a missing or outdated `Cargo.lock`."""
    (mirror := cache / "workspace").mkdir(exist_ok=True)
    for entry in workspace.iterdir():
        if entry.name == "Cargo.lock":
            shutil.copyfile(entry, mirror / entry.name)
        else:
            with suppress(FileExistsError):
                (mirror / entry.name).symlink_to(entry)
    return mirror


def _package_of(file: Path) -> Path | None:
    return next((folder for folder in file.parents if "package" in read_toml(folder / "Cargo.toml")), None)


async def cargo_builds(file: Path, toolchain: Toolchain, project: Project) -> list[Build]:
    """The file's builds according to Cargo. Empty for a file outside any package."""
    if not (folder := _package_of(file) or _package_of(file := file.resolve())):
        return []
    if not (program := shutil.which("cargo")):
        raise ToolError(f"no cargo on PATH, to say how {file.name} is built; give rustc's flags after --")
    named = [flag for flag in project.flags if flag.startswith("+")][:1]
    targets = [flag for flag in project.flags if flag.startswith("--target=")][-1:]
    allows_own = project.own_compiler or project.run_cargo
    rustc = await find_rustc(toolchain.rustc, toolchain.timeout, folder, allows_own, "".join(named)[1:])
    cargo = _Cargo(program, folder, dict(rustc.environment), ["--release", *targets])
    if toolchain.rustc or not project.run_cargo:
        cargo.environment["RUSTC"] = rustc.path
    if not project.run_cargo:
        vet_configuration(folder)
        cargo.options.append("--offline")
    if (listed := await cargo.run("metadata", "--no-deps", "--offline", "--format-version=1")).status:
        raise _failure(listed)
    metadata = json.loads(listed.output)
    cargo.workspace = Path(metadata["workspace_root"])
    # Runs that allow build scripts have a cache of their own. Otherwise a later run without that leave could
    # execute a script that is already built.
    key = hashlib.sha256(ascii((cargo.workspace, project.run_cargo)).encode()).hexdigest()[:16]
    cache = user_cache_path("mirls") / "cargo" / key
    try:
        cache.mkdir(parents=True, exist_ok=True)
        cargo.environment |= {} if project.run_cargo else guard_in(cache, cargo.workspace)
    except OSError as error:
        raise InputError(f"{cache}: {error.strerror}; Cargo needs a folder to build in") from None
    cargo.environment |= dict.fromkeys(("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"), str(cache / "target"))
    known = [
        _Target(package, target["name"], target["kind"], Path(target["src_path"]))
        for package in metadata["packages"]
        for target in package["targets"]
    ]
    target = _target_of(file, [t for t in known if Path(t.package["manifest_path"]).parent == folder], folder)
    build = _build(cargo, (await cargo.commands(target, cache))[-1], toolchain)
    if _LTO_LATER in build.flags and (final := _program_with(target, known, project)):
        build = await _through_program(cargo, target, final, cache, toolchain) or build
    manifests = (Path(package["manifest_path"]) for package in metadata["packages"])
    names = ("Cargo.toml", "rust-toolchain", "rust-toolchain.toml")
    places = [up / name for up in (folder, *folder.parents) for name in names]
    inputs = (*manifests, *places, cargo.workspace / "Cargo.lock", *config_places(folder))
    build = replace(build, inputs=tuple(dict.fromkeys((*inputs, *_sources_of_members(build)))))
    more = [flag for flag in project.flags if flag not in (*named, *targets)]
    return [build.changing_all(lambda crate: replace(crate, flags=(*named, *crate.flags, *more)))]


def _target_of(file: Path, targets: Sequence[_Target], folder: Path) -> _Target:
    """The one whose root it is; else the nearest whose root declares its module; else the nearest."""

    def claim(target: _Target) -> tuple[bool, int, bool]:
        module = Path(file.relative_to(target.root.parent).parts[0]).stem
        declares = re.search(rf"\bmod\s+{re.escape(module)}\b", read_text(target.root))
        return target.root == file, len(target.root.parts), bool(declares)

    roots = (t._replace(root=t.root.parent.resolve() / t.root.name) for t in targets if t.root.is_file())
    near = (t for t in roots if t.root.parent in file.parents and "custom-build" not in t.kinds)
    if not (target := max(near, key=claim, default=None)):
        raise InputError(f"{file.name} belongs to no target of {folder / 'Cargo.toml'}")
    return target


def _build(cargo: _Cargo, command: Sequence[str], toolchain: Toolchain) -> Build:
    """`command` is: variables, any wrappers, rustc, and then `--crate-name NAME [--edition=N] FILE FLAGS`."""
    settings = takewhile(lambda word: re.match(r"\w+=", word), command)
    environment = tuple((name, value) for name, _, value in (word.partition("=") for word in settings))
    first = command.index("--crate-name")
    words = re.sub(r"\0(-C)\0", r"\0\1", "\0".join(command[first:])).split("\0")
    file = next(word for word in words[2:] if not word.startswith("-"))
    flags = tuple(word for word in words if word not in (MARK, file))
    rustc = toolchain.rustc or command[first - 1]
    return Build(Path(file), Language.RUST, flags, cargo.workspace, rustc, toolchain.timeout, environment)


def _program_with(library: _Target, targets: Sequence[_Target], project: Project) -> _Target | None:
    """The workspace's program or C library that links this library in."""
    users = {library.package["name"]}
    for _ in targets:
        needs = ((t.package["name"], d) for t in targets for d in t.package["dependencies"])
        users |= {
            name for name, dependency in needs if dependency["name"] in users and not dependency["kind"]
        }
    found = [t for t in targets if t.package["name"] in users and t.root != library.root]
    found = [t for t in found if _LINKED_KINDS.issuperset(t.kinds) and project.link in ("", t.name)]
    if project.link and not found:
        raise InputError(f"the workspace has no program '{project.link}' that uses {library.name}")
    if len(found) > 1 and not project.wants_one:
        names = ", ".join(target.name for target in found)
        raise InputError(f"{library.name} is linked into {names}; choose one with --link")
    return found[0] if found else None


async def _through_program(
    cargo: _Cargo, library: _Target, program: _Target, cache: Path, toolchain: Toolchain
) -> Build | None:
    """The library's build within a program that uses LTO.

    Cargo prints no command for a crate that is up to date, so the library is cleaned first.
    """
    await cargo.run("clean", *cargo.options, library.words[0], *cargo.manifest())
    chain: list[Build] = []
    for command in await cargo.commands(program, cache):
        crate = _build(cargo, command, toolchain)
        stems = (f"/lib{_value(used, '--crate-name')}{_value(used, '-Cextra-filename=')}." for used in chain)
        is_library = crate.path.resolve() == library.root.resolve() and _LTO_LATER in crate.flags
        if any(stem in flag for stem in stems for flag in crate.flags) or (is_library and not chain):
            chain.append(crate)
    if len(chain) < 2 or chain[-1].path.resolve() != program.root.resolve():
        return None
    note = f"With LTO, this is the code in `{program.name}`."
    return replace(chain[0], link=Link((None, *chain[1:])), notes=(note,))


def _value(build: Build, option: str) -> str:
    if option in build.flags:
        return build.flags[build.flags.index(option) + 1]
    return next((flag.removeprefix(option) for flag in build.flags if flag.startswith(option)), "")


def _sources_of_members(build: Build) -> Iterator[Path]:
    """The source files of the workspace's crates that this one depends on, from rustc's `.d` files."""
    for rules in Path(_value(build, "--out-dir")).glob("*.d"):
        with suppress(OSError):
            names = re.findall(r"^([^/#\n].*):$", rules.read_text(errors="surrogateescape"), re.MULTILINE)
            yield from (build.folder / name.replace("\\ ", " ") for name in names)
