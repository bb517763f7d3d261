"""The user's choice of programs. It imports nothing that would slow down the start of a command."""

from enum import StrEnum
from typing import NamedTuple

LONGEST_TIMEOUT = 86_400


class Language(StrEnum):
    C = "c"
    CPP = "c++"
    RUST = "rust"
    IR = "ir"

    @property
    def compiler(self) -> str:
        return {Language.RUST: "rustc", Language.IR: "llc"}.get(self, "clang")

    @property
    def missing_code(self) -> str:
        """A sentence to add where a function that looks complete has no code."""
        advice = " rustc leaves even a small `pub` function to its callers, unless it is `#[inline(never)]`."
        return advice * (self is Language.RUST)


_SUFFIXES = {
    Language.C: (".c", ".i"),
    Language.CPP: (".cc", ".cpp", ".cxx", ".c++", ".C", ".ii"),
    Language.RUST: (".rs",),
    Language.IR: (".ll",),
}


class Toolchain(NamedTuple):
    llc: str = ""
    """A path, or a name on PATH. Empty to search for one."""
    clang: str = ""
    timeout: float = 30
    """Seconds for each run."""
    rustc: str = ""

    def compiler_for(self, language: Language) -> str:
        return {"llc": self.llc, "clang": self.clang, "rustc": self.rustc}[language.compiler]


def language_of(name: str) -> Language | None:
    return next((language for language, suffixes in _SUFFIXES.items() if name.endswith(suffixes)), None)


def is_header(name: str) -> bool:
    return name.endswith((".h", ".hh", ".hpp", ".hxx", ".h++", ".H", ".inc", ".inl", ".ipp", ".tcc"))


def is_compiled(name: str) -> bool:
    return is_source(name) or is_header(name)


def is_source(name: str) -> bool:
    """Whether a file must be compiled before there is anything to explain."""
    return language_of(name) is not None
