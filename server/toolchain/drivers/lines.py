"""Gives a `.ll` file without debug information its own lines as locations."""

from __future__ import annotations

import re

from ....ir.llvm.module import Module
from ....ir.llvm.names import split_comment


def with_line_numbers(text: str, file: str) -> str:
    """Every line stays where it was. A module that has locations keeps those."""
    module = Module([text])
    if "!llvm.dbg.cu" in module.metadata.ids:
        return text
    lines, nodes = text.split("\n"), list[str]()
    first = 1 + max((int(name[1:]) for name in module.metadata.ids if name[1:].isdecimal()), default=0)

    def node(content: str) -> str:
        nodes.append(f"!{first + len(nodes)} = {content}")
        return f"!{first + len(nodes) - 1}"

    name = re.sub(r'[\\"]', lambda match: f"\\{ord(match[0]):02X}", file)
    source = node(f'!DIFile(filename: "{name}", directory: ".")')
    unit = node(f"distinct !DICompileUnit(language: DW_LANG_C, file: {source}, emissionKind: LineTablesOnly)")
    kind = node("!DISubroutineType(types: !{})")
    for definition in module.definitions():
        if len(definition.rows) == 1:
            continue
        scope = node(
            f'distinct !DISubprogram(name: "{re.sub(r"[^-.$A-Za-z0-9_]", "_", definition.name)}", '
            f"scope: {source}, file: {source}, line: {definition.row + 1}, type: {kind}, "
            f"spFlags: DISPFlagDefinition, unit: {unit})"
        )
        for instruction in definition.instructions():
            row = instruction.row + instruction.text.count("\n")
            code = split_comment(lines[row])[0].rstrip()
            column = len(instruction.text) - len(instruction.text.lstrip()) + 1
            place = node(f"!DILocation(line: {instruction.row + 1}, column: {column}, scope: {scope})")
            end = len(code) - (row == definition.rows[-1] and code.endswith("}"))
            lines[row] = f"{code[:end]}, !dbg {place} {code[end:]}"
        head = definition.text[: definition.attribute_span[1]]
        row, column = definition.row + head.count("\n"), len(head.rpartition("\n")[2])
        lines[row] = f"{lines[row][:column]}!dbg {scope} {lines[row][column:]}"
    if not any("Debug Info Version" in module.metadata.text(name) for name in module.metadata.ids):
        # A second list of the same name adds to the first.
        version = node('!{i32 2, !"Debug Info Version", i32 3}')
        nodes.append(f"!llvm.module.flags = !{{{version}}}")
    return "\n".join([*lines, *nodes, f"!llvm.dbg.cu = !{{{unit}}}", ""])
