"""What a profiled build leaves in the metadata."""

from __future__ import annotations

from typing import NamedTuple

from .metadata import Metadata


class Cutoff(NamedTuple):
    """The blocks that ran at least `min_count` times make up `millionths` of all counts."""

    millionths: int
    min_count: int
    counters: int


class ProfileSummary(NamedTuple):
    format: str
    """`InstrProf`, `CSInstrProf` or `SampleProfile`."""
    total_count: int
    max_count: int
    is_partial: bool
    partial_ratio: float
    cutoffs: tuple[Cutoff, ...]


def _count(text: str) -> int | None:
    """Counts are unsigned, and printed as signed."""
    return int(text) % 2**64 if text.removeprefix("-").isdecimal() and len(text) <= 21 else None


def _double(text: str) -> float:
    from struct import error, unpack

    try:
        return float(unpack(">d", bytes.fromhex(text[2:].zfill(16)))[0] if text[:2] == "0x" else text)
    except (ValueError, error):
        return 0.0


def profile_summary(metadata: Metadata) -> ProfileSummary | None:
    """As in ProfileSummaryInfo, a context-sensitive summary comes first."""
    node = metadata.flag("CSProfileSummary") or metadata.flag("ProfileSummary")
    if not node:
        return None
    values = {pair[0]: pair[1] for pair in map(metadata.operands, metadata.operands(node)) if len(pair) == 2}
    if "ProfileFormat" not in values or "DetailedSummary" not in values:
        return None
    rows = map(metadata.operands, metadata.operands(values["DetailedSummary"]))
    return ProfileSummary(
        values["ProfileFormat"],
        _count(values.get("TotalCount", "")) or 0,
        _count(values.get("MaxCount", "")) or 0,
        bool(_count(values.get("IsPartialProfile", ""))),
        _double(values.get("PartialProfileRatio", "0")),
        tuple(Cutoff(*(_count(item) or 0 for item in row)) for row in rows if len(row) == 3),
    )


def entry_count(metadata: Metadata, node: str) -> int | None:
    """From a function's `!prof`. Synthetic counts do not count, and -1 stands for none."""
    items = metadata.operands(node)
    count = _count(items[1]) if items[1:] and items[0] == "function_entry_count" else None
    return None if count == 2**64 - 1 else count


def branch_weights(metadata: Metadata, node: str) -> tuple[int, ...]:
    """From an instruction's `!prof`, in the order of its successors."""
    items = metadata.operands(node)
    weights = map(_count, items[1:]) if items[:1] == ["branch_weights"] else ()
    return tuple(weight % 2**32 for weight in weights if weight is not None)


def likelier_side(metadata: Metadata, node: str) -> float | None:
    """The probability of the likelier successor, from an instruction's `!prof` weights."""
    weights = branch_weights(metadata, node)
    return max(weights) / sum(weights) if sum(weights) else None
