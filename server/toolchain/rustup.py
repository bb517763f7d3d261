"""Settles which Rust toolchain runs, before any of it does.

rustup's `rustc` and `cargo` choose a toolchain anew on each run, from files above the working folder, and
such a file may name a program of the project's own. So mirls asks rustup once, which runs no toolchain. Every
later run, be it through a wrapper, gets the answer in `RUSTUP_TOOLCHAIN`, which outranks those files.
"""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import NamedTuple

from ..printable import printable
from .process import Invocation, run_async

# rustup's proxies fail on it. A compiler that rustup does not manage never reads it.
_NO_TOOLCHAIN = "refused-by-mirls"
# rustup before 1.28 has no RUSTUP_AUTO_INSTALL.
_OFFLINE = {"RUSTUP_DIST_SERVER": "file:///dev/null"}


class Pin(NamedTuple):
    environment: tuple[tuple[str, str], ...] = ()
    rustc: str = ""
    """The program that rustup's proxy will start."""
    refusal: str = ""
    """Why that proxy must start none."""


def _refused(why: str) -> Pin:
    return Pin((("RUSTUP_TOOLCHAIN", _NO_TOOLCHAIN), *_OFFLINE.items()), refusal=printable(why))


async def pin_toolchain(program: str, crate: Path, allows_own: bool, seconds: float, named: str = "") -> Pin:
    """For the folder `crate`. `named` is a toolchain that the user asks for, as with `+nightly`."""
    usual = Path(os.environ.get("CARGO_HOME") or Path("~/.cargo").expanduser(), "bin")
    folders = [str(Path(program).resolve().parent), *os.get_exec_path(), str(usual)]
    if not (rustup := shutil.which("rustup", path=os.pathsep.join(folders))):
        return Pin()
    environment = _OFFLINE | ({"RUSTUP_TOOLCHAIN": named} if named else {})
    found = await run_async(Invocation([rustup, "which", "rustc"], seconds, crate, environment))
    if found.status:
        complaint = found.errors.rpartition("error: ")[2].strip().partition("\n")[0]
        return _refused(f"rustup has no rustc for {crate}, and mirls installs none: {complaint}")
    rustc = Path(os.path.normpath(found.output.removesuffix("\n")))
    home = Path(os.environ.get("RUSTUP_HOME") or Path("~/.rustup").expanduser())
    toolchain = rustc.parent.parent
    is_installed = toolchain.parent.resolve() == (home / "toolchains").resolve()
    if not (is_installed or allows_own or named or os.environ.get("RUSTUP_TOOLCHAIN")):
        return _refused(f"the project names its own rustc, {rustc}, which runs only if you allow it")
    return Pin((("RUSTUP_TOOLCHAIN", toolchain.name if is_installed else str(toolchain)),), str(rustc))
