"""Finds and reads the generated tables: the built-in ones, a fork's, and those of other packages."""

from __future__ import annotations

import json
import lzma
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ... import __version__
from .installed import entry_points

DATA = Path(__file__).parent / "data"
SUFFIX = ".json.xz"
FORMAT = 1
"""An index that names no format has this one. Every later release has to read it."""

Table = dict[str, Any]


class TargetError(ValueError):
    """An unknown triple or CPU, or unusable tables. The message is one line, fit for the user."""


class Tables:
    """A folder of tables that describe one LLVM. Each is decoded on first use."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._decoded: dict[str, Table] = {}
        # The tables refer to each other by number, and `mirls tables` may replace them meanwhile.
        files = () if folder == DATA else folder.glob(f"*{SUFFIX}")
        self._packed = {file.name.removesuffix(SUFFIX): file.read_bytes() for file in files}

    def __repr__(self) -> str:
        return f"Tables({str(self.folder)!r})"

    def has(self, name: str) -> bool:
        return (DATA / f"{name}{SUFFIX}").exists() if self is BUILT_IN else name in self._packed

    def describes(self, backend: str) -> bool:
        return self.has(f"{backend}.instrs")

    def load(self, name: str) -> Table:
        """The table `name`, such as "ARM.instrs". Callers share it and must not change it."""
        if name not in self._decoded:
            path = self.folder / f"{name}{SUFFIX}"
            if not self.has(name):
                raise TargetError(f"{path} is missing; generate the tables again")
            try:
                self._decoded[name] = json.loads(lzma.decompress(self._packed.get(name) or path.read_bytes()))
            except (lzma.LZMAError, ValueError):
                raise TargetError(f"{path} is damaged; generate the tables again") from None
        return self._decoded[name]

    @property
    def index(self) -> Table:
        """The spellings of architectures. It lists all of its LLVM's, whichever have tables here."""
        index = self.load("index")
        if not (isinstance(index, dict) and {"arches", "marches"} <= index.keys()):
            raise TargetError(f"{self.folder} holds no tables of mirls's")
        if index.get("format", FORMAT) != FORMAT:
            raise TargetError(f"the tables in {self.folder} are from a later mirls; generate them again")
        return index

    @cached_property
    def llvm_version(self) -> str:
        return str((self.has("index") and self.index.get("llvm")) or BUILT_IN.llvm_version)

    @property
    def release(self) -> int:
        return int(self.llvm_version.partition(".")[0])


BUILT_IN = Tables(DATA)
load = BUILT_IN.load


@cache
def packaged() -> dict[str, Tables]:
    """Each `mirls.tables` entry point names a package that holds tables. These are by the entry's name."""
    found = {}
    for entry in entry_points("mirls.tables"):
        spec = None
        with suppress(ImportError):
            spec = find_spec(entry.module)
        places = spec and (spec.submodule_search_locations or [str(Path(spec.origin or "").parent)])
        found[entry.name] = Tables(Path(next(iter(places or ()), entry.module)))
    return found


def tables_of(backend: str, chosen: Tables | None = None) -> Tables | None:
    """The user's choice, then a package under the back end's name, the built-in ones, and any package."""
    if chosen and chosen.describes(backend):
        return chosen
    for name, tables in packaged().items():
        if name.lower() == backend.lower():
            if not tables.describes(backend):
                where = f"{tables.folder} has no {backend}.instrs{SUFFIX}"
                raise TargetError(f"the 'mirls.tables' entry point '{name}' is of no use: {where}")
            return tables
    return next((tables for tables in (BUILT_IN, *packaged().values()) if tables.describes(backend)), None)


def indices(chosen: Tables | None = None) -> Iterator[Table]:
    """In the order in which they are asked about an architecture."""
    yield from (tables.index for tables in (chosen, BUILT_IN) if tables)
    yield from (tables.index for tables in packaged().values() if tables.has("index"))


def cache_folder(llvm_config: str) -> Path:
    """Where `mirls tables` keeps what it learnt of the LLVM that has this program."""
    import shutil
    from hashlib import sha256

    from platformdirs import user_cache_path

    program = Path(shutil.which(llvm_config) or llvm_config).resolve()
    return user_cache_path("mirls") / "tables" / __version__ / sha256(bytes(program)).hexdigest()[:16]


def open_tables(path: str) -> Tables | None:
    """From a folder, or from the cache by an llvm-config, which is not run. Raises TargetError."""
    if not path:
        return None
    given = Path(path).expanduser()
    folder = given if given.is_dir() else cache_folder(str(given) if path[0] == "~" else path)
    try:
        # The index is written last, so a long-running server sees new tables once they are whole.
        tables = _opened(folder.resolve(), (folder / f"index{SUFFIX}").stat().st_mtime_ns)
    except FileNotFoundError:
        making = f"--llvm-config PATH -o {path}" if folder is given else f"--llvm-config {path}"
        raise TargetError(f"there are no tables for {path}; `mirls tables {making}` makes them") from None
    except OSError as error:
        raise TargetError(f"{error.filename}: {error.strerror}") from None
    _ = tables.index
    return tables


@lru_cache(maxsize=4)
def _opened(folder: Path, written: int) -> Tables:
    return BUILT_IN if folder == DATA.resolve() else Tables(folder)
