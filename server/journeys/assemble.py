"""The full tier: every pass that touched each condition of some functions, and why."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ...ir.dumps.stream import Dump
from ..toolchain.children import scratch_folder
from ..toolchain.control import Control, Progress
from ..toolchain.drivers import Crash
from .capture.back_end import Part, can_cut, watch_back_end, watch_cut
from .capture.compiles import Compiles
from .capture.forks import each_forked
from .capture.optimiser import watch_optimiser
from .capture.parallel import together
from .capture.recording import Recording
from .causes.evidence import Evidence
from .causes.models import Models
from .causes.reasons import Remarks, checks_last, reasons_of
from .causes.wording import reason
from .lineage.conditions import conditions_of
from .lineage.follower import Follower
from .model import FRONT_END, UNKNOWN_PASS, Cause, Function

_Take = Callable[[Dump], None]
_Optimiser = Callable[[Collection[str], _Take, Control], Cause | None]
"""Hands over the optimiser's dumps of some functions. The result says why there are none."""


def journeys_of(
    compiles: Compiles, functions: Sequence[Function], spell: Callable[[str], str], control: Control
) -> Iterator[Function]:
    """`functions` are the quick tier's, which know what is inlined into them.

    A large file is followed in parts, side by side. The optimiser is watched once for all of them.
    """
    quick = {function.name: function for function in functions}
    compiles.code.require(quick)
    journeys = _Journeys(compiles, quick, Evidence(compiles, list(quick), spell, control))
    parts = compiles.parts_of(quick) if can_cut(compiles) else [list(quick)]
    control.progress(Progress("Watching the optimiser", 0, 1))
    if len(parts) == 1:
        yield from journeys.follow(journeys.watch, parts[0], control)
        return
    with scratch_folder() as scratch:
        recording = Recording(scratch / "dumps")
        watch = partial(journeys.watch, journeys.watched(quick), recording.add)
        lost, _ = together(watch, lambda _: journeys.evidence.gather(), control)

        def replay(names: Collection[str], take: _Take, _: Control) -> Cause | None:
            if not lost:
                recording.replay(names, take)
            return lost

        follow = partial(journeys.follow, replay)
        for done in each_forked(follow, parts, compiles.size_of, control, "Watching the back end"):
            yield from done


class _Journeys:
    def __init__(self, compiles: Compiles, quick: dict[str, Function], evidence: Evidence) -> None:
        self._compiles, self._quick, self.evidence = compiles, quick, evidence

    def watched(self, names: Collection[str]) -> Collection[str]:
        return dict.fromkeys(own for name in names for own in (name, *self._quick[name].inlined))

    def watch(self, watched: Collection[str], take: _Take, control: Control) -> Cause | None:
        driver = self._compiles.driver
        try:
            if driver.optimises and driver.level != "0":
                watch_optimiser(self._compiles, self._quick, watched, take, control)
        except Crash as error:
            # The plain compile worked, so the back end can still be watched.
            return reason(UNKNOWN_PASS, "watch-failed", error=error)
        return None

    def follow(self, optimiser: _Optimiser, names: Sequence[str], control: Control) -> list[Function]:
        compiles, watched, remarks = self._compiles, self.watched(names), Remarks()
        follower = Follower(compiles.front, compiles.tables, watched)

        def back_end(control: Control) -> tuple[Part, list[Dump]]:
            cut = watch_cut(compiles, names, control)
            # In a large file the optimiser takes longer, which leaves a core free for the experiments.
            if can_cut(compiles):
                self.evidence.gather()
            return cut

        lost, cut = together(partial(optimiser, watched, follower.take), back_end, control)
        if lost:
            follower = Follower(compiles.front, compiles.tables, watched)
        for name in names:
            # Whatever the dumps missed shows up here, and is put down to no pass.
            if state := compiles.optimised.state(name):
                follower.advance(name, state, UNKNOWN_PASS)
            follower.tracks[name].mark_optimised()
        for name in follower.tracks.keys() - names:
            del follower.tracks[name]

        def take(dump: Dump, only: Sequence[str]) -> None:
            remarks.read(dump.text)
            follower.take(dump, only)

        found = {
            function.name: function
            for part in watch_back_end(compiles, names, cut, take, control)
            for function in self._finish(part, follower, remarks, lost, control)
        }
        return [found[name] for name in names]

    def _finish(
        self, part: Part, follower: Follower, remarks: Remarks, lost: Cause | None, control: Control
    ) -> Iterator[Function]:
        code, models = self._compiles.code, Models(self._compiles, part, control)
        for name in part.names:
            track, shapes = follower.finish(name, code.machine(name)), self.evidence.shapes[name]
            found = conditions_of(track, code.listing(name), self._quick[name].conditions)
            modelled = models.reasons(track)
            conditions = []
            for trail, condition in found:
                condition = replace(condition, routine=shapes.routine(trail), clues=shapes.clues(trail))
                shown = self.evidence.on(name, trail, condition)
                reasons = reasons_of(condition, shown, modelled[trail], remarks.on(trail))
                if lost and condition.decided_by in (FRONT_END, UNKNOWN_PASS):
                    condition, reasons = replace(condition, decided_by=UNKNOWN_PASS), (lost, *reasons)
                conditions.append(replace(condition, reasons=reasons))
            yield replace(self._quick[name], conditions=checks_last(conditions))
