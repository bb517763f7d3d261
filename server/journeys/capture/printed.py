"""The compiles that a check needs until something fails. Their MIR files cost less than dumps."""

from __future__ import annotations

from typing import NamedTuple

from ...toolchain.choice import Language
from ...toolchain.control import Control
from ...toolchain.drivers import CompileRequest, CompileStage, Driver
from .parallel import each

_OPTIONS = (
    # No pipeline has this pass, so all of it runs, and then MIR is printed in place of assembly.
    "-stop-after=machineinstr-printer",
    # Plain `DBG_VALUE`s, which are not repeated in every block.
    "-experimental-debug-variable-locations=false",
    "-livedebugvalues-input-bb-limit=0",
    "-livedebugvalues-input-dbg-value-limit=0",
    # The outliner moves no conditional jump, but it drops the memory operands of what it moves.
    "-enable-machine-outliner=never",
)
_CLANG = ("-g", "-Xclang", "-fexperimental-assignment-tracking=disabled"), ("-g0",)
_RUSTC = ("-Cdebuginfo=2",), ("-Cdebuginfo=0",)


class PrintedCode(NamedTuple):
    with_variables: str
    """With full debug information, which says where each parameter is."""
    plain: str
    """With none. Debug information should change no jump, and this is to check that."""


def print_final_code(driver: Driver, control: Control) -> PrintedCode:
    def compile_(flags: tuple[str, ...], control: Control) -> str:
        return driver.compile(CompileRequest(CompileStage.ASSEMBLY, _OPTIONS, flags), control).text

    if driver.build.language is Language.IR:
        return PrintedCode(*[compile_((), control)] * 2)
    return PrintedCode(
        *each(compile_, _RUSTC if driver.build.language is Language.RUST else _CLANG, control, "Compiling")
    )
