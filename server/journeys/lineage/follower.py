"""Follows the functions of a module through a stream of dumps."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from ....ir.dumps.machine import MachineCode
from ....ir.dumps.stream import Dump
from ....ir.llvm.locations import Location, Locator, SourceLocation, commented_location
from ....ir.llvm.module import Module
from ....ir.target.backend import Backend
from ..model import FRONT_END, UNKNOWN_PASS
from .inlining import Callees, Inlining
from .ir_sites import IRState
from .machine_sites import MachineState
from .sites import Site, State
from .track import Track
from .trail import Trail

_COMMENTED = re.compile(r"!dbg !\d+.* ; \S.*:\d")


class DumpSource:
    """A module whose functions are read when they are first needed."""

    def __init__(self, text: str) -> None:
        self.text, self.module = text, Module([text])
        self.locate = Locator(self.module.metadata)

    def indexed(self) -> DumpSource:
        """Does now what the first question would have to wait for."""
        _ = self.module.defined_names, self.module.metadata.ids
        return self

    def state(self, name: str) -> IRState | None:
        definition = self.module.definition(name)
        return IRState(definition.text, self.locate) if definition else None

    def functions_on(self, line: int) -> list[str]:
        """The functions whose own code, not what they have inlined, is on this line of any file."""
        subprograms = self.locate.subprograms_on(line)
        return [name for node, names in self._by_subprogram.items() if node in subprograms for name in names]

    def owner(self, places: Iterable[SourceLocation]) -> str:
        """The one function that has code at these places. Empty for a template with several instances."""
        for place in sorted(places):
            definitions = filter(None, map(self.module.definition, self.functions_on(place.line)))
            owners = [
                d.name for d in definitions if any(at[-1] == place for at in self.locate.all_in(d.text))
            ]
            if len(owners) == 1:
                return owners[0]
        return ""

    def functions_inlining(self, starts: Collection[SourceLocation]) -> list[str]:
        """Those with inlined code of a function that starts at one of these places."""
        subprograms = self.locate.subprograms_inlining(starts)
        return [name for node in subprograms for name in self._by_subprogram.get(node, ())]

    @cached_property
    def _by_subprogram(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for definition in self.module.definitions():
            found[definition.attachments.get("dbg", "")].append(definition.name)
        return found


class Follower:
    def __init__(
        self,
        front: DumpSource | None,
        backend: Backend | None,
        watched: Collection[str] | None = None,
        is_detailed: bool = True,
    ) -> None:
        """Without `front`, each function starts at its first dump, and its rows are kept."""
        self._front, self._backend, self._watched, self._is_detailed = front, backend, watched, is_detailed
        self.tracks: dict[str, Track] = {}
        self._last = ""
        self._unchanged: dict[str, Track] = {}
        self._callees = (
            Callees(self._callee, front.module.aliasee, front.owner)
            if front
            else Callees(self._callee, str, lambda _: "")
        )
        self._written: dict[str, dict[Location, Trail]] = {}

    def track(self, name: str) -> Track | None:
        if name not in self.tracks and (track := self._as_written(name)):
            self.tracks[name] = track
        return self.tracks.get(name)

    def _as_written(self, name: str) -> Track | None:
        """A clone, such as `f.specialized.1`, starts as its original."""
        front = self._front
        state = front and (front.state(name) or front.state(name.partition(".")[0]))
        if not state:
            return None
        track = Track(name, state, self._is_detailed)
        track.find_written = self._find_written
        return track

    def _callee(self, name: str) -> Track | None:
        if self._is_detailed:
            return self.track(name) if self._watched is None or name in self._watched else None
        # The quick tier takes each function to its end in one step, so it inlines them as written.
        if name not in self._unchanged and (track := self._as_written(name)):
            self._unchanged[name] = track
        return self._unchanged.get(name)

    def take(self, dump: Dump, only: Collection[str] | None = None) -> None:
        # The banner of a deleted loop does not name its function, but the one before it does.
        if (dump.loop_function or dump.unit) in self.tracks:
            self._last = dump.loop_function or dump.unit
        is_one_loop = dump.unit.startswith("loop ") and "\n; Loop:" in dump.text
        if is_one_loop or (dump.is_deletion and "loop" in dump.pass_name and "adaptor" not in dump.pass_name):
            if track := self.tracks.get(dump.loop_function or self._last):
                track.loop_pass = dump.pass_name
            return
        source, only = None, self._watched if only is None else only
        # With -print-module-scope, the other functions are as they were.
        names = dump.named_functions
        for name, is_machine, text, row in dump.functions():
            if not (only is None or name in only) or (names and name not in names):
                continue
            track = self.track(name)
            state: State
            if is_machine:
                # rustc cannot stop after the optimiser, so that compile prints the back end's work as well.
                if self._front and not (track and track.is_optimised):
                    continue
                # Some back ends start with an empty function.
                if not (code := MachineCode(text, self._backend)).blocks:
                    continue
                state = MachineState(code, track.selected_from if track else None, row)
            # The back end's module passes print the stale IR.
            elif track and (track.state.is_machine or (text == track.state.text and self._front)):
                continue
            elif "\n!" in dump.text and not _COMMENTED.search(text):
                source = source or DumpSource(dump.text)
                state = IRState(text, source.locate, row)
            else:
                state = IRState(text, commented_location, row)
            self._last = name
            self.advance(name, state, UNKNOWN_PASS if dump.is_before else dump.pass_name)
            if dump.is_before and is_machine:
                self.tracks[name].mark_before(dump.pass_name)

    def advance(self, name: str, state: State, pass_name: str) -> None:
        if (track := self.track(name)) is None:
            self.tracks[name] = Track(name, state, self._is_detailed, keeps_rows=self._front is None)
        elif pass_name != FRONT_END:
            may_inline = "inline" in pass_name or pass_name == UNKNOWN_PASS
            arrivals = None
            if may_inline and isinstance(state, IRState):
                arrivals = Inlining(self._callees, track, state).run()
            track.advance(state, pass_name, arrivals)

    def finish(self, name: str, code: MachineCode) -> Track:
        """Takes a function to its final code, and lets go of it."""
        track = self.tracks.pop(name)
        track.advance(MachineState(code, track.selected_from), UNKNOWN_PASS)
        return track

    def _written_in(self, name: str) -> dict[Location, Trail]:
        if name not in self._written:
            trails = track.trails if (track := self._as_written(name)) else ()
            self._written[name] = {at: trail for trail in trails if trail.is_written for at in trail.places}
        return self._written[name]

    def _find_written(self, site: Site) -> Trail | None:
        """For inlined code whose call was not matched, as when a pointer leads to a template."""
        assert self._front
        for at in (site.test_at, site.at) if not site.members else ():
            for depth in range(1, len(at)):
                for name in reversed(self._front.functions_on(at[depth - 1].line)):
                    if trail := self._written_in(name).get(at[:depth]):
                        return trail.inlined(at[depth:])
        return None
