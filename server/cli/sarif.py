"""What `mirls check` found, as SARIF 2.1.0, for code scanning."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ... import __version__
from ...ir.problem import Severity
from ..features.diagnostics import Diagnostic

_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.HINT: "note"}


def _uri(name: str) -> str:
    """Relative to the working folder where it can be, which is how a service finds the file."""
    path = Path(name).absolute()
    inside = path.is_relative_to(Path.cwd())
    return (
        quote(path.relative_to(Path.cwd()).as_posix(), errors="surrogateescape") if inside else path.as_uri()
    )


def _result(name: str, diagnostic: Diagnostic) -> dict[str, Any]:
    start, end = diagnostic.range
    region = {"startLine": start.line + 1, "startColumn": start.column + 1, "endColumn": end.column + 1}
    return {
        "ruleId": diagnostic.code,
        "level": _LEVELS[diagnostic.severity],
        # Brackets would make a link of the user's text.
        "message": {"text": diagnostic.message.replace("[", "\\[").replace("]", "\\]")},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": _uri(name)}, "region": region}}],
    }


def sarif(found: Mapping[str, Sequence[Diagnostic]], is_complete: bool) -> dict[str, Any]:
    results = [_result(name, diagnostic) for name, diagnostics in found.items() for diagnostic in diagnostics]
    rules = [{"id": code} for code in sorted({result["ruleId"] for result in results})]
    run = {
        "tool": {"driver": {"name": "mirls", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": is_complete}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
