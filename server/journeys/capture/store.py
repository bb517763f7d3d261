"""Results on disk, keyed by what the compiler produced.

No list of a compile's inputs is complete: a new header may shadow an old one, and a wrapper or a variable may
change. So the plain compiles are always made afresh, and only what follows from them is kept, under a digest
of their IR and code. The stamps of the known inputs tell whether a file is saved while work is under way.
"""

from __future__ import annotations

import hashlib
import pickle
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from .... import __version__
from ...toolchain.drivers import Driver, Output

_MOST_BYTES = 512 << 20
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
        self._driver, self._folder = driver, user_cache_path("mirls") / "traces"
        self._inputs = _stamps([driver.build.path])
        self._digest = ""

    def is_current(self) -> bool:
        return self._inputs == _stamps(path for path, _ in self._inputs)

    def begin(self, outputs: Sequence[Output], started: int) -> bool:
        """With the plain compiles. False if one of their inputs was written since the time `started`."""
        driver, build = self._driver, self._driver.build
        self._inputs = _stamps([*outputs[0].inputs, Path(driver.tool.path)])
        # A stamp in the future comes from another machine's clock, and tells nothing.
        now = time.time_ns()
        if any(started <= stamp[1] <= now for _, stamp in self._inputs if stamp):
            return False
        # An edit that is tried as a remedy may depend on text that left no trace in the IR.
        about = _own_stamp(), str(driver.tool), build, self._inputs
        digest = hashlib.sha256(ascii(about).encode())
        for output in outputs:
            digest.update(output.text.encode(errors="surrogateescape"))
        self._digest = digest.hexdigest()
        self._prune()
        return True

    def get(self, name: object) -> Any:
        try:
            return pickle.loads(self._path(name).read_bytes()) if self._digest else None
        except Exception:  # absent, cut short, or another version's
            return None

    def has(self, name: object) -> bool:
        return bool(self._digest) and self._path(name).exists()

    def put(self, name: object, value: object) -> None:
        # A file that was saved meanwhile may have got into the result.
        if not (self._digest and self.is_current()):
            return
        # Without a place for it, a trace is only slower.
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                pickle.dump(value, draft)
            Path(draft.name).replace(self._path(name))

    def _path(self, name: object) -> Path:
        return self._folder / hashlib.sha256(ascii((self._digest, name)).encode()).hexdigest()[:32]

    def _prune(self) -> None:
        with suppress(OSError):
            room, entries = _MOST_BYTES, [(entry.stat(), entry) for entry in self._folder.iterdir()]
            for status, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime):
                if (room := room - status.st_size) < 0:
                    entry.unlink()
