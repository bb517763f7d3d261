"""Results on disk, until the compiler, its flags, mirls or any file that it read changes."""

from __future__ import annotations

import hashlib
import os
import pickle
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from .... import __version__
from ...toolchain.drivers import Driver

_MOST_BYTES = 512 << 20
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SDKROOT", "CCC_OVERRIDE_OPTIONS")
Stamps = tuple[tuple[Path, tuple[int, ...]], ...]


def _stamps(paths: Iterable[Path]) -> Stamps:
    def stamp(path: Path) -> tuple[int, ...]:
        with suppress(OSError, ValueError):
            status = path.stat()
            return status.st_mtime_ns, status.st_ctime_ns, status.st_size
        return ()

    return tuple((path, stamp(path)) for path in dict.fromkeys(paths))


@cache
def _own_stamp() -> object:
    """A checkout changes without a new version."""
    server = Path(__file__).parents[2]
    folders = server / "journeys", server / "toolchain" / "drivers", server / "explain" / "wording"
    files = (path for folder in folders for path in folder.rglob("*") if path.suffix in (".py", ".toml"))
    return __version__, max(path.stat().st_mtime_ns for path in files)


class Store:
    def __init__(self, driver: Driver) -> None:
        build = driver.build
        self._folder = user_cache_path("mirls") / "traces"
        # A flag may name a profile or a list that the compiler's own record of its inputs leaves out.
        named = (build.folder / flag.removeprefix("@").rpartition("=")[2] for flag in build.flags)
        self._known = _stamps([build.path, Path(driver.tool.path), *filter(os.path.isfile, named)])
        variables = [os.environ.get(name) for name in _SEARCH_PATHS]
        self._build = (
            (_own_stamp(), driver.tool.path, driver.tool.version, variables),
            (build.file, build.language, build.flags, build.folder, build.environment),
        )
        self._inputs: Stamps = self._read("inputs", ()) or ()
        if not (self.is_current() and set(self._known) <= set(self._inputs)):
            self._inputs = ()

    def is_current(self) -> bool:
        stamps = self._inputs or self._known
        return stamps == _stamps(path for path, _ in stamps)

    def begin(self, inputs: Iterable[Path]) -> None:
        """Called once the front end has told what it reads."""
        self._inputs = tuple((dict(_stamps(inputs)) | dict(self._known)).items())
        self._write("inputs", (), self._inputs)
        self._prune()

    def get(self, name: object) -> Any:
        return self._read(name, self._inputs) if self._inputs else None

    def has(self, name: object) -> bool:
        return bool(self._inputs) and self._path(name, self._inputs).exists()

    def put(self, name: object, value: object) -> None:
        # A file that was saved meanwhile may have got into the result.
        if self._inputs and self.is_current():
            self._write(name, self._inputs, value)

    def _path(self, name: object, inputs: Stamps) -> Path:
        key = ascii((self._build, inputs, name)).encode()
        return self._folder / hashlib.sha256(key).hexdigest()[:32]

    def _read(self, name: object, inputs: Stamps) -> Any:
        try:
            return pickle.loads(self._path(name, inputs).read_bytes())
        except Exception:  # absent, cut short, or another version's
            return None

    def _write(self, name: object, inputs: Stamps, value: object) -> None:
        # Without a place for it, a trace is only slower.
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                pickle.dump(value, draft)
            Path(draft.name).replace(self._path(name, inputs))

    def _prune(self) -> None:
        with suppress(OSError):
            room, entries = _MOST_BYTES, [(entry.stat(), entry) for entry in self._folder.iterdir()]
            for status, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime):
                if (room := room - status.st_size) < 0:
                    entry.unlink()
