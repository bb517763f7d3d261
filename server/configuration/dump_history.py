"""How the dumps of one function follow each other in llc's output."""

from __future__ import annotations

import re
from functools import lru_cache

from ...ir.text.document import Document
from ...ir.text.dump_reader import DumpSection
from ...passes.framework.base import IfConversionPass
from ...passes.framework.registry import PASSES


def neighbours(document: Document, section: DumpSection) -> tuple[list[DumpSection], list[DumpSection]]:
    """The function's earlier dumps and its later ones, each from the nearest on."""
    dumps, place = document.dumps_of[section.name], document.dump_places[section]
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
    dumps, place = document.dumps_of[section.name], document.dump_places[section]
    banners = section.idle_passes + [dump.banner for dump in dumps[place + 1 : place + 2]]
    names = tuple([name for banner in banners if (name := _if_conversion_pass(banner, "After"))])
    return names if names or len(dumps) > 1 or section.banner != "Dump" else None
