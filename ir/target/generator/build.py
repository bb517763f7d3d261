"""Compiles a C++ program of ours against some LLVM's libraries."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ..tables import TargetError

HERE = Path(__file__).parent
_COMPILERS = ("clang++-22", "clang++", "c++")
_QUERY_SECONDS = 30


class BuildError(TargetError):
    """A program that is missing or failed."""


def run(command: Sequence[str | Path], doing: str, text: str = "", timeout: float | None = None) -> str:
    """The program's output. A failure is told by its first error."""
    try:
        done = subprocess.run(
            command, input=text, capture_output=True, errors="replace", timeout=timeout, check=False
        )
    except OSError as error:
        raise BuildError(f"cannot run {command[0]}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise BuildError(f"{doing} gave no answer in {timeout} s") from None
    if done.returncode:
        lines = [line.strip() for line in done.stderr.splitlines() if line.strip()]
        telling = (line for line in lines if "error" in line.lower() or "undefined" in line)
        cause = next(telling, lines[0] if lines else f"exit status {done.returncode}")
        raise BuildError(f"{doing} failed: {cause[:300]}")
    return done.stdout


class Llvm:
    """A build or an installation of LLVM, as its llvm-config describes it."""

    def __init__(self, config: str = "llvm-config-22") -> None:
        self.config = config

    def ask(self, *options: str) -> str:
        return run([self.config, *options], f"`{self.config} {options[0]}`", timeout=_QUERY_SECONDS).strip()

    def _words(self, *options: str) -> list[str]:
        return shlex.split(self.ask(*options), posix=os.name == "posix")

    @cached_property
    def version(self) -> str:
        version = self.ask("--version")
        if not (version.partition(".")[0].isdecimal() and "." in version and len(version.split()) == 1):
            raise BuildError(f"{self.config} is no llvm-config: `--version` gives {version[:60]!r}")
        return version

    @property
    def release(self) -> int:
        return int(self.version.partition(".")[0])

    @cached_property
    def stamp(self) -> list[int]:
        """It changes when a library is rebuilt."""
        files = [Path(word) for word in self._words("--libfiles")]
        found = [file.stat() for file in files if file.exists()]
        return [sum(s.st_size for s in found), max((s.st_mtime_ns for s in found), default=0)]

    @cached_property
    def compiler_flags(self) -> list[str]:
        flags = self._words("--cxxflags")
        if not any(Path(flag[2:], "llvm/MC/MCInstrDesc.h").exists() for flag in flags if flag[:2] == "-I"):
            raise BuildError(f"{self.config} has no headers; install llvm-{self.release}-dev, or use a build")
        # Assertions change the layout of scheduling classes, so this has to match the libraries.
        flags.append("-UNDEBUG" if self.ask("--assertion-mode") == "ON" else "-DNDEBUG")
        return flags

    def compile(self, source: str, folder: Path, static_component: str = "") -> Path:
        """Build `source` into `folder` and return the executable.

        The shared library hides each back end's own functions. A program that calls them names
        the component to link statically.
        """
        compiler = shlex.split(os.environ.get("CXX", "")) or [c for c in _COMPILERS if shutil.which(c)][:1]
        if not compiler:
            raise BuildError("there is no C++ compiler on PATH; name one in CXX")
        if static_component:
            libraries = self._words("--ldflags", "--libs", "--link-static", static_component)
            libraries.append("-Wl,--gc-sections")
        else:
            libraries = self._words("--ldflags", "--libs", "--system-libs")
        libraries.append(f"-Wl,-rpath,{self.ask('--libdir')}")
        program = folder / Path(source).stem
        command = [*compiler, *self.compiler_flags, "-w", str(HERE / source), "-o", str(program), *libraries]
        run(command, f"compiling {source} for LLVM {self.version}")
        return program
