"""Messages in the style of a compiler's: a place, an excerpt, a caret, and colour on a terminal."""

import os
import sys
import textwrap
from collections.abc import Iterator
from functools import lru_cache

from ...ir.text.document import Document
from ..printable import printable
from ..ranges import Range

_STYLES = {
    "bold": "1",
    "dim": "2",
    "error": "1;31",
    "converted": "1;32",
    "kept": "1;33",
    "warning": "1;33",
    "note": "1;36",
}
_WIDTH = 100
_LONGEST_EXCERPT = 160


def paint(text: str, style: str) -> str:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{_STYLES.get(style, _STYLES['note'])}m{text}\x1b[0m" if coloured else text


def place(name: str, at: Range) -> str:
    return paint(f"{printable(name)}:{at.start.line + 1}:{at.start.column + 1}:", "bold")


def excerpt(document: Document, at: Range, style: str, gutter: int) -> Iterator[str]:
    text, start = printable(document.line(at.start.line)).replace("\t", " "), at.start.column
    skipped = max(start - _LONGEST_EXCERPT // 2, 0) if len(text) > _LONGEST_EXCERPT else 0
    shown = text[skipped : skipped + _LONGEST_EXCERPT]
    width = max(min(at.end.column - skipped, len(shown)) - (start - skipped), 1)
    yield (
        paint(f"{at.start.line + 1:{gutter}} | ", "dim") + shown + "..." * (skipped + len(shown) < len(text))
    )
    yield paint(f"{'':{gutter}} | ", "dim") + " " * (start - skipped) + paint("^" + "~" * (width - 1), style)


@lru_cache(maxsize=256)
def _wrapped(lead: str, body: str) -> str:
    """Most remarks fit on a line, or are said of many branches."""
    if len(lead) + len(body) <= _WIDTH and body.isprintable() and body[-1:].strip():
        return lead + body
    return textwrap.fill(
        body,
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
        break_long_words=False,
    )


def remark(label: str, text: str, gutter: int) -> str:
    """A wrapped paragraph under an excerpt."""
    lead = f"{'':{gutter}} = "
    body = f"{label}: {text}" if label else text
    wrapped = _wrapped(lead, body)
    return wrapped.replace(f"{label}:", paint(f"{label}:", "bold"), 1) if label else wrapped
