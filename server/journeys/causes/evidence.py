"""Why the optimiser left the branches of some functions, with the experiments that show it.

Each kind of experiment is run once for all the functions, when the first condition needs it. A pass is
named only if it ran: a `.ll` file that goes straight to llc never meets SimplifyCFG.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from threading import Lock

from ....ir.llvm.hammocks import hammock_at, is_conditional
from ....ir.llvm.locations import Location
from ...toolchain.control import Control
from ...toolchain.opt import Opt, opt_beside
from ...toolchain.opt_command import bearing_options
from ...toolchain.pipelines import last_run_of
from ...toolchain.process import ToolError
from ..capture.compiles import Compiles
from ..lineage.trail import Trail
from ..model import FRONT_END, Basis, Cause, SourceCondition
from . import switches, vectoriser
from .recompiles import Recompiles
from .replay import BranchPlace, Refusal, Replay
from .shapes import Shapes
from .speculation import checked_by_compiling, cost_cause, hammocks_in, refusal_cause, was_sunk
from .wording import SIMPLIFY_CFG, phrase, reason

_UNSWITCH = "simple-loop-unswitch"
_WITHOUT_PASSES = ("-disable-llvm-passes", "-disable-llvm-optzns", "-Cno-prepopulate-passes")


def _unswitched(shapes: Shapes, labels: Sequence[str], condition: SourceCondition) -> list[Cause]:
    """Only for the test that moved out. Unswitching also copies the loop's other tests and its exits."""
    events = (event for event in condition.events if event.pass_name == _UNSWITCH)
    has_moved = any(len(event.after.marks) <= len(event.before.marks) for event in events)
    is_exit = any((loop := shapes.loops.around(own)) and shapes.loops.leaves(own, loop) for own in labels)
    return [reason(_UNSWITCH, "unswitched")] if labels and has_moved and not is_exit else []


class Evidence:
    def __init__(
        self, compiles: Compiles, names: Sequence[str], spell: Callable[[str], str], control: Control
    ) -> None:
        self._compiles, self._control, self._lock = compiles, control, Lock()
        self._driver, self._module = compiles.driver, compiles.optimised.module
        self.shapes = {name: Shapes(self._module, name, spell) for name in names}
        self._recompiles = Recompiles(compiles, control)
        self._masks: dict[str, dict[Location, Cause]] = {}

    def gather(self) -> None:
        """Runs the experiments ahead of need. Processes that are forked later then need not repeat them."""
        if self._driver.level != "0":
            _ = self._has_simplified, self._refusals, self._unvectorised, self._sparse

    def on(self, name: str, trail: Trail, condition: SourceCondition) -> list[Cause]:
        """The causes of one condition, the most telling first. Several threads may ask."""
        shapes = self.shapes[name]
        with self._lock:
            labels = shapes.branches(trail) if condition.form.jumps else []
            kept = self._of_branch(shapes, labels) if labels else ()
            return [*self._mask(shapes, condition), *_unswitched(shapes, labels, condition), *kept]

    def _mask(self, shapes: Shapes, condition: SourceCondition) -> list[Cause]:
        name = shapes.definition.name
        if name not in self._masks:
            self._masks[name] = vectoriser.masks(shapes) if self._driver.optimises else {}
        found = self._masks[name].get(condition.chain)
        return [found] if found and condition.routine != "loop" else []

    def _of_branch(self, shapes: Shapes, labels: Sequence[str]) -> Iterator[Cause]:
        name, label = shapes.definition.name, labels[0]
        pass_name = SIMPLIFY_CFG if self._has_simplified else FRONT_END
        if not shapes.is_optimised or (self._driver.optimises and self._driver.level == "0"):
            yield reason(FRONT_END, "not-optimised")
        elif all(map(shapes.rust_check, labels)):
            yield reason(FRONT_END, shapes.rust_check(label))
            yield from self._of_loop(shapes, label)
        elif any(map(shapes.loops.is_test, labels)):
            yield reason(pass_name, "loop-test")
        else:
            # Of several copies, one that heads a triangle or diamond comes nearest to being a select.
            label = next((own for own in labels if hammock_at(shapes.definition, own)), label)
            of_loop = self._of_loop(shapes, label)
            yield from (cause for cause in of_loop if cause.basis is Basis.EXPERIMENT)
            if shapes.terminator(label).opcode == "switch":
                yield from self._of_switch(shapes, label, len(labels) == 1, pass_name)
            elif shapes.terminator(label).opcode != "br":
                yield reason(FRONT_END, "computed-jump")
            else:
                yield from self._of_two_way_branch(shapes, BranchPlace(name, label), pass_name)
            yield from of_loop

    def _of_two_way_branch(self, shapes: Shapes, place: BranchPlace, pass_name: str) -> Iterator[Cause]:
        if place in self._threaded_by_rustc:
            yield reason(FRONT_END, "threaded-by-rustc", Basis.EXPERIMENT)
        if not (hammock := hammock_at(shapes.definition, place.label)):
            yield shapes.structure(place.label, pass_name)
        elif switches.guards_lookup(hammock) and self._has_simplified:
            yield reason(SIMPLIFY_CFG, "switch-lookup-guarded")
        elif self._kept.get(place) is False:
            code = "after-simplifycfg" if self._has_simplified else "not-simplified"
            yield reason(FRONT_END, code, Basis.EXPERIMENT)
        else:
            refusal = self._refusals.get(place, Refusal())
            cause = refusal_cause(hammock, refusal, shapes, pass_name)
            if refusal.is_of_an_earlier_run and refusal.hindrances:
                yield cost_cause(hammock, refusal, Basis.EXPERIMENT)
            if any(was_sunk(self._compiles.front.module, shapes, hammock, h) for h in refusal.hindrances):
                cause = cause._replace(message=f"{cause.message} {phrase('source-sunk')}")
            is_of_arms = cause.code.startswith("arm-")
            yield cause if self._has_simplified or is_of_arms else reason(FRONT_END, "branch-as-written")

    def _of_switch(self, shapes: Shapes, label: str, is_alone: bool, pass_name: str) -> Iterator[Cause]:
        name = shapes.definition.name
        lowered = switches.lowering(
            shapes, label, self._compiles.code.machine(name) if is_alone else None, pass_name
        )
        is_sparse = BranchPlace(name, label) in self._sparse if self._opt else None
        if self._has_simplified and (no_lookup := switches.why_no_lookup(shapes, label, is_sparse)):
            # A switch that only picks constants is expected to be a lookup, and any other is not.
            is_surprising = switches.only_picks_constants(shapes, label)
            yield from (no_lookup, lowered) if is_surprising else (lowered, no_lookup)
        else:
            yield lowered

    def _of_loop(self, shapes: Shapes, label: str) -> list[Cause]:
        place = BranchPlace(shapes.definition.name, label)
        return [self._unvectorised[place]] if place in self._unvectorised else []

    @cached_property
    def _opt(self) -> Opt | None:
        return opt_beside(self._driver.tool, self._driver.build.timeout)

    @cached_property
    def _options(self) -> list[str]:
        return bearing_options(self._driver.llvm_options(self._control))

    @cached_property
    def _last_run(self) -> str:
        """SimplifyCFG with the parameters of its last run. Empty where the pipeline is known to lack it."""
        with suppress(ToolError):
            if self._opt and self._driver.optimises:
                return last_run_of(SIMPLIFY_CFG, self._opt, self._driver.passes, self._control)
        return SIMPLIFY_CFG * self._driver.optimises

    @cached_property
    def _has_simplified(self) -> bool:
        driver = self._driver
        return bool(self._last_run) and driver.level != "0" and set(driver.flags).isdisjoint(_WITHOUT_PASSES)

    @cached_property
    def _replay(self) -> Replay | None:
        passes = self._last_run or SIMPLIFY_CFG
        return Replay(self._opt, self._module, passes, self._options, self._control) if self._opt else None

    @cached_property
    def _kept(self) -> dict[BranchPlace, bool]:
        places = [place for shapes in self.shapes.values() for place in hammocks_in(shapes)]
        with suppress(ToolError):
            return self._replay.kept_as_they_are(places) if self._replay else {}
        return {}

    @cached_property
    def _refusals(self) -> dict[BranchPlace, Refusal]:
        with suppress(ToolError):
            found = self._replay.refusals(list(filter(self._kept.get, self._kept))) if self._replay else {}
            return (
                checked_by_compiling(found, self._recompiles, self._options)
                if self._has_simplified
                else found
            )
        return {}

    @cached_property
    def _sparse(self) -> set[BranchPlace]:
        places = [
            BranchPlace(name, block.name)
            for name, shapes in self.shapes.items()
            for block in shapes.definition.blocks
            if block.instructions[-1:] and block.instructions[-1].opcode == "switch"
            if switches.only_picks_constants(shapes, block.name)
        ]
        with suppress(ToolError):
            if self._opt:
                replay = Replay(self._opt, self._module, switches.LOOKUP_PASS, self._options, self._control)
                return switches.sparse_switches(replay, places)
        return set()

    @cached_property
    def _unvectorised(self) -> dict[BranchPlace, Cause]:
        flags = self._driver.remark_flags(vectoriser.VECTORISER)
        optimised = partial(self._recompiles.optimised, flags=flags)
        return vectoriser.refusals(list(self.shapes.values()), optimised) if self._driver.optimises else {}

    @cached_property
    def _threaded_by_rustc(self) -> set[BranchPlace]:
        """The branches that go when rustc's own jump threading is off, which takes an unstable option."""
        driver = self._driver
        if driver.tool.kind != "rustc":
            return set()
        places = [
            BranchPlace(name, block.name)
            for name, shapes in self.shapes.items()
            for block in shapes.definition.blocks
            if is_conditional(block.terminator) and not shapes.loops.is_test(block.name)
        ]
        build = replace(driver.build, environment=(*driver.build.environment, ("RUSTC_BOOTSTRAP", "1")))
        unstable = type(driver)(build, driver.tool)
        stays = self._recompiles.kept(places, flags=["-Zmir-enable-passes=-JumpThreading"], driver=unstable)
        return {place for place, does_stay in stays.items() if not does_stay}
