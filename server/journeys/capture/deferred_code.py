"""Final code for a few functions of a build.

Printing every function's MIR takes about as long as the compile itself. So here the real compile only makes
the assembly. The MIR of a function is printed when it is asked for, by compiling that function alone, and is
used only if that gives the real assembly again, instruction for instruction.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from threading import Lock

from ....ir.llvm.module import Module
from ....ir.target.backend import Backend
from ...toolchain.control import Control
from ...toolchain.drivers import CompileRequest, CompileStage, Driver, Output
from ...toolchain.process import ToolError
from ..lineage.listing import code_in, functions_in
from .excerpts import cut_out
from .final_code import FinalCode, compile_finally

_ELSEWHERE = re.compile(r"\s*define\s+available_externally\b")


class DeferredCode(FinalCode):
    def __init__(
        self, driver: Driver, output: Output, optimised: Module, backend: Backend | None, control: Control
    ) -> None:
        super().__init__(output, (), backend)
        self._driver, self._module, self._lock = driver, optimised, Lock()
        self.control = control
        """For cancelling a later compile. The tracer replaces it at each request."""
        names = [d.name for d in optimised.definitions() if not _ELSEWHERE.match(d.text)]
        self.texts = dict(functions_in(output.text, names))
        # Only the MIR tells which symbol a function has where the target decorates names.
        if len(self.texts) < len(names):
            whole = self._printed("")
            self.texts, self._dumps = whole.texts, whole._dumps

    def require(self, names: Collection[str]) -> None:
        with self._lock:
            if missing := [name for name in names if name not in self._dumps]:
                with suppress(ToolError):
                    self._dumps |= self._agreeing(self._printed(cut_out(self._module, missing)))
            if not self._dumps.keys() >= set(names):
                self._dumps |= self._agreeing(self._printed(""))
            if not self._dumps.keys() >= set(names):
                raise ToolError(f"{self._driver.build.file} gave other code when it was compiled again")

    def _printed(self, module: str) -> FinalCode:
        request = CompileRequest(CompileStage.ASSEMBLY, module=module)
        output = compile_finally(self._driver, request, self.control)
        return FinalCode(output, set(self._module.defined_names), self._backend)

    def _agreeing(self, other: FinalCode) -> Iterator[tuple[str, str]]:
        for name, text in other.texts.items():
            if code_in(text) == code_in(self.texts.get(name, "")):
                yield name, other._dumps[name]
