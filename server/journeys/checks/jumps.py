"""The jumps of a function's final code, and the places in the source that debug information gives them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ....ir.dumps.machine import MachineCode
from ....ir.llvm.locations import Location
from ....ir.target import mcid
from ....ir.target.control import ControlKind
from ....passes.analyses.reaching import ENTRY, ReachingDefinitions, registers_read, steering


class Jump(NamedTuple):
    """An instruction of the final code that decides which one runs next."""

    function: str
    ordinal: int
    """Among those of its function."""
    decision: ControlKind
    location: Location
    is_call: bool
    test_location: Location
    """A jump often has no line, or that of a return. This is its comparison's, or else that of the branch
    in the IR, or of the call whose result it tests."""

    @property
    def locations(self) -> list[Location]:
        """Those that have a line."""
        return [at for at in dict.fromkeys([self.location, self.test_location]) if at and at[0].line]


def jumps_in(
    name: str, code: MachineCode, locate: Callable[[int], Location], locate_branch: Callable[[str], Location]
) -> Iterator[Jump]:
    """`locate` takes an instruction's index, and `locate_branch` the name of a block of the IR."""
    reaching, found = ReachingDefinitions(code), list(steering(code))
    blocks = Counter(block.name for block in code.blocks)
    jumps = Counter(code.block_of[index].name for index, _, _ in found)

    def sole_writer(index: int, registers: Iterable[str], flags: int) -> int | None:
        writers = {writer for register in registers for writer in reaching.definitions(index, register)}
        writer = writers.pop() if len(writers) == 1 else ENTRY
        return writer if writer != ENTRY and code.instrs[writer].has(flags) else None

    for ordinal, (index, decision, registers) in enumerate(found):
        compare = sole_writer(index, registers, mcid.COMPARE)
        own, test = locate(index), () if compare is None else locate(compare)
        # A back end that makes a jump of its own splits the block, and each part keeps the block's name.
        block = code.block_of[index].name
        if not (own or test) and block and blocks[block] == jumps[block] == 1:
            test = locate_branch(block)
        if not (own or test) and compare is not None:
            call = sole_writer(compare, registers_read(code.instrs[compare], code.backend), mcid.CALL)
            test = () if call is None else locate(call)
        yield Jump(name, ordinal, decision, own, code.instrs[index].is_call, test)
