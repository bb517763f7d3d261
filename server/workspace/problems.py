"""All that is wrong with a section, in the light of the file around it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ...ir.problem import Flaw, Problem, Severity
from ...ir.target.tables import BUILT_IN, Tables
from ...ir.text.document import Document
from ...ir.text.dump_reader import DumpSection
from ...ir.text.section import Section
from ...ir.verifier.layout import stray_text
from ..configuration.config import FORK, run_lines_of
from ..configuration.cpus import about_unknown_cpu
from .analysis import FunctionAnalysis
from .snapshot import Snapshot

# These rest on LLVM 22's tables and keys, which need not hold for the LLVM that wrote the file.
_RELEASE_BOUND = frozenset(
    """unknown-opcode unknown-register unknown-register-mask unknown-class unknown-subregister unknown-flag
    unknown-key operand-count operand-kind tied-operand register-class missing-implicit
    register-type memory-operand""".split()
)
_UNTABULATED = ("unknown-key", "unknown-flag")
_FIRST_WITH_NO_VREGS = 20


def section_problems(snapshot: Snapshot, section: Section) -> list[Problem]:
    if section.is_dump or snapshot.document.is_dump:
        return list(_about_dump(snapshot, section))
    found = list(stray_text(section))
    if section.is_module and any(s.is_module or s.is_function for s in _before(snapshot.document, section)):
        message = "llc takes one IR module, and only as the file's first document"
        row = section.module_row or 0
        found.append(Flaw("", "misplaced-module", message).on(row, section.lines[row]))
    if section.is_function:
        analysis, document = snapshot.function(section), snapshot.document
        found += _about_function(snapshot, analysis)
        own = list(analysis.problems)
        # Without a module, llc makes up a global for each machine function.
        made_up = () if document.module.is_present else document.first_named
        for problem in analysis.reference_problems(document.module):
            token = section.lines[problem.line][problem.start : problem.end]
            own += [] if token[:1] == "@" and token[1:].strip('"') in made_up else [problem]
        found += _excusing_other_llvms(snapshot, section, own)
    # What the reader only doubts, the verifier may know to be an error.
    errors = {problem[:5] for problem in found if problem.severity is Severity.ERROR}
    kept = (p for p in found if p.severity is Severity.ERROR or p[:5] not in errors)
    return sorted(dict.fromkeys(kept), key=lambda problem: problem[:3])


def unchecked(document: Document) -> str:
    """A sentence for a file that was not verified at all, so that no errors is not read as a pass."""
    if document.is_dump:
        return "the verifier did not run: this is a dump, which llc does not read back"
    if not any(True for _ in document.functions()):
        return (
            "nothing was checked: the file has no machine function"
            + ", and mirls does not check IR" * document.module.is_present
        )
    return ""


def _before(document: Document, section: Section) -> Sequence[Section]:
    return document.sections[: document.sections.index(section)]


def _about_dump(snapshot: Snapshot, section: Section) -> Iterator[Problem]:
    """A dump is not verified. It gets only llc's own reports, and warnings on lines that block verdicts."""
    if isinstance(section, DumpSection):
        yield from section.complaints()
    if section.is_function and not (analysis := snapshot.function(section)).inputs.in_other_dump:
        yield from (problem._replace(severity=Severity.WARNING) for problem in analysis.reading.problems)


def _about_function(snapshot: Snapshot, analysis: FunctionAnalysis) -> Iterator[Problem]:
    document, section, inputs = snapshot.document, analysis.section, analysis.inputs
    name, flaws = section.name, []
    if name and document.first_named[name] is not section:
        flaws.append(Flaw(name, "duplicate-function", f"the function '{name}' is already defined"))
    elif name and document.module.is_present and name not in document.module.global_names:
        flaws.append(Flaw(name, "unknown-name", f"the IR module has no function '{name}'"))
    is_first = section is next(document.functions())
    if inputs.target_error and (is_first or inputs.ir.has("target-cpu")):
        flaws.append(
            Flaw("", "target-unknown", f"only the syntax is checked: {inputs.target_error}", Severity.WARNING)
        )
    elif is_first and inputs.subtarget and "assumed-target" in inputs.assumed:
        message = (
            f"the file names no target; judging by its opcodes, mirls takes {inputs.subtarget.triple.text}"
        )
        flaws.append(Flaw("", "target-inferred", message, Severity.HINT))
    if inputs.unknown_cpu and inputs.subtarget and (is_first or inputs.ir.has("target-cpu")):
        flaws.append(
            Flaw("", "unknown-cpu", about_unknown_cpu(inputs.subtarget, inputs.unknown_cpu), Severity.WARNING)
        )
    row = section.header.spans.get("name", section.keys[0][1]).start
    yield from (flaw.on(row, section.lines[row]) for flaw in flaws)


def _tables(snapshot: Snapshot, section: Section) -> Tables:
    subtarget = snapshot.function(section).inputs.subtarget
    return subtarget.backend.tables if subtarget else BUILT_IN


def _is_from_other_llvm(snapshot: Snapshot, section: Section) -> bool:
    """Signs of another release count only without `RUN:` lines: LLVM's tests keep those of their first."""
    if snapshot.options[FORK]:
        return True
    release = snapshot.document.module.llvm_release
    has_old_keys = "exposesReturnsTwice" in section.header.spans and "noVRegs" not in section.header.spans
    described = _tables(snapshot, section).release
    other = (has_old_keys and described >= _FIRST_WITH_NO_VREGS) or release not in (None, described)
    return other and not run_lines_of(snapshot.document)


def _excusing_other_llvms(snapshot: Snapshot, section: Section, problems: list[Problem]) -> list[Problem]:
    suspects = [p for p in problems if p.severity is Severity.ERROR and p.code in _RELEASE_BOUND]
    if suspects and not _is_from_other_llvm(snapshot, section):
        # An unknown opcode that llc printed more than once is a fork's, and not a typing mistake.
        counts = Counter(p.message for p in suspects if p.code == "unknown-opcode")
        written_by_llc = "exposesReturnsTwice" in section.header.spans
        suspects = [p for p in suspects if written_by_llc and counts[p.message] > 1]
    excused = set(suspects)
    if (tables := _tables(snapshot, section)) is not BUILT_IN:
        # No table lists a fork's keys and flags.
        excused |= {p for p in problems if p.code in _UNTABULATED and p.severity is Severity.ERROR}
        if tables.release < BUILT_IN.release:
            # These hints are about LLVM 22's parser, and an older llc would refuse their quick fixes.
            problems = [p for p in problems if not (p.code == "unreadable" and "LLVM 22" in p.message)]
    return [p._replace(severity=Severity.WARNING) if p in excused else p for p in problems]
