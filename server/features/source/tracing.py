"""One look at a saved source file: its forms first, then journeys from the cursor on, then experiments."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict
from collections.abc import Coroutine, Iterable, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ....ir.llvm.module import SourceLocation
from ...errors import InputError
from ...journeys.model import Function, Key, SourceCondition
from ...toolchain.build import Build
from . import jobs
from .compile_error import ErrorPlace, files_involved, first_error
from .jobs import Broken, Forms, SourceSettings, TracerHandle
from .worker import Listener, SourceWorker

T = TypeVar("T")
# A function that waits among more than these is traced once more, alone, when it is asked about.
_SHORT_QUEUE = 4
_numbers = count()


class Copy(NamedTuple):
    """A condition in one function's code. Inlining and templates make several of one in the source."""

    function: Function
    condition: SourceCondition


def place_in(forms: Forms, condition: SourceCondition) -> SourceLocation | None:
    """The condition's place if that is in the open file, or else that of the call there that inlined it."""
    return next((place for place in condition.chain if place.file in forms.spellings and place.line), None)


class Tracing:
    """Any question may be asked at any time, and starts only the work that is not under way."""

    def __init__(
        self,
        worker: SourceWorker,
        path: Path,
        settings: SourceSettings,
        listen: Listener,
        cargo: bool = False,
        build: Build | None = None,
        chosen: str = "",
    ) -> None:
        """Starts tracing. A `build` is used as it is; otherwise the project's is looked up.

        `cargo` lets Cargo run build scripts for that. Of several builds, the one named `chosen` is taken, or
        else the first.
        """
        self._worker, self._path, self._listen = worker, path, listen
        self.build = build
        self._stamps = jobs.stamps_of([path])
        """The stamps of the files that the result depends on, as far as they are known."""
        self.error: ErrorPlace | None = None
        self._tasks: list[asyncio.Task[Any]] = []
        self._functions: dict[str, Function] = {}
        self._followed: set[str] = set()
        self._journeys: dict[str, tuple[asyncio.Task[None], int]] = {}
        """The task that follows each function, and how many it follows."""
        self._trials: dict[tuple[str, Key], asyncio.Task[SourceCondition]] = {}
        self._names_by_line: dict[int, dict[str, None]] = defaultdict(dict)
        self._callers_by_line: dict[int, dict[str, None]] = defaultdict(dict)
        """For each line, the functions in which a call on it inlined a condition from another file."""
        self.forms: Forms | None = None
        self.broken: list[Broken] = []
        self._forming = self.start(self._find_forms(settings, cargo, chosen))

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Work that outlives the request that wanted it, but not this tracing."""
        self._tasks.append(task := asyncio.create_task(work))
        # Nobody may be left to ask for a failure.
        task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return task

    def stop(self) -> None:
        for task in self._tasks:
            task.cancel()

    def changed_file(self) -> Path | None:
        """A changed file that the result, or the compiler's error, depends on. None if there is none."""
        stamps = self._stamps
        return next((path for path, now in jobs.stamps_of(stamps).items() if now != stamps[path]), None)

    async def _find_forms(self, settings: SourceSettings, cargo: bool, chosen: str) -> Forms:
        finding = partial(jobs.build_for, self._path, settings, cargo, chosen)
        build = self.build = self.build or await self._worker.run(finding, self._listen)
        self._stamps = jobs.stamps_of(build.folder / name for name in build.inputs) | self._stamps
        session, started = TracerHandle(build, next(_numbers), settings.profile), time.time_ns()
        try:
            forms = await self._worker.run(partial(jobs.forms, self._path, session), self._listen)
        except InputError as error:
            self._watch_failure(error, build, started)
            raise
        self.forms, self._stamps = forms, forms.stamps | self._stamps
        self._take(forms, forms.trace.functions)
        return forms

    def _watch_failure(self, error: InputError, build: Build, started: int) -> None:
        from ...toolchain.drivers import CompileError  # slow to import, and seldom needed here

        if not isinstance(error, CompileError):
            return
        self.error = first_error(error.diagnostics, build)
        stamps = jobs.stamps_of([*error.inputs, *(files_involved(self.error, build) if self.error else ())])
        # A file that was written during the compile may be fixed already, so it counts as changed.
        during = {
            path: None for path, stamp in stamps.items() if stamp and started < stamp[0] <= time.time_ns()
        }
        self._stamps = stamps | during | self._stamps

    def _take(self, forms: Forms, functions: Iterable[Function]) -> None:
        for function in functions:
            self._functions[function.name] = function
            for condition in filter(forms.is_here, function.conditions):
                self._names_by_line[condition.line][function.name] = None
            for condition in function.conditions:
                if not forms.is_here(condition) and (call := place_in(forms, condition)):
                    self._callers_by_line[call.line][function.name] = None

    async def formed(self) -> Forms:
        return await asyncio.shield(self._forming)

    @property
    def lines(self) -> list[int]:
        """Those that have conditions, from 1."""
        return sorted({*self._names_by_line, *self._callers_by_line})

    @property
    def functions(self) -> list[Function]:
        return list(self._functions.values())

    def copies(self, line: int) -> list[Copy]:
        """On a line, from 1, as far as they are known. The function that it is written in comes first."""
        functions = (
            self._functions[name]
            for name in self._names_by_line.get(line, {}) | self._callers_by_line.get(line, {})
        )
        found = [
            Copy(function, condition)
            for function in functions
            for condition in function.conditions
            if self.forms and (place := place_in(self.forms, condition)) and place.line == line
        ]
        return sorted(found, key=lambda copy: len(copy.condition.inlined_at))

    def function_at(self, line: int) -> Function | None:
        """That of a condition on the line, or else the last that starts by then."""
        for copy in self.copies(line):
            return copy.function
        own = [f for f in self._functions.values() if self.forms and f.file in self.forms.spellings]
        around = [function for function in own if function.line <= line <= function.last_line]
        before = around or [function for function in own if function.line <= line]
        return max(before, key=lambda function: function.line, default=own[0] if own else None)

    def unplaced_around(self, line: int) -> list[str]:
        """The function at a line, if the compiler made one of its conditions. Only a journey tells where."""
        function = self.function_at(line)
        if function and function.line <= line <= function.last_line:
            return [function.name] * any(not condition.is_written for condition in function.conditions)
        return []

    async def follow(self, names: Sequence[str], is_urgent: bool = True) -> None:
        """Returns when these functions have their journeys."""
        forms, names = await self.formed(), [name for name in names if name not in self._followed]

        def must_start(name: str) -> bool:
            task, company = self._journeys.get(name, (None, 0))
            if task is None or task.cancelled():
                return True
            # One function's failure takes its company with it.
            return company > 1 if task.done() else is_urgent and company > max(_SHORT_QUEUE, len(names))

        if missing := list(filter(must_start, names)):
            task = self.start(self._find_journeys(forms, missing))
            self._journeys |= dict.fromkeys(missing, (task, len(missing)))
        for task in {self._journeys[name][0] for name in names}:
            await asyncio.shield(task)

    async def _find_journeys(self, forms: Forms, names: list[str]) -> None:
        self._take(forms, await self._worker.run(partial(jobs.journeys, forms.session, names), self._listen))
        self._followed.update(names)

    @property
    def _names(self) -> list[str]:
        return list(dict.fromkeys(name for _, names in sorted(self._names_by_line.items()) for name in names))

    async def follow_first(self, line: int) -> None:
        """The function at a line, unless it is as quick to follow them all."""
        first, names = self.function_at(line), self._names
        if len(names) <= _SHORT_QUEUE:
            await self.follow(names)
        elif first and first.name in names:
            await self.follow([first.name])

    async def follow_all(self) -> None:
        """Together, as they share their compiles."""
        await self.follow(self._names, is_urgent=False)

    async def judge_comments(self, with_remedies: bool) -> None:
        forms = await self.formed()
        job = partial(jobs.broken_comments, forms.session, self._path, forms.text, with_remedies)
        self.broken = await self._worker.run(job, self._listen)

    def trial(self, copy: Copy) -> asyncio.Task[SourceCondition] | None:
        task = self._trials.get((copy.function.name, copy.condition.key))
        return None if task is None or task.cancelling() else task

    def try_remedies(self, copy: Copy, listen: Listener) -> asyncio.Task[SourceCondition]:
        """For a copy with its journey. Only the latest condition's experiments run on."""
        assert self.forms
        if (task := self.trial(copy)) is None:
            for other in self._trials.values():
                other.cancel()
            job = partial(jobs.experiments, self.forms.session, *copy)
            task = self.start(self._worker.run(job, listen))
            self._trials[copy.function.name, copy.condition.key] = task
        return task

    def tried(self, copy: Copy) -> SourceCondition | None:
        """With its remedies, once they are in."""
        task = self.trial(copy)
        return task.result() if task and task.done() and not task.exception() else None
