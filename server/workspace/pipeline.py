"""Which if-conversion passes apply to a function, or why none can run."""

from ...ir.problem import Problem
from ...ir.text.reader import Reading
from ...passes.decisions import Reason, Row, Verdict
from ...passes.framework.base import IfConversionPass
from ...passes.framework.registry import PASSES
from ...passes.hooks.table import pipeline_of
from .config import OPT_LEVEL, RUN_PASS, Inputs


def broken_line(problem: Problem) -> Reason:
    return Reason("broken-line", row=Row(problem.line), error=problem.message)


def _if_conversion_passes(names: tuple[str, ...]) -> list[IfConversionPass]:
    found = (PASSES.get(name) for name in names)
    return [pass_() for pass_ in found if pass_ and issubclass(pass_, IfConversionPass)]


class Pipeline:
    def __init__(self, reading: Reading, inputs: Inputs) -> None:
        self._reading, self._inputs = reading, inputs
        self._before_allocation = reading.function.is_ssa and reading.function.has_virtual_registers
        self._named = _if_conversion_passes(inputs.options[RUN_PASS])
        self._usual = pipeline_of(inputs.subtarget.backend.name) if inputs.subtarget else ()
        self.passes = self._named or [
            pass_ for pass_ in _if_conversion_passes(self._usual) if pass_.on_ssa == self._before_allocation
        ]
        """Those that `-run-pass` names, else those that llc runs on a function in this state."""

    @property
    def pass_name(self) -> str:
        usual = "early-ifcvt" if self._before_allocation else "if-converter"
        return self.passes[0].name if self.passes else usual

    def about_target(self, code: str, **facts: str) -> Reason:
        assert self._inputs.subtarget
        return Reason(code, target=self._inputs.subtarget.backend.name, pass_name=self.pass_name, **facts)

    def obstacle(self) -> tuple[Verdict, Reason] | None:
        """What every branch gets, where the passes cannot run."""
        inputs, (function, problems) = self._inputs, self._reading
        if inputs.subtarget is None:
            return Verdict.UNKNOWN, Reason("target-unknown", error=inputs.target_error)
        if inputs.in_other_dump:
            return Verdict.UNKNOWN, Reason("wrong-stage", cause="dump")
        if problems:
            return Verdict.UNKNOWN, broken_line(problems[0])
        if self._named:
            return None
        if inputs.options[OPT_LEVEL] == 0 or not self._usual:
            return Verdict.KEPT, self.about_target(
                "pass-not-in-pipeline", cause="O0" if self._usual else "target"
            )
        generic = any(mi.opcode.startswith("G_") for block in function for mi in block.terminators())
        if generic or (function.has_virtual_registers and not function.is_ssa):
            return Verdict.UNKNOWN, Reason("wrong-stage", cause="generic" if generic else "allocating")
        if self.passes:
            return None
        if self.pass_name in self._usual:
            return Verdict.UNKNOWN, self.about_target("target-not-modelled")
        if self._before_allocation:
            return Verdict.UNKNOWN, Reason("wrong-stage", cause="early")
        return Verdict.KEPT, self.about_target("pass-not-in-pipeline", cause="late")
