"""The sites of a function in machine code, on any back end.

`ir/target/control.py` says which instructions decide, and on which registers. What was compared is found by
data flow from there, through flags, predicates, registers and stack slots. So in `tst; cmpne; bne` the jump
has the inputs of both tests, whatever their instructions look like.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from ....ir.dumps.machine import CodeBlock, MachineCode
from ....ir.llvm.locations import Location
from ....ir.model import memory
from ....ir.model.control import decider_of, only_tests
from ....ir.model.operand import DEF, IMPLICIT
from ....ir.target import mcid
from ....ir.target.control import ControlKind, holds_condition
from ....passes.analyses.origins import Origins, effect_of
from ....passes.analyses.reaching import ENTRY, steering
from ..model import Form
from .ir_sites import IRState
from .sites import MOST_STEPS, Pointer, Site, SiteInputs, State, stem

_FORMS = {
    ControlKind.EXIT: Form.EXIT,
    ControlKind.SELECT: Form.SELECT,
    ControlKind.PREDICATED: Form.PREDICATED,
    ControlKind.VALUE: Form.ARITHMETIC,
}
_CHOOSING = (ControlKind.SELECT, ControlKind.PREDICATED)


def _name_of(block: CodeBlock, is_target: bool = False) -> str:
    """A block that the back end adds, as for a split edge or a long jump, stands for its one neighbour."""
    neighbours = block.successors if is_target else block.predecessors
    return block.name or (neighbours[0].name if len(neighbours) == 1 else "")


class MachineState(State):
    is_machine = True

    def __init__(self, code: MachineCode, selected_from: IRState | None = None, row: int = 0) -> None:
        """The IR tells which argument a register holds, and which half of a paired load is which."""
        self.code, self.row, self._ir = code, row, selected_from
        self.is_located = any(code.locations)
        self.reaching = Origins(code)
        self._blocks = {block.label: block for block in code.blocks}
        self.sites = sorted(self._find_sites(), key=lambda site: site.offset)

    def _find_sites(self) -> Iterator[Site]:
        code = self.code
        choosing: dict[int, Site] = {}
        together: dict[Hashable, Site] = {}
        for index, mi in enumerate(code.instrs):
            decider = decider_of(mi, code.backend)
            if decider and not decider.control.steers and not only_tests(mi, code.backend):
                control, registers = decider
                compares = [self.reaching.definitions(index, register) for register in registers]
                # The halves of a wide select share a location. Predicated code keeps those of its arm.
                place = () if control is ControlKind.PREDICATED else code.locations[index]
                key = control, code.block_of[index], place, *compares
                if key not in together:
                    together[key] = self._site(index, _FORMS[control], registers)
                else:
                    together[key].members += (index,)
                choosing |= {index: together[key]} if control in _CHOOSING else {}
        yield from together.values()
        for index, control, registers in steering(code):
            block = code.block_of[index]
            if control is not ControlKind.INDIRECT or (block.successors and not code.instrs[index].is_call):
                yield self._site(index, _FORMS.get(control, Form.BRANCH), registers)
                continue
            # A call through a pointer depends on a condition where a select chooses the pointer.
            origins = (
                origin for register in registers for origin, _ in self.reaching.origins(index, register)
            )
            for select in dict.fromkeys(filter(None, map(choosing.get, origins))):
                yield replace(select, form=Form.BRANCH, offset=index, group=index, members=(index,))

    def _site(self, index: int, form: Form, registers: Sequence[str]) -> Site:
        code, block = self.code, self.code.block_of[index]
        inputs = partial(self._inputs, index, registers)
        site = Site(
            form,
            code.instrs[index].opcode,
            index,
            block.label,
            _name_of(block),
            code.locations[index],
            index,
            inputs,
        )
        site.members = (index,)
        if form is Form.BRANCH:
            site.targets = tuple(sorted(_name_of(s, True) for s in block.successors if not s.is_landing_pad))
        return site

    def _inputs(self, start: int, registers: Sequence[str]) -> SiteInputs:
        code, backend = self.code, self.code.backend
        name = backend.name if backend else ""
        roots, steps, constants, seen = set[Hashable](), set[Hashable](), set[int](), set[tuple[int, str]]()
        if not any(holds_condition(name, register) for register in registers):
            constants.update(effect_of(code.instrs[start], backend).numbers)
        starts: list[frozenset[Hashable]] = []
        pending = deque((start, register, True) for register in registers)
        while pending and len(seen) < MOST_STEPS:
            user, read, is_certain = pending.popleft()
            origins = self.reaching.origins(user, read)
            # Tail duplication and rematerialisation give one value several equal definitions.
            is_certain &= len({code.instrs[i].text if i != ENTRY else place for i, place in origins}) == 1
            for index, place in (origin for origin in origins if origin not in seen):
                seen.add((index, place))
                if (start_marks := self._start(index, place)) is not None:
                    starts.append(frozenset(filter(None, start_marks)))
                    (roots if is_certain else steps).update(start_marks)
                if index == ENTRY or code.instrs[index].is_call:
                    continue
                # Which register a paired spill puts in which slot is not recorded.
                mi = code.instrs[index]
                is_firm = is_certain and len(mi.memory) < 2
                effect = effect_of(mi, backend)
                sources = list(effect.sources)
                if start_marks is not None:
                    constants.update(effect.numbers[-1:] if is_firm and mi.has(mcid.COMPARE) else ())
                else:
                    steps.add(code.locations[index])
                    constants.update(effect.numbers if is_firm else ())
                if decider := decider_of(mi, backend):
                    sources += decider.registers
                    # A chosen value is a PHI by another name. A predicated compare still passes its flags on.
                    if decider.control in _CHOOSING and not holds_condition(name, place):
                        is_firm &= decider.control is ControlKind.PREDICATED and self._is_predicated(user)
                for source in dict.fromkeys(sources):
                    (pending.appendleft if is_firm else pending.append)((index, source, is_firm))
        compares = (
            i for register in registers for i in self.reaching.definitions(start, register) if i != ENTRY
        )
        feeders = frozenset(index for index, _ in seen)
        return SiteInputs(
            frozenset(roots - {()}),
            frozenset(steps - {()}),
            frozenset(constants),
            tuple(compares),
            tuple(starts),
            feeders,
        )

    def _start(self, index: int, place: str) -> list[Hashable] | None:
        """The marks of an argument, a call's result or a loaded value. None for one that is computed."""
        if index == ENTRY:
            return self._argument(place)
        mi = self.code.instrs[index]
        if mi.is_call:
            return [self.code.locations[index]]
        return self._loaded(index, place) if effect_of(mi, self.code.backend).is_load else None

    def _is_predicated(self, index: int) -> bool:
        decider = decider_of(self.code.instrs[index], self.code.backend)
        return bool(decider and decider.control is ControlKind.PREDICATED)

    def _loaded(self, index: int, place: str) -> list[Hashable]:
        mi = self.code.instrs[index]
        pointers = [memory.ir_pointer_of(access) for access in mi.memory]
        results = [op.reg for op in mi.operands if op.flags & DEF and not op.flags & IMPLICIT][
            -len(pointers) :
        ]
        if len(pointers) < 2:
            return [self.code.locations[index], *(Pointer(stem(p)) for p in pointers if stem(p))]
        # A load of several registers fills them from the lowest address up, and has the location of just one.
        offsets = [self._ir.offset_of(pointer) if self._ir else None for pointer in pointers]
        units = set(self.reaching.units(place))
        own = [n for n, register in enumerate(results) if units.intersection(self.reaching.units(register))]
        if None in offsets or len(own) != 1 or len(set(offsets)) != len(results):
            return []
        pointer = sorted(zip(offsets, pointers, strict=True))[own[0]][1]
        return [Pointer(stem(pointer))] if stem(pointer) else []

    def _argument(self, place: str) -> list[Hashable]:
        """Known only where each argument that is used has one register."""
        registers, arguments = self.code.live_ins, self._ir.used_arguments if self._ir else []
        if len(registers) != len(arguments):
            return []
        units = set(self.reaching.units(place))
        return [
            a for a, r in zip(arguments, registers, strict=True) if units.intersection(self.reaching.units(r))
        ]

    @property
    def text(self) -> str:  # type: ignore[override]
        return "\n".join(self.code.lines)

    @cached_property
    def block_names(self) -> dict[str, str]:
        return {label: block.name for label, block in self._blocks.items()}

    def block(self, label: str) -> CodeBlock:
        return self._blocks[label]

    def successors(self, label: str) -> Sequence[str]:
        return [block.label for block in self._blocks[label].successors if not block.is_landing_pad]

    def lines(self, label: str) -> Iterator[tuple[int, str]]:
        code, block = self.code, self._blocks[label]
        indices = {code.rows[index]: index for index in range(block.start, block.end)}
        for row in range(block.row, max(indices, default=block.row) + 1):
            yield indices.get(row, -1), code.lines[row]

    def located(self, label: str) -> Iterator[tuple[int, Location]]:
        block = self._blocks[label]
        return ((i, at) for i in range(block.start, block.end) if (at := self.code.locations[i]))

    def row_of(self, offset: int) -> int:
        return self.row + (self.code.rows[offset] if 0 <= offset < len(self.code.rows) else 0)
