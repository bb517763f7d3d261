"""Line edits that change a function's attributes in the embedded IR module."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from ....ir.llvm.attributes import IRFunction, with_value, without_keyword
from ....ir.llvm.module import Module
from ....ir.text.document import Document


def attribute_edits(
    document: Document, function: str, changes: Mapping[str, str | None]
) -> tuple[tuple[int, str], ...]:
    """A value replaces that of a string attribute. An empty one adds a keyword, and None removes it.

    An attribute group may be shared, so its other functions change too.
    """
    section = document.module_section
    site = section and section.module.attribute_site(function)
    if not section or not site:
        return ()
    columns = {site.line: site.column} | dict.fromkeys(site.group_lines, 0)
    edits = []
    for row, column in columns.items():
        line = document.start_of(section) + row
        old = document.line(line)
        tail = _changed(old[column:], tuple(changes.items()), is_definition=row == site.line)
        if old[:column] + tail != old:
            edits.append((line, old[:column] + tail))
    return tuple(edits)


@lru_cache(maxsize=64)
def _changed(text: str, changes: tuple[tuple[str, str | None], ...], is_definition: bool) -> str:
    """Every branch of a function asks for the same ones."""
    for name, value in changes:
        if value:
            text = with_value(text, name, value)
        elif value is None:
            text = without_keyword(text, name)
        elif is_definition:
            text = f" {name}{text}"
    return text


def attributes_after(document: Document, function: str, edits: Mapping[int, str]) -> IRFunction:
    """Read back from the edited lines, without indexing the whole module again."""
    section = document.module_section
    site = section and section.module.attribute_site(function)
    if not section or not site:
        return IRFunction()
    lines = (document.start_of(section) + row for row in site.excerpt)
    excerpt = Module([f"{edits.get(line, document.line(line))}\n" for line in lines])
    return replace(section.module.function(function), attributes=excerpt.function(function).attributes)
