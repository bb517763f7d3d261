"""Semantic tokens: for a range, for a whole file, and as changes to the last whole answer."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from lsprotocol import types

from ...ir.text.section import Section
from ..features.language.flow import backend_of
from ..features.language.semantic_tokens import MODIFIERS, TYPES, tokens_by_line
from .core import Server
from .files import OpenFile
from .session import refusal

_LEGEND = types.SemanticTokensLegend(list(TYPES), list(MODIFIERS))
_TYPE_NUMBERS = {name: number for number, name in enumerate(TYPES)}
_LINES_A_STEP = 200


class _EncodedLines(NamedTuple):
    """The encoded tokens of some lines. The first token's line is left to whoever joins runs."""

    first: int
    last: int
    data: list[int]


class _Answer(NamedTuple):
    id: str
    data: list[int]
    sections: dict[tuple[Section, object], _EncodedLines]
    """With lines counted from the section's start, so that they outlast edits elsewhere."""


def _encode(file: OpenFile, first: int, last: int) -> _EncodedLines:
    positions, data, lines = file.positions, list[int](), list[int]()
    for line, tokens in tokens_by_line(file.snapshot, first, last):
        text, step, previous = file.document.line(line), line - lines[-1] if lines else 0, 0
        is_ascii = text.isascii()
        for start, end, type_, modifiers in tokens:
            if not is_ascii:
                start, end = positions.units(text[:start]), positions.units(text[:end])
            data += step, start - previous, end - start, _TYPE_NUMBERS[type_], modifiers
            step, previous = 0, start
        lines.append(line)
    return _EncodedLines(lines[0], lines[-1], data) if lines else _EncodedLines(0, 0, [])


def _joined(runs: Iterable[_EncodedLines], origin: int = 0) -> _EncodedLines:
    """One run from line `origin`, with lines counted from there."""
    data, first, line = list[int](), None, origin
    for run in (run for run in runs if run.data):
        data += run.data
        data[-len(run.data)] = run.first - line
        first, line = run.first if first is None else first, run.last
    return _EncodedLines((first or origin) - origin, line - origin, data)


def _difference(old: list[int], new: list[int]) -> list[types.SemanticTokensEdit]:
    """One edit between the common start and end, which are found in strides of whole tokens."""
    start, tail, shortest = 0, 0, min(len(old), len(new))
    for stride in (5000, 5):
        while start + stride <= shortest and old[start : start + stride] == new[start : start + stride]:
            start += stride
    for stride in (5000, 5):
        while start + tail + stride <= shortest:
            if old[-tail - stride : len(old) - tail] != new[-tail - stride : len(new) - tail]:
                break
            tail += stride
    removed, added = len(old) - start - tail, new[start : len(new) - tail]
    return [types.SemanticTokensEdit(start, removed, added)] if removed or added else []


def register(server: Server) -> None:
    answers: dict[str, _Answer] = {}
    ids = map(str, count())

    async def answer(file: OpenFile) -> _Answer:
        """Gives way to other requests between steps, and gives up at an edit."""
        for uri in answers.keys() - server.files.keys():
            del answers[uri]
        snapshot, runs = file.snapshot, []
        known = answers.setdefault(file.uri, _Answer("", [], {})).sections
        current: dict[tuple[Section, object], _EncodedLines] = {}
        document = snapshot.document
        for section in document.sections if document.is_ir else document.functions():
            start = snapshot.document.start_of(section)
            backend = None if document.is_ir else backend_of(snapshot.function(section))
            key, stop = (section, backend), start + len(section.lines)
            if key not in known:
                steps = []
                for first in range(start, stop, _LINES_A_STEP):
                    steps.append(_encode(file, first, min(first + _LINES_A_STEP, stop) - 1))
                    await asyncio.sleep(0)
                    if file.document is not snapshot.document:
                        raise refusal("The file has changed.", types.LSPErrorCodes.ContentModified)
                known[key] = _joined(steps, start)
            run = current[key] = known[key]
            runs.append(_EncodedLines(start + run.first, start + run.last, run.data))
        answers[file.uri] = _Answer(next(ids), _joined(runs).data, current)
        return answers[file.uri]

    @server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, _LEGEND)
    async def _full(params: types.SemanticTokensParams) -> types.SemanticTokens | None:
        if (file := server.file(params.text_document.uri)) is None:
            return None
        new = await answer(file)
        return types.SemanticTokens(new.data, new.id)

    @server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL_DELTA, _LEGEND)
    async def _delta(
        params: types.SemanticTokensDeltaParams,
    ) -> types.SemanticTokens | types.SemanticTokensDelta | None:
        if (file := server.file(params.text_document.uri)) is None:
            return None
        old, new = answers.get(file.uri), await answer(file)
        if old is None or old.id != params.previous_result_id:
            return types.SemanticTokens(new.data, new.id)
        return types.SemanticTokensDelta(_difference(old.data, new.data), new.id)

    @server.feature(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_RANGE, _LEGEND)
    def _range(params: types.SemanticTokensRangeParams) -> types.SemanticTokens | None:
        if (file := server.file(params.text_document.uri)) is None:
            return None
        return types.SemanticTokens(
            _joined([_encode(file, params.range.start.line, params.range.end.line)]).data
        )
