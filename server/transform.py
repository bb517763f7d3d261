"""`mirls opt`: a file's text after some passes."""

from collections.abc import Sequence

from ..ir.printer import print_function
from ..ir.target.backend import TargetError
from ..passes.base import Pass
from ..passes.instruments import VERIFY
from ..passes.manager import PassManager
from .analysis import FunctionAnalysis
from .errors import InputError
from .snapshot import Snapshot


def _check_usable(snapshot: Snapshot, analysis: FunctionAnalysis, name: str) -> None:
    if analysis.inputs.subtarget is None:
        raise TargetError(f"{name}: {analysis.inputs.target_error}")
    for problem in analysis.reading.problems:
        raise InputError(
            f"{name}:{snapshot.start_of(analysis) + problem.line + 1}:{problem.start + 1}: {problem.message}"
        )


def transform(snapshot: Snapshot, passes: Sequence[Pass], name: str) -> str:
    """With no passes the text comes back as it is, whatever is wrong with it. `name` is for errors."""
    if snapshot.document.is_dump and passes:
        raise InputError(f"{name}: a dump cannot be turned into MIR; `mirls explain` reads it")
    verifying = snapshot.options[VERIFY]
    if snapshot.document.is_dump or not (passes or verifying):
        return snapshot.document.text
    analyses = list(snapshot.functions())
    for analysis in analyses:
        _check_usable(snapshot, analysis, name)
    manager = PassManager(snapshot.options, snapshot.instruments)
    contexts = [manager.context(analysis.function.clone()) for analysis in analyses]
    manager.run(passes, contexts)
    snapshot.instruments.report()
    printed = {
        analysis.section: print_function(analysis.section, analysis.function, context.function, as_llc=True)
        for analysis, context in zip(analyses, contexts, strict=True)
        if passes
    }
    return "".join("".join(printed.get(section, section.lines)) for section in snapshot.document.sections)
