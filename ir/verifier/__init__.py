"""Checks of a machine function, beyond its syntax. An error is what llc's parser or verifier would refuse."""

from collections.abc import Collection, Iterator

from ..caches import forgettable
from ..model.function import Block, MachineFunction
from ..problem import Flaw
from ..target.subtarget import Subtarget
from .defect import Defect
from .instruction import instruction_flaws
from .spelling import spelling_flaws
from .ssa import check_definitions, check_phis, check_properties
from .virtual_registers import check_classes

_MAX_CACHED_INSTRS = 100_000
_flaws: dict[str, dict[str, tuple[Flaw, ...]]] = forgettable({})


def check_instructions(
    block: Block, subtarget: Subtarget | None, skipped_rows: Collection[int]
) -> Iterator[Defect]:
    """Each by itself. Without a target, only its spelling."""
    known = _flaws.setdefault(subtarget.triple.text if subtarget else "", {})
    if len(known) > _MAX_CACHED_INSTRS:
        known.clear()
    for bundle in block.instrs:
        for mi in (bundle, *bundle.bundled):
            if mi.line not in skipped_rows:
                if (flaws := known.get(text := mi.text or str(mi))) is None:
                    flaws = known[text] = (
                        *spelling_flaws(mi),
                        *(instruction_flaws(mi, subtarget) if subtarget else ()),
                    )
                for flaw in flaws:
                    yield Defect(mi, flaw)


def check_virtual_registers(
    function: MachineFunction, subtarget: Subtarget, complete: bool
) -> Iterator[Defect]:
    """`complete` says that no line of the function was left out as broken."""
    if function.has_virtual_registers:
        yield from check_classes(function, subtarget, complete)
        yield from check_properties(function)
        if complete:
            yield from check_phis(function)
            yield from check_definitions(function) if function.tracks_liveness else ()
