"""The catalogue of reasons and phrases, read from reasons/*.toml."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path


class Category(StrEnum):
    ILLEGAL = "illegal"
    UNPROFITABLE = "unprofitable"
    NO_SHAPE = "no-shape"
    MISSED = "missed"
    NOT_RUN = "not-run"
    FOLDED = "folded"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Entry:
    category: Category
    title: str
    """Completes "Triangle kept: "."""
    message: str
    help: str
    """For the manual, in Markdown."""


@dataclass(frozen=True)
class Remedy:
    """Changes that may lift a reason, to be tried before they are offered. Flags are templates."""

    flags: list[str] = field(default_factory=list)
    without: list[str] = field(default_factory=list)
    """Function attributes to remove, together."""
    adding: list[str] = field(default_factory=list)
    """Function attributes to add, one at a time."""
    other_cpus: bool = False


@dataclass(frozen=True)
class Catalogue:
    sections: dict[str, dict[str, Entry]] = field(default_factory=dict)
    """The entries of each file, under its heading."""
    reasons: dict[str, Entry] = field(default_factory=dict)
    phrases: dict[str, str] = field(default_factory=dict)
    remedies: dict[str, Remedy] = field(default_factory=dict)
    """By reason code, rule or cause."""
    own_reasons: dict[tuple[str, str], Entry] = field(default_factory=dict)
    """By pass and code. A file that names a `pass` may reword, for that pass, what earlier files define."""
    own_phrases: dict[tuple[str, str], str] = field(default_factory=dict)

    def entry(self, code: str, pass_name: str = "") -> Entry | None:
        return self.own_reasons.get((pass_name, code)) or self.reasons.get(code)

    def phrase(self, name: str, pass_name: str = "") -> str:
        return self.own_phrases.get((pass_name, name), self.phrases.get(name, name))


@cache
def catalogue() -> Catalogue:
    result = Catalogue()
    files = [
        tomllib.loads(path.read_text("utf-8")) for path in (Path(__file__).parent / "reasons").glob("*.toml")
    ]
    for data in sorted(files, key=lambda data: (data["order"], data["heading"])):
        entries = {
            code: Entry(Category(entry["category"]), entry["title"], entry["message"], entry["help"].strip())
            for code, entry in data.get("reason", {}).items()
        }
        result.sections[data["heading"]] = entries
        phrases = data.get("phrase", {})
        if pass_name := data.get("pass"):
            result.own_reasons.update({(pass_name, code): entry for code, entry in entries.items()})
            result.own_phrases.update({(pass_name, name): text for name, text in phrases.items()})
        result.reasons.update(entries | result.reasons)
        result.phrases.update(phrases | result.phrases)
        result.remedies.update({key: Remedy(**remedy) for key, remedy in data.get("remedy", {}).items()})
    return result
