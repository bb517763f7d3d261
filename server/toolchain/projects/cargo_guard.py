"""Lets Cargo run for a project that is not trusted, as long as nothing of the project's runs with it.

Cargo can start a project's code in two ways. Its configuration can name programs, libraries and variables, so
that must consist of keys that are known to name none. And it builds and runs build scripts and macros, so
rustc is started through a script that refuses to compile anything but plain libraries.
"""

from __future__ import annotations

import os
import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...errors import InputError
from .database import read_text
from .harmless import any_of
from .vetting import vet_rustc

MARK = "--print=sysroot"
"""Added to the one rustc command that is wanted. It marks that command, and makes rustc exit at once."""
_REFUSED = "mirls does not build"
_SCRIPT = f"""#!/bin/sh
last= kind= prints=
for word; do
  case $word in
    @* | *.json) echo "{_REFUSED} with $word" >&2; exit 1;;
    {MARK} | --print=file-names) prints=1;;
  esac
  [ "$last" = --crate-type ] && [ "$word" != lib ] && [ "$word" != rlib ] && kind=$word
  last=$word
done
[ -z "$kind" ] || [ "$prints" ] || {{ echo "{_REFUSED} the $kind of $CARGO_PKG_NAME" >&2; exit 1; }}
exec "$@"
"""
# Cargo links, runs and fetches nothing here, so the keys for those are harmless too. NUL separates the parts
# of a key.
_HARMLESS_KEYS = any_of(
    r"""(alias|profile|term|net|http|registry|registries|source|patch|resolver|doc|cargo-new|cache|install)\0.*
    (future-incompat-report\0.*|paths) target\0[^\0]*\0(rustflags|rustdocflags|linker|runner|ar)
    build\0(jobs|target|target-dir|build-dir|rustflags|rustdocflags|incremental|pipelining|dep-info-basedir)"""
)


def needs_leave(what: str) -> InputError:
    return InputError(
        f"{what}, so Cargo could run the project's code. It does that only if you ask, as with --cargo"
    )


def read_toml(path: Path) -> Mapping[str, Any]:
    try:
        return tomllib.loads(read_text(path)) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None


def config_places(folder: Path) -> list[Path]:
    return [up / ".cargo" / name for up in (folder, *folder.parents) for name in ("config", "config.toml")]


def _settings(table: Mapping[str, Any], *keys: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in table.items():
        yield from _settings(value, *keys, key) if isinstance(value, dict) else [((*keys, key), value)]


def vet_configuration(folder: Path) -> None:
    """Refuses a project whose Cargo configuration could run code.

    The user's own, in Cargo's home, is trusted.
    """
    home = Path(os.environ.get("CARGO_HOME") or Path("~/.cargo").expanduser()).resolve()
    for path in config_places(folder):
        for keys, value in _settings(read_toml(path)) if path.parent != home else ():
            if not _HARMLESS_KEYS.fullmatch("\0".join(keys)):
                raise needs_leave(f"{path} sets `{'.'.join(keys)}`")
            if keys[-1] == "rustflags":
                words = list(map(str, value)) if isinstance(value, list) else str(value).split()
                # `-L` adds a folder to search for crates, which may hold a procedural macro.
                searched = [word for word in words if word.startswith("-L")]
                dropped = [word for word in vet_rustc(words).dropped if not word.startswith("-C linker=")]
                if refused := [*searched, *dropped]:
                    raise needs_leave(f"{path} gives rustc `{refused[0]}`")


def guard_in(folder: Path, workspace: Path) -> dict[str, str]:
    """The variables that make Cargo start rustc through the script, which is written to `folder`."""
    if "cargo-features" in read_toml(workspace / "Cargo.toml"):
        raise needs_leave(f"{workspace / 'Cargo.toml'} turns on unstable features")
    if sys.platform == "win32":
        raise needs_leave("mirls cannot watch over Cargo on Windows")
    script = folder / "guard"
    if not (script.is_file() and script.read_text() == _SCRIPT):
        draft = folder / f"guard.{os.getpid()}"
        draft.write_text(_SCRIPT)
        draft.chmod(0o700)
        draft.replace(script)
    return {"RUSTC_WRAPPER": str(script)}


def refusal_in(log: str) -> InputError | None:
    if not (refused := re.search(rf"{_REFUSED} (?:the (\S+) of )?(.*)", log)):
        return None
    kind = {"bin": "build script", "proc-macro": "macros"}.get(refused[1], refused[1])
    return needs_leave(
        f"the crate needs the {kind} of {refused[2]}" if kind else f"the crate builds {refused[2]}"
    )
