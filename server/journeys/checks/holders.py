"""Finds the functions of the final code whose jumps a comment's lines can have a part in.

Debug locations do not survive every pass, so their absence proves nothing. Instead, each call of the source
counts as inlined unless the final code still makes it, from the same place. A call that stays hides the
callee's arithmetic from the caller's optimiser, apart from the range of its result.
"""

from __future__ import annotations

import re
from functools import cache

from .build import BuildFacts
from .comments import Comment
from .front_end import FrontEnd

# `define range(i32 0, 2) i32 @f(`, or `define zeroext i1 @f(`.
_NARROW_RESULT = re.compile(r"[^@]*\b(?:range\(|i1\b)")


class Holders:
    def __init__(self, build: BuildFacts, front: FrontEnd) -> None:
        self._build, self._front = build, front
        self._uses, self._kept_calls = front.uses_of, cache(self._calls_of)

    def of(self, comment: Comment) -> list[str]:
        build, callers = self._build, self._front.holders(comment)
        written = set(self._front.written_in(comment))
        candidates = [n for n in build.names if callers & {n, n.partition(".")[0]}]
        if not build.can_follow:
            return candidates
        found = {name for name in candidates if written & self._inlined(name, callers)}
        # A table of functions hides a call from the source, and the optimiser may still inline it.
        found.update(name for name in build.names if name not in found and build.shows(name, comment))
        telling = written | set(filter(self._has_narrow_result, found))
        while fresh := {
            name
            for name in candidates
            if name not in found and any(callee in telling for callee, _ in self._kept_calls(name))
        }:
            found |= fresh
            telling.update(filter(self._has_narrow_result, fresh))
        return [name for name in build.names if name in found]

    def _calls_of(self, name: str) -> set[tuple[str, object]]:
        """Each callee in the final code, with the line and the column of the call."""
        return {(call.operation.callee, at[0][1:]) for call, at in self._build.ir_calls(name) if at}

    def _inlined(self, name: str, among: set[str]) -> set[str]:
        """The function itself, and those of the source that it may have inlined."""
        kept, found = self._kept_calls(name), {name, name.partition(".")[0]}
        pending = list(found)
        while pending:
            calls, taken = self._uses(pending.pop())
            gone = {callee for callee, at in calls if not at or (callee, at[0][1:]) not in kept}
            pending += (fresh := ((gone | taken) & among) - found)
            found |= fresh
        return found

    def _has_narrow_result(self, name: str) -> bool:
        definition = self._build.file.module.definition(name)
        return bool(definition and _NARROW_RESULT.match(definition.text))
