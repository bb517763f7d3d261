"""Follows the functions of a module through a stream of dumps, and carries conditions into their callers."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from ....ir.dumps.stream import Dump
from ....ir.llvm.module import Module
from ..dumps.ir import Locator, calls_in, read_ir
from ..dumps.mir import MirReader
from ..dumps.state import Level, Location, Site, State, commented_location
from ..model import FRONT_END, UNKNOWN_PASS, Form
from .matching import JUST_INLINED
from .track import Arrivals, Track
from .trail import SOME_CALL, Sighting, Trail

_DEEPEST_INLINING = 64
_COMMENTED = re.compile(r"!dbg !\d+.* ; \S.*:\d")


class DumpSource:
    """A module whose functions are read when they are first needed."""

    def __init__(self, text: str) -> None:
        self.text, self.module = text, Module([text])
        self.locate = Locator(self.module)

    def indexed(self) -> DumpSource:
        """Does now what the first question would have to wait for."""
        _ = self.module.defined_names, self.module.metadata.ids
        return self

    def state(self, name: str) -> State | None:
        definition = self.module.definition(name)
        return read_ir(definition.text, self.locate) if definition else None


class Follower:
    def __init__(
        self, front: DumpSource | None, watched: Collection[str] | None = None, is_detailed: bool = True
    ) -> None:
        """Without `front`, each function starts at its first dump, and its rows are kept."""
        self._front, self._watched, self._is_detailed = front, watched, is_detailed
        self.tracks: dict[str, Track] = {}
        self._readers: dict[str, MirReader] = {}
        self._last = ""
        self._unchanged: dict[str, Track] = {}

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

    def callee(self, name: str) -> Track | None:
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
        unit = dump.loop_function or dump.unit
        names = (
            None if unit in ("", "[module]") or unit.startswith("loop ") else {unit, *unit[1:-1].split(", ")}
        )
        for name, is_machine, text, row in dump.functions():
            if not (only is None or name in only) or (names and name not in names):
                continue
            track = self.track(name)
            # The back end's module passes print the stale IR, and some start with an empty function.
            if (
                "\nbb." not in text and "\tbb." not in text
                if is_machine
                else track and track.state.level is Level.MIR
            ):
                continue
            self._last = name
            if track and text == track.state.text and self._front:
                state = None
            elif is_machine:
                state = self._readers.setdefault(name, MirReader()).read(text, row)
            elif "\n!" in dump.text and not _COMMENTED.search(text):
                source = source or DumpSource(dump.text)
                state = read_ir(text, source.locate, row)
            else:
                state = read_ir(text, commented_location, row)
            if state:
                self.advance(name, state, UNKNOWN_PASS if dump.is_before else dump.pass_name)
            if dump.is_before and is_machine:
                self.tracks[name].mark_before(dump.pass_name)

    def advance(self, name: str, state: State, pass_name: str) -> None:
        if (track := self.track(name)) is None:
            self.tracks[name] = Track(name, state, self._is_detailed, keeps_rows=self._front is None)
            return
        if pass_name == FRONT_END:
            return
        arrivals = Arrivals()
        if state.level is Level.IR and ("inline" in pass_name or pass_name == UNKNOWN_PASS):
            _Inlining(self, track, state, arrivals).run()
        track.advance(state, pass_name, arrivals)

    def release(self, name: str) -> None:
        self.tracks.pop(name, None)
        self._readers.pop(name, None)

    @cached_property
    def _written(self) -> dict[Location, Trail]:
        names = self._front.module.defined_names if self._front else ()
        tracks = filter(None, map(self._as_written, names))
        return {at: t for track in tracks for t in track.trails if t.is_written for at in t.places}

    def _find_written(self, site: Site) -> Trail | None:
        """For code that came in through a call that was indirect as written."""
        for at in (site.test_at, site.at):
            for depth in range(1, len(at)):
                if trail := self._written.get(at[:depth]):
                    return trail.inlined(at[depth:])
        return None


class _Inlining:
    """Finds the calls that have become code, and brings each callee's conditions along with their past."""

    def __init__(self, follower: Follower, track: Track, new: State, arrivals: Arrivals) -> None:
        self._follower, self._track, self._new, self._arrivals = follower, track, new, arrivals
        self._is_located = new.is_located
        self._left = Counter(self._calls(new))
        self._called = {name for name, _ in self._left}

    def _calls(self, state: State) -> list[tuple[str, Location]]:
        return [(callee, at if self._is_located else (SOME_CALL,)) for callee, at in calls_in(state)]

    @cached_property
    def _contexts(self) -> set[Location]:
        return {at[depth:] for at in self._new.locations for depth in range(1, len(at))}

    def run(self) -> None:
        self._visit(self._track.state, (), (self._track.name,))

    def _visit(self, caller: State, context: Location, stack: tuple[str, ...]) -> None:
        for name, at in self._calls(caller):
            call = at + context if self._is_located else at
            if self._left[name, call] > 0:
                self._left[name, call] -= 1
                continue
            if self._is_located:
                is_left = call in self._contexts or (name not in self._called and call in self._new.locations)
                is_new = is_left and (name, call) not in self._track.inlined
                if not is_left:
                    self._note_traceless(name)
            else:
                is_new = name not in stack
            if is_new and len(stack) < _DEEPEST_INLINING and (callee := self._follower.callee(name)):
                self._track.inlined |= {(inner, c + call): None for inner, c in [(name, ()), *callee.inlined]}
                self._bring(callee, call)
                self._visit(callee.state, call, (*stack, name))

    def _note_traceless(self, name: str) -> None:
        """None of its locations is left, yet its conditions may be, so a journey has to watch it."""
        pending = [name] * (not self._track.is_detailed)
        while pending:
            name = pending.pop()
            if name not in self._called and (name, ()) not in self._track.inlined:
                if callee := self._follower.callee(name):
                    self._track.inlined[name, ()] = None
                    pending += (inner for inner, _ in calls_in(callee.state))

    def _bring(self, callee: Track, call: Location) -> None:
        arrivals, sites = self._arrivals, callee.sites
        wanted = [t for t in callee.trails if t in sites or t.is_written or t.form is not Form.GONE]
        copies = {trail: trail.inlined(call) for trail in wanted}
        # Keeps the instructions and blocks of one call apart from the caller's and the other calls'.
        tag = len(arrivals.trails) + 1
        for trail, copy in copies.items():
            copy.partner = copies.get(trail.partner) if trail.partner else None
            copy.borrower = copies.get(trail.borrower) if trail.borrower else None
            arrivals.origins[copy] = Sighting(callee.state, sites.get(trail, []))
            for site in sites.get(trail, ()):
                moved = replace(site, group=site.group - (tag << 32))
                moved.at = moved.test_at = ()
                if self._is_located:
                    # What has no location gets the call's, and line 0 stays.
                    is_merged = not site.at and "!dbg" in callee.state.line_at(site.offset)
                    moved.at, moved.test_at = () if is_merged else site.at + call, site.test_at + call
                    moved.name, moved.block = site.name and f"{site.name}.i", ""
                else:
                    moved.name = site.name + JUST_INLINED
                arrivals.owners[moved], arrivals.homes[moved] = copy, (callee.state, call)
        arrivals.trails += copies.values()
