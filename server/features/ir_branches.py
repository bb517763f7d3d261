"""The hover and the code actions on a `br` of a `.ll` file. Both may run opt, and block until it ends."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from typing import NamedTuple

from ...ir.llvm.blocks import BasicBlock, IRDefinition
from ...ir.llvm.hammocks import Hammock, HindranceKind, hammock_at, hazard_of, is_conditional
from ...ir.llvm.module import Module
from ...ir.llvm.operations import split_instruction
from ...ir.llvm.probes import loses_addresses
from ...ir.llvm.speculate import can_rewrite, speculated
from ...ir.text.document import Position
from ..explain.wording.text import Span, escape_markdown, markdown
from ..journeys.causes.branch_verdict import BranchFate, BranchVerdict, Quote, SimplifyCFG
from ..journeys.causes.wording import SIMPLIFY_CFG
from ..printable import printable
from ..ranges import Range, TextEdit
from ..toolchain.choice import Toolchain
from ..toolchain.control import Control
from ..toolchain.opt import find_opt
from ..toolchain.opt_command import opt_command
from ..toolchain.pipelines import last_run_of
from ..toolchain.process import ToolError
from ..toolchain.tools import WrongProgram
from .actions import Action
from .source.hover import prose

_MOST_QUOTES = 12
_LONGEST_QUOTE = 100


class _Branch(NamedTuple):
    module: Module
    definition: IRDefinition
    head: BasicBlock


def _branch_on(text: str, row: int) -> _Branch | None:
    module = Module([text])
    if definition := module.definition_at(row):
        for block in definition.blocks:
            if block.name and (end := block.terminator) and end.row == row and is_conditional(end):
                return _Branch(module, definition, block)
    return None


def _simplify_cfg(text: str, toolchain: Toolchain, control: Control) -> SimplifyCFG:
    opt, command = find_opt(toolchain), opt_command(text)
    passes = command.passes and last_run_of(SIMPLIFY_CFG, opt, command.passes, control)
    return SimplifyCFG(opt, passes or SIMPLIFY_CFG, command.options, control)


def _code(text: str) -> str:
    return markdown((Span(printable(text[:_LONGEST_QUOTE]) + "…" * (len(text) > _LONGEST_QUOTE), code=True),))


def _quoted(quote: Quote, lines: list[str]) -> str:
    """An instruction as the user wrote it where that is known, since opt gives values new numbers."""
    if quote.row is None:
        return _code(quote.text)
    return f"{_code(split_instruction(lines[quote.row])[0])} (line {quote.row + 1})"


def _paragraphs(verdict: BranchVerdict, lines: list[str], action: str) -> Iterator[str]:
    """The verdict with its first cause, then the action that overrules it, and then the detail."""
    causes = [
        prose(cause.message) + (f"  \n{_quoted(quote, lines)}" if quote else "")
        for cause, quote in verdict.causes[:_MOST_QUOTES]
    ]
    if verdict.fate is BranchFate.SELECT:
        yield "**Select** · SimplifyCFG turns this branch into a select"
    elif verdict.fate is BranchFate.REMOVED:
        yield "**Removed** · SimplifyCFG folds this branch away, or joins its test to another"
    elif verdict.fate is BranchFate.GONE:
        yield "**Removed** · SimplifyCFG either turns this branch into a select, or folds it away"
    else:
        yield ". ".join(["**Branch** · kept by `simplifycfg`", *causes[:1]])
    if action:
        yield f"Legal to force: *{action}*."
    yield from (f"Also: {cause}" for cause in causes[1:])
    if costs := verdict.costs:
        shown = [f"- {cost}: {_quoted(quote, lines)}" for quote, cost in costs[:_MOST_QUOTES]]
        more = [f"- and {len(costs) - _MOST_QUOTES} more"] * (len(costs) > _MOST_QUOTES)
        yield "\n".join([f"The arms cost {sum(cost for _, cost in costs)}:", *shown, *more])


def branch_hover(text: str, row: int, toolchain: Toolchain, control: Control, is_valid: bool = True) -> str:
    """Markdown, or empty where the row has no conditional `br`. An invalid file has no action to name."""
    if not (branch := _branch_on(text, row)):
        return ""
    if loses_addresses(branch.definition, text):
        return "What SimplifyCFG does with this branch is unknown: a `blockaddress` has no `indirectbr`."
    try:
        simplify = _simplify_cfg(text, toolchain, control)
        verdict = simplify.verdict(branch.module, branch.definition, branch.head.name)
        is_forceable = is_valid and verdict.fate is BranchFate.KEPT
        hammock = _speculable(branch, text, simplify) if is_forceable else None
    except WrongProgram as error:
        return escape_markdown(f"What SimplifyCFG does with this branch is unknown: {error}.")
    except ToolError:
        # Its message would be about mirls's copy. The file's own errors are shown as diagnostics.
        return "What SimplifyCFG does with this branch is unknown: opt does not accept the function."
    given = [option.partition("=")[2] for option in simplify.options if option.startswith("-mtriple=")]
    target = "".join(given[-1:]) or branch.module.triple or "no target, so generic costs"
    build = escape_markdown(printable(f"{simplify.opt.tool}, {target}"))
    action = _title(hammock, is_kept=True) if hammock else ""
    return "\n\n".join([*_paragraphs(verdict, text.split("\n"), action), build])


def _speculable(branch: _Branch, text: str, simplify: SimplifyCFG | None) -> Hammock | None:
    """The branch's triangle or diamond, if its arms can safely run always. Only opt can vouch for a load."""
    hammock = hammock_at(branch.definition, branch.head.name)
    if not (hammock and can_rewrite(branch.definition, hammock, text)):
        return None
    hazards = {hazard_of(instruction.operation) for instruction in hammock.work} - {None}
    if hazards == {HindranceKind.LOAD} and simplify:
        with suppress(ToolError):
            return hammock if simplify.finds_loads_safe(branch.module, branch.definition, hammock) else None
    return None if hazards else hammock


def _title(hammock: Hammock, is_kept: bool) -> str:
    return f"Speculate this {hammock.shape}{' anyway' * is_kept}"


def branch_actions(text: str, row: int, toolchain: Toolchain | None, control: Control) -> list[Action]:
    """The action that speculates the `br` on this row.

    `toolchain` is None in an untrusted workspace. Without opt, arms that load get no action.
    """
    if not ((branch := _branch_on(text, row)) and hammock_at(branch.definition, branch.head.name)):
        return []
    try:
        simplify = None
        with suppress(WrongProgram):
            simplify = _simplify_cfg(text, toolchain, control) if toolchain else None
        if not (hammock := _speculable(branch, text, simplify)):
            return []
        is_kept = bool(simplify and simplify.keeps(branch.module, branch.definition, branch.head.name))
    except ToolError:
        return []
    return [Action(_title(hammock, is_kept), "refactor.rewrite", _edits(branch.definition, hammock))]


def _edits(definition: IRDefinition, hammock: Hammock) -> list[TextEdit]:
    """The rewrite as edits of whole lines, with the file's own line ends."""
    ending = "\r\n" if "\r\n" in definition.text else "\n"
    old, new = (
        text.replace("\r\n", "\n").split("\n") for text in (definition.text, speculated(definition, hammock))
    )
    changes = SequenceMatcher(None, old, new).get_opcodes()
    return [
        TextEdit(
            Range(Position(definition.row + start, 0), Position(definition.row + end, 0)),
            "".join(line.rstrip("\r") + ending for line in new[new_start:new_end]),
        )
        for kind, start, end, new_start, new_end in changes
        if kind != "equal"
    ]
