"""How one source file is compiled. Every look at the user's compiler starts from a `Build`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import InputError
from .choice import Language, Toolchain, language_of


@dataclass(frozen=True)
class Build:
    file: Path
    """As the compiler is told it: absolute, or relative to `folder`."""
    language: Language
    flags: tuple[str, ...] = ()
    """The compiler's, without the file. Those that choose or write outputs are ignored."""
    folder: Path = field(default_factory=Path.cwd)
    """Where the compiler runs. Nothing is written there."""
    compiler: str = ""
    """A path, or a name on PATH. Empty to search for the language's own: clang, rustc or llc."""
    timeout: float = Toolchain().timeout
    """Seconds for each run of the compiler."""
    environment: tuple[tuple[str, str], ...] = ()
    """Variables that the compile needs, such as Cargo's `OUT_DIR`."""
    notes: tuple[str, ...] = ()
    """Sentences for the user, on where this differs from the project's own build."""
    own_compiler: bool = False
    """Whether a rustc that the project's `rust-toolchain.toml` names by its path may run."""

    @property
    def path(self) -> Path:
        return self.folder / self.file

    def adding(self, flags: Iterable[str]) -> Build:
        return replace(self, flags=(*self.flags, *flags))


def build_of(
    file: Path, flags: Iterable[str] = (), toolchain: Toolchain | None = None, folder: Path | None = None
) -> Build:
    """The language goes by the file's name, and the compiler by the language."""
    if not (language := language_of(file.name)):
        raise InputError(f"{file}: not a C, C++, Rust or LLVM IR (.ll) file")
    toolchain = toolchain or Toolchain()
    compiler = toolchain.compiler_for(language)
    return Build(file, language, tuple(flags), (folder or Path()).absolute(), compiler, toolchain.timeout)
