"""Checks of a machine function, beyond its syntax. An error is what llc's parser or verifier would refuse."""

from collections.abc import Collection, Iterator

from ..instr import MachineInstr
from ..model import Block, MachineFunction
from ..problem import Flaw
from ..target.subtarget import Subtarget
from .cfg import check_block
from .finding import Finding
from .instruction import instruction_flaws
from .ssa import check_definitions, check_phis, check_properties
from .virtual_registers import check_classes

_MAX_CACHED_INSTRS = 100_000
_flaws: dict[tuple[str, str], tuple[Flaw, ...]] = {}


def _flaws_of(mi: MachineInstr, subtarget: Subtarget) -> tuple[Flaw, ...]:
    if len(_flaws) > _MAX_CACHED_INSTRS:
        _flaws.clear()
    key = subtarget.triple.text, str(mi)
    if (flaws := _flaws.get(key)) is None:
        flaws = _flaws[key] = tuple(instruction_flaws(mi, subtarget))
    return flaws


def check_function(
    function: MachineFunction, broken_rows: Collection[int] = (), broken_blocks: Collection[Block] = ()
) -> Iterator[Finding]:
    """All that needs no target hooks. What the reader found broken is left out, to avoid echoes."""
    if (subtarget := function.subtarget) is None:
        return
    for block in function:
        for bundle in block.instrs:
            for mi in (bundle, *bundle.bundled):
                if mi.line not in broken_rows:
                    yield from (Finding(mi, flaw) for flaw in _flaws_of(mi, subtarget))
        if block not in broken_blocks:
            yield from check_block(block)
    if function.has_virtual_registers:
        yield from check_classes(function, subtarget, complete=not broken_rows)
        yield from check_properties(function)
        if not broken_rows:
            yield from check_phis(function)
            yield from check_definitions(function) if function.tracks_liveness else ()
