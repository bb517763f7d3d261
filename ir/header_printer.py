"""Brings the YAML keys that refer to blocks and instructions up to date with a changed body."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from .instr import MachineInstr
from .model import MachineFunction
from .section import Section

# Their entries find a call by its block and its offset in it.
_CALL_KEYS = ("callSites", "calledGlobals")


def updated_keys(
    section: Section, original: MachineFunction, function: MachineFunction, numbers: Mapping[int, int]
) -> dict[range, list[str]]:
    """New lines for each run of rows that no longer holds."""
    header = section.header
    new: dict[str, list[str]] = {}
    tables = {index: [numbers.get(i, i) for i in ids] for index, ids in function.jump_tables.items()}
    if tables != original.jump_tables:
        new["jumpTable"] = list(_jump_tables(header.text("jumpTable", "kind"), tables))
    for key in _CALL_KEYS:
        records = header.records(key)
        if records and (moved := _moved_calls(records, original, function)) != records:
            new[key] = [f"{key}:", *(f"  - {_flow(call)}" for call in moved)] if moved else [f"{key}: []"]
    replacements = {}
    for key, lines in new.items():
        rows = header.spans[key]
        comments = [
            line.rstrip("\r\n") for row in rows if (line := section.lines[row]).lstrip().startswith("#")
        ]
        replacements[rows] = lines + comments
    return replacements


def _jump_tables(kind: str, tables: Mapping[int, list[int]]) -> Iterator[str]:
    yield from ("jumpTable:", f"  kind:            {kind}", "  entries:")
    for index, numbers in tables.items():
        yield f"    - id:              {index}"
        yield f"      blocks:          [ {', '.join(repr(f'%bb.{number}') for number in numbers)} ]"


def _places(function: MachineFunction) -> Iterator[tuple[tuple[str, str], MachineInstr]]:
    """llc reads `bb` as a block's place in the layout, whatever its name."""
    for place, block in enumerate(function):
        members = (member for mi in block.instrs for member in (mi, *mi.bundled))
        for offset, mi in enumerate(members):
            yield (str(place), str(offset)), mi


def _moved_calls(
    records: list[dict[str, Any]], original: MachineFunction, function: MachineFunction
) -> list[dict[str, Any]]:
    line_at = {place: mi.line for place, mi in _places(original)}
    places_of = defaultdict(list)
    for place, mi in _places(function):
        if mi.is_call and not mi.bundled:
            places_of[mi.line].append(place)
    return [
        {**record, "bb": block, "offset": offset}
        for record in records
        for block, offset in places_of[line_at.get((str(record.get("bb")), str(record.get("offset"))))]
    ]


def _flow(value: Any) -> str:
    """On one line, quoting what llc quotes."""
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key}: {_flow(item)}' for key, item in value.items())} }}"
    if isinstance(value, list):
        return f"[ {', '.join(map(_flow, value))} ]" if value else "[]"
    return str(value) if re.fullmatch(r"\w+", value) else "'{}'".format(value.replace("'", "''"))
