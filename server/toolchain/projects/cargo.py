"""How Cargo builds a file for release: read from the manifests, or asked of Cargo if the user wants that."""

from __future__ import annotations

import hashlib
import re
import shlex
import shutil
import tomllib
from collections.abc import Iterator, Mapping
from itertools import chain, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_cache_path

from ...errors import InputError
from ..build import Build
from ..choice import Language, Toolchain
from ..process import Invocation, ToolError, run_async
from .database import read_text
from .project import Project
from .vetting import note_on_dropped, vet_rustc

Table = Mapping[str, Any]
_RELEASE = {"opt-level": 3, "debug-assertions": False, "overflow-checks": False, "panic": "unwind"}
# It makes rustc end at once, and marks the one command that is wanted.
_MARK = "--print=sysroot"
_BUILD_SECONDS = 3600


class _Target(NamedTuple):
    kind: str
    name: str
    root: Path


async def cargo_builds(file: Path, toolchain: Toolchain, project: Project) -> list[Build]:
    found = await _cargo_build(file.resolve(), toolchain, project.run_cargo)
    return [found.adding(project.flags)] if found else []


async def _cargo_build(file: Path, toolchain: Toolchain, run_cargo: bool) -> Build | None:
    """None for a file outside any package."""
    manifests = {folder: _toml(folder / "Cargo.toml") for folder in file.parents}
    if not (folder := next((f for f, table in manifests.items() if "package" in table), None)):
        return None
    workspace = next((f for f in (folder, *folder.parents) if "workspace" in manifests[f]), folder)
    try:
        target = _target_of(file, folder, manifests[folder])
        if run_cargo:
            return await _ask_cargo(target, folder, workspace, toolchain)
        return _from_manifests(target, folder, manifests[folder], manifests[workspace], toolchain)
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{folder / 'Cargo.toml'}: a key is missing or has the wrong type: {error}"
        ) from None


def _toml(path: Path) -> Table:
    try:
        return tomllib.loads(read_text(path)) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None


def _targets(folder: Path, manifest: Table) -> Iterator[_Target]:
    name, library = manifest["package"]["name"], manifest.get("lib", {})
    yield _Target("lib", library.get("name", name), folder / library.get("path", "src/lib.rs"))
    yield _Target("bin", name, folder / "src/main.rs")
    for kind, usual in (("bin", "src/bin"), ("example", "examples"), ("bench", "benches")):
        yield from (
            _Target(kind, t["name"], folder / t["path"]) for t in manifest.get(kind, ()) if "path" in t
        )
        yield from (_Target(kind, path.stem, path) for path in folder.glob(f"{usual}/*.rs"))
        yield from (_Target(kind, path.parent.name, path) for path in folder.glob(f"{usual}/*/main.rs"))


def _target_of(file: Path, folder: Path, manifest: Table) -> _Target:
    """The one whose root it is; else the nearest whose root declares its module; else the nearest."""

    def claim(target: _Target) -> tuple[bool, int, bool]:
        module = Path(file.relative_to(target.root.parent).parts[0]).stem
        declares = re.search(rf"\bmod\s+{re.escape(module)}\b", read_text(target.root))
        return target.root == file, len(target.root.parts), bool(declares)

    targets = (t._replace(root=t.root.resolve()) for t in _targets(folder, manifest) if t.root.is_file())
    if not (target := max((t for t in targets if t.root.parent in file.parents), key=claim, default=None)):
        raise InputError(f"{file.name} belongs to no target of {folder / 'Cargo.toml'}")
    return target


def _default_features(manifest: Table) -> set[str]:
    features, found, work = (
        manifest.get("features", {}),
        set[str](),
        ["default"] * ("default" in manifest.get("features", {})),
    )
    while work:
        if (feature := work.pop()) not in found:
            found.add(feature)
            work += features.get(feature, ())
    return found


def _from_manifests(
    target: _Target, folder: Path, manifest: Table, workspace: Table, toolchain: Toolchain
) -> Build:
    def inherited(key: str, default: str) -> str:
        value = manifest["package"].get(key, default)
        return str(workspace["workspace"]["package"][key] if isinstance(value, dict) else value)

    features = _default_features(manifest)
    switched_on = {feature.removeprefix("dep:").partition("/")[0] for feature in features}
    needs = [
        name
        for name, spec in manifest.get("dependencies", {}).items()
        if name in switched_on or not (isinstance(spec, dict) and spec.get("optional"))
    ]
    needs += ["its build script"] * bool(manifest["package"].get("build", (folder / "build.rs").is_file()))
    if needs:
        raise InputError(
            f"the crate needs {', '.join(needs[:3])}{' and more' * (len(needs) > 3)}, which Cargo must "
            "build. Cargo runs build scripts, so it runs only when you ask, as with --cargo"
        )
    profile = _RELEASE | workspace.get("profile", {}).get("release", {})
    config = next(filter(None, (_toml(f / ".cargo/config.toml") for f in (folder, *folder.parents))), {})
    triple = config.get("build", {}).get("target", "")
    if not re.fullmatch(r"[\w.-]*", triple) or triple.endswith(".json"):
        raise InputError("the crate describes a target of its own, so it needs Cargo; ask, as with --cargo")
    given = config.get("target", {}).get(triple, {}).get("rustflags") or config.get("build", {}).get(
        "rustflags", ()
    )
    vetted = vet_rustc(
        [
            *(f"-C{key}={str(profile[key]).lower()}" for key in _RELEASE),
            *(f'--cfg=feature="{name}"' for name in sorted(features) if name in manifest["features"]),
            *(given.split() if isinstance(given, str) else given),
        ]
    )
    flags = [
        f"--crate-name={target.name.replace('-', '_')}",
        f"--crate-type={'lib' if target.kind == 'lib' else 'bin'}",
        f"--edition={inherited('edition', '2015')}",
        *[f"--target={triple}"] * bool(triple),
        *chain(*vetted.options),
    ]
    notes = note_on_dropped(vetted.dropped) + _note_on_lto(profile.get("lto") not in (None, False, "off"))
    variables = (
        ("CARGO_PKG_NAME", inherited("name", "")),
        ("CARGO_PKG_VERSION", inherited("version", "0.0.0")),
    )
    environment = (*variables, ("CARGO_MANIFEST_DIR", str(folder)))
    return Build(
        target.root,
        Language.RUST,
        tuple(flags),
        folder,
        toolchain.rustc,
        toolchain.timeout,
        environment,
        notes,
    )


def _note_on_lto(is_on: bool) -> tuple[str, ...]:
    return ("The release profile has `lto`, so the linker may change this code again.",) * is_on


async def _ask_cargo(target: _Target, folder: Path, workspace: Path, toolchain: Toolchain) -> Build:
    """Cargo builds the dependencies outside the project, and prints the command that it has for the crate."""
    if not (cargo := shutil.which("cargo")):
        raise ToolError("no cargo on PATH")
    if not (workspace / "Cargo.lock").is_file():
        raise InputError(
            f"{workspace} has no Cargo.lock, and mirls writes none; run `cargo generate-lockfile`"
        )
    output = user_cache_path("mirls") / "cargo" / hashlib.sha256(bytes(workspace)).hexdigest()[:16]
    which = ["--lib"] if target.kind == "lib" else [f"--{target.kind}={target.name}"]
    words = ["rustc", "--release", "--locked", "-vv", "--color=never", f"--target-dir={output}", *which]
    finished = await run_async(Invocation([cargo, *words, "--", _MARK], _BUILD_SECONDS, folder))
    commands = re.findall(r"^ *Running `(.*?)`$", finished.errors, re.MULTILINE | re.DOTALL)
    if not (command := next((shlex.split(c) for c in commands if _MARK in c), None)):
        complaint = re.search(r"^error.*", finished.errors, re.MULTILINE)
        raise ToolError(f"cargo failed: {complaint[0] if complaint else 'it ran no rustc'}")
    settings = list(takewhile(lambda word: re.match(r"\w+=", word), command))
    first = command.index("--crate-name")
    joined = re.sub(r"(^|\0)-C\0", r"\1-C", "\0".join(command[first:])).split("\0")
    lto = [word for word in joined if re.match("-C(lto|linker-plugin-lto)", word)]
    skipped = (_MARK, "--error-format=", "--json=", "-Cextra-filename=", *lto)
    flags = [w for w in joined if not w.startswith(skipped) and (workspace / w).resolve() != target.root]
    environment = tuple((name, value) for name, _, value in (word.partition("=") for word in settings))
    rustc, notes = toolchain.rustc or command[first - 1], _note_on_lto(bool(lto) and lto != ["-Clto=off"])
    return Build(
        target.root, Language.RUST, tuple(flags), workspace, rustc, toolchain.timeout, environment, notes
    )
