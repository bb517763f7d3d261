"""Block frequencies as they were when the pass began, carried through splits and merges."""

from collections.abc import Iterable

from ....ir.model.function import Block
from ...analyses import Analyses
from ...analyses.profile import FORCE_PGSO, PGSO, profile


class Frequencies:
    """Few merges need them, so a block only notes which of the first blocks it stands for."""

    def __init__(self, at_start: Analyses) -> None:
        self._at_start = at_start
        self._sources: dict[Block, list[int]] = {}

    def __getitem__(self, block: Block) -> int:
        from ...analyses.frequency import block_frequencies

        frequencies = self._at_start.get(block_frequencies)
        return sum(frequencies.get(source, 0) for source in self._sources.get(block, [block.id]))

    def set_to_sum(self, block: Block, parts: Iterable[Block]) -> None:
        self._sources[block] = [source for part in parts for source in self._sources.get(part, [part.id])]

    def is_for_size(self, block: Block) -> bool:
        """By the function's attributes, or by a profile."""
        ir, options = self._at_start.function.ir, self._at_start.options
        if ir.has_optsize or ir.profile is None:
            return ir.has_optsize
        return options[FORCE_PGSO] or (
            options[PGSO] and self._at_start.get(profile).prefers_size(self[block])
        )
