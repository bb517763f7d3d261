"""The catalogue of reasons and phrases, read from reasons/*.toml."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any

from ....passes.framework.registry import added_wording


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


def literal(text: str) -> str:
    """The template that gives just this text."""
    return text.replace("{", "{{").replace("}", "}}")


@dataclass(frozen=True)
class Catalogue:
    sections: dict[str, dict[str, Entry]] = field(default_factory=dict)
    """The entries of each file, under its heading."""
    reasons: dict[str, Entry] = field(default_factory=dict)
    phrases: dict[str, str] = field(default_factory=dict)
    remedies: dict[str, Remedy] = field(default_factory=dict)
    """By reason code, rule or cause."""
    own_reasons: dict[tuple[str, str], Entry] = field(default_factory=dict)
    """Rewordings by pass and code: a file with the key `pass` may reword earlier reasons for that pass."""
    own_phrases: dict[tuple[str, str], str] = field(default_factory=dict)
    plugins: dict[str, str] = field(default_factory=dict)
    """The plug-in and the file that each added template comes from."""
    faults: list[str] = field(default_factory=list)
    """Why a plug-in's file could not be read."""

    def entry(self, code: str, pass_name: str = "") -> Entry | None:
        return self.own_reasons.get((pass_name, code)) or self.reasons.get(code)

    def phrase(self, name: str, pass_name: str = "") -> str:
        if (found := self.own_phrases.get((pass_name, name), self.phrases.get(name))) is not None:
            return found
        # A plug-in need not word everything.
        kind, _, rest = name.partition("-")
        return self.phrases.get(f"{kind}-any") or literal(rest if kind == "shape" else name)

    def add(self, data: dict[str, Any]) -> list[str]:
        """The contents of one file. Returns its templates."""
        entries = {
            code: Entry(Category(e["category"]), e["title"], e["message"], e.get("help", "").strip())
            for code, e in data.get("reason", {}).items()
        }
        remedies = {key: Remedy(**remedy) for key, remedy in data.get("remedy", {}).items()}
        phrases = data.get("phrase", {})
        self.sections.setdefault(data.get("heading", ""), {}).update(entries)
        for pass_name in data.get("pass", "").split():
            self.own_reasons.update({(pass_name, code): entry for code, entry in entries.items()})
            self.own_phrases.update({(pass_name, name): text for name, text in phrases.items()})
        self.reasons.update(entries | self.reasons)
        self.phrases.update(phrases | self.phrases)
        self.remedies.update(remedies)
        return [*phrases.values(), *(text for e in entries.values() for text in (e.title, e.message))]


def _read(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8-sig"))


def built_in_catalogue() -> Catalogue:
    result, files = Catalogue(), map(_read, (Path(__file__).parent / "reasons").glob("*.toml"))
    for data in sorted(files, key=lambda data: (data["order"], data["heading"])):
        result.add(data)
    return result


@cache
def catalogue() -> Catalogue:
    """With the wording of plug-ins. A fault in theirs costs no other target its words."""
    result = built_in_catalogue()
    for plugin, path in added_wording():
        origin = f"{path}, the wording of {plugin}"
        try:
            result.plugins.update(dict.fromkeys(result.add(_read(Path(path))), origin))
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            result.faults.append(f"{origin}, cannot be read: {error!r}")
    return result
