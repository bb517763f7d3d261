"""`mirls opt`: a file's text after some passes."""

from collections.abc import Collection, Sequence
from functools import partial

from ...ir.text.llc_printer import print_as_llc
from ...ir.text.printer import print_function
from ...ir.text.section import Section
from ...passes.framework.base import ModulePass, Pass
from ...passes.framework.instruments import VERIFY
from ...passes.framework.manager import PassManager
from ...passes.options import flag
from ..errors import USER_ERRORS, InputError
from ..workers.sections import map_sections
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot

AS_LLC = flag("as-llc", "spell every function as llc would, without comments, for FileCheck")
SIMPLIFY = flag("simplify-mir", "with --as-llc: leave out the successors that llc would infer")


def _check_usable(snapshot: Snapshot, analysis: FunctionAnalysis, name: str) -> None:
    if analysis.inputs.subtarget is None:
        raise InputError(f"{name}: {analysis.inputs.target_error}")
    for problem in analysis.reading.problems:
        line = snapshot.start_of(analysis) + problem.line + 1
        raise InputError(f"{name}:{line}:{problem.start + 1}: {problem.message}")


def _run(snapshot: Snapshot, passes: Sequence[Pass], sections: Sequence[Section], name: str) -> list[str]:
    analyses = [snapshot.function(section) for section in sections]
    for analysis in analyses:
        _check_usable(snapshot, analysis, name)
    manager = PassManager(snapshot.options, snapshot.instruments)
    contexts = [manager.context(analysis.function.clone(), analysis.analyses) for analysis in analyses]
    as_llc = snapshot.options[AS_LLC]
    for context in contexts if as_llc else ():
        context.function.renumber()
    try:
        manager.run(passes, contexts)
    except USER_ERRORS as error:
        raise InputError(f"{name}: {error}") from None
    except Exception as error:
        where = f"'{sections[0].name}'" if len(sections) == 1 else "the module"
        advice = "if `mirls check` finds nothing wrong, this is a bug in the pass"
        raise InputError(f"{name}: a pass failed on {where} with {error!r}; {advice}") from error
    pairs = zip(analyses, contexts, strict=True)
    if as_llc:
        return [print_as_llc(a.section, a.function, c.function, snapshot.options[SIMPLIFY]) for a, c in pairs]
    return ["".join(print_function(a.section, a.function, c.function, as_llc=True)) for a, c in pairs]


def _run_alone(snapshot: Snapshot, passes: Sequence[Pass], name: str, section: Section) -> str:
    return _run(snapshot, passes, [section], name)[0]


def transform(snapshot: Snapshot, passes: Sequence[Pass], name: str, only: Collection[str] = ()) -> str:
    """With no passes the text comes back as it is, whatever is wrong with it.

    `name` is for errors. With `only`, other functions are left alone.
    """
    document, verifying = snapshot.document, snapshot.options[VERIFY]
    rewrites = bool(passes) or snapshot.options[AS_LLC]
    if document.is_dump and rewrites:
        raise InputError(f"{name}: a dump cannot be turned into MIR; `mirls explain` reads it")
    if document.is_dump or not (rewrites or verifying):
        return document.text
    sections = [section for section in document.functions() if not only or section.name in only]
    if any(isinstance(pass_, ModulePass) for pass_ in passes):
        texts = _run(snapshot, passes, sections, name)
    else:
        texts = map_sections(snapshot, sections, partial(_run_alone, snapshot, passes, name))
    snapshot.instruments.report()
    printed = dict(zip(sections, texts, strict=True)) if rewrites else {}
    if snapshot.options[AS_LLC]:
        module = document.module_section.lines if document.module_section else ()
        # Checks stand in comments, and would match themselves.
        code = (line for line in module if not line.lstrip().startswith((";", "#")))
        return "".join([*code, *texts])
    return "".join(printed.get(section) or section.text for section in document.sections)
