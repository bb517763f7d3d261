"""Hovers, as Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from ...ir.text.document import Position
from ...passes.decisions import Row
from ..explain.cross_check import CheckStatus, CrossCheck
from ..explain.explanation import Explanation, explanations
from ..explain.what_if.search import afterword, what_ifs
from ..explain.wording.text import Span, Text, escape_markdown, markdown, plain
from ..ranges import Hover, statement_range
from ..workspace.snapshot import Snapshot
from .actions import conversion_title, region_note
from .dumps import branch_life
from .token_hover import token_hover

_MOST_STORIES = 3
_MOST_REASONS = 12
_MOST_DIFF_LINES = 40


def hover(snapshot: Snapshot, position: Position, uri: str = "", with_life: bool = True) -> Hover | None:
    """The hover on a token, and on the branches that its line has a part in.

    `uri` makes line numbers links. In a file of dumps, `with_life` adds the dumps in which the branch appears
    and goes; the caller turns that off where it shows a journey.
    """
    token, stories = (
        token_hover(snapshot, position),
        list(islice(stories_at(snapshot, position.line), _MOST_STORIES)),
    )
    if not stories or (stories[0][1].analysis.inputs.in_other_dump and not with_life):
        return token
    parts = [
        "\n\n".join([*[markdown(intro, uri)] * bool(intro), *_story(e, uri, with_life)])
        for intro, e in stories
    ]
    # On a branch, the verdict is what the user came for, and says all that its opcode would.
    if token and (stories[0][0] or not _is_on_opcode(stories[0][1], token)):
        parts.insert(0 if stories[0][0] else len(parts), token.markdown)
    return Hover("\n\n---\n\n".join(parts), statement_range(snapshot.document, position.line))


def _is_on_opcode(e: Explanation, token: Hover) -> bool:
    start, end = token.range
    return e.snapshot.document.line(start.line)[start.column : end.column] == e.instr.opcode


def with_check(found: Hover, check: CrossCheck) -> Hover:
    """Ends a hover with what the user's llc makes of the function."""
    text = f"{escape_markdown(check.message.removesuffix('.'))}."
    if check.status is CheckStatus.DIFFERS:
        lines = [*check.path, *check.diff.splitlines()]
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", check.diff)))
        text = "\n".join([f"**{text}**", "", f"{fence}diff", *lines[:_MOST_DIFF_LINES], fence])
        if rest := lines[_MOST_DIFF_LINES:]:
            text += f"\n\nThe diff has {len(rest)} more line{'s' * (len(rest) > 1)}."
    return found._replace(markdown=f"{found.markdown}\n\n{text}")


def stories_at(snapshot: Snapshot, line: int) -> Iterator[tuple[Text, Explanation]]:
    """The branches that a line has a part in, each with a sentence on that part. Its own comes first."""
    analysis = snapshot.function_at(line)
    if analysis is None:
        return
    row = line - snapshot.start_of(analysis)
    if finding := analysis.branch_at(row):
        yield (), Explanation(snapshot, analysis, finding)
        return
    everything = explanations(snapshot, analysis)
    yield from (((), e) for e in everything if e.block.line == row)
    for e in everything:
        conversion, place = e.finding.conversion, Row(e.finding.line)
        arm = (
            next((arm for arm in e.attempt.arms if arm.line == row), None) if e.attempt and e.shape else None
        )
        if arm:
            yield e.speaker.phrase("side-arm", block=arm, row=place), e
        elif conversion and (condition := dict(conversion.predicates).get(row)):
            yield e.speaker.phrase("side-predicated", row=place, condition=condition), e
        elif any(mi.line == row for mi in e.blockers()):
            yield e.speaker.phrase("side-blocker", row=place), e
    for finding in analysis.findings_at(row):
        e = Explanation(snapshot, analysis, finding)
        yield e.speaker.phrase("side-finishing"), e


def _bullets(texts: list[Text], uri: str) -> str:
    return "\n".join(f"- {markdown(text, uri)}" for text in texts)


def _story(e: Explanation, uri: str, with_life: bool) -> Iterator[str]:
    """The paragraphs. An editor shows only the first few: the answer, then what to do, then the detail."""
    if e.analysis.inputs.in_other_dump and (life := list(_life_story(e, uri))):
        # No pass decides anything at this dump, so what became of the branch is the answer.
        yield from life
        return
    if e.chain and e.chain is not e:
        yield _heading(e.chain, uri)
    yield _heading(e, uri)
    yield from _answer(e, uri)
    yield from _advice(e, uri)
    yield from _detail(e, uri)
    yield from _life_story(e, uri) if with_life else ()


def _heading(e: Explanation, uri: str) -> str:
    context = [
        e.finding.pass_name + " assumed" * bool(e.assumed_pass),
        "" if e.chain is e else e.category or "",
        e.speaker.common["cpu"] if e.cost else "",
        e.source and f"{e.source.file}:{e.source.line}",
    ]
    details = ", ".join(filter(None, context))
    return f"**{markdown(e.headline, uri)}**" + (f" ({escape_markdown(details)})" if details else "")


def _answer(e: Explanation, uri: str) -> Iterator[str]:
    if e.assumed_pass:
        yield markdown(e.assumed_pass, uri)
    yield from (markdown(note.text, uri) for note in e.invalid_output[:_MOST_STORIES])
    yield from (markdown(text, uri) for text in (e.result, *(note.text for note in e.reasons[:1])) if text)


def _advice(e: Explanation, uri: str) -> Iterator[str]:
    if changes := what_ifs(e):
        texts = [change.text for change in changes]
        rest = f" {markdown(texts[0], uri)}." if len(texts) == 1 else f":\n{_bullets(texts, uri)}"
        yield f"It would {plain(e.speaker.phrase('would'))}{rest}"
    if last_word := afterword(e, changes):
        yield markdown(last_word, uri)
    if e.category and (title := conversion_title(e)):
        yield f"Legal to force: *{escape_markdown(title)}*."
    if note := region_note(e):
        yield markdown(note, uri)


def _detail(e: Explanation, uri: str) -> Iterator[str]:
    if others := e.reasons[1:_MOST_REASONS]:
        yield "Also in the way:\n" + _bullets([note.text for note in others], uri)
    if rest := e.reasons[_MOST_REASONS:]:
        yield f"And {', '.join(markdown((Span(f'line {n.line + 1}', line=n.line),), uri) for n in rest)}."
    if e.heat_note:
        yield markdown(e.heat_note, uri)
    if table := e.cost_table:
        rows = [("", table.unit), *((markdown(text), total) for text, total in table.rows)]
        # Neovim shows the table as it is written.
        left, right = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [f"| {text:{left}} | {total:>{right}} |" for text, total in rows]
        yield "\n".join([lines[0], f"|{'-' * (left + 2)}|{'-' * (right + 1)}:|", *lines[1:]])
        yield from filter(None, [" ".join(markdown(note, uri) for note in table.notes)])
    for other in e.other_passes:
        yield markdown(other.speaker.phrase("other-pass", headline=other.headline), uri)
    if e.outlook:
        yield markdown(e.outlook, uri)
    if e.history:
        yield "Before this decision:\n" + _bullets([note.text for note in e.history], uri)
    if e.other_shapes:
        yield "Also tried:\n" + _bullets([note.text for note in e.other_shapes], uri)
    yield from (markdown(text, uri) for text in e.assumptions if text != e.assumed_pass)


def _life_story(e: Explanation, uri: str) -> Iterator[str]:
    """In a file of dumps, links to the dump in which the branch appears and the one in which it is gone."""
    if life := branch_life(e.snapshot, e.analysis, e.block):
        texts = []
        for phrase, dump in (("dump-created", life.created_by), ("dump-removed", life.removed_by)):
            banner = (Span(dump.banner, line=e.snapshot.document.start_of(dump)),) if dump else ()
            texts.append(e.speaker.phrase(phrase if dump else f"{phrase}-never", banner=banner))
        yield " ".join(markdown(text, uri) for text in texts)
