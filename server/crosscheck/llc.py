"""Runs llc on one function of a file."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from ...ir.llvm import attributes, extract
from ...ir.llvm.older import for_older_llc
from ...ir.text.document import Document
from ...ir.text.section import Section
from ..configuration.config import FORCE_CPU
from ..configuration.cpus import forced_features
from ..errors import InputError
from ..toolchain.process import Finished, ToolError
from ..toolchain.tools import Tool
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot
from .arguments import option_words, pass_words
from .mend import Refusals, mend

_UNKNOWN_CPU = re.compile(r"'([^'\n]*)' is not a recognized processor")
_BAD_CODE = re.compile(r"\*\*\* Bad machine code: (.*) \*\*\*")
_MOST_TRIES = 40


class LlcFailure(ToolError):
    """llc has run, and ended badly."""

    def __init__(self, llc: Tool, finished: Finished) -> None:
        super().__init__(str(llc.failure(finished)))
        self.is_crash = finished.status < 0 or "LLVM ERROR" in finished.errors
        self.bad_code = match[1] if (match := _BAD_CODE.search(finished.errors)) else ""
        """The first thing that its verifier objected to."""


def _module_for(snapshot: Snapshot, analysis: FunctionAnalysis) -> str:
    document, inputs = snapshot.document, analysis.inputs
    if not document.module_section:
        return ""
    text = extract.stubbed(document.module, analysis.function.name)
    if (cpu := inputs.options[FORCE_CPU]) and inputs.subtarget:
        features = forced_features(inputs.subtarget.triple.text, cpu, inputs.ir.get("target-features") or "")
        text = attributes.with_value(text, "target-features", features)
    return f"--- |\n{attributes.without_cpu(text) if cpu or inputs.unknown_cpu else text}\n...\n"


class Runner:
    def __init__(self, llc: Tool, seconds: float, snapshot: Snapshot, analysis: FunctionAnalysis) -> None:
        if analysis.section.is_dump:
            raise InputError("llc cannot read a dump; write MIR with -stop-before=PASS")
        if analysis.inputs.subtarget is None:
            raise InputError(analysis.inputs.target_error)
        self.llc, self.seconds, self.analysis = llc, seconds, analysis
        self.changes: list[str] = []
        """Of the last run: how what llc was sent differs from the file."""
        self._refusals = Refusals(set(llc.unknown_keys))
        document, options = snapshot.document, snapshot.options
        self._options = option_words(options, document.module.triple, analysis.inputs.unknown_cpu)
        if "assumed-target" in analysis.inputs.assumed:
            self._options.append(f"-mtriple={analysis.inputs.subtarget.triple.text}")
        if analysis.section.header.records("callSites"):
            self._options.append("-emit-call-site-info")
        self._module = self._own_module = _module_for(snapshot, analysis)

    async def after(self, passes: Sequence[str], verified: bool = False) -> Section:
        """The function as llc prints it after these passes, or none."""
        checks = ["-verify-machineinstrs"] * verified
        output = await self.output(lambda: pass_words(self.analysis, passes, self._must_leave_ssa) + checks)
        for section in Document.parse(output).functions():
            if section.name == self.analysis.function.name and section.body_rows:
                return section
        raise ToolError(f"{self.llc} printed no MIR for the function")

    @property
    def _must_leave_ssa(self) -> bool:
        function = self.analysis.function
        return "isSSA" in self._refusals.keys and not (function.is_ssa or function.has_virtual_registers)

    async def output(self, stage: Callable[[], Sequence[str]], whole: bool = False) -> str:
        """llc names one thing that it cannot read at a time, so this may take several runs.

        `stage` gives the options that say what to run, which depend on what llc has refused so far.
        `whole` refuses a function that llc can read only in part.
        """
        for _ in range(_MOST_TRIES):
            text, self.changes, loss = mend(self.analysis, self._refusals, self.llc.is_older)
            self.changes += ["newer IR attributes removed"] * (self._module != self._own_module)
            if loss and whole:
                raise InputError(f"the function has {loss}, which llc writes but cannot read")
            words = ["-x=mir", *self._options, *stage(), "-o", "-"]
            finished = await self.llc.run(words, self._module + text, self.seconds)
            if cpu := _UNKNOWN_CPU.search(finished.errors):
                raise ToolError(f"{self.llc} does not know the CPU {cpu[1]!r}")
            if finished.status == 0:
                return finished.output
            if self._refusals.learn(finished.errors):
                self.llc.unknown_keys |= self._refusals.keys
            elif self._is_refused_module(finished) and (older := for_older_llc(self._module)) != self._module:
                self._module = older
            else:
                break
        raise LlcFailure(self.llc, finished)

    def _is_refused_module(self, finished: Finished) -> bool:
        return self.llc.is_older and not _BAD_CODE.search(finished.errors)
