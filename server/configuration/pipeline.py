"""Which if-conversion passes apply to a function, or why none can run."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from ...ir.model.function import Block
from ...ir.model.instr import DEBUG
from ...ir.problem import Problem
from ...ir.target import mcid
from ...ir.text.reader import Reading
from ...passes.decisions import Reason, Row, Stage, Verdict
from ...passes.framework.base import IfConversionPass
from ...passes.framework.findings import Finding
from ...passes.framework.registry import PASSES
from ...passes.hooks.pipeline import Pipeline
from ...passes.hooks.table import declared_pipeline
from .config import OPT_LEVEL, RUN_PASS, Inputs

# Every target that converts at all has one of these. Its own passes handle special cases.
_GENERIC = ("early-ifcvt", "if-converter")


def broken_line(problem: Problem) -> Reason:
    return Reason("broken-line", row=Row(problem.line), error=problem.message)


def _if_conversion_passes(names: Iterable[str]) -> list[IfConversionPass]:
    found = (PASSES.get(name) for name in names)
    return [pass_() for pass_ in found if pass_ and issubclass(pass_, IfConversionPass)]


def _ends_generically(block: Block) -> bool:
    for mi in reversed(block.instrs):
        if not mi.properties & (mcid.TERMINATOR | DEBUG):
            return False
        if mi.opcode[:2] == "G_":
            return True
    return False


def deciding(findings: Sequence[Finding]) -> Finding:
    """Of several passes' findings on one branch: that of the pass that removed it, or that came nearest."""

    def weight(finding: Finding) -> tuple[bool, bool, Stage, bool]:
        if finding.verdict is not Verdict.KEPT:
            return True, finding.verdict is not Verdict.UNKNOWN, Stage.APPLY, True
        stage = max(finding.attempt.stage, Stage.SHAPE) if finding.attempt else Stage.SHAPE
        return False, False, stage, finding.pass_name in _GENERIC

    return max(findings, key=weight)


class Route:
    """One function's way through its target's pipeline."""

    def __init__(self, reading: Reading, inputs: Inputs) -> None:
        self._reading, self._inputs = reading, inputs
        self._before_allocation = reading.function.is_ssa and reading.function.has_virtual_registers
        self.declared = declared_pipeline(inputs.subtarget.backend.name) if inputs.subtarget else Pipeline()
        self._usual = self.declared.converting
        expands = self.declared.expands_ssa if self._before_allocation else self.declared.expands_allocated
        function, is_midway = (
            reading.function,
            reading.function.has_virtual_registers and not reading.function.is_ssa,
        )
        expansions = [] if is_midway or not expands else _if_conversion_passes([expands])
        self.selects = [line for pass_ in expansions for line in pass_.subjects(function)]
        """The lines of the select pseudos, and of the instructions that stand in for one."""
        named = [
            pass_
            for pass_ in _if_conversion_passes(inputs.options[RUN_PASS])
            if not pass_.expands_selects or (self.selects and pass_.name == expands)
        ]
        self._named = [pass_ for pass_ in named if pass_.name not in self.declared.finishing] or named
        phase = self.declared.ssa if self._before_allocation else self.declared.allocated
        wanted = list(filter(self._is_run, phase))
        self._converting = self._named or _if_conversion_passes(wanted or phase)
        self.passes = self._converting
        """Those that `-run-pass` names, else those that llc runs on a function in this state.

        Where the `RUN:` line runs none of them, they are all assumed.
        """
        if self.selects and not self._named and (self._is_run(expands) or not wanted):
            self.passes = expansions + ([] if inputs.options[OPT_LEVEL] == 0 else self._converting)

    def _is_run(self, name: str) -> bool:
        omission = self._inputs.omission(name)
        return not (omission and omission.is_certain)

    @cached_property
    def finishing(self) -> list[IfConversionPass]:
        """The finishing passes that follow these, as far as they give verdicts."""
        if self._before_allocation or not self.passes:
            return []
        later = self.declared.after(self.passes[-1].name)
        return _if_conversion_passes(name for name in later if name in self.declared.finishing)

    def finishes(self, name: str) -> bool:
        return any(pass_.name == name for pass_ in self.finishing)

    def named(self, name: str) -> IfConversionPass:
        return next(pass_ for pass_ in (*self.passes, *self.finishing) if pass_.name == name)

    def after(self, name: str) -> list[IfConversionPass]:
        """In llc's whole pipeline, whether or not they run here."""
        return _if_conversion_passes(self.declared.after(name))

    @property
    def pass_name(self) -> str:
        """The pass to speak of where none gave a verdict."""
        usual = "early-ifcvt" if self._before_allocation else "if-converter"
        names = [pass_.name for pass_ in self._converting]
        return names[0] if names and usual not in names else usual

    def about_target(self, code: str, **facts: str) -> Reason:
        assert self._inputs.subtarget
        return Reason(code, target=self._inputs.subtarget.backend.name, pass_name=self.pass_name, **facts)

    def obstacle(self) -> tuple[Verdict, Reason] | None:
        """What every branch and select gets, where no pass can run."""
        inputs, problems = self._inputs, self._reading.problems
        if inputs.subtarget is None:
            return Verdict.UNKNOWN, Reason("target-unknown", error=inputs.target_error)
        if inputs.in_other_dump:
            return Verdict.UNKNOWN, Reason("wrong-stage", cause="dump")
        for problem in problems:
            if problem.code != "unknown-opcode":
                return Verdict.UNKNOWN, broken_line(problem)
        expands = any(pass_.expands_selects for pass_ in self.passes)
        return None if expands else self.without_conversion()

    def without_conversion(self) -> tuple[Verdict, Reason] | None:
        """What every branch gets, where no pass that converts branches runs."""
        inputs, function = self._inputs, self._reading.function
        if self._named:
            return None
        if inputs.options[OPT_LEVEL] == 0 or not self._usual:
            return Verdict.KEPT, self.about_target(
                "pass-not-in-pipeline", cause="O0" if self._usual else "target"
            )
        generic = any(map(_ends_generically, function))
        if generic or (function.has_virtual_registers and not function.is_ssa):
            return Verdict.UNKNOWN, Reason("wrong-stage", cause="generic" if generic else "allocating")
        if self._converting:
            return None
        if self.pass_name in self._usual:
            return Verdict.UNKNOWN, self.about_target("target-not-modelled")
        if self._before_allocation:
            return Verdict.UNKNOWN, Reason("wrong-stage", cause="early")
        return Verdict.KEPT, self.about_target("pass-not-in-pipeline", cause="late")
