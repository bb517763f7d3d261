"""Text with code and links to lines, and its plain and Markdown forms."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from ...printable import printable

_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$]|(?<=\w):(?=//)")


class Span(NamedTuple):
    text: str
    code: bool = False
    line: int | None = None
    """The line of the file that it links to, counted from 0."""


Text = tuple[Span, ...]


def words(text: str) -> Text:
    return (Span(text),)


def join(parts: Iterable[Text], separator: str) -> Text:
    return tuple(span for index, part in enumerate(parts) for span in (*words(separator)[: index > 0], *part))


def capitalized(text: Text) -> Text:
    """Names from the file keep their case."""
    if not text or text[0].code or text[0].line is not None or text[0].text.startswith("bb."):
        return text
    return (text[0]._replace(text=text[0].text[:1].upper() + text[0].text[1:]), *text[1:])


def plain(text: Text) -> str:
    return printable("".join([f"`{span.text}`" if span.code else span.text for span in text]))


def bare(text: Text) -> str:
    """For where backticks would be shown as they are."""
    return printable("".join(span.text for span in text))


def escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(text))


def _code_span(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " * (len(fence) > 1)
    return f"{fence}{padding}{printable(text)}{padding}{fence}"


def markdown(text: Text, uri: str = "") -> str:
    """Links need the file's URI."""
    target = quote(uri, safe="%/:@")
    parts = []
    for span in text:
        shown = _code_span(span.text) if span.code else escape_markdown(span.text)
        parts.append(f"[{shown}]({target}#L{span.line + 1})" if uri and span.line is not None else shown)
    return "".join(parts)
