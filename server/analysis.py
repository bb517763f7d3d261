"""One function under one configuration: read, verified and run through its passes, each on demand."""

from __future__ import annotations

import logging
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from ..ir.instr import PHI, MachineInstr
from ..ir.model import Block, MachineFunction
from ..ir.module import IRFunction, Module
from ..ir.problem import Problem, Severity
from ..ir.reader import Reading, read_function
from ..ir.section import Section
from ..ir.target.subtarget import Subtarget
from ..ir.verifier.cfg import probability_problems
from ..ir.verifier.keys import key_problems
from ..ir.verifier.layout import body_layout
from ..ir.verifier.references import reference_problems
from ..passes.analyses import Analyses
from ..passes.base import Context, IfConversionPass, Unsupported
from ..passes.decisions import Outcome, Reason, Record, Row, Verdict
from ..passes.instruments import VerificationError
from ..passes.manager import PassManager
from ..passes.options import Option, Options
from ..passes.registry import PASSES
from ..passes.targets import pipeline_of
from ..passes.verify import verify
from .config import OPT_LEVEL, RUN_PASS

_log = logging.getLogger(__name__)


class Inputs(NamedTuple):
    """All that a function's results depend on, beside its own text."""

    subtarget: Subtarget | None
    target_error: str
    """Why there is no subtarget."""
    ir: IRFunction
    options: Options
    assumed: tuple[str, ...] = ()
    """The phrases that name what had to be guessed."""
    in_other_dump: bool = False
    """Whether this is a dump that no if-conversion pass follows."""


class Branch(NamedTuple):
    """An instruction that a pass gave a verdict on. Lines count from the start of the section."""

    line: int
    instr: MachineInstr
    block: Block
    pass_name: str
    outcome: Outcome
    record: Record


class Run(NamedTuple):
    branches: list[Branch]
    result: MachineFunction | None = None
    """None where the passes could not run."""


class FunctionAnalysis:
    def __init__(self, section: Section, inputs: Inputs, manager: Callable[[], PassManager]) -> None:
        self.section, self.inputs, self._manager = section, inputs, manager
        self._references: tuple[Module | None, list[Problem]] = None, []

    def of_text(self, section: Section) -> FunctionAnalysis:
        """Another text of the same function, under the same configuration."""
        return FunctionAnalysis(section, self.inputs, partial(PassManager, self.inputs.options))

    @cached_property
    def reading(self) -> Reading:
        return read_function(self.section, self.inputs.subtarget, self.inputs.ir)

    @property
    def function(self) -> MachineFunction:
        """As written. Never change it: passes work on clones."""
        return self.reading.function

    @cached_property
    def analyses(self) -> Analyses:
        """Of the function as written."""
        return Analyses(self.function, self.inputs.options)

    @cached_property
    def problems(self) -> list[Problem]:
        """Those that the function's own text shows. A dump is not meant to be read back, so has none."""
        section, reading = self.section, self.reading
        if section.is_dump:
            return []
        rows = {problem.line for problem in reading.problems if problem.line in section.body_rows}
        findings = verify(self.analyses, rows, reading.broken_blocks())
        # llc runs its parser on such a function, but not its verifier.
        excused = section.header.flag("failsVerification")
        return [
            *reading.problems,
            *key_problems(section),
            *body_layout(section),
            *probability_problems(section),
            *(finding.problem(section.lines) for finding in findings if not excused),
        ]

    def reference_problems(self, module: Module) -> list[Problem]:
        """The names that the keys and the module lack."""
        if self._references[0] is not module and not self.section.is_dump:
            self._references = module, list(reference_problems(self.section, self.function, module))
        return self._references[1]

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity is Severity.ERROR]

    def stages(self) -> Iterator[None]:
        """Compute what diagnostics need, with a pause wherever there can be one."""
        if self.inputs.in_other_dump:
            return
        if "reading" not in self.__dict__:
            yield from self.section.read_gradually()
        for stage in ("reading", "problems", "run"):
            if stage not in self.__dict__:
                getattr(self, stage)
                yield

    @cached_property
    def instrs(self) -> dict[int, tuple[Block, MachineInstr]]:
        """By line."""
        return {
            mi.line: (block, mi)
            for block in self.function
            for bundle in block.instrs
            for mi in (bundle, *bundle.bundled)
            if mi.line is not None
        }

    @cached_property
    def passes(self) -> list[IfConversionPass]:
        """Those that `-run-pass` names, else those that the pipeline runs on a function in this state."""
        if named := _if_conversion_passes(self.inputs.options[RUN_PASS]):
            return named
        subtarget = self.inputs.subtarget
        pipeline = _if_conversion_passes(pipeline_of(subtarget.backend.name) if subtarget else ())
        return [pass_ for pass_ in pipeline if pass_.on_ssa == self._before_allocation]

    @property
    def _before_allocation(self) -> bool:
        return self.function.is_ssa and self.function.has_virtual_registers

    @property
    def pass_name(self) -> str:
        usual = "early-ifcvt" if self._before_allocation else "if-converter"
        return self.passes[0].name if self.passes else usual

    def context(self, *switches: Option[bool], keep_steps: bool = False) -> Context:
        """For running passes once more on a fresh clone, with no dumps or traces."""
        options = self.inputs.options | Options(tuple((switch.name, True) for switch in switches))
        context = PassManager(options).context(self.function.clone())
        context.record.keep_steps = keep_steps
        return context

    @cached_property
    def run(self) -> Run:
        if obstacle := self._obstacle():
            return self._without_passes(*obstacle)
        try:
            return self._run_passes()
        except Unsupported:
            return self._without_passes(Verdict.UNKNOWN, self._about_target("target-not-modelled"))
        except VerificationError as error:
            return self._without_passes(Verdict.UNKNOWN, Reason("verification-failed", error=str(error)))
        except Exception as error:
            _log.debug("a pass failed on '%s'", self.function.name, exc_info=True)
            return self._without_passes(Verdict.UNKNOWN, Reason("internal-error", error=repr(error)))

    @property
    def has_run(self) -> bool:
        return "run" in self.__dict__

    @property
    def branches(self) -> list[Branch]:
        return self.run.branches

    def branch_at(self, line: int) -> Branch | None:
        index = bisect_left(self.branches, line, key=lambda branch: branch.line)
        return next((branch for branch in self.branches[index : index + 1] if branch.line == line), None)

    def _run_passes(self) -> Run:
        manager, function = self._manager(), self.function.clone()
        branches = []
        for index, pass_ in enumerate(self.passes):
            before, context = function.clone() if index else self.function, manager.context(function)
            manager.run([pass_], [context])
            for line, outcome in pass_.outcomes(before, context).items():
                block, mi = self.instrs[line]
                branches.append(Branch(line, mi, block, pass_.name, outcome, context.record))
        return Run(sorted(branches, key=lambda branch: branch.line), function)

    def _about_target(self, code: str, **facts: str) -> Reason:
        assert self.inputs.subtarget
        return Reason(code, target=self.inputs.subtarget.backend.name, pass_name=self.pass_name, **facts)

    def _obstacle(self) -> tuple[Verdict, Reason] | None:
        subtarget, options = self.inputs.subtarget, self.inputs.options
        if subtarget is None:
            return Verdict.UNKNOWN, Reason("target-unknown", error=self.inputs.target_error)
        if self.inputs.in_other_dump:
            return Verdict.UNKNOWN, Reason("wrong-stage", cause="dump")
        if self.reading.problems:
            first = self.reading.problems[0]
            return Verdict.UNKNOWN, Reason("broken-line", row=Row(first.line), error=first.message)
        if _if_conversion_passes(options[RUN_PASS]):
            return None
        pipeline = pipeline_of(subtarget.backend.name)
        if options[OPT_LEVEL] == 0 or not pipeline:
            cause = "O0" if pipeline else "target"
            return Verdict.KEPT, self._about_target("pass-not-in-pipeline", cause=cause)
        generic = any(mi.opcode.startswith("G_") for block in self.function for mi in block.terminators())
        if generic or (self.function.has_virtual_registers and not self.function.is_ssa):
            return Verdict.UNKNOWN, Reason("wrong-stage", cause="generic" if generic else "allocating")
        if self.passes:
            return None
        if self.pass_name in pipeline:
            return Verdict.UNKNOWN, self._about_target("target-not-modelled")
        if self._before_allocation:
            return Verdict.UNKNOWN, Reason("wrong-stage", cause="early")
        return Verdict.KEPT, self._about_target("pass-not-in-pipeline", cause="late")

    def _without_passes(self, verdict: Verdict, cause: Reason) -> Run:
        outcome, record = Outcome(verdict, cause=cause), Record()
        found = [(block, mi) for block in self.function for mi in _likely_branches(block)]
        return Run([Branch(mi.line or 0, mi, block, self.pass_name, outcome, record) for block, mi in found])


def _if_conversion_passes(names: tuple[str, ...]) -> list[IfConversionPass]:
    found = (PASSES.get(name) for name in names)
    return [pass_() for pass_ in found if pass_ and issubclass(pass_, IfConversionPass)]


def _likely_branches(block: Block) -> Iterator[MachineInstr]:
    """In a broken block, or of an unknown opcode, the first instruction to name one of several successors."""
    branches = [mi for mi in block.instrs if mi.is_conditional_branch and mi.block_ids()]
    yield from branches
    if not branches and len(block.succs) > 1:
        unknown = (mi for mi in block.instrs if mi.desc.number < 0 and not mi.has(PHI))
        yield from [mi for mi in unknown if mi.block_ids()][:1]
