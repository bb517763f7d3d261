"""The full tier: every pass that touched each condition of some functions, and why."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ...ir.dumps.stream import Dump
from ..toolchain.control import Control, Progress
from ..toolchain.drivers import Crash
from .capture.back_end import Part, parts_of, watch_back_end, watch_cut
from .capture.compiles import Compiles
from .capture.optimiser import watch_optimiser
from .capture.parallel import each
from .causes.evidence import Evidence
from .causes.models import Models
from .causes.reasons import Remarks, checks_last, reasons_of
from .causes.wording import reason
from .lineage.conditions import conditions_of
from .lineage.follower import Follower
from .model import FRONT_END, UNKNOWN_PASS, Function


def journeys_of(
    compiles: Compiles, functions: Sequence[Function], spell: Callable[[str], str], control: Control
) -> Iterator[Function]:
    """`functions` are the quick tier's, which know what is inlined into them."""
    quick = {function.name: function for function in functions}
    watched = dict.fromkeys(name for function in functions for name in (function.name, *function.inlined))
    follower = Follower(compiles.front, compiles.tables, watched)
    lost, parts = None, parts_of(compiles, list(quick))
    early: dict[str, tuple[Part, list[Dump]]] = {}

    def optimiser(control: Control) -> None:
        watch_optimiser(compiles, quick, watched, follower.take, control)

    def first_part(control: Control) -> None:
        early[parts[0][0]] = watch_cut(compiles, parts[0], control)

    if compiles.driver.optimises and compiles.driver.level != "0":
        control.progress(Progress("Watching the optimiser", 0, 1))
        try:
            list(each(lambda work, control: work(control), [optimiser, first_part], control))
        except Crash as error:
            # The plain compile worked, so the back end can still be watched.
            follower, lost = (
                Follower(compiles.front, compiles.tables, watched),
                reason(UNKNOWN_PASS, "watch-failed", error=error),
            )
    for name in quick:
        # Whatever the dumps missed shows up here, and is put down to no pass.
        if state := compiles.optimised.state(name):
            follower.advance(name, state, UNKNOWN_PASS)
        follower.tracks[name].mark_optimised()
    for name in watched.keys() - quick.keys():
        follower.tracks.pop(name, None)

    remarks, evidence = Remarks(), Evidence(compiles, list(quick), spell, control)

    def take(dump: Dump, names: Sequence[str]) -> None:
        remarks.read(dump.text)
        follower.take(dump, names)

    def finish(part: Part, control: Control) -> Iterator[Function]:
        models = Models(compiles, part, control)
        for name in part.names:
            track, shapes = follower.finish(name, compiles.code.machine(name)), evidence.shapes[name]
            found = conditions_of(track, compiles.code.listing(name), quick[name].conditions)
            modelled = models.reasons(track)
            conditions = []
            for trail, condition in found:
                condition = replace(condition, routine=shapes.routine(trail), clues=shapes.clues(trail))
                reasons = reasons_of(
                    condition, evidence.on(name, trail, condition), modelled[trail], remarks.on(trail)
                )
                if lost and condition.decided_by in (FRONT_END, UNKNOWN_PASS):
                    condition, reasons = replace(condition, decided_by=UNKNOWN_PASS), (lost, *reasons)
                conditions.append(replace(condition, reasons=reasons))
            yield replace(quick[name], conditions=checks_last(conditions))

    def follow_all(names: Sequence[str], control: Control) -> list[Function]:
        cut = early.pop(names[0], None) or watch_cut(compiles, names, control)
        found = {
            f.name: f
            for part in watch_back_end(compiles, names, cut, take, control)
            for f in finish(part, control)
        }
        return [found[name] for name in names]

    for done in each(follow_all, parts, control, "Watching the back end"):
        yield from done
