"""Hovers, inlay hints and code actions in a source file."""

from __future__ import annotations

import asyncio
import re
from contextlib import suppress

from lsprotocol import types

from ....ir.text.document import Position
from ...errors import InputError
from ...explain.wording.text import escape_markdown
from ...features.llc_answers import explained, for_editor
from ...features.source import conditions, hover
from ...features.source.jobs import Forms
from ...features.source.text import changed_part
from ...features.source.tracing import Copy, Tracing
from ...journeys.model import Form, Trial
from ...journeys.report import aim
from ...printable import printable
from ...ranges import Range, TextEdit
from .file import OpenSource

_LOOKS_CONDITIONAL = re.compile(r"\b(if|while|for|switch|match|select|br)\b|\?|&&|\|\|")
_MOST_NEIGHBOURS = 4
_UNCHANGEABLE = (Form.GONE, Form.UNKNOWN, Form.CHAINED)


async def groups_at(source: OpenSource, tracing: Tracing, forms: Forms, at: Position) -> list[list[Copy]]:
    """The conditions of a line, the nearest first, each with its copies. The first copies have journeys."""
    source.cursor = at.line
    if (saved := source.line_map(forms).to_saved(at.line)) is None:
        return []
    column = len(source.text.line(at.line)[: at.column].encode(errors="replace")) + 1

    def groups() -> list[list[Copy]]:
        return conditions.nearest_first(forms, conditions.by_place(forms, tracing.copies(saved + 1)), column)

    await tracing.follow([] if groups() else tracing.unplaced_around(saved + 1))
    # A journey can show that the quick tier was wrong about which copies there are.
    for _ in range(2):
        await tracing.follow(list(dict.fromkeys(group[0].function.name for group in groups())))
    return groups()


def _remedies(source: OpenSource, tracing: Tracing, copy: Copy) -> list[str]:
    """Starts the experiments, and does not wait for them."""
    if copy.condition.form in _UNCHANGEABLE or copy.condition.routine:
        return []
    task = source.try_remedies(tracing, copy)
    if tried := tracing.tried(copy):
        return list(hover.trials(tried))
    if task.done() and not task.cancelled() and (error := task.exception()):
        return [f"No remedies were tried: {escape_markdown(explained(error))}"]
    return ["*Remedies are being tried. Hover again in a moment.*"]


async def hover_at(source: OpenSource, position: types.Position) -> types.Hover | None:
    at = source.positions.read(position)
    source.cursor = at.line

    async def paragraphs(tracing: Tracing, forms: Forms) -> list[str]:
        groups = [
            group
            for group in await groups_at(source, tracing, forms, at)
            if (extent := conditions.extent_of(forms, group[0])) is None or extent.holds(at.column)
        ]
        if not groups:
            return []
        is_here = forms.is_here(groups[0][0].condition)
        advice = _remedies(source, tracing, groups[0][0]) if is_here else []
        others = (group for group in groups[1:] if conditions.is_worth_a_hint(group[0].condition))
        unsaved = ["*This is about the file as it was saved.*"] * (not source.line_map(forms).is_same)
        return [
            *hover.story(groups[0], forms.trace, advice, is_here),
            *list(map(hover.neighbour, others))[:_MOST_NEIGHBOURS],
            *(hover.prose(for_editor(note)) for note in forms.trace.notes),
            *unsaved,
        ]

    try:
        found = await source.ask(paragraphs)
    except InputError as error:
        is_expected = _LOOKS_CONDITIONAL.search(source.text.line(at.line))
        found = [f"**Not traced:** {escape_markdown(explained(error))}"] if is_expected else []
    # Without a range the client highlights the word under the cursor, as it does for clangd's hover.
    return source.session.can.hover("\n\n".join(found), None) if found else None


async def inlay_hints(source: OpenSource, wanted: types.Range) -> list[types.InlayHint]:
    async def hints(tracing: Tracing, forms: Forms) -> list[types.InlayHint]:
        lines, positions = source.line_map(forms), source.positions
        found, with_loops = [], source.session.settings.shows("loop")
        for saved in tracing.lines:
            line = lines.to_current(saved - 1)
            if line is not None and wanted.start.line <= line <= wanted.end.line:
                for column, label in conditions.hints(forms, tracing.copies(saved), with_loops).items():
                    at = Position(line, column or len(source.text.line(line).rstrip()))
                    found.append(types.InlayHint(positions.position(at), printable(label), padding_left=True))
        return found

    with suppress(InputError):
        return await source.ask(hints) if source.session.settings.shows("form") else []
    return []


def _edits(source: OpenSource, forms: Forms, trial: Trial) -> list[TextEdit]:
    """A remedy's edits. Empty if it needs flags or another file, or if one of its lines has changed since."""
    if trial.flags or not trial.edits or trial.edits[0].file.resolve() != source.path.resolve():
        return []
    lines, texts = source.line_map(forms), {edit.line - 1: edit.text for edit in trial.edits}
    # The lines between those that change are part of the rewritten statement too.
    saved = range(min(texts), max(texts) + 1)
    first = lines.to_current(saved.start)
    if first is None or any(lines.to_current(line) != first + row for row, line in enumerate(saved)):
        return []
    old = "\n".join(map(lines.saved.line, saved))
    now = "\n".join(source.text.line(first + row) for row in range(len(saved)))
    kept = (texts.get(line, lines.saved.line(line)) for line in saved)
    start, end, text = changed_part(old, "\n".join(t for t in kept if t is not None).removeprefix("\ufeff"))
    # The editor may have decoded non-ASCII bytes differently. So only the changed part is replaced, and only
    # if it reads the same in the editor.
    if len(now) != len(old) or now[start:end] != old[start:end]:
        return []

    def position(offset: int) -> Position:
        return Position(first + now.count("\n", 0, offset), offset - now.rfind("\n", 0, offset) - 1)

    line_end = "\r\n" if "\r\n" in source.text.text else "\n"
    return [TextEdit(Range(position(start), position(end)), text.replace("\n", line_end))]


async def remedies(source: OpenSource, at: Position, may_wait: bool) -> list[tuple[str, list[TextEdit]]]:
    """The titles and edits of those that were tried. An editor that asks by itself gets what is known."""

    def offered(tracing: Tracing, forms: Forms, copies: list[Copy]) -> dict[str, list[TextEdit]]:
        line = source.line_map(forms).to_saved(at.line)
        # A comment that does not hold may stand far from its condition.
        blamed = (broken.condition for broken in tracing.broken if broken.line == line)
        found: dict[str, list[TextEdit]] = {}
        for tried in filter(None, (*map(tracing.tried, copies), *blamed)):
            for trial in tried.remedies:
                if edits := _edits(source, forms, trial):
                    title = f"Make it {aim(tried, trial)}: {trial.message.replace('`', '')}"
                    found.setdefault(printable(title), edits)
        return found

    async def wait(tracing: Tracing, forms: Forms) -> list[tuple[str, list[TextEdit]]]:
        copies = [group[0] for group in await groups_at(source, tracing, forms, at)]
        own = (copy for copy in copies if forms.is_here(copy.condition))
        for copy in [copy for copy in own if copy.condition.form not in _UNCHANGEABLE][:1]:
            await asyncio.wait([source.try_remedies(tracing, copy)])
        return list(offered(tracing, forms, copies).items())

    source.cursor = at.line
    if may_wait:
        with suppress(InputError):
            return await source.ask(wait)
    elif (forms := source.tracing.forms) and (saved := source.line_map(forms).to_saved(at.line)) is not None:
        return list(offered(source.tracing, forms, source.tracing.copies(saved + 1)).items())
    return []
