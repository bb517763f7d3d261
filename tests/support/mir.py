"""Small MIR texts, and the ways in which tests look at them."""

import sys
from pathlib import Path

from mirls.ir.text.document import Document
from mirls.server.configuration.config import parse_options
from mirls.server.explain.explanation import explanations
from mirls.server.workspace.snapshot import Snapshot

ROOT = Path(__file__).parents[2]
EXAMPLE = (ROOT / "examples" / "steer.mir").read_text()
MIRLS = [sys.executable, "-m", "mirls"]


def snapshot_of(text, *flags):
    return Snapshot(Document.parse(text), parse_options(flags).options)


def explain(text, *flags):
    snapshot = snapshot_of(text, *flags)
    return [e for analysis in snapshot.functions() for e in explanations(snapshot, analysis)]


def line_of(text, needle, nth=0):
    """Counted from 0."""
    return [number for number, line in enumerate(text.splitlines()) if needle in line][nth]


def apply_edits(text, edits):
    document = Document.parse(text)
    for edit in sorted(edits, reverse=True):
        document = document.edit(*edit.range, edit.text)
    return document.text


def apply_line_edits(text, edits):
    """Pairs of a line, counted from 0, and its new text or None."""
    lines, changes = text.split("\n"), dict(edits)
    changed = (changes.get(number, line) for number, line in enumerate(lines))
    return "\n".join(line for line in changed if line is not None)
