"""One function under one configuration: read, verified and run through its passes, each on demand."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from ...ir.llvm.module import Module
from ...ir.model.function import Block, MachineFunction
from ...ir.model.instr import PHI, MachineInstr
from ...ir.problem import Problem, Severity
from ...ir.text.document import make_section
from ...ir.text.reader import Reading, read_function
from ...ir.text.section import Section
from ...passes.analyses import Analyses
from ...passes.analyses.target import target_hooks
from ...passes.decisions import Outcome, Reason, Record, Verdict
from ...passes.framework.base import Context, Unsupported
from ...passes.framework.findings import Finding, Findings, Freezer, Remark
from ...passes.framework.instruments import VerificationError
from ...passes.framework.manager import PassManager
from ...passes.hooks.target import PredicationHooks
from ...passes.options import Option, Options
from ...passes.plugins import blame, blaming
from ..configuration.config import Inputs
from ..configuration.pipeline import Route, broken_line, deciding
from .run import Run, run_passes
from .unknown_opcodes import UnknownOpcodes

T = TypeVar("T")
_log = logging.getLogger(__name__)


class FunctionAnalysis:
    def __init__(
        self, section: Section, inputs: Inputs, manager: Callable[[], PassManager] | None = None
    ) -> None:
        """`manager` makes a pass manager that shares counters and output with the file's other functions."""
        self.section, self.inputs, self._manager = section, inputs, manager
        self._references: tuple[Module | None, list[Problem]] = None, []
        self.trials: dict[tuple[str, Inputs], frozenset[int]] = {}
        """The lines of the branches that a pass converts, under each configuration that has been tried."""
        self._has_result = False
        self._derived: dict[object, Any] = {}

    def derived(self, make: Callable[[FunctionAnalysis], T]) -> T:
        """Calls `make` on this analysis once, and caches the result for as long as the analysis lives."""
        if make not in self._derived:
            self._derived[make] = make(self)
        made: T = self._derived[make]
        return made

    def for_next_edit(self) -> FunctionAnalysis | None:
        """The analysis whose findings an edit to this text can start from."""
        return self if self._has_result else None

    def of_function(self, function: MachineFunction, hasty: bool = False) -> FunctionAnalysis:
        """Analyses a changed clone or an excerpt. `hasty` skips the last folding, which alters no verdict."""
        other = FunctionAnalysis(self.section, _hasty(self.inputs) if hasty else self.inputs)
        other.reading = self.reading._replace(function=function)
        return other

    def of_text(self, lines: Iterable[str]) -> FunctionAnalysis:
        """Another text of the same function, under the same configuration."""
        return FunctionAnalysis(make_section(tuple(lines)), self.inputs)

    def under(self, inputs: Inputs) -> FunctionAnalysis:
        """The same text under another configuration."""
        other = FunctionAnalysis(self.section, inputs)
        ours, theirs = self.inputs.subtarget, inputs.subtarget
        if ours and theirs and ours.backend is theirs.backend:
            function = replace(self.function, subtarget=theirs, ir=inputs.ir)
            other.reading = self.reading._replace(function=function)
        return other

    @cached_property
    def reading(self) -> Reading:
        return read_function(self.section, self.inputs.subtarget, self.inputs.ir, self.inputs.from_pipeline)

    @property
    def function(self) -> MachineFunction:
        """As written. Never change it: passes work on clones."""
        return self.reading.function

    @cached_property
    def analyses(self) -> Analyses:
        """The cached analyses, such as dominators, of the function as written."""
        return Analyses(self.function, self.inputs.options)

    @cached_property
    def problems(self) -> list[Problem]:
        """The errors in the function's own text. A dump has none, since llc never reads one back."""
        from ...ir.verifier.cfg import probability_problems
        from ...ir.verifier.keys import key_problems
        from ...ir.verifier.layout import body_layout
        from ...passes.framework.verify import verify

        section, reading = self.section, self.reading
        if section.is_dump:
            return []
        found = [
            *reading.problems,
            *key_problems(section),
            *body_layout(section),
            *probability_problems(section),
        ]
        if not self._is_excused:
            rows = {problem.line for problem in reading.problems if problem.line in section.body_rows}
            with blaming():
                findings = verify(self.analyses, None, rows, reading.broken_blocks())
            found += (finding.problem(section.lines) for finding in findings)
        return found

    @property
    def _is_excused(self) -> bool:
        """Under `failsVerification: true`, llc parses the function but does not verify it."""
        return self.section.header.flag("failsVerification")

    def is_spoilt_in(self, changed: MachineFunction) -> bool:
        """Whether a changed function has more errors. Only the blocks that differ are verified."""
        from .invalid_output import errors_before_and_after

        before, after = ([], []) if self._is_excused else errors_before_and_after(self.analyses, changed)
        return len(after) > len(before)

    def is_spoilt_by(self, copies: Iterable[Block]) -> bool:
        """Whether changed copies of some blocks have more errors than those, virtual registers aside."""
        from ...passes.framework.verify import verify

        def errors(blocks: list[Block]) -> int:
            found = verify(self._without_virtual_registers, blocks) if blocks and not self._is_excused else ()
            return sum(flaw.severity is Severity.ERROR for _, flaw in found)

        written = self.function.blocks
        changed = [copy for copy in copies if copy.instrs != written[copy.id].instrs]
        return (count := errors(changed)) > 0 and count > errors([written[copy.id] for copy in changed])

    @cached_property
    def _without_virtual_registers(self) -> Analyses:
        return Analyses(replace(self.function, has_virtual_registers=False), self.inputs.options)

    def invalid_in(self, changed: MachineFunction | None) -> tuple[Remark, ...]:
        """The verifier's errors that passes introduced. A dump or an unknown opcode cannot be verified."""
        from .invalid_output import new_errors

        if changed is None or self._is_excused or self.section.is_dump or self.reading.problems:
            return ()
        with blaming():
            return tuple(map(Freezer().remark, new_errors(self.analyses, self.instrs, changed)))

    @cached_property
    def invalid_output(self) -> tuple[Remark, ...]:
        """Empty where the result verifies."""
        return self.invalid_in(self.run.result)

    def reference_problems(self, module: Module) -> list[Problem]:
        """References to things, such as stack objects and globals, that no key or IR module defines."""
        from ...ir.verifier.references import reference_problems

        if self._references[0] is not module and not self.section.is_dump:
            self._references = module, reference_problems(self.section, self.function, module)
        return self._references[1]

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.severity is Severity.ERROR]

    @cached_property
    def instrs(self) -> dict[int, tuple[Block, MachineInstr]]:
        """Each instruction as written, with its block, by its line in the section."""
        found = {}
        for block in self.function:
            for mi in block.instrs:
                if mi.line is not None:
                    found[mi.line] = block, mi
                for member in mi.bundled:
                    if member.line is not None:
                        found[member.line] = block, member
        return found

    @cached_property
    def pipeline(self) -> Route:
        return Route(self.reading, self.inputs)

    def context(self, *switches: Option[bool], keep_steps: bool = False) -> Context:
        """For running passes once more on a fresh clone, with no dumps or traces."""
        options = self.inputs.options | Options(tuple((switch.name, True) for switch in switches))
        context = PassManager(options).context(self.function.clone())
        context.record.keep_steps = keep_steps
        return context

    @cached_property
    def run(self) -> Run:
        if obstacle := self.pipeline.obstacle():
            return self._without_passes(*obstacle)
        try:
            manager = self._manager() if self._manager else PassManager(self.inputs.options)
            if self.reading.problems:
                run = self._run_around_unknown_opcodes(manager)
            else:
                run = run_passes(self.pipeline.passes, self.analyses, manager)
                self._has_result = True
            if self.pipeline.selects and (on_branches := self.pipeline.without_conversion()):
                run.findings.extend(self._without_passes(*on_branches, with_selects=False).findings)
            return run
        except Unsupported:
            return self._without_passes(Verdict.UNKNOWN, self.pipeline.about_target("target-not-modelled"))
        except VerificationError as error:
            return self._without_passes(Verdict.UNKNOWN, Reason("verification-failed", error=str(error)))
        except Exception as error:
            _log.debug("a pass failed on '%s'", self.function.name, exc_info=True)
            return self._without_passes(Verdict.UNKNOWN, self._cause_of(error))

    def _run_around_unknown_opcodes(self, manager: PassManager) -> Run:
        hooks = self.analyses.get(target_hooks)
        unknown = UnknownOpcodes(
            self.function, hooks.duplication_limit if isinstance(hooks, PredicationHooks) else 0
        )
        start = Analyses(unknown.function, self.inputs.options)
        run = run_passes(self.pipeline.passes, start, manager, review=unknown.review)
        in_doubt = any(findings.lines_with(Verdict.UNKNOWN) for findings in run.findings)
        return run._replace(result=None) if in_doubt else run

    def _cause_of(self, failure: Exception) -> Reason:
        """Why a pass raised. Invalid input is blamed first, since passes assume what the verifier checks."""
        from ...passes.transforms.folding.sweep import Unsettled

        # The verifier may meet the same failing hook.
        with suppress(Exception):
            if self.errors:
                return broken_line(self.errors[0])
        if isinstance(failure, Unsettled):
            return Reason("folding-unsettled")
        if blamed := blame(failure):
            return Reason("plugin-failed", error=str(blamed))
        return Reason("internal-error", error=repr(failure))

    @cached_property
    def branches(self) -> tuple[Finding, ...]:
        """The deciding finding on each branch, in the order of the text."""
        return tuple(filter(None, map(self.branch_at, sorted(self.subjects()))))

    def subjects(self) -> Iterable[int]:
        """The lines that have a verdict."""
        return {line for findings in self.run.findings for line in findings}

    def branch_at(self, line: int) -> Finding | None:
        found = [findings[line] for findings in self.run.findings if line in findings]
        return deciding(found) if found else None

    def verdict_at(self, line: int) -> Verdict | None:
        """The verdict of `branch_at`, but cheaper: where only one pass spoke, no finding is built."""
        verdicts = [findings.verdict_at(line) for findings in self.run.findings if line in findings]
        finding = self.branch_at(line) if len(verdicts) > 1 else None
        return finding.verdict if finding else next(iter(verdicts), None)

    def findings_at(self, line: int) -> list[Finding]:
        """The finding of each pass on this line's instruction, in order, finishing passes included."""
        every = [*self.run.findings, *(self.finishing if line in self._finished_lines else ())]
        return [findings[line] for findings in every if line in findings]

    @cached_property
    def _finished_lines(self) -> set[int]:
        """The lines on which a finishing pass, such as `thumb2-it`, may have a finding."""
        result, lines = self.run.result, set[int]()
        for pass_ in self.pipeline.finishing:
            lines.update(pass_.subjects(result) if result else ())
            lines.update(*(findings.lines_with(Verdict.CONVERTED) for findings in self.run.findings))
        return lines

    def converted_by(self, pass_name: str) -> frozenset[int]:
        runs = self.finishing if self.pipeline.finishes(pass_name) else self.run.findings
        return frozenset(
            line for run in runs if run.pass_name == pass_name for line in run.lines_with(Verdict.CONVERTED)
        )

    def converted_under(self, inputs: Inputs, pass_name: str) -> frozenset[int]:
        if (pass_name, inputs) not in self.trials:
            other = self.under(inputs if self.pipeline.finishes(pass_name) else _hasty(inputs))
            self.trials[pass_name, inputs] = other.converted_by(pass_name)
        return self.trials[pass_name, inputs]

    @property
    def findings(self) -> tuple[Finding, ...]:
        """All that the passes say, by line and then in the order of the pipeline."""
        every = (finding for run in (*self.run.findings, *self.finishing) for finding in run.values())
        return tuple(sorted(every, key=lambda finding: finding.line))

    @cached_property
    def finishing(self) -> list[Findings]:
        if not (self.run.result and self.pipeline.finishing):
            return []
        before, manager = Analyses(self.run.result, self.inputs.options), PassManager(self.inputs.options)
        try:
            return run_passes(self.pipeline.finishing, before, manager, self.run.findings).findings
        except Exception:
            # The verdicts stand without it, and the final preview names the failure.
            _log.debug("a finishing pass failed on '%s'", self.function.name, exc_info=True)
            return []

    def _without_passes(self, verdict: Verdict, cause: Reason, with_selects: bool = True) -> Run:
        lines = [mi.line or 0 for block in self.function for mi in _likely_branches(block)]
        lines += self.pipeline.selects if with_selects else ()
        outcomes = dict.fromkeys(lines, Outcome(verdict, cause=cause))
        return Run([Findings(self.pipeline.pass_name, outcomes, Record())])


def _hasty(inputs: Inputs) -> Inputs:
    """Turns off the branch folding after the last conversion, which takes time and changes no verdict."""
    from ...passes.transforms.ifcvt import BRANCH_FOLD  # passes load on demand

    return inputs._replace(options=inputs.options.with_value(BRANCH_FOLD, False))


def _likely_branches(block: Block) -> Iterator[MachineInstr]:
    """A block's conditional branches. If it forks without one, an unknown opcode that names a block."""
    branches = [mi for mi in block.instrs if mi.is_conditional_branch and mi.names_a_block]
    yield from branches
    if not branches and len(block.succs) > 1:
        unknown = (mi for mi in block.instrs if mi.desc.number < 0 and not mi.has(PHI))
        yield from [mi for mi in unknown if mi.names_a_block][:1]
