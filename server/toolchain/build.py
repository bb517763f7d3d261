"""How one source file is compiled. Every look at the user's compiler starts from a `Build`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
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
    doubts: tuple[str, ...] = ()
    """Sentences on why this may not be the code that ships. With any, `check` cannot pass."""
    link: Link | None = None
    inputs: tuple[Path, ...] = ()
    """The project's files that decided all this, and those that would if they existed."""
    shown: Path | None = None
    """A Rust file whose `pub` functions are compiled alone, where the build makes no code of them."""
    name: str = ""
    """What tells it from the file's other builds."""
    other_names: tuple[str, ...] = ()
    """Those of the other builds."""
    variant: str = ""
    """Which of the builds that the user lists it belongs to."""

    @property
    def path(self) -> Path:
        return self.folder / self.file

    def adding(self, flags: Iterable[str]) -> Build:
        return replace(self, flags=(*self.flags, *flags))

    def changing_all(self, change: Callable[[Build], Build]) -> Build:
        """This build, and those that are linked with it."""
        if not self.link:
            return change(self)
        inputs = tuple(change(item) if isinstance(item, Build) else item for item in self.link.inputs)
        return replace(change(self), link=replace(self.link, inputs=inputs))


@dataclass(frozen=True)
class Link:
    """The rest of the program, where link-time optimisation makes the final code."""

    inputs: tuple[Build | str | None, ...] = (None,)
    """In order: other files' builds, the linker's options and files, and None for the build's own file."""
    flags: tuple[str, ...] | None = None
    """Those of the clang that links. None for the build's own."""
    is_guessed: bool = False
    """Whether no link command says what the program exports."""


def link_time_mode(flags: Iterable[str]) -> str:
    """`full`, `thin` or empty, from clang's flags. The last one counts."""
    modes = [flag for flag in flags if flag in ("-flto", "-fno-lto") or flag.startswith("-flto=")]
    return {"-fno-lto": "", "-flto=thin": "thin"}.get(modes[-1], "full") if modes else ""


def build_of(
    file: Path, flags: Iterable[str] = (), toolchain: Toolchain | None = None, folder: Path | None = None
) -> Build:
    """The language goes by the file's name, and the compiler by the language."""
    if not (language := language_of(file.name)):
        raise InputError(f"{file}: not a C, C++, Rust or LLVM IR (.ll) file")
    toolchain = toolchain or Toolchain()
    compiler = toolchain.compiler_for(language)
    return Build(file, language, tuple(flags), (folder or Path()).absolute(), compiler, toolchain.timeout)
