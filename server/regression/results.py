"""What a test's command prints: by mirls's own passes in llc's spelling, or by the user's llc."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from ...ir.model.function import MachineFunction
from ...ir.text.document import Document
from ...ir.text.llc_printer import new_names, print_body
from ...passes.framework.manager import PassManager
from ..configuration.config import make_pass
from ..errors import InputError
from ..toolchain.tools import Tool
from ..workspace.analysis import FunctionAnalysis

Body = list[str]
"""A function's lines, less the indentation of its labels."""


def by_mirls(analysis: FunctionAnalysis, names: Sequence[str], simplify: bool = False) -> Body:
    if analysis.inputs.subtarget is None:
        raise InputError(analysis.inputs.target_error)
    for problem in analysis.reading.problems:
        raise InputError(f"in '{analysis.function.name}': {problem.message}")
    function, manager = analysis.function.clone(), PassManager(analysis.inputs.options)
    function.renumber()
    passes = [make_pass(name) for name in names if name != "none"]
    manager.run(passes, [manager.context(function)])
    return [line.text for line in print_body(function, new_names(analysis.function, function), simplify)]


async def by_llc(llc: Tool, text: str, words: Sequence[str], seconds: float) -> dict[str, Body]:
    finished = await llc.run(["-x=mir", *words, "-o", "-"], text, seconds)
    if finished.status:
        raise llc.failure(finished)
    bodies = {
        s.name: "".join(s.lines[row] for row in s.body_rows)
        for s in Document.parse(finished.output).functions()
    }
    return {name: textwrap.dedent(body).rstrip().split("\n") for name, body in bodies.items()}


def read_back(analysis: FunctionAnalysis, body: Body) -> MachineFunction | None:
    """The function with another body, for the validator. None if either cannot be read."""
    section = analysis.section
    # llc numbers the virtual registers anew, and spells their classes in the body.
    dropped = {*section.header.spans.get("registers", ()), *section.body_rows}
    lines = [line for row, line in enumerate(section.lines[: section.body_rows.start]) if row not in dropped]
    lines += (f"  {line}\n" for line in body)
    lines += (
        line for row, line in enumerate(section.lines) if row >= section.body_rows.stop and row not in dropped
    )
    after = analysis.of_text(lines)
    # A pass that loses an edge is for the validator to judge.
    is_broken = analysis.errors or any(p.code != "missing-successor" for p in after.reading.problems)
    return None if is_broken else after.function
