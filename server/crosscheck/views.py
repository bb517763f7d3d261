"""A function after any pass of the user's llc, and as its final assembly."""

from __future__ import annotations

import re

from ...ir.model.operand import Kind
from ..configuration.config import OPT_LEVEL
from ..errors import InputError
from ..explain.assembly import unpadded
from ..explain.before_after import Preview
from ..toolchain.process import ToolError
from ..workspace.analysis import FunctionAnalysis
from .llc import Runner

_BEGIN = re.compile(r"^.*?(\S+) -- Begin function ", re.MULTILINE)
_END = re.compile(r"-- End function\n")


async def preview(runner: Runner, pass_name: str = "") -> Preview:
    """After that pass, or else the function's own. llc prints both sides, so they are spelled alike."""
    names = [pass_name] if pass_name else [pass_.name for pass_ in runner.analysis.pipeline.passes]
    if not names:
        raise InputError("no if-conversion pass runs on this function; name a pass")
    after, before = await runner.after(names), await runner.after([])
    title = f"{runner.analysis.function.name} after {', '.join(names)} ({runner.llc})"
    return Preview(title, "".join(before.lines), "".join(after.lines))


async def assembly(runner: Runner) -> str:
    """From the rest of llc's pipeline, without the module's directives and data."""
    start = _start(runner.analysis)
    text = await runner.output(lambda: [start], whole=True)
    if not text.strip():
        raise ToolError(f"{runner.llc} printed no assembly")
    if not (begin := _BEGIN.search(text)):
        return text
    end = _END.search(text, begin.end())
    notes = "".join(f"{begin[1]} So that llc could read it: {change}\n" for change in runner.changes)
    lines = text[begin.start() : end.end() if end else None].splitlines()
    return notes + "".join(f"{unpadded(line)}\n" for line in lines)


def _start(analysis: FunctionAnalysis) -> str:
    """MIR does not say where in the pipeline it was printed, so its state must."""
    function, instrs = analysis.function, [mi for _, mi in analysis.instrs.values() if not mi.is_debug]
    if any(mi.opcode.startswith("G_") for mi in instrs):
        raise InputError("the function has generic opcodes, so it is not known where llc should go on")
    if function.has_virtual_registers and not function.is_ssa:
        return "-start-after=twoaddressinstruction"
    has_slots = any(op.kind is Kind.FRAME_INDEX for mi in instrs for op in mi.operands)
    if has_slots and not function.has_virtual_registers:
        return "-start-before=prologepilog"
    if analysis.pipeline.passes and analysis.inputs.options[OPT_LEVEL] > 0:
        return f"-start-before={analysis.pipeline.passes[0].name}"
    if function.has_virtual_registers:
        return "-start-after=finalize-isel"
    has_frame = function.header.flag("frameInfo", "isCalleeSavedInfoValid") or any(
        "frame-setup" in mi.flags for mi in instrs
    )
    return f"-start-{'after' if has_frame else 'before'}=prologepilog"
