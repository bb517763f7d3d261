"""What `mirls check` found, as SARIF 2.1.0, for code scanning."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ... import __version__
from ...ir.problem import Severity
from ..features.diagnostics import Diagnostic
from ..ranges import Range

Json = dict[str, Any]
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.HINT: "note"}


def _uri(name: str) -> str:
    """The file's URI: without `..`, and relative to the working folder if possible, as GitHub expects."""
    path, here = Path(name).parent.resolve() / Path(name).name, Path.cwd().resolve()
    if path.is_relative_to(here):
        return quote(path.relative_to(here).as_posix(), errors="surrogateescape")
    return path.as_uri()


def _message(text: str) -> Json:
    # Brackets would make a link of the user's text.
    return {"text": text.replace("[", "\\[").replace("]", "\\]")}


def _location(name: str, at: Range | None = None) -> Json:
    place: Json = {"artifactLocation": {"uri": _uri(name)}}
    if at:
        start, end = at
        place["region"] = {
            "startLine": start.line + 1,
            "startColumn": start.column + 1,
            **({"endLine": end.line + 1} if end.line != start.line else {}),
            "endColumn": end.column + 1,
        }
    return {"physicalLocation": place}


def _rules(results: Sequence[Json]) -> list[Json]:
    """The SARIF rules for the results' codes, each with the three descriptions that GitHub requires.

    A code that sarif_rules.toml lacks is described by its first message.
    """
    groups = tomllib.loads(Path(__file__).with_name("sarif_rules.toml").read_text("utf-8")).values()
    known = {
        code: (title, f"{title}. {group['about']}", advice)
        for group in groups
        for code, (title, advice) in group["rules"].items()
    }
    messages = {result["ruleId"]: result["message"]["text"] for result in reversed(results)}
    rules = []
    for code, message in sorted(messages.items()):
        short, full, advice = known.get(code, (code.replace("-", " ").capitalize(), message, message))
        texts = {"shortDescription": short, "fullDescription": full, "help": advice}
        rules.append({"id": code} | {key: {"text": text} for key, text in texts.items()})
    return rules


@dataclass
class SarifLog:
    results: list[Json] = field(default_factory=list)
    notifications: list[Json] = field(default_factory=list)

    def add(self, name: str, diagnostic: Diagnostic) -> None:
        places = (*((name, *place) for place in diagnostic.related), *diagnostic.steps)
        related = [
            {"id": number, **_location(file, at), "message": _message(text)}
            for number, (file, at, text) in enumerate(places, 1)
        ]
        self.results.append(
            {
                "ruleId": diagnostic.code,
                "level": _LEVELS[diagnostic.severity],
                "message": _message(diagnostic.message),
                "locations": [_location(diagnostic.file or name, diagnostic.range)],
                **({"relatedLocations": related} if related else {}),
            }
        )

    def note(self, name: str, text: str, level: str = "note") -> None:
        """Records what was left unchecked in a file or, at level `error`, why it could not be checked."""
        self.notifications.append({"level": level, "message": _message(text), "locations": [_location(name)]})

    def json(self) -> Json:
        invocation = {
            "executionSuccessful": all(note["level"] != "error" for note in self.notifications),
            "toolExecutionNotifications": self.notifications,
        }
        run = {
            "tool": {"driver": {"name": "mirls", "version": __version__, "rules": _rules(self.results)}},
            "invocations": [invocation],
            "columnKind": "unicodeCodePoints",
            "results": self.results,
        }
        return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
