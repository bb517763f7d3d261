"""What a function leaves in memory when it returns, and which later calls can read it.

A global variable outlives the call, so any function that names it may read a secret there, and may hand it
on to its own callers. Memory behind an argument is read again only if the next call gets the same pointer.
That is assumed for the function itself, except for a buffer that it indexes: input and output change from
call to call, while a context stays.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator

from ....ir.llvm.blocks import IRInstruction
from .calls import CallKind, kind_of
from .regions import Cell, MemoryRegion, RegionTable, Root, cells
from .values import ProgramFlow, ValueFlow


class Leftovers:
    def __init__(
        self,
        flow: ValueFlow,
        reached: Collection[int],
        contexts: Collection[str] | None,
        is_meant: Callable[[IRInstruction], bool],
    ) -> None:
        """`contexts` are the arguments that are no mere buffers. With None, no argument is given again."""
        self._flow, self._left, self._has_arguments = flow, RegionTable[int](), contexts is not None
        # What unseen code does with a secret has its own warning, and would taint `stdout` for every caller.
        unseen = {
            c.instruction
            for c in flow.calls
            if kind_of(c.instruction.operation) is CallKind.FUNCTION and not c.callee
        }
        for cell, node in flow.memory.all_writes():
            region, site = cell.region, flow.graph.sites[node]
            is_buffer = (
                region.root is Root.ARGUMENT and cell.is_indexed and region.name not in (contexts or ())
            )
            if node in reached and region.root is not Root.LOCAL and not is_buffer:
                if isinstance(site, IRInstruction) and site not in unseen and is_meant(site):
                    self._left[region].setdefault(cell, node)

    def __bool__(self) -> bool:
        return bool(self._left)

    def variables(self, program: ProgramFlow) -> list[str]:
        """The globals from which a secret can be reached."""
        pointers, layout = self._flow.pointers, program.layout
        roots = {region.name for region in (*self._left, *pointers.contents) if region.root is Root.GLOBAL}
        roots.update(name for name in (*layout.variables, *layout.constants) if layout.initial_targets(name))
        left = {region[:2] for region in self._left}
        return [
            name
            for name in sorted(roots)
            if any(
                region[:2] in left for region in pointers.reachable({MemoryRegion(Root.GLOBAL, name): (0, 0)})
            )
        ]

    def read_by(self, reader: ValueFlow, variables: Collection[str]) -> dict[int, int]:
        """For each input of the reader that gets a secret, a write that left it."""
        found, has_same_arguments = {}, self._has_arguments and reader is self._flow
        for input_, node in reader.inputs.items():
            if isinstance(input_, Cell):
                root, name, _ = input_.region
                if name in variables if root is Root.GLOBAL else has_same_arguments:
                    if (write := next(self._writes_under(input_), None)) is not None:
                        found[node] = write
        return found

    def _writes_under(self, input_: Cell) -> Iterator[int]:
        for place in cells(dict(self._flow.pointers.afterwards(input_.region)), *input_[1:]):
            yield from (write for cell, write in self._left.entries_for(place.region) if cell.meets(place))
