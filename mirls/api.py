"""The stable Python API, for packages that add passes and targets. See docs/writing-a-pass.md."""

from .ir.model.function import Block, MachineFunction
from .ir.model.instr import MachineInstr
from .ir.model.operand import Operand
from .passes.analyses import Analyses
from .passes.analyses.dominators import dominators
from .passes.analyses.frequency import block_frequencies, edge_probabilities
from .passes.analyses.live_ins import live_in_registers
from .passes.analyses.loops import loops
from .passes.analyses.target import target_hooks
from .passes.decisions import Reason
from .passes.framework.base import BlockPass, Context, FunctionPass, LoopPass, ModulePass, Statistic
from .passes.hooks.target import Branches, Condition, Latency, PredicationHooks, Profit, TargetHooks
from .passes.options import flag, integer

__all__ = [
    "Analyses",
    "Block",
    "BlockPass",
    "Branches",
    "Condition",
    "Context",
    "FunctionPass",
    "Latency",
    "LoopPass",
    "MachineFunction",
    "MachineInstr",
    "ModulePass",
    "Operand",
    "PredicationHooks",
    "Profit",
    "Reason",
    "Statistic",
    "TargetHooks",
    "block_frequencies",
    "dominators",
    "edge_probabilities",
    "flag",
    "integer",
    "live_in_registers",
    "loops",
    "target_hooks",
]
