"""The structure of a file: its symbols and what can be folded."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ....ir.llvm.blocks import IRDefinition
from ....ir.llvm.names import spelled
from ....ir.syntax.blocks import bundles
from ....ir.text.document import Document, Position
from ....ir.text.ir_document import IRSection
from ....ir.text.section import Section
from ...ranges import Range
from ...workspace.snapshot import Snapshot
from .sections import blocks_of, per_section


class Node(NamedTuple):
    name: str
    kind: str
    """module, pass, function, block, declaration or variable."""
    range: Range
    selection: Range
    children: Sequence[Node] = ()


class Fold(NamedTuple):
    first: int
    last: int
    is_comment: bool = False


def _trimmed(section: Section, rows: range) -> range:
    """Without the blank lines at its end."""
    stop = rows.stop
    while stop > rows.start + 1 and not section.lines[stop - 1].strip():
        stop -= 1
    return range(rows.start, stop)


def range_of(section: Section, start: int, rows: range) -> Range:
    last = _trimmed(section, rows)[-1]
    width = len(section.lines[last].rstrip("\r\n"))
    return Range(Position(start + rows.start, 0), Position(start + last, width))


def _node(section: Section, start: int, name: str, kind: str, rows: range, title: int) -> Node:
    return Node(name, kind, range_of(section, start, rows), range_of(section, start, range(title, title + 1)))


def _ir_blocks(function: IRDefinition) -> Iterator[tuple[str, range]]:
    """Each block's name and rows. The closing brace's line is left out, unless the block starts on it."""
    rows = [block.row for block in function.blocks]
    for block, stop in zip(function.blocks, [*rows[1:], function.rows[-1]], strict=False):
        yield block.name, range(block.row, max(stop, block.row + 1))


def _ir_nodes(section: Section, start: int, with_declarations: bool) -> Iterator[Node]:
    for name, row, keyword in section.module.globals:
        title, function = f"@{spelled(name)}", section.module.definition(name)
        if function and function.row == row:
            blocks = (
                (spelled(name) if name else "(unlabelled)", rows) for name, rows in _ir_blocks(function)
            )
            children = [_node(section, start, name, "block", rows, rows.start) for name, rows in blocks]
            yield _node(section, start, title, "function", function.rows, row)._replace(children=children)
        elif with_declarations:
            yield _node(
                section, start, title, "declaration" if keyword else "variable", range(row, row + 1), row
            )


def _section_node(document: Document, section: Section) -> Node:
    start, everything = document.start_of(section), range(len(section.lines))
    if section.is_module:
        functions = [node._replace(children=()) for node in _ir_nodes(section, start, False)]
        return _node(section, start, "IR module", "module", everything, 0)._replace(children=functions)
    blocks = [
        Node(
            label.text,
            "block",
            range_of(section, start, rows),
            Range.on_line(start + rows.start, *label[1:3]),
        )
        for _, label, rows in blocks_of(section)
    ]
    title = section.header.spans.get("name", everything).start
    name = section.name.strip() or "(unnamed)"
    return _node(section, start, name, "function", everything, title)._replace(children=blocks)


def document_symbols(snapshot: Snapshot) -> Iterator[Node]:
    """In a dump, each run of functions that were printed at the same point stands under that banner."""
    document = snapshot.document
    if document.is_ir:
        yield from (node for section in document.sections for node in _ir_nodes(section, 0, True))
        return
    sections = (section for section in document.sections if section.is_module or section.is_function)
    for banner, run in groupby(sections, key=lambda section: section.banner):
        if banner:
            nodes = [_section_node(document, section) for section in run]
            yield Node(
                banner, "pass", Range(nodes[0].range.start, nodes[-1].range.end), nodes[0].selection, nodes
            )
        else:
            yield from (_section_node(document, section) for section in run)


def _runs(rows: list[int]) -> Iterator[range]:
    for _, pairs in groupby(enumerate(rows), key=lambda pair: pair[1] - pair[0]):
        run = [row for _, row in pairs]
        yield range(run[0], run[-1] + 1)


@per_section
def _folds(section: Section) -> list[Fold]:
    lines = section.lines
    is_ir = isinstance(section, IRSection)
    regions = [range(len(lines))] if (section.is_module and not is_ir) or section.is_function else []
    if section.is_module:
        for function in section.module.definitions():
            regions += (
                function.rows,
                *(rows for _, rows in _ir_blocks(function) if ":" in lines[rows.start]),
            )
        regions += _runs([row for row, line in enumerate(lines) if line[0] == "!"])
    else:
        regions += (rows for key, rows in section.header.spans.items())
        regions.append(range(max(section.body_rows.start - 1, 0), section.body_rows.stop))
        for block in blocks_of(section):
            regions.append(block.rows)
            if "{" in "".join(lines[block.rows.start : block.rows.stop]):
                regions += bundles(lines, block.rows)
    folds = [Fold(rows.start, _trimmed(section, rows)[-1]) for rows in regions if len(rows) > 1]
    marks = ";" if is_ir else (";", "#")
    comments = _runs([row for row, line in enumerate(lines) if line.lstrip().startswith(marks)])
    folds += (Fold(rows.start, rows[-1], is_comment=True) for rows in comments)
    # An editor shows one fold for a line: keep the largest.
    by_line = {fold.first: fold for fold in sorted(folds) if fold.last > fold.first}
    return list(by_line.values())


def folding_ranges(snapshot: Snapshot) -> list[Fold]:
    sections = zip(snapshot.document.sections, snapshot.document.starts, strict=True)
    return [Fold(start + f.first, start + f.last, f.is_comment) for s, start in sections for f in _folds(s)]
