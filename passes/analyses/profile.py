"""How often each block ran in a profiled build, and what LLVM makes of that."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from ...ir.llvm.profile import Cutoff, ProfileSummary
from ...ir.model.function import Block
from ..options import flag
from . import Analyses

PGSO = flag("pgso", "optimise for size the blocks that a profile shows to be cold", default=True)
FORCE_PGSO = flag("force-pgso", "optimise every block for size if the module has a profile")
OPTIONS = (PGSO, FORCE_PGSO)

# Shares of all that ran, in millionths. Each stands for the least count among the blocks that make it up.
_HOT, _ALL_BUT_COLD, _WORTH_SPEED = 990_000, 999_999, 950_000
_LARGE_WORKING_SET = 12_500
_PARTIAL_SCALE = 0.008


class Temperature(StrEnum):
    HOT = "hot"
    WARM = "warm"
    COLD = "cold"


class Heat(NamedTuple):
    runs: int
    """The function's entry count, times the probabilities that lead to the block."""
    temperature: Temperature | None
    """None where the module has no summary to compare the count with."""


@dataclass(frozen=True)
class Profile:
    summary: ProfileSummary | None
    entry_count: int | None
    _frequencies: dict[int, int]
    _entry_frequency: int

    def heat(self, block: Block) -> Heat | None:
        """None where the function has no entry count."""
        count = self.count_at(self._frequencies.get(block.id, 0))
        if count is None:
            return None
        hot, cold = self._cutoff(_HOT), self._cutoff(_ALL_BUT_COLD)
        if not (hot and cold):
            return Heat(count, None)
        # In a short run every block that ran at all can pass both tests.
        if count and count >= hot.min_count:
            return Heat(count, Temperature.HOT)
        return Heat(count, Temperature.COLD if count <= cold.min_count else Temperature.WARM)

    def count_at(self, frequency: int) -> int | None:
        if self.entry_count is None:
            return None
        return (self.entry_count * frequency + self._entry_frequency // 2) // self._entry_frequency

    def prefers_size(self, frequency: int) -> bool:
        """For cold code. In a program with much hot code, for all that is not among the hottest."""
        count, summary, hot = self.count_at(frequency), self.summary, self._cutoff(_HOT)
        if not (summary and hot):
            return False
        is_sampled = summary.format == "SampleProfile"
        scale = summary.partial_ratio * _PARTIAL_SCALE if is_sampled and summary.is_partial else 1
        is_large = int(hot.counters * scale) > _LARGE_WORKING_SET
        if is_large and not is_sampled:
            return count is None or count < (self._cutoff(_WORTH_SPEED) or hot).min_count
        limit = hot if is_large else self._cutoff(_ALL_BUT_COLD)
        return count is not None and limit is not None and count <= limit.min_count

    def _cutoff(self, millionths: int) -> Cutoff | None:
        cutoffs = self.summary.cutoffs if self.summary else ()
        return next((cutoff for cutoff in cutoffs if cutoff.millionths >= millionths), None)


def profile(analyses: Analyses) -> Profile:
    """It costs nothing for a function without an entry count."""
    ir, entry = analyses.function.ir, analyses.function.first
    if ir.entry_count is None or entry is None:
        return Profile(ir.profile, None, {}, 1)
    from .frequency import block_frequencies  # few functions have a profile

    frequencies = analyses.get(block_frequencies)
    return Profile(ir.profile, ir.entry_count, frequencies, frequencies[entry.id])
