"""The code that a build ends with: its assembly, and the MIR that the assembly was printed from."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import lru_cache

from ....ir.dumps.machine import MachineCode
from ....ir.dumps.stream import dumps_in
from ....ir.target.backend import Backend
from ...toolchain.control import Control
from ...toolchain.drivers import CompileRequest, Driver, Output
from ..lineage.listing import Listing, functions_in

LIST_PASSES = "-debug-pass=Arguments"
SHORT_MASKS = "-print-regmask-num-regs=0"
# LLVM prints before a pass only by its name, and ignores a name that it lacks.
_PRINTERS = [
    f"{target}-asm-printer"
    for target in """aarch64 arm avr bpf hexagon lanai m68k mips msp430 nvptx ppc-aix ppc-linux riscv sparc
    spirv systemz ve webassembly x86 xcore xtensa""".split()
]
_PIPELINE = re.compile(r"^Pass Arguments: (.*)", re.MULTILINE)
# The analyses that run just before the assembly printer. LLVM cannot print after an analysis.
_ANALYSES = re.compile(
    r"lazy-.*|.*-emitter|machinedomtree|machine-loops|.*-resource-usage|.*-analysis|.*-info"
)


def pipeline_in(log: str) -> list[str]:
    """The back end's passes, in order. The shorter lists are of analyses that some pass runs for itself."""
    return [word[1:] for word in max(_PIPELINE.findall(log), key=len, default="").split()]


def compile_finally(driver: Driver, request: CompileRequest, control: Control) -> Output:
    """Runs a request for assembly so that its errors hold the final MIR and the pipeline."""

    def printing(option: str) -> Output:
        llvm = [*request.llvm, LIST_PASSES, SHORT_MASKS, option]
        return driver.compile(request._replace(llvm=llvm), control)

    # Before LLVM 21, and on a few targets, the printer has no name, so the last pass before it must do.
    if not (last := _last_passes(driver)):
        output = printing(f"-print-before={','.join(_PRINTERS)}")
        passes = [name for name in pipeline_in(output.errors) if not _ANALYSES.fullmatch(name)]
        if not passes or not set(passes).isdisjoint(_PRINTERS):
            return output
        last.append(f"-print-{'before' if passes[-1].endswith('asm-printer') else 'after'}={passes[-1]}")
    return printing(last[0])


@lru_cache(maxsize=8)
def _last_passes(driver: Driver) -> list[str]:
    """Remembers the option that works, so that only a build's first compile is made twice."""
    return []


class FinalCode:
    """The assembly and last MIR of each function, by its name in the IR."""

    def __init__(self, output: Output, names: Collection[str], backend: Backend | None) -> None:
        self._backend = backend
        symbols: dict[str, str] = {}
        self._dumps: dict[str, str] = {}
        for dump in dumps_in(output.errors):
            for symbol, is_machine, text, _ in dump.functions():
                # ARM64EC decorates the symbol of each function that it defines.
                name = symbol if symbol in names else symbol.removeprefix("#").replace("$$h", "")
                if is_machine and name in names:
                    symbols[symbol], self._dumps[name] = name, text
        found = {symbols[symbol]: text for symbol, text in functions_in(output.text, symbols)}
        self.texts = {name: found.get(name, "") for name in self._dumps}
        """The assembly of each function that has code."""
        self.machine = lru_cache(maxsize=64)(self._machine)
        self.listing = lru_cache(maxsize=64)(self._listing)

    def require(self, names: Collection[str]) -> None:
        """Says whose MIR is about to be asked for, where that is cheaper to get together."""

    def _machine(self, name: str) -> MachineCode:
        self.require([name])
        return MachineCode(self._dumps[name], self._backend)

    def _listing(self, name: str) -> Listing:
        return Listing(self.texts[name], self.machine(name))
