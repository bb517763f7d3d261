"""What two llcs make of one function. An llc reports no verdicts, so its code is compared."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import InputError
from ..printable import printable
from .code import code_of
from .llc import Runner


class OtherCode(NamedTuple):
    branches: tuple[int, int]
    """The conditional branches that each llc leaves."""
    diff: str


async def other_code(runners: Sequence[Runner]) -> OtherCode | None:
    """None where both make the same code. Each runs the passes that mirls would."""
    results = []
    for runner in runners:
        if not (names := [pass_.name for pass_ in runner.analysis.pipeline.passes]):
            raise InputError("no if-conversion pass applies to it")
        function, problems = runner.analysis.of_text((await runner.after(names)).lines).reading
        for problem in (problem for problem in problems if problem.code != "missing-successor"):
            raise InputError(f"mirls cannot read what {runner.llc} printed: {problem.message}")
        results.append(function)
    first, second = results
    lines = difflib.unified_diff(code_of(first), code_of(second), "first", "second", lineterm="")
    diff = "".join(f"{printable(line)}\n" for line in lines)
    if diff and runners[0].changes != runners[1].changes:
        mends = ", ".join(sorted(set(runners[0].changes) ^ set(runners[1].changes)))
        diff = f"Only one of them was sent the function with {printable(mends)}.\n{diff}"
    return OtherCode((len(first.branch_lines()), len(second.branch_lines())), diff) if diff else None
