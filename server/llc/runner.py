"""Runs llc on one function of a file."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from ...ir.document import Document, Section
from ..analysis import FunctionAnalysis
from ..config import FORCE_CPU
from ..errors import InputError
from ..snapshot import Snapshot
from . import module
from .arguments import option_words, pass_words
from .mend import mend
from .process import ToolError
from .tools import Tool

_UNKNOWN_KEY = re.compile(r"unknown key '([\w-]+)'")
_UNKNOWN_CPU = re.compile(r"'([^'\n]*)' is not a recognized processor")
_MOST_TRIES = 40


class Runner:
    def __init__(self, llc: Tool, seconds: float, snapshot: Snapshot, analysis: FunctionAnalysis) -> None:
        if analysis.inputs.subtarget is None:
            raise InputError(analysis.inputs.target_error)
        self.llc, self.seconds, self.analysis = llc, seconds, analysis
        self.changes: list[str] = []
        """Of the last run: the mends that may have changed its result."""
        document, options = snapshot.document, snapshot.options
        self._options = option_words(options, document.module.triple)
        section, name = document.module_section, analysis.function.name
        self._module = module.for_function(section.lines, name, bool(options[FORCE_CPU])) if section else ""

    async def after(self, passes: Sequence[str]) -> Section:
        """The function as llc prints it after these passes, or none."""
        output = await self.output(lambda: pass_words(self.analysis, passes, self._must_leave_ssa))
        for section in Document.parse(output).functions():
            if section.name == self.analysis.function.name and section.body_rows:
                return section
        raise ToolError(f"{self.llc} printed no MIR for the function")

    @property
    def _must_leave_ssa(self) -> bool:
        function = self.analysis.function
        return "isSSA" in self.llc.unreadable and not (function.is_ssa or function.has_virtual_registers)

    async def output(self, stage: Callable[[], Sequence[str]]) -> str:
        """llc names one thing that it cannot read at a time, so this may take several runs.

        `stage` gives the options that say what to run, which depend on what llc has refused so far.
        """
        for _ in range(_MOST_TRIES):
            left_out = set(self.llc.unreadable)
            text, self.changes = mend(self.analysis, left_out, self.llc.is_older)
            words = ["-x=mir", *self._options, *stage(), "-o", "-"]
            finished = await self.llc.run(words, self._module + text, self.seconds)
            if cpu := _UNKNOWN_CPU.search(finished.errors):
                raise ToolError(f"{self.llc} does not know the CPU {cpu[1]!r}")
            if finished.status == 0:
                return finished.output
            if (key := _UNKNOWN_KEY.search(finished.errors)) and key[1] not in left_out:
                self.llc.unreadable.add(key[1])
            elif self.llc.is_older and (older := module.for_older_llc(self._module)) != self._module:
                self._module = older
            else:
                break
        raise self.llc.failure(finished)
