"""Reads the generated tables."""

import json
import lzma
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"
SUFFIX = ".json.xz"

Table = dict[str, Any]


def _read(folder: Path, name: str) -> Table:
    table: Table = json.loads(lzma.decompress((folder / f"{name}{SUFFIX}").read_bytes()))
    return table


@cache
def _added_folders() -> list[Path]:
    """Each `mirls.tables` entry point names a package that holds the tables of back ends that llc lacks."""
    from importlib.metadata import entry_points  # slow, and asked only about what the built-in tables lack

    specs = (find_spec(entry.module) for entry in entry_points(group="mirls.tables"))
    return [Path(spec.origin).parent for spec in specs if spec and spec.origin]


@cache
def load(name: str) -> Table:
    """The table `name`, such as "ARM.instrs". Callers share it and must not change it."""
    if (DATA / f"{name}{SUFFIX}").exists():
        return _read(DATA, name)
    return _read(next((f for f in _added_folders() if (f / f"{name}{SUFFIX}").exists()), DATA), name)


def indices() -> Iterator[Table]:
    """The built-in index of architectures, and then those of other packages."""
    yield load("index")
    yield from (_read(folder, "index") for folder in _added_folders() if (folder / f"index{SUFFIX}").exists())


def llvm_version() -> str:
    """The LLVM release that the tables describe."""
    return str(load("index")["llvm"])
