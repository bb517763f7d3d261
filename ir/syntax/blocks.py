"""Where a body's blocks and bundles lie and how the blocks connect, however unfinished its lines are."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

from ..target import mcid
from ..target.backend import Backend
from .drafts import BRACES, T, Token, draft_of, tokens_in

PHIS = ("PHI", "G_PHI")


class BlockText(NamedTuple):
    id: str
    label: Token
    rows: range
    """From its label to the next."""


def number_of(token: Token) -> str:
    """The 7 of `%bb.007.then` or `%stack.7`. It stays text, since it may be of any length."""
    return token.text.split(".", 2)[1].lstrip("0") or "0"


def suffix_of(token: Token) -> str:
    """The `then` of `%bb.7.then`."""
    return token.text.partition(".")[2].partition(".")[2]


def blocks_in(lines: Sequence[str], rows: range) -> list[BlockText]:
    # Only a line whose first `bb.` is no reference needs parsing.
    likely = (row for row in rows if "bb." in lines[row] and "%" not in lines[row].partition("bb.")[0])
    labels = [(row, label) for row in likely for label in tokens_in(lines[row], T.LABEL)]
    bounds = pairwise([*(row for row, _ in labels), rows.stop])
    return [
        BlockText(number_of(label), label, range(*bound))
        for (_, label), bound in zip(labels, bounds, strict=True)
    ]


def bundles(lines: Sequence[str], rows: range) -> Iterator[range]:
    """The rows in runs that execute as one: a bundle with its braces, or else a single row."""
    start = None
    for row in rows:
        line = lines[row]
        kinds = [token.kind for token in tokens_in(line, *BRACES)] if "{" in line or "}" in line else []
        if start is None and T.BUNDLE_START in kinds:
            start = row
        if start is None:
            yield range(row, row + 1)
        elif T.BUNDLE_END in kinds:
            yield range(start, row + 1)
            start = None
    if start is not None:
        yield range(start, rows.stop)


def successors(lines: Sequence[str], blocks: Sequence[BlockText], backend: Backend | None) -> list[list[int]]:
    """For each block, as indices into `blocks`. Where the text lists none, those that llc infers."""
    index_of = {block.id: index for index, block in enumerate(blocks)}
    result = []
    for index, block in enumerate(blocks):
        own = lines[block.rows.start : block.rows.stop]
        listed = [tokens_in(line, T.LIST, T.BLOCK) for line in own if "successors" in line]
        lists = [tokens for tokens in listed if tokens and tokens[0].text == "successors"]
        tokens, falls = (list(chain(*lists)), False) if lists else _implied(own, backend)
        ids = (number_of(token) for token in tokens if token.kind is T.BLOCK)
        found = [index_of[id_] for id_ in ids if id_ in index_of]
        result.append(found + [index + 1] * (falls and index + 1 < len(blocks)))
    return result


def _implied(lines: Sequence[str], backend: Backend | None) -> tuple[list[Token], bool]:
    """The operands of the instructions that name blocks, and whether the last falls through."""
    naming = (i for line in lines if "%bb." in line for i in draft_of(line).instrs if i.name not in PHIS)
    tokens = [token for instr in naming for slot in instr.operands for token in slot.tokens]
    for run in reversed(list(bundles(lines, range(len(lines))))):
        names = [i.name for row in run for i in draft_of(lines[row]).instrs if not i.name.startswith("DBG_")]
        if names:
            descs = map(backend.instr, names) if backend else ()
            return tokens, not any(desc and desc.flags & mcid.BARRIER for desc in descs)
    return tokens, True
