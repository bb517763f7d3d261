"""`branch-folder`: the folding that `if-converter` also does, and hoisting on top."""

from ...ir.model.function import MachineFunction
from ..framework.base import Context, FunctionPass, Unsupported
from ..hooks.target import TargetHooks
from . import folding
from .folding.edit import DEBUG_TYPE
from .folding.frequencies import Frequencies


class BranchFolder(FunctionPass):
    name, debug_type = "branch-folder", DEBUG_TYPE
    title = "Control Flow Optimizer"
    options = folding.OPTIONS

    def run(self, function: MachineFunction, context: Context) -> bool:
        hooks = context.hooks(TargetHooks)
        if not hooks.folds_as_llc:
            raise Unsupported(f"this pass is not modelled for {hooks.subtarget.backend.name}")
        if function.has_virtual_registers:
            raise Unsupported(f"'{function.name}' has virtual registers, and this pass runs after allocation")
        if function.ir.has("optnone"):
            return False
        frequencies = Frequencies(context.analyses.frozen())
        return folding.fold_branches(context, frequencies, tail_merge=True, hoist=True)
