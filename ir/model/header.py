"""The YAML keys of a machine function. Each is read alone and on demand, so a broken one hurts no other."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from ..caches import forgetful
from ..problem import Flaw, Problem
from .yaml_text import Unreadable, value_of

# llc writes a block sequence inside a flow mapping there, which is not YAML.
_BLOCK_IN_FLOW = re.compile(r"(?<=fwdArgRegs:)(?:\s*\n *- \{[^{}]*\})+(?=\s*[},])")
_PLAIN = re.compile(r" *[-\w]+ *: +(?:([\w.$]+)|\[ *\])\s*")
_SHORT = 4000
_NUMBER = re.compile(
    r"(-?)(?:0[xX]([0-9a-fA-F]{1,32})|0[bB]([01]{1,128})|0o?([0-7]{1,48})|(0|[1-9]\d{0,39}))", re.ASCII
)


def number(text: str) -> int | None:
    """As LLVM's YAML reads one: `010` is 8."""
    if not (match := _NUMBER.fullmatch(text)):
        return None
    group = match.lastindex or 0
    return int(match[1] + match[group], (16, 2, 8, 10)[group - 2])


def _as_flow(match: re.Match[str]) -> str:
    return " [" + re.sub(r"(?m)^( *)-", r"\1,", match[0]).replace(",", " ", 1) + "]"


def _load(text: str) -> Any:
    if plain := _PLAIN.fullmatch(text):
        return plain[1] or []
    value = value_of(_BLOCK_IN_FLOW.sub(_as_flow, text) if "fwdArgRegs" in text else text)
    records = value.get("entries") if isinstance(value, dict) else value
    for record in records if isinstance(records, list) else ():
        # An id is known by its value, however it is spelled.
        id_ = record.get("id") if isinstance(record, dict) else None
        if isinstance(id_, str) and id_[:1] == "0" and id_[1:] and (read := number(id_)) is not None:
            record["id"] = str(read)
    return value


# An edit to a body leaves the keys alone, and functions have many in common. Nobody may change a value.
_load_short, _load_long = (forgetful(lru_cache(count)(_load)) for count in (512, 16))


class Header:
    def __init__(
        self, lines: Sequence[str], spans: Mapping[str, range], known: Mapping[str, Any] | None = None
    ) -> None:
        """`known` holds values that the lines give in some other form than YAML."""
        self._lines, self._values = lines, dict(known or {})
        self.spans = spans
        """The lines of each key."""

    def _read(self, key: str) -> Any:
        if key not in self._values and (span := self.spans.get(key)):
            text = "".join(self._lines[span.start : span.stop])
            self._values[key] = _load_short(text) if len(text) <= _SHORT else _load_long(text)
        return self._values.get(key)

    def get(self, key: str) -> Any:
        """The key's value as strings, lists and dicts; None where it is missing or broken."""
        value = self._read(key)
        return None if type(value) is Unreadable else value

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
            if type(error := self._read(key)) is Unreadable:
                line = min(span.start + error.row, span.stop - 1)
                yield Flaw("", "syntax", f"invalid YAML in '{key}': {error.cause}").on(
                    line, self._lines[line]
                )
