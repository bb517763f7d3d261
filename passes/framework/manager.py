"""Runs passes over functions, and drops the analyses that they outdate."""

from collections.abc import Sequence
from itertools import groupby

from ...ir.model.function import MachineFunction
from ..analyses import Analyses
from ..options import Options
from ..plugins import blaming
from .base import Context, FunctionPass, ModulePass, Pass, Unsupported
from .instruments import Instruments


class PassManager:
    """One for a module: statistics and limits count across the functions that it is given."""

    def __init__(self, options: Options, instruments: Instruments | None = None) -> None:
        self.options = options
        self.instruments = instruments or Instruments(Options(), print)

    def context(self, function: MachineFunction, original: Analyses | None = None) -> Context:
        """For running passes on `function`, which they change in place. It may be a clone of `original`'s."""
        shared = self.instruments
        return Context(
            function,
            self.options,
            Analyses(function, self.options, original),
            statistics=shared.statistics,
            positions=shared.positions,
            log=shared.log,
        )

    def run(self, passes: Sequence[Pass], contexts: Sequence[Context]) -> None:
        """As in llc, each function goes through a whole run of function passes before the next starts."""
        for context in contexts:
            self.instruments.verify(context, "as it was read")
        for on_module, group in groupby(passes, lambda pass_: isinstance(pass_, ModulePass)):
            run = list(group)
            for batch in [contexts] if on_module else ([context] for context in contexts):
                for pass_ in run:
                    self._run_one(pass_, batch)

    def _run_one(self, pass_: Pass, contexts: Sequence[Context]) -> None:
        with blaming(Unsupported), self.instruments.around(pass_, contexts):
            if isinstance(pass_, ModulePass):
                changed = pass_.run_on_module(contexts)
            else:
                assert isinstance(pass_, FunctionPass)
                changed = pass_.run(contexts[0].function, contexts[0])
            for context in contexts if changed else ():
                context.analyses.invalidate(pass_.preserves)
