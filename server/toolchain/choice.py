"""The user's choice of programs. It imports nothing that would slow down the start of a command."""

from typing import NamedTuple

LONGEST_TIMEOUT = 86_400


class Toolchain(NamedTuple):
    llc: str = ""
    """A path, or a name on PATH. Empty to search for one."""
    clang: str = ""
    timeout: float = 30
    """Seconds for each run."""


def is_source(name: str) -> bool:
    """Whether a file must be compiled before there is MIR to explain."""
    return name.endswith((".c", ".i", ".cc", ".cpp", ".cxx", ".c++", ".C", ".ii", ".ll"))
