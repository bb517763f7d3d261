"""Selects that take two instructions: each zeroes one arm, and an `or` joins them.

Zicond, LoongArch and MIPS R6 select this way. Counted as two, one would go to a neighbouring condition.
"""

from __future__ import annotations

import re

from .state import Site, State

_HALF = re.compile(r"czero[._](?:eq|ne)z|vt[._]maskcn?|(?:mask|sel)(?:eq|ne)z(?:64|_mmr6)?", re.IGNORECASE)
_TESTED = re.compile(r", (?:[a-z]+ )*([$%]?\w+)")


def _tested(line: str) -> str:
    """The last of its three operands."""
    return "".join(_TESTED.findall(line.partition(", debug-location")[0].partition("#")[0])[-1:])


def _sets(register: str, text: str) -> bool:
    name = re.escape(register)
    return bool(re.search(rf"{name} = |^\s+[\w.]+\s+{name},", text, re.MULTILINE))


def join_halves(state: State) -> None:
    """Leaves one site for each pair."""
    waiting: dict[object, Site] = {}
    sites = []
    for site in state.sites:
        if _HALF.fullmatch(site.opcode):
            register = _tested(state.line_at(site.offset))
            first = waiting.pop(key := (site.label, site.at, register), None)
            is_opposite = first and first.opcode != site.opcode
            if first and is_opposite and not _sets(register, state.text[first.offset : site.offset]):
                first.second_half = site.offset
                continue
            waiting[key] = site
        sites.append(site)
    state.sites = sites
