"""The editor's settings, validated once as they arrive."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..passes.options import OptionError, Options
from .config import parse_options
from .features.diagnostics import Hints

INLAY_HINT_KINDS = ("outcome", "predicate", "probability")


@dataclass(frozen=True)
class Settings:
    options: Options = field(default_factory=Options)
    hints: Hints = Hints.NEAR_MISSES
    inlay_hints: frozenset[str] = frozenset(INLAY_HINT_KINDS)


def parse_llc_options(value: object) -> Options:
    """From a list of words or one string."""
    try:
        words = shlex.split(value) if isinstance(value, str) else value
    except ValueError as error:
        raise OptionError(f"cannot read the options: {str(error).lower()}") from None
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise OptionError("options must be a list of strings")
    arguments = parse_options(words)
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
    return Settings(parse_llc_options(raw.get("options") or []), Hints(str(hints)), shown)
