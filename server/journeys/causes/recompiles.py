"""Runs the user's optimiser again with one thing changed, on as little of the module as it can."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress

from ....ir.llvm.hammocks import is_conditional
from ....ir.llvm.locations import SourceLocation
from ....ir.llvm.module import Module
from ...toolchain.control import Control
from ...toolchain.drivers import CompileRequest, CompileStage, Driver, Output
from ...toolchain.process import ToolError
from ..capture.compiles import SMALL_MODULE, Compiles
from ..capture.excerpts import excerpt
from .replay import BranchPlace
from .shapes import Shapes

# The search for limits may take this many compiles of a large file, and all that it needs of a small one.
_WHOLE_COMPILES = 5
_FREE_CHARACTERS = 4_000_000
# What inlining and cloning add to the front end's `if.then12`.
_SUFFIX = re.compile(r"\.(?:i|us|peel|prol|epil|\d+)(?![a-z]).*")

_Chain = tuple[SourceLocation, ...]


class Recompiles:
    def __init__(self, compiles: Compiles, control: Control) -> None:
        self._compiles, self._control = compiles, control
        self._left = max(_WHOLE_COMPILES * len(compiles.front.text), _FREE_CHARACTERS)

    @property
    def is_spent(self) -> bool:
        return self._left <= 0

    def optimised(
        self,
        names: Collection[str],
        llvm: Sequence[str] = (),
        flags: Sequence[str] = (),
        driver: Driver | None = None,
    ) -> Output | None:
        """These functions' optimised IR. None where the compile fails."""
        front, driver = self._compiles.front, driver or self._compiles.driver
        can_cut = driver.takes_modules and len(front.text) > SMALL_MODULE
        module = excerpt(front, names, len(front.text) * 2 // 3) if can_cut else ""
        self._left -= len(module or front.text) * bool(llvm)
        request = CompileRequest(CompileStage.OPTIMISED, (), [*flags, *driver.llvm_flags(llvm)], module)
        with suppress(ToolError):
            return driver.compile(request._replace(functions=names), self._control)
        return None

    def kept(
        self,
        places: Collection[BranchPlace],
        llvm: Sequence[str] = (),
        flags: Sequence[str] = (),
        driver: Driver | None = None,
    ) -> dict[BranchPlace, bool]:
        """Whether each branch of the real build is left in the other. One that cannot be told is absent."""
        names = list(dict.fromkeys(place.function for place in places))
        if not (output := places and self.optimised(names, llvm, flags, driver)):
            return {}
        module, found = Module([output.text]), {}
        for name in filter(module.defines, names):
            real, other = Shapes(self._compiles.optimised.module, name), Shapes(module, name)
            before, after = _branches(real), _branches(other)
            # With other MIR, rustc may put the same jump on another test.
            is_simpler = not driver or sum(map(len, after.values())) < sum(map(len, before.values()))
            for place in (place for place in places if place.function == name):
                branch = real.terminator(place.label)
                if not (at := real.chain(branch)):
                    continue
                # In a macro all branches have one location, and only their blocks' names differ.
                left, own = after.get(at, Counter()), _targets(branch.operation.labels)
                if own in left or left.total() >= before[at].total():
                    found[place] = True
                elif left.keys() <= before[at].keys() and is_simpler and _has_code_of(other, at[1:]):
                    found[place] = False
        return found


def _targets(labels: Sequence[str]) -> frozenset[str]:
    return frozenset(_SUFFIX.sub("", label) for label in labels)


def _branches(shapes: Shapes) -> dict[_Chain, Counter[frozenset[str]]]:
    found: dict[_Chain, Counter[frozenset[str]]] = {}
    for branch in filter(is_conditional, shapes.definition.instructions_with("br")):
        found.setdefault(shapes.chain(branch), Counter())[_targets(branch.operation.labels)] += 1
    return found


def _has_code_of(shapes: Shapes, call: _Chain) -> bool:
    """A branch is also missing from a function if the call that brought it is no longer inlined."""
    if not call:
        return True
    users = shapes.definition.instructions_with("select", "icmp", "fcmp", "br", "call", "load", "store")
    return any(len(at := shapes.chain(user)) > len(call) and at[-len(call) :] == call for user in users)
