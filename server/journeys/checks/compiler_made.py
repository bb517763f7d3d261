"""Finds each jump that the source does not have, with no comment to go by."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ....ir.llvm.locations import SourceLocation
from ..model import Form
from .build import BuildFacts
from .findings import BRANCHLESS, COMPILER_MADE, UNDECIDED, CheckFinding, Undecidable
from .front_end import FrontEnd
from .jumps import Jump
from .wording import condition_steps, jump_step, jump_words, line_words, maker


def compiler_made_findings(
    build: BuildFacts, front: FrontEnd, file: Path, names: Sequence[str]
) -> Iterator[CheckFinding]:
    jumps = [jump for name in names for jump in build.jumps(name)]
    build.follow({jump.function for jump in jumps if _finding(build, front, file, jump)})
    return filter(None, (_finding(build, front, file, jump) for jump in jumps))


def _finding(build: BuildFacts, front: FrontEnd, file: Path, jump: Jump) -> CheckFinding | None:
    """None for a jump that the source has. The copies of a loop's test that unrolling makes count so."""
    if build.is_plain_call(jump):
        return None
    conditions = build.conditions(jump)
    made = [condition for condition in conditions if not condition.is_written]
    with suppress(Undecidable):
        made = [condition for condition in made if not front.is_of_loops(jump, condition)]
    if conditions and not made and all(c.form is not Form.UNKNOWN for c in conditions):
        return None
    condition, function = next(iter(made), None), build.function(jump.function)
    location = condition.chain if condition and condition.line else jump.location
    if build.is_public(location):
        return None
    there = build.own_place(location)
    in_file = (at for at in location if at.line and build.path_of(at.file) == file)
    here = next(in_file, SourceLocation(function.file, function.line, 1))
    where = f" at {line_words(build, there, file)}" if there and there[:2] != here[:2] else ""
    subject = f"'{function.display_name}' has {jump_words(jump)}{where}"
    if condition:
        code, message = COMPILER_MADE, f"{subject} that the source does not have{maker(condition)}."
    else:
        code, message = UNDECIDED, f"Cannot check this: {subject} that mirls cannot trace to the source."
    steps = (jump_step(build, jump, there), *condition_steps(build, condition)) if there else ()
    wanted = BRANCHLESS if condition else frozenset()
    place = build.path_of(here.file), max(here.line, 1), max(here.column, 1)
    return CheckFinding(*place, code, message, steps, jump.function, condition, wanted)
