"""Brings the YAML keys that refer to blocks, instructions and registers up to date with a changed body."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from ..model.function import MachineFunction
from ..model.instr import PHI, MachineInstr
from ..model.virtual_registers import spelled_class
from ..model.yaml_text import LOADER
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
            new[key] = [f"{key}:", *(f"  - {flow(call)}" for call in moved)] if moved else [f"{key}: []"]
    replacements = {}
    for key, lines in new.items():
        rows = header.spans[key]
        comments = [
            line.rstrip("\r\n") for row in rows if (line := section.lines[row]).lstrip().startswith("#")
        ]
        replacements[rows] = [" " * section.margin + line for line in lines] + comments
    return replacements | _updated_for_ssa(section, original, function)


def _updated_for_ssa(
    section: Section, original: MachineFunction, function: MachineFunction
) -> dict[range, list[str]]:
    """A pass spells out the class wherever it defines a new virtual register, or has narrowed one."""
    if not function.has_virtual_registers:
        return {}
    header, replacements = section.header, {}
    changed = [mi for block in function for mi in block.instrs if mi.text is None]
    if any(mi.has(PHI) for mi in changed) and header.flag("noPhis"):
        row = header.spans["noPhis"].start
        replacements[range(row, row + 1)] = [
            re.sub(r"(: *)\S+", r"\1false", section.lines[row], count=1).rstrip()
        ]
    classes = {op.reg[1:]: name for mi in changed for op in mi.operands if (name := spelled_class(op))}
    if classes and header.records("registers"):
        rows = header.spans["registers"]
        old = {op.reg[1:] for block in original for mi in block.instrs for op in mi.operands if op.is_virtual}
        replacements[rows] = _registers([section.lines[row].rstrip("\r\n") for row in rows], classes, old)
    return replacements


def _registers(lines: list[str], classes: dict[str, str], old: set[str]) -> list[str]:
    """Changes each class in its place, and adds the new registers if the list has an entry to a line."""
    root = yaml.compose("\n".join(lines), LOADER)
    assert root
    ((_, listed),) = root.value
    for entry in reversed(listed.value):
        fields = {key.value: value for key, value in entry.value} if entry.id == "mapping" else {}
        node, name = fields.get("class"), classes.pop(str(fields["id"].value), "") if "id" in fields else ""
        if node and name and name != node.value:
            start, end = node.start_mark, node.end_mark
            lines[start.line] = lines[start.line][: start.column] + name + lines[start.line][end.column :]
    if listed.flow_style:
        return lines
    last = max(row for row, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#"))
    rest = ", preferred-register: '', flags: [  ]" if "flags:" in lines[last] else ""
    indent = " " * listed.start_mark.column
    new = sorted((id_ for id_ in classes if id_.isdecimal() and id_ not in old), key=int)
    lines[last + 1 : last + 1] = [f"{indent}- {{ id: {id_}, class: {classes[id_]}{rest} }}" for id_ in new]
    return lines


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


def flow(value: Any) -> str:
    """On one line, quoting what llc quotes."""
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key}: {flow(item)}' for key, item in value.items())} }}"
    if isinstance(value, list):
        return f"[ {', '.join(map(flow, value))} ]" if value else "[]"
    return str(value) if re.fullmatch(r"\w+", value) else "'{}'".format(value.replace("'", "''"))
