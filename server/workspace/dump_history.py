"""How the dumps of one function follow each other in llc's output."""

from __future__ import annotations

import re
from bisect import bisect_left
from functools import lru_cache

from ...ir.text.document import Document
from ...ir.text.dump_reader import DumpSection
from ...passes.framework.base import IfConversionPass
from ...passes.framework.registry import PASSES


@lru_cache(maxsize=2)
def _by_function(document: Document) -> dict[str, list[DumpSection]]:
    dumps: dict[str, list[DumpSection]] = {}
    for section in document.sections:
        if isinstance(section, DumpSection):
            dumps.setdefault(section.name, []).append(section)
    return dumps


def neighbours(document: Document, section: DumpSection) -> tuple[list[DumpSection], list[DumpSection]]:
    """The function's earlier dumps and its later ones, each from the nearest on."""
    dumps = _by_function(document)[section.name]
    place = bisect_left(dumps, document.start_of(section), key=document.start_of)
    return dumps[:place][::-1], dumps[place + 1 :]


@lru_cache(maxsize=1024)
def _if_conversion_pass(banner: str, when: str) -> str | None:
    match = re.fullmatch(rf"{when} .* \(([-\w]+)\)", banner)
    found = PASSES.get(match[1]) if match and match[1] in PASSES.built_in else None
    return found.name if found and issubclass(found, IfConversionPass) else None


def passes_after(document: Document, section: DumpSection) -> tuple[str, ...] | None:
    """The if-conversion passes that ran on just this state. None for a lone dump that does not say."""
    if name := _if_conversion_pass(section.banner, "Before"):
        return (name,)
    earlier, later = neighbours(document, section)
    banners = [*section.idle_passes, *(dump.banner for dump in later[:1])]
    names = tuple(filter(None, (_if_conversion_pass(banner, "After") for banner in banners)))
    return names if names or earlier or later or section.banner != "Dump" else None
