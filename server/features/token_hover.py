"""Hovers on single tokens: an opcode, a register, a condition code or a probability."""

from __future__ import annotations

from collections.abc import Iterator

from ...ir.model import probability
from ...ir.syntax.blocks import number_of
from ...ir.syntax.drafts import Draft, T, Token, draft_of
from ...ir.target.conditions import PREDICATES, codes_of, condition_index
from ...ir.text.document import Position
from ..explain.wording.speaker import percent
from ..ranges import Hover, Range
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot
from .language.about_opcode import about_opcode
from .language.about_register import about_register
from .language.flow import backend_of


def token_hover(snapshot: Snapshot, position: Position) -> Hover | None:
    from .language.about_ir import about_ir_name

    analysis = snapshot.function_at(position.line)
    if analysis is None:
        return about_ir_name(snapshot.document, position)
    row = position.line - snapshot.start_of(analysis)
    if row not in analysis.section.body_rows:
        return None
    draft = draft_of(analysis.section.lines[row])
    if (token := draft.token_at(position.column)) is None:
        return None
    instr = draft.instr_at(token.start)
    if token.kind in (T.PHYSICAL, T.VIRTUAL):
        paragraphs = about_register(snapshot, analysis, row, token)
    elif instr and token == instr.opcode:
        paragraphs = about_opcode(analysis, row, instr)
    elif draft.keyword == "successors":
        paragraphs = _about_edge(draft, token)
    else:
        paragraphs = _about_condition(analysis, draft, token)
    text = "\n\n".join(paragraphs)
    return Hover(text, Range.on_line(position.line, token.start, token.end)) if text else None


def _about_condition(analysis: FunctionAnalysis, draft: Draft, token: Token) -> Iterator[str]:
    """On the code, or on the comment that spells it out."""
    index = draft.tokens.index(token)
    if index >= 2 and (meaning := PREDICATES.get(draft.tokens[index - 2].text, {}).get(token.text)):
        yield f"**`{token.text}`**: {meaning}"
    backend, instr = backend_of(analysis), draft.instr_at(token.start)
    if not (backend and instr and (desc := backend.instr(instr.name))):
        return
    slot = dict(instr.numbered(desc)).get(at) if (at := condition_index(backend, desc)) is not None else None
    if not (slot and slot.tokens and slot.start <= token.start < slot.end):
        return
    value = slot.tokens[0].integer
    if value is not None and (code := codes_of(backend).get(value)):
        yield f"**`{code.name}`** (condition code {code.value}): {code.meaning}"
        if code.test:
            yield f"Holds when {code.test}. Its opposite is `{code.opposite}`."


def _about_edge(draft: Draft, token: Token) -> Iterator[str]:
    edges = [slot for slot in draft.entries if slot.tokens and slot.tokens[0].kind is T.BLOCK]
    index = next((i for i, slot in enumerate(edges) if token in slot.tokens), None)
    if index is None:
        return
    written = [next((t.integer for t in slot.tokens if t.kind is T.NUMBER), None) for slot in edges]
    weights = [weight or 0 for weight in written]
    if not all(0 <= weight < 1 << 32 for weight in weights):
        return
    shares = probability.normalize(weights)
    names = [f"bb.{number_of(slot.tokens[0])}" for slot in edges]
    yield f"**{percent(shares[index])}** to `{names[index]}`"
    if all(weight is None for weight in written):
        yield "No probabilities are given, so the edges share equally."
    elif abs(sum(weights) - probability.ONE) > len(weights):
        yield f"The weights add up to {sum(weights):#x}, and llc scales them to 0x80000000."
    else:
        yield f"{weights[index]:#010x} out of 0x80000000."
    if others := [f"{percent(shares[i])} to `{name}`" for i, name in enumerate(names) if i != index]:
        yield "Otherwise " + ", ".join(others[:8]) + (", …" if others[8:] else ".")
