"""Hovers on the names of LLVM IR, in a `.ll` file or in a MIR file's module."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ....ir.llvm.blocks import IRDefinition
from ....ir.llvm.module import Module
from ....ir.llvm.names import spelled, split_comment
from ....ir.llvm.operations import split_instruction
from ....ir.llvm.types import result_type
from ....ir.text.document import Document, Position
from ...explain.wording.text import escape_markdown
from ...printable import printable
from ...ranges import Hover
from .navigation import defining_places
from .search import Place, place_at
from .symbols import Space

_LONGEST_CODE = 1200
_MOST_LISTED = 8


def _fenced(code: str) -> str:
    code = printable(code[:_LONGEST_CODE] + "…" * (len(code) > _LONGEST_CODE))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}llvm\n{code}\n{fence}"


def _code(text: str) -> str:
    return escape_markdown(printable(text)) if "`" in text else f"`{printable(text)}`"


def _listed(items: Sequence[str]) -> str:
    more = len(items) - _MOST_LISTED
    return ", ".join(items[:_MOST_LISTED]) + f" and {more} more" * (more > 0)


def about_ir_name(document: Document, position: Position) -> Hover | None:
    place = place_at(document, position)
    if not (place and place.section.is_module and position.column < place.mention.end):
        return None
    if place.symbol.space is Space.IR_LOCAL:
        function = place.section.module.definition(place.symbol.owner)
        paragraphs = list(_about_local(function, place)) if function else []
    else:
        paragraphs = list(_about_shared(document, place))
    return Hover("\n\n".join(paragraphs), place.range) if paragraphs else None


def _about_local(function: IRDefinition, place: Place) -> Iterator[str]:
    name, start = place.symbol.name, place.line - place.row
    title = f"**{_code(f'%{spelled(name)}')}**"
    parameters = function.typed_parameters
    if made := function.values.get(name):
        type_, block = result_type(made.operation), function.block_at(made.offset)
        where = f" in {_code(f'%{spelled(block.name)}')}" if block and block.name else ""
        yield f"{title}{f': {_code(type_)}' * bool(type_)}, defined{where} on line {start + made.row + 1}"
        if made.row != place.row:
            yield _fenced(split_instruction(made.text)[0])
    elif block := function.block_named.get(name):
        yield f"{title}: {'the entry block' if block is function.blocks[0] else 'a block'}"
        for word, names in (("From", function.predecessors[name]), ("To", block.successors)):
            if names:
                yield f"{word} {_listed([_code(f'%{spelled(n)}') for n in dict.fromkeys(names) if n])}"
        return
    elif found := [(n, parameter) for n, parameter in enumerate(parameters, 1) if parameter.name == name]:
        number, parameter = found[0]
        yield f"{title}: {_code(' '.join([parameter.type, *parameter.attributes]))}, parameter {number}"
    else:
        return
    likely = (i for i in function.instructions() if name in i.text or "\\" in i.text)
    users = [str(start + user.row + 1) for user in likely if name in user.operation.uses]
    yield f"Used on line{'s' * (len(users) > 1)} {_listed(users)}." if users else "No instruction uses it."


def _about_shared(document: Document, place: Place) -> Iterator[str]:
    """The hover on a name of the whole module: a global, a type, an attribute group or a metadata node."""
    module, symbol = place.section.module, place.symbol
    homes = [home for home in defining_places(document, place) if home.section is place.section]
    if symbol.space is Space.METADATA:
        yield from _about_location(module, str(symbol))
    if symbol.space is Space.ATTRIBUTES and homes:
        yield _fenced(f"attributes {symbol} = {{ {' '.join(module.attribute_group(str(symbol)).split())} }}")
    elif homes and homes[0].row != place.row:
        line = split_comment(place.section.lines[homes[0].row])[0].strip()
        yield _fenced(line.removesuffix("{").rstrip() if line.startswith("define") else line)
        if symbol.space is Space.GLOBAL:
            groups = re.findall(r"(?<=\s)#\d+\b", line) if not line.startswith("@") else []
            if attributes := " ".join(" ".join(map(module.attribute_group, groups)).split()):
                yield _code(attributes[:_LONGEST_CODE])


def _about_location(module: Module, node: str) -> Iterator[str]:
    if module.metadata.text(node).startswith("!DILocation"):
        for index, ((file, line, column), _, function, _) in enumerate(module.frames(node)[:_MOST_LISTED]):
            within = f" in {_code(function)}" if function else ""
            yield f"{'Inlined at ' * bool(index)}{_code(f'{file}:{line}:{column}')}{within}"
