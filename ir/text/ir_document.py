"""A `.ll` file as a document: one section that is all module, with the features of a MIR file's module."""

from __future__ import annotations

import re
from functools import cached_property

from .document import Document, Position, edited_lines
from .section import Section

_FLEX = re.compile(r"\n%%[ \t]*\r?\n")


class IRSection(Section):
    @property
    def is_module(self) -> bool:
        return True


class IRDocument(Document):
    is_ir = True

    @classmethod
    def parse(cls, text: str) -> IRDocument:
        return cls([IRSection(text)] * bool(text))

    @cached_property
    def module_section(self) -> Section | None:
        return self.sections[0] if self.sections else None

    @property
    def is_mir(self) -> bool:
        return False

    def edit(self, start: Position, end: Position, text: str) -> IRDocument:
        lines = list(self.sections[0].lines) if self.sections else []
        place, new = edited_lines(lines, 0, start, end, text)
        lines[place] = new
        return IRDocument([IRSection(tuple(lines))] * bool(lines))

    def replaced(self, text: str) -> IRDocument:
        return self.parse(text)


def read_ll(text: str) -> Document:
    """Dumps are often saved as `.ll` too. A single dump of IR is a module with a comment on top.

    C++ scanners for flex have the extension as well. They give a document that is neither IR nor MIR.
    """
    if _FLEX.search(text):
        return Document.parse(text)
    if "*** IR Dump" in text or "# Machine code for" in text:
        document = Document.parse(text)
        dumps = [section for section in document.sections if section.is_dump]
        if len(dumps) > 1 or (dumps and not dumps[0].text.startswith(";")):
            return document
    return IRDocument.parse(text)
