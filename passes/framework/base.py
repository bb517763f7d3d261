"""What a pass is, and what it has to work with."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

from ...ir.model.function import Block, MachineFunction
from ..analyses import Analyses, Analysis
from ..analyses.call_graph import CallGraph
from ..analyses.loops import Loop, loops
from ..analyses.regions import Region, regions
from ..analyses.target import target_hooks
from ..decisions import Outcome, Record
from ..hooks.target import TargetHooks
from ..options import Option, Options

H = TypeVar("H", bound=TargetHooks)


class Unsupported(Exception):
    """mirls has no model of this pass for this target. The message is one line, fit for the user."""


class Statistic(NamedTuple):
    debug_type: str
    description: str


@dataclass
class Context:
    """One function's trip through the pipeline."""

    function: MachineFunction
    options: Options
    analyses: Analyses
    record: Record = field(default_factory=Record)
    statistics: Counter[Statistic] = field(default_factory=Counter)
    """Shared by all functions of the module, as are the positions that limits count."""
    positions: Counter[str] = field(default_factory=Counter)
    log: Callable[[str, str], None] | None = None
    """Takes a debug type and a line. It is None unless a trace was asked for."""
    earlier: Sequence[Record] = ()
    """What the passes before this one did, where each has a record of its own."""

    def hooks(self, needed: type[H]) -> H:
        hooks = self.analyses.get(target_hooks)
        if not isinstance(hooks, needed):
            assert self.function.subtarget
            raise Unsupported(f"this pass is not modelled for {self.function.subtarget.backend.name}")
        return hooks

    def trace(self, debug_type: str, message: str) -> None:
        if self.log:
            self.log(debug_type, message)


class Pass(ABC):
    """Subclass one of the scopes below. Each `run` says whether it changed anything."""

    name: ClassVar[str]
    """As in `-run-pass=`."""
    title: ClassVar[str]
    """As in the banner of a dump."""
    debug_type: ClassVar[str]
    """As in `-debug-only=`."""
    scope: ClassVar[str]
    options: ClassVar[tuple[Option[Any], ...]] = ()
    counting_options: ClassVar[tuple[Option[Any], ...]] = ()
    """Those of its options under which a function's result depends on the functions before it."""
    preserves: ClassVar[tuple[Analysis[Any], ...]] = ()
    """The analyses that still hold after it has changed a function."""
    wording: ClassVar[Path | None] = None
    """A plug-in's TOML file of reasons, phrases and remedies."""


class ModulePass(Pass):
    scope = "module"

    @abstractmethod
    def run_on_module(self, contexts: Sequence[Context]) -> bool: ...


class CallGraphPass(ModulePass):
    scope = "call-graph"

    @abstractmethod
    def run_on_scc(self, scc: Sequence[Context]) -> bool:
        """Called for each strongly connected component of the call graph, callees first."""

    def run_on_module(self, contexts: Sequence[Context]) -> bool:
        changed, named = False, defaultdict(list)
        for context in contexts:
            named[context.function.name].append(context)
        for names in CallGraph(context.analyses for context in contexts).components:
            scc = [context for name in names for context in named[name]]
            if self.run_on_scc(scc):
                changed = True
                # Callers may look at these before the pass ends.
                for context in scc:
                    context.analyses.invalidate(self.preserves)
        return changed


class FunctionPass(Pass):
    scope = "function"

    @abstractmethod
    def run(self, function: MachineFunction, context: Context) -> bool: ...


class IfConversionPass(FunctionPass):
    """A pass that records a decision on each branch, and so can be explained."""

    removes_branches: ClassVar[bool] = True
    """Whether it can overturn an earlier pass's `kept`."""
    makes_branches: ClassVar[bool] = False
    """Whether it can overturn an earlier pass's `converted`."""
    expands_selects: ClassVar[bool] = False
    """Whether it only turns select pseudos into branches, and so is left out where a function has none."""
    follows_traces: ClassVar[bool] = False
    """Whether its costs in cycles depend on the order of predecessors, which MIR does not record."""

    def subjects(self, function: MachineFunction) -> list[int]:
        """The source lines of the instructions that get a verdict."""
        return function.branch_lines()

    def outcomes(self, before: MachineFunction, context: Context) -> dict[int, Outcome]:
        """After a run that started from `before`."""
        return context.record.outcomes(self.subjects(before), self.subjects(context.function))

    def might_convert(self, head: Block, context: Context) -> bool:
        """False where a look at this one block shows that it stays. The function is left as it is."""
        return True

    def convert_only(self, lines: Sequence[int], context: Context, force: bool) -> bool:
        """Convert just these branches, in this order, and touch nothing else. Says whether all were.

        `force` overrides objections of profit, never those of legality.
        """
        return False


class LoopPass(FunctionPass):
    scope = "loop"

    @abstractmethod
    def run_on_loop(self, loop: Loop, context: Context) -> bool:
        """Called for inner loops first."""

    def run(self, function: MachineFunction, context: Context) -> bool:
        changes = [self.run_on_loop(loop, context) for loop in context.analyses.get(loops).innermost_first]
        return any(changes)


class RegionPass(FunctionPass):
    scope = "region"

    @abstractmethod
    def run_on_region(self, region: Region, context: Context) -> bool:
        """Called for inner regions first, and last for the whole function. All are found beforehand."""

    def run(self, function: MachineFunction, context: Context) -> bool:
        found = context.analyses.get(regions).innermost_first
        changes = [self.run_on_region(region, context) for region in found]
        return any(changes)


class BlockPass(FunctionPass):
    scope = "block"

    @abstractmethod
    def run_on_block(self, block: Block, context: Context) -> bool: ...

    def run(self, function: MachineFunction, context: Context) -> bool:
        changes = [self.run_on_block(block, context) for block in list(function)]
        return any(changes)
