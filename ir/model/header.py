"""The YAML keys of a machine function. Each is read alone and on demand, so a broken one hurts no other."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import yaml

from ..problem import Flaw, Problem

# The base loader leaves scalars as strings, as LLVM's YAML does.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_KEY = re.compile(r"\ufeff?([A-Za-z_][-\w]*)[ \t]*:(?=\s|$)")
# llc writes a block sequence inside a flow mapping there, which is not YAML.
_BLOCK_IN_FLOW = re.compile(r"(?<=fwdArgRegs:)(?:\s*\n *- \{[^{}]*\})+(?=\s*[},])")
_PLAIN = re.compile(r"[-\w]+ *: +([\w.$]+)\s*")


def key_of(line: str) -> str | None:
    """The top-level key that a line starts."""
    match = _KEY.match(line)
    return match[1] if match else None


def _as_flow(match: re.Match[str]) -> str:
    return " [" + re.sub(r"(?m)^( *)-", r"\1,", match[0]).replace(",", " ", 1) + "]"


@lru_cache(maxsize=2048)
def _load(text: str) -> Any:
    if plain := _PLAIN.fullmatch(text):
        return plain[1]
    if text.startswith("callSites"):
        text = _BLOCK_IN_FLOW.sub(_as_flow, text)
    try:
        (value,) = yaml.load(text.expandtabs(2).encode(errors="replace"), _LOADER).values()
    except (yaml.YAMLError, ValueError, AttributeError, RecursionError) as error:
        return error.with_traceback(None)
    return value


class Header:
    def __init__(
        self, lines: Sequence[str], spans: Mapping[str, range], known: Mapping[str, Any] | None = None
    ) -> None:
        """`known` holds values that the lines give in some other form than YAML."""
        self._lines, self._known = lines, known or {}
        self.spans = spans
        """The lines of each key."""

    def _read(self, key: str) -> Any:
        span = self.spans[key]
        return _load("".join(self._lines[span.start : span.stop]).lstrip("\ufeff"))

    def get(self, key: str) -> Any:
        """The key's value as strings, lists and dicts; None where it is missing or broken."""
        value = self._read(key) if key in self.spans else self._known.get(key)
        return None if isinstance(value, Exception) else value

    def text(self, *path: str) -> str:
        value = self._walk(path)
        return value if isinstance(value, str) else ""

    def flag(self, *path: str) -> bool:
        return self.text(*path).lower() in ("true", "yes", "on", "y")

    def records(self, *path: str) -> list[dict[str, Any]]:
        value = self._walk(path)
        return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []

    def _walk(self, path: Sequence[str]) -> Any:
        value = self.get(path[0])
        for key in path[1:]:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def problems(self) -> Iterator[Problem]:
        for key, span in self.spans.items():
            if isinstance(error := self._read(key), Exception):
                mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
                line = min(span.start + (mark.line if mark else 0), span.stop - 1)
                cause = getattr(error, "problem", None) or "unreadable value"
                yield Flaw("", "syntax", f"invalid YAML in '{key}': {cause}").on(line, self._lines[line])
