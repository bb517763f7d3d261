"""Which machine functions of a module call which."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ...ir.graphs import strong_components
from ...ir.llvm.names import NAME, name_of
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import Kind
from . import Analyses

_NAME = re.compile(rf"[@&]({NAME})")
_SYMBOLS = (Kind.GLOBAL_ADDRESS, Kind.EXTERNAL_SYMBOL)


class CallSite(NamedTuple):
    instr: MachineInstr
    """A call or a tail call."""
    callee: str | None
    """The symbol that it names. None for a call through a register."""


def callee_of(mi: MachineInstr) -> str | None:
    names = (_NAME.match(op.text) for op in mi.operands if op.kind in _SYMBOLS)
    return next((name_of(name[1]) for name in names if name), None)


def _is_call(mi: MachineInstr) -> bool:
    """An opcode that the tables lack is known by its register mask."""
    if mi.desc.number < 0:
        return any(op.kind is Kind.REGISTER_MASK for op in mi.operands)
    return mi.is_call and mi.opcode != "BUNDLE"


def call_sites(analyses: Analyses) -> list[CallSite]:
    """In layout order, with those inside bundles."""
    instrs = (member for block in analyses.function for mi in block.instrs for member in (mi, *mi.bundled))
    return [CallSite(mi, callee_of(mi)) for mi in instrs if _is_call(mi)]


class CallGraph:
    """The direct calls among some functions, by name."""

    def __init__(self, functions: Iterable[Analyses]) -> None:
        self.sites = {analyses.function.name: analyses.get(call_sites) for analyses in functions}
        """Of each function. These include the calls that leave the graph."""
        self.callees = {
            name: list(
                dict.fromkeys(site.callee for site in sites if site.callee and site.callee in self.sites)
            )
            for name, sites in self.sites.items()
        }

    @cached_property
    def callers(self) -> dict[str, list[str]]:
        callers: dict[str, list[str]] = {name: [] for name in self.callees}
        for name, callees in self.callees.items():
            for callee in callees:
                callers[callee].append(name)
        return callers

    @cached_property
    def components(self) -> list[list[str]]:
        """The strongly connected ones, callees first. The members of each keep their order."""
        place = {name: index for index, name in enumerate(self.callees)}

        def callees(name: str | None) -> Iterable[str | None]:
            return place if name is None else self.callees[name]

        # The root, which calls every function, is the first component.
        _, *found = strong_components(None, callees, lambda name: () if name is None else self.callers[name])
        return [
            sorted((n for n in component if n is not None), key=place.__getitem__)
            for component in found[::-1]
        ]
