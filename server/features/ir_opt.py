"""What the user's opt says of a `.ll` file: its verifier's errors, and a function after a pipeline."""

from __future__ import annotations

from ...ir.caches import forgettable
from ...ir.llvm.blocks import IRDefinition
from ...ir.llvm.module import Module
from ...ir.llvm.printed import origins_of, without_debug_info
from ...ir.llvm.verifier import NEWEST_RELEASE, OLDEST_RELEASE
from ...ir.llvm.verifier.complaints import ABORTED, parser_complaint, tagged, verifier_complaints
from ...ir.problem import Problem, Severity
from ..errors import InputError
from ..explain.before_after import Preview
from ..toolchain.choice import Toolchain
from ..toolchain.control import Control
from ..toolchain.opt import INPUT, Opt, find_opt
from ..toolchain.opt_command import opt_command
from ..toolchain.tools import WrongProgram

DEFAULT_PASSES = "simplifycfg"
_MOST_RESULTS = 4
_results: dict[tuple[Opt, str, str, tuple[str, ...]], Module] = forgettable({})


def _for_opt(text: str) -> str:
    """opt takes neither a byte order mark nor a lone carriage return."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def opt_problems(text: str, toolchain: Toolchain, control: Control) -> list[Problem]:
    """The errors of opt's verifier, for text that ours accepts. Raises InputError if opt gives no answer."""
    opt, text = find_opt(toolchain), _for_opt(text)
    release = opt.tool.major or NEWEST_RELEASE
    if release < OLDEST_RELEASE:
        raise WrongProgram(f"{opt.tool} is older than LLVM {OLDEST_RELEASE}", "llc")
    finished = opt.run(text, "verify", ["-disable-output"], control)
    if not (finished.status or finished.errors):
        return []
    if problem := parser_complaint(finished.errors, INPUT, text):
        written_by = Module(text).llvm_release
        if release < (written_by or NEWEST_RELEASE):
            message = f"{opt.tool} cannot read this, which may need a later LLVM: {problem.message}"
            return [problem._replace(message=message, severity=Severity.WARNING)]
        return [problem._replace(message=f"opt: {problem.message}")]
    located = opt.run(tagged(text), "verify", ["-disable-output"], control)
    errors = finished.errors if parser_complaint(located.errors, INPUT, text) else located.errors
    found = list(verifier_complaints(errors, text, Severity.ERROR if finished.status else Severity.WARNING))
    if (finished.status < 0 and ABORTED not in finished.errors) or (finished.status and not found):
        raise opt.tool.failure(finished)
    return found


def _after(opt: Opt, text: str, passes: str, options: tuple[str, ...], control: Control) -> Module:
    """The module after the passes. It is cached, so moving to another function does not run opt again."""
    key = opt, text, passes, options
    if (module := _results.get(key)) is None:
        module = _results[key] = Module(opt.transform(text, passes, options, control))
        for oldest in list(_results)[:-_MOST_RESULTS]:
            _results.pop(oldest, None)
    return module


def preview(
    text: str, function: IRDefinition, passes: str, is_bare: bool, toolchain: Toolchain, control: Control
) -> Preview:
    """The function before and after the passes.

    opt gets the whole module, as inlining needs it. It prints both sides, so that only the passes' changes
    differ. Without `passes`, the `RUN:` line names them. `is_bare` leaves out debug information.
    """
    opt, text = find_opt(toolchain), _for_opt(text)
    command = opt_command(text)
    dropped = [word for word in command.dropped if not (passes and word.startswith(("-passes=", "-p=")))]
    if not (passes or command.passes) and any(word.startswith(("-passes=", "-p=")) for word in dropped):
        raise InputError(
            "the RUN line has a pass that mirls does not run for a file; name the passes yourself"
        )
    passes = passes or command.passes or DEFAULT_PASSES
    sides = []
    for pipeline in ("verify", passes):
        printed = _after(opt, text, pipeline, command.options, control).definition(function.name)
        side = f"{printed.text}\n" if printed else "; The function has been deleted, or has lost its body.\n"
        sides.append(without_debug_info(side) if is_bare else side)
    warning = f"left out of the RUN line: {' '.join(dropped)}" if dropped else ""
    title = f"{function.name} after {passes}"
    return Preview(title, sides[0], sides[1], warning=warning, origins=origins_of(sides[1], function))
