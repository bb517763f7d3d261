"""Reads the generated tables."""

import json
import lzma
from functools import cache
from pathlib import Path
from typing import Any

DATA = Path(__file__).parent / "data"
SUFFIX = ".json.xz"

Table = dict[str, Any]


@cache
def load(name: str) -> Table:
    """The table `name`, such as "ARM.instrs". Callers share it and must not change it."""
    table: Table = json.loads(lzma.decompress((DATA / f"{name}{SUFFIX}").read_bytes()))
    return table


def llvm_version() -> str:
    """The LLVM release that the tables describe."""
    return str(load("index")["llvm"])
