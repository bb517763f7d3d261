"""The editor's settings, validated once as they arrive."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from ...passes.options import OptionError, Options
from ..features.diagnostics import Hints
from ..toolchain.choice import LONGEST_TIMEOUT, Toolchain
from ..workspace.config import RUN_LINE, parse_options

INLAY_HINT_KINDS = ("outcome", "predicate", "probability")


@dataclass(frozen=True)
class Settings:
    options: Options = field(default_factory=Options)
    hints: Hints = Hints.NEAR_MISSES
    inlay_hints: frozenset[str] = frozenset(INLAY_HINT_KINDS)
    toolchain: Toolchain = field(default_factory=Toolchain)
    verify_in_hover: bool = False


def parse_words(value: object, what: str) -> list[str]:
    """From a list of words or one string."""
    try:
        words = shlex.split(value) if isinstance(value, str) else value
    except ValueError as error:
        raise OptionError(f"cannot read the {what}: {str(error).lower()}") from None
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise OptionError(f"{what} must be a list of strings")
    return words


def parse_llc_options(value: object) -> Options:
    arguments = parse_options(parse_words(value, "options"))
    for word in arguments.positional:
        raise OptionError(f"'{word}' is not an option")
    return arguments.options


def section_of(raw: object) -> Mapping[str, object] | None:
    """Clients send the settings bare or under `mirls`."""
    inner = raw.get("mirls", raw) if isinstance(raw, dict) else None
    return inner if isinstance(inner, dict) else None


def read_settings(raw: Mapping[str, object]) -> Settings:
    """Raises one of the user's errors. Unknown keys belong to a client or a later version."""
    hints = raw.get("hints") or Hints.NEAR_MISSES
    if hints not in list(Hints):
        raise OptionError(f"hints must be one of {', '.join(Hints)}")
    inlays = raw.get("inlayHints") or {}
    if not isinstance(inlays, dict):
        raise OptionError(f"inlayHints must be an object with the keys {', '.join(INLAY_HINT_KINDS)}")
    shown = frozenset(kind for kind in INLAY_HINT_KINDS if inlays.get(kind, True))
    options = parse_llc_options(raw.get("options") or [])
    if (run_line := raw.get("runLine")) is not None:
        if type(run_line) is not int or run_line < 1:
            raise OptionError("runLine must be an integer, counted from 1")
        options = Options().with_value(RUN_LINE, run_line) | options
    if not isinstance(verify := raw.get("verifyInHover") or False, bool):
        raise OptionError("verifyInHover must be true or false")
    return Settings(options, Hints(str(hints)), shown, _toolchain(raw), verify)


def _toolchain(raw: Mapping[str, object]) -> Toolchain:
    llc, clang, seconds = raw.get("llc") or "", raw.get("clang") or "", raw.get("llcTimeout")
    if not (isinstance(llc, str) and isinstance(clang, str)):
        raise OptionError("llc and clang must be paths")
    if seconds is None:
        return Toolchain(llc, clang)
    if (
        isinstance(seconds, bool)
        or not isinstance(seconds, int | float)
        or not 0 < seconds <= LONGEST_TIMEOUT
    ):
        raise OptionError(f"llcTimeout must be a number of seconds, above 0 and at most {LONGEST_TIMEOUT}")
    return Toolchain(llc, clang, seconds)
