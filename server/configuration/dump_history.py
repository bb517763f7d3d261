"""How the dumps of one function follow each other in llc's output."""

from __future__ import annotations

import re
from functools import lru_cache

from ...ir.target.triple import parse_triple
from ...ir.text.document import Document
from ...ir.text.dump_reader import DumpSection
from ...passes.framework.base import IfConversionPass
from ...passes.framework.registry import PASSES
from ...passes.hooks.table import selects_of


def neighbours(document: Document, section: DumpSection) -> tuple[list[DumpSection], list[DumpSection]]:
    """The function's earlier dumps and its later ones, each from the nearest on."""
    dumps, place = document.dumps_of[section.name], document.dump_places[section]
    return dumps[:place][::-1], dumps[place + 1 :]


@lru_cache(maxsize=1024)
def _if_conversion_pass(banner: str, when: str) -> str | None:
    match = re.fullmatch(rf"{when} .* \(([-\w]+)\)", banner)
    found = PASSES.get(match[1]) if match and match[1] in PASSES.built_in else None
    return found.name if found and issubclass(found, IfConversionPass) else None


def _has_work(name: str, document: Document, section: DumpSection) -> bool:
    """Every function passes through `finalize-isel`, but only one with a select gets a verdict there."""
    found = PASSES.get(name)
    if not (found and issubclass(found, IfConversionPass) and found.expands_selects):
        return True
    text, triple = section.text, parse_triple(document.module.triple or document.inferred_triple)
    return bool(triple and any(opcode in text for opcode in selects_of(triple.backend_name)))


def passes_after(document: Document, section: DumpSection) -> tuple[str, ...] | None:
    """The if-conversion passes that ran on just this state. None for a lone dump that does not say."""
    if (name := _if_conversion_pass(section.banner, "Before")) and _has_work(name, document, section):
        return (name,)
    dumps, place = document.dumps_of[section.name], document.dump_places[section]
    banners = section.idle_passes + [dump.banner for dump in dumps[place + 1 : place + 2]]
    ran = (_if_conversion_pass(banner, "After") for banner in banners)
    names = tuple([name for name in ran if name and _has_work(name, document, section)])
    return names if names or len(dumps) > 1 or section.banner != "Dump" else None
