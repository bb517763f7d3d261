"""`mirls check` on a `.ll` file: our verifier, then opt's, then its `mirls:` comments."""

from __future__ import annotations

from ....ir.llvm.verifier import verify
from ....ir.problem import Severity
from ....passes.options import Options
from ...errors import InputError
from ...features.diagnostics import diagnostic_of
from ...features.ir_opt import opt_problems
from ...journeys.checks.comments import comments_in
from ...toolchain.choice import Language
from ...toolchain.tools import WrongProgram
from ..files import read_input
from .check import SourceChecks
from .matrix import CheckedBuild
from .options import COMPILER_MADE
from .session import compiling, toolchain_of


def check_ir(name: str, options: Options, sources: SourceChecks) -> list[CheckedBuild]:
    """Each step runs only where those before it found no error."""
    document, toolchain = read_input(name, options, takes_ir=True).snapshot.document, toolchain_of(options)
    if not document.is_ir:
        raise InputError(f"{name}: these are dumps, not one module; `mirls explain` reads them")
    problems, notes = verify(text := document.text), []
    if not any(problem.severity is Severity.ERROR for problem in problems):
        with compiling(name) as bar:
            try:
                problems = sorted([*problems, *opt_problems(text, toolchain, bar.control)])
            except WrongProgram as error:
                notes.append(f"LLVM's own verifier was not run: {error}")
    own = CheckedBuild("", list(map(diagnostic_of, problems)), notes)
    if own.failures or not (
        options[COMPILER_MADE] or comments_in(text.encode(errors="replace"), Language.IR)
    ):
        return [own]
    return [
        build._replace(diagnostics=[*own.diagnostics, *build.diagnostics], notes=[*notes, *build.notes])
        for build in sources.check(name)
    ]
