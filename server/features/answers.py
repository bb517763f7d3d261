"""The jobs that workers run for requests about MIR. Each takes the snapshot last, and gives plain data.

The server imports this module only to name a job, so each job imports the features that it needs.
"""

from __future__ import annotations

import gc
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from ...ir.target.defaults import cpu_aliases
from ...ir.target.tables import BUILT_IN
from ...ir.text.document import Position
from ...passes.analyses.target import target_hooks
from ...passes.decisions import Verdict
from ...passes.hooks.table import TARGETS
from ...passes.options import Options
from ..explain.explanation import explanations
from ..explain.report import Json, branches_json, function_json
from ..explain.wording.catalogue import catalogue
from ..ranges import Hover
from ..workers import worker
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot
from . import inlay_hints

if TYPE_CHECKING:
    from ..explain.before_after import Preview
    from .actions import Action

_FOR_FIRST_HOVER = (
    "mirls.server.features.hover",
    "mirls.passes.transforms.ifcvt",
    "mirls.passes.transforms.regions.predicating",
    "mirls.passes.transforms.regions.speculating",
)


class Look(NamedTuple):
    """How a client wants its previews."""

    is_tidy: bool
    has_details: bool

    def json(self, found: Preview, is_renumbered: bool = False) -> Json:
        from ..explain.before_after import tidy

        found = tidy(found, self.has_details, is_renumbered) if self.is_tidy else found
        return {
            "title": found.title,
            "before": found.before,
            "after": found.after,
            "diff": found.diff,
            "warning": found.warning or None,
            "origins": found.origins,
        }

    def of_function(self, found: Preview, snapshot: Snapshot, analysis: FunctionAnalysis) -> Json:
        """For a text that another program printed, a line's origin is the line that reads the same."""
        from difflib import SequenceMatcher

        if found.origins:
            return self.json(found)
        ours, theirs = (
            [line.strip() for line in text] for text in (analysis.section.lines, found.after.splitlines())
        )
        origins: list[int | None] = [None] * len(theirs)
        start = snapshot.start_of(analysis)
        for row, place, count in SequenceMatcher(None, ours, theirs).get_matching_blocks():
            origins[place : place + count] = range(start + row, start + row + count)
        return self.json(found._replace(origins=tuple(origins)), is_renumbered=True)


class Hovered(NamedTuple):
    hover: Hover | None
    has_verdict: bool
    is_on_branch: bool


def warm_up() -> None:
    """Loads what the first hover on any target would otherwise wait for."""
    for module in _FOR_FIRST_HOVER:
        import_module(module)
    catalogue()
    _ = TARGETS.added, BUILT_IN.index
    gc.freeze()


def function_from(start: int, snapshot: Snapshot) -> FunctionAnalysis:
    analysis = snapshot.function_at(start)
    assert analysis
    return analysis


def hovered(
    position: Position, uri: str, will_check: bool, snapshot: Snapshot, with_life: bool = True
) -> Hovered:
    from . import hover

    found, is_on_branch = hover.hover(snapshot, position, uri, with_life), False
    if snapshot.document.is_dump and (analysis := snapshot.function_at(position.line)):
        at = analysis.instrs.get(position.line - snapshot.start_of(analysis))
        is_on_branch = bool(at and at[1] in at[0].conditional_branches())
    return Hovered(found, will_check and any(hover.stories_at(snapshot, position.line)), is_on_branch)


def hints_between(first: int, last: int, snapshot: Snapshot) -> list[inlay_hints.InlayHint]:
    return list(inlay_hints.inlay_hints(snapshot, first, last))


def actions_between(first: int, last: int, snapshot: Snapshot) -> tuple[list[Action], bool]:
    """And whether a test can be made of the first line."""
    from . import actions
    from .quick_fixes import quick_fixes
    from .renumber import renumber_action

    found = [
        *quick_fixes(snapshot, first, last),
        *actions.actions(snapshot, first, last),
        *filter(None, [renumber_action(snapshot, first)]),
    ]
    if not (analysis := snapshot.function_at(first)) or analysis.section.is_dump:
        return found, False
    finding = analysis.branch_at(first - snapshot.start_of(analysis))
    return found, bool(finding and finding.verdict is not Verdict.UNKNOWN)


def previewed(passes: Sequence[str], is_final: bool, look: Look, start: int, snapshot: Snapshot) -> Json:
    from . import preview

    analysis = function_from(start, snapshot)
    return look.of_function(preview.preview(snapshot, analysis, passes, is_final), snapshot, analysis)


def dump_diff(look: Look, start: int, snapshot: Snapshot) -> Json:
    from . import dumps

    analysis = function_from(start, snapshot)
    return look.of_function(dumps.dump_diff(snapshot, analysis), snapshot, analysis)


def steps(look: Look, start: int, snapshot: Snapshot) -> Json:
    from . import preview

    found = preview.steps(snapshot, function_from(start, snapshot))
    return {"steps": [{**look.json(step), "line": step.line} for step in found]}


def graph(start: int, snapshot: Snapshot) -> Json:
    from . import cfg

    analysis = function_from(start, snapshot)
    return {
        "dot": cfg.dot(snapshot, analysis),
        "blocks": {f"bb{block.id}": start + (block.line or 0) for block in analysis.function},
        "kept": sorted(e.line for e in explanations(snapshot, analysis) if e.verdict is Verdict.KEPT),
    }


def target(settings: Options, start: int, snapshot: Snapshot) -> Json:
    """`settings` are the options that all files have."""
    analysis = function_from(start, snapshot)
    subtarget, hooks = analysis.inputs.subtarget, analysis.analyses.get(target_hooks)
    own = Snapshot(snapshot.document, settings).inputs(analysis.section).subtarget
    return {
        "triple": subtarget and subtarget.triple.text,
        "cpu": subtarget and subtarget.cpu,
        "ownCpu": own and own.cpu,
        "error": analysis.inputs.target_error or None,
        "passes": [pass_.name for pass_ in analysis.pipeline.passes],
        "cpus": sorted({*subtarget.backend.cpus, *cpu_aliases(subtarget.backend.name)}) if subtarget else [],
        "suggestedCpus": list(hooks.other_cpus()) if hooks else [],
    }


def explained_file(with_what_ifs: bool, snapshot: Snapshot) -> list[Json]:
    sections = (analysis.section for analysis in snapshot.functions() if not worker.is_cancelled())
    return [function_json(section, branches_json(snapshot, section, with_what_ifs)) for section in sections]
