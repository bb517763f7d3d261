"""The branch of a source file that deserves attention first. This runs in the worker."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ....ir.llvm.locations import SourceLocation
from ...errors import InputError
from ...journeys.profiles.costs import Costs
from ...journeys.profiles.measured import read_measurement
from ...journeys.profiles.ranking import cost_line, rank
from ...journeys.tracer import Tracer
from ...toolchain.control import Control


class CostliestBranch(NamedTuple):
    at: SourceLocation
    """Its place in the open file: that of the condition itself, or of the call that inlines it."""
    message: str


def costliest_branch(tracer: Tracer, path: Path, profile: str, control: Control) -> CostliestBranch:
    costs = Costs(tracer.compiles(control), read_measurement(Path(profile)) if profile else None)
    trace = tracer.forms(control)
    jumps = (c for function in trace.functions for c in costs.of(function).conditions if c.form.jumps)
    for condition in sorted(jumps, key=rank):
        if at := next((at for at in condition.chain if at.line and tracer.is_file(at.file, path)), None):
            own = condition.chain[0]
            where = f", inlined from {Path(own.file).name}:{own.line}" * (at != own)
            depth = condition.cost.loop_depth if condition.cost else 0
            why = cost_line(condition.cost) or f"no profile counts it, and its loop depth is {depth}"
            doubts = costs.doubts(trace.functions, trace.inputs)
            return CostliestBranch(at, " ".join([f"The costliest branch{where}: {why}.", *doubts]))
    raise InputError("no condition of this file is a branch")
