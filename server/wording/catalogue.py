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
        result.reasons.update(entries)
        result.phrases.update(data.get("phrase", {}))
        result.remedies.update({key: Remedy(**remedy) for key, remedy in data.get("remedy", {}).items()})
    return result
