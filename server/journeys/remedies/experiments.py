"""Compiles the real build with one thing changed, and keeps what flipped a condition.

A set of flags is compiled once for every condition. Edits in unrelated functions share a compile.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...toolchain.choice import Language
from ...toolchain.control import Control
from ...toolchain.drivers import CompileError, CompileRequest, CompileStage
from ...toolchain.process import ToolError
from ..capture.compiles import Compiles
from ..capture.parallel import each
from ..capture.store import Store
from ..causes.reasons import reason
from ..dumps.assembly import Listing
from ..forms import quick_functions
from ..model import FRONT_END, Basis, Edit, Form, Function, SourceCondition, Trial
from .candidate import Proposal
from .edits import Editor
from .flags import BuildTarget, flag_candidates
from .outcomes import CodeChange, CompiledFunction

# One function's edits need a compile each, so a long function gets them only for its first conditions.
_MOST_ROUNDS = 16
_LINE_END = re.compile(rb"(\r\n|\n|\r)")
_NOT_THE_USERS = ("/usr/", "/opt/", "/Library/", "/Applications/", "/nix/store/")
Subject = tuple[str, SourceCondition]


@dataclass
class _Run:
    flags: tuple[str, ...]
    members: dict[Proposal, list[Subject]] = field(default_factory=dict)
    touched: set[str] = field(default_factory=set)


def can_flip(condition: SourceCondition) -> bool:
    if condition.form is Form.ARITHMETIC:
        return condition.is_written or bool(condition.steps)
    return condition.form not in (Form.GONE, Form.UNKNOWN, Form.CHAINED) and bool(condition.line)


class Laboratory:
    def __init__(self, compiles: Compiles, store: Store, quick: Sequence[Function]) -> None:
        self._compiles, self._driver, self._store = compiles, compiles.driver, store
        self._quick = {function.name: function for function in quick}
        self._sources: dict[Path, list[bytes]] = {}
        self._bases: dict[str, tuple[CompiledFunction, object]] = {}

    def run(
        self, functions: Sequence[Function], wanted: Callable[[SourceCondition], bool], control: Control
    ) -> list[Function]:
        subjects = [(f.name, c) for f in functions for c in f.conditions if can_flip(c) and wanted(c)]
        runs, unfinished = self._plan(subjects)
        trials: dict[tuple[str, object], list[tuple[Proposal, Trial, bool]]] = defaultdict(list)
        for run, outcomes in zip(runs, each(self._outcomes, runs, control, "Trying remedies"), strict=True):
            for candidate, members in run.members.items():
                differences: dict[str, CodeChange] = {}
                for name, condition in members:
                    if name not in differences and name in outcomes:
                        edited = {edit.line for edit in candidate.edits}
                        differences[name] = CodeChange(self._base(name)[0], outcomes[name], edited)
                    if name in differences and (judged := _judge(candidate, condition, differences[name])):
                        trials[name, condition.key].append((candidate, *judged))
        tried = {(name, condition.key) for name, condition in subjects}

        def finished(name: str, condition: SourceCondition) -> SourceCondition:
            key = name, condition.key
            return _with_trials(condition, trials[key], key not in unfinished) if key in tried else condition

        return [replace(f, conditions=tuple(finished(f.name, c) for c in f.conditions)) for f in functions]

    def _plan(self, subjects: Sequence[Subject]) -> tuple[list[_Run], set[object]]:
        compiles = self._compiles
        by_flags: dict[tuple[str, ...], _Run] = {}
        edits: dict[Proposal, list[Subject]] = defaultdict(list)
        # A branch that the compiler made is the likeliest to be asked about.
        for subject in sorted(subjects, key=lambda s: (s[1].decided_by == FRONT_END, not s[1].form.jumps)):
            name, condition = subject
            features = compiles.optimised.module.function(name).get("target-features") or ""
            target = BuildTarget(compiles.triple, compiles.backend, tuple(compiles.pipeline), features)
            for candidate in (*self._edits(condition), *flag_candidates(self._driver, target, condition)):
                if candidate.edits:
                    edits[candidate].append(subject)
                else:
                    run = by_flags.setdefault(candidate.flags, _Run(candidate.flags))
                    run.members.setdefault(candidate, []).append(subject)
        rounds: list[_Run] = []
        unfinished: set[object] = set()
        for candidate, members in edits.items():
            owner = members[0][1].function
            touched = {f.name for f in self._quick.values() if owner == f.name or owner in f.inlined}
            touched |= {name for name, _ in members}
            free = next((run for run in rounds if not run.touched & touched), None)
            if not free and len(rounds) == _MOST_ROUNDS:
                unfinished.update((name, condition.key) for name, condition in members)
                continue
            if not free:
                rounds.append(free := _Run(()))
            free.members[candidate] = members
            free.touched |= touched
        return [*rounds, *by_flags.values()], unfinished

    def _pieces(self, path: Path) -> list[bytes]:
        """Lines, each followed by its end."""
        if path not in self._sources:
            try:
                self._sources[path] = _LINE_END.split(path.read_bytes())
            except OSError:
                self._sources[path] = []
        return self._sources[path]

    def _edits(self, condition: SourceCondition) -> Iterator[Proposal]:
        build = self._driver.build
        path = build.folder / condition.file
        is_foreign = path != build.path and (
            str(path.resolve()).startswith(_NOT_THE_USERS)
            and not path.resolve().is_relative_to(build.path.parent)
        )
        if build.language is Language.IR or self._driver.level == "0" or is_foreign or ".cargo" in path.parts:
            return
        lines = _Lines(self._pieces(path))
        if condition.line <= len(lines):
            editor = Editor(path, lines, condition)
            yield from editor.in_rust() if build.language is Language.RUST else editor.in_c()

    def _base(self, name: str) -> tuple[CompiledFunction, object]:
        if name not in self._bases:
            listing = self._compiles.assembly.read(name)
            self._bases[name] = _outcome(self._quick[name].conditions, listing), _essence(listing)
        return self._bases[name]

    def _outcomes(self, run: _Run, control: Control) -> dict[str, CompiledFunction]:
        """An edit that does not compile is dropped, and the others go on."""
        while run.members:
            names = sorted({name for members in run.members.values() for name, _ in members})
            edits = tuple(edit for candidate in run.members for edit in candidate.edits)
            key = "experiment", run.flags, edits
            known: dict[str, CompiledFunction | None] = self._store.get(key) or {}
            try:
                if missing := [name for name in names if name not in known]:
                    known |= dict.fromkeys(missing) | self._compile(run.flags, edits, missing, control)
                    self._store.put(key, known)
                return {name: outcome for name, outcome in known.items() if outcome}
            except ToolError as error:
                if not isinstance(error, CompileError):
                    break
                blamed = [c for c in run.members if any(_is_blamed(e, error.diagnostics) for e in c.edits)]
                if not edits:
                    self._store.put(key, dict.fromkeys(names))
                run.members = {c: m for c, m in run.members.items() if blamed and c not in blamed}
        return {}

    def _compile(
        self, flags: Sequence[str], edits: Sequence[Edit], names: Collection[str], control: Control
    ) -> dict[str, CompiledFunction]:
        driver, files = self._driver, {edit.file: list(self._pieces(edit.file)) for edit in edits}
        for edit in edits:
            files[edit.file][2 * (edit.line - 1)] = edit.text.encode(errors="surrogateescape")
        request = CompileRequest(
            CompileStage.ASSEMBLY, flags=flags, edits={p: b"".join(lines) for p, lines in files.items()}
        )
        output = driver.compile(request, control)
        assembly = self._compiles.assembly_of(output.text)
        listings = {name: assembly.read(name) for name in names if name in assembly.texts}
        # Most changes leave most functions alone, and then the assembly says all.
        changed = [name for name in listings if _essence(listings[name]) != self._base(name)[1]]
        outcomes = {name: self._base(name)[0] for name in listings}
        if changed:
            front = optimised = self._compiles.outputs[0]
            if driver.optimises:
                if edits or not flags[0].startswith(("-mllvm", "-Cllvm-args")):
                    front = driver.compile(request._replace(stage=CompileStage.FRONT_END), control)
                optimised = driver.compile(request._replace(stage=CompileStage.OPTIMISED), control)
            for function in quick_functions(
                Compiles(driver, front, optimised, output), [self._quick[n] for n in changed]
            ):
                outcomes[function.name] = _outcome(function.conditions, listings[function.name])
        return outcomes


class _Lines(Sequence[str]):
    """Decoded as they are asked for. Bytes that are no UTF-8 come back as they were."""

    def __init__(self, pieces: list[bytes]) -> None:
        self._pieces = pieces

    def __len__(self) -> int:
        return (len(self._pieces) + 1) // 2

    def __getitem__(self, index: int) -> str:  # type: ignore[override]
        return self._pieces[2 * index].decode(errors="surrogateescape")


def _essence(listing: Listing) -> object:
    return len(listing.instructions), [(s.label, s.opcode, s.at and s.at[0].line) for s in listing.sites]


def _outcome(conditions: Sequence[SourceCondition], listing: Listing) -> CompiledFunction:
    return CompiledFunction(
        conditions, len(listing.instructions), sum(s.form is Form.BRANCH for s in listing.sites)
    )


def _is_blamed(edit: Edit, diagnostics: str) -> bool:
    return f"{edit.file.name}:{edit.line}:" in diagnostics


def _judge(
    candidate: Proposal, condition: SourceCondition, difference: CodeChange
) -> tuple[Trial, bool] | None:
    if not (found := difference.form_of(condition, candidate.hides_condition)):
        return None
    (form, joined_to), was = found, condition.form
    # The quick tier must see the condition as the journey does, or a difference proves nothing.
    before = difference.unchanged.form_of(condition, False)
    if not before or (before[0] is not was and (before[0].jumps or was.jumps)):
        return None
    if form is Form.CHAINED and (joined_to or Form.UNKNOWN) in (Form.BRANCH, Form.UNKNOWN):
        works = "jump-is-expensive" in " ".join(candidate.flags)
        form = form if works else was
    else:
        works = (form is Form.BRANCH) != (was is Form.BRANCH) or form.jumps != was.jumps
        works = works or (candidate.hides_condition and form is Form.ARITHMETIC != before[0])
    effects = difference.side_effects(condition) if works else ""
    return Trial(candidate.message, form, candidate.flags, candidate.edits, effects), works


def _with_trials(
    condition: SourceCondition, trials: list[tuple[Proposal, Trial, bool]], is_all: bool
) -> SourceCondition:
    # Of two that intrude alike, one that leaves no jump at all comes first.
    trials.sort(key=lambda trial: (trial[1].form is Form.EXIT, trial[0].intrusion))
    reasons = condition.reasons
    for candidate, _, works in trials:
        if works and candidate.proves and condition.decided_by == FRONT_END and condition.form is Form.BRANCH:
            # Whatever else seemed to stop SimplifyCFG did not.
            others = [r for r in reasons if r.pass_name != "simplifycfg" or r.code == "arms-too-costly"]
            place = max((i + 1 for i, r in enumerate(others) if r.pass_name == "simplifycfg"), default=0)
            others.insert(place, reason("simplifycfg", candidate.proves, Basis.EXPERIMENT))
            reasons = tuple(others)
    return replace(
        condition,
        reasons=reasons,
        remedies=tuple(trial for _, trial, works in trials if works),
        no_effect=tuple(trial for candidate, trial, works in trials if candidate.is_obvious and not works),
        is_tried=is_all,
    )
