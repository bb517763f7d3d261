"""The stable Python API, for packages that add passes and targets. See docs/writing-a-pass.md."""

from .ir.model.function import Block, MachineFunction
from .ir.model.instr import MachineInstr
from .ir.model.operand import DEAD, DEF, IMPLICIT, KILL, UNDEF, Operand, block_ref, immediate, register
from .ir.model.probability import ONE as CERTAIN
from .ir.model.ssa import Values
from .passes.analyses import Analyses
from .passes.analyses.call_graph import CallGraph, CallSite, call_sites
from .passes.analyses.dominators import dominators
from .passes.analyses.frequency import block_frequencies, edge_probabilities
from .passes.analyses.live_ins import live_in_registers
from .passes.analyses.loops import loops
from .passes.analyses.profile import profile
from .passes.analyses.regions import Region, regions
from .passes.analyses.target import target_hooks
from .passes.decisions import (
    Attempt,
    BlockCost,
    Conversion,
    Cost,
    Decision,
    Outcome,
    Reason,
    Stage,
    Term,
    Verdict,
)
from .passes.framework.base import (
    BlockPass,
    CallGraphPass,
    Context,
    FunctionPass,
    IfConversionPass,
    LoopPass,
    ModulePass,
    RegionPass,
    Statistic,
)
from .passes.hooks.pipeline import Pipeline
from .passes.hooks.selects import Select, SelectCycles, SelectHooks
from .passes.hooks.table import built_in_hooks
from .passes.hooks.target import (
    Branches,
    Condition,
    Latency,
    PredicationHooks,
    Profit,
    TargetHooks,
    generic_rule,
)
from .passes.options import flag, integer

__all__ = [
    "CERTAIN",
    "DEAD",
    "DEF",
    "IMPLICIT",
    "KILL",
    "UNDEF",
    "Analyses",
    "Attempt",
    "Block",
    "BlockCost",
    "BlockPass",
    "Branches",
    "CallGraph",
    "CallGraphPass",
    "CallSite",
    "Condition",
    "Context",
    "Conversion",
    "Cost",
    "Decision",
    "FunctionPass",
    "IfConversionPass",
    "Latency",
    "LoopPass",
    "MachineFunction",
    "MachineInstr",
    "ModulePass",
    "Operand",
    "Outcome",
    "Pipeline",
    "PredicationHooks",
    "Profit",
    "Reason",
    "Region",
    "RegionPass",
    "Select",
    "SelectCycles",
    "SelectHooks",
    "Stage",
    "Statistic",
    "TargetHooks",
    "Term",
    "Values",
    "Verdict",
    "block_frequencies",
    "block_ref",
    "built_in_hooks",
    "call_sites",
    "dominators",
    "edge_probabilities",
    "flag",
    "generic_rule",
    "immediate",
    "integer",
    "live_in_registers",
    "loops",
    "profile",
    "regions",
    "register",
    "target_hooks",
]
