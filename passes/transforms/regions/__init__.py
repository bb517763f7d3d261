"""`predicate-regions`: removes the branches of each region where that is legal, whatever it costs.

LLVM has no such pass. It converts as the target's own passes would, and as the editor's action on one
region does.
"""

from ....ir.model.function import MachineFunction
from ...analyses.regions import Region, regions
from ...framework.base import Context, RegionPass, Statistic
from .flatten import Flattener
from .nest import nest_of

DEBUG_TYPE = "predicate-regions"
FLATTENED = Statistic(DEBUG_TYPE, "Number of regions left without a branch")


class PredicateRegions(RegionPass):
    name = debug_type = DEBUG_TYPE
    title = "Predicate regions"

    def run(self, function: MachineFunction, context: Context) -> bool:
        self._flattener = Flattener(context)
        # Converting moves branches between blocks, so each region's are noted beforehand.
        self._nests = {region: nest_of(region) for region in context.analyses.get(regions).innermost_first}
        return super().run(function, context)

    def run_on_region(self, region: Region, context: Context) -> bool:
        nest = self._nests[region]
        if nest is None or not (before := self._flattener.left_of(nest)):
            return False
        left = self._flattener.flatten(nest)
        context.statistics[FLATTENED] += not left
        context.trace(DEBUG_TYPE, f"{region.entry}: {len(left)} of {len(nest.lines)} branches left")
        return len(left) < len(before)
