"""Holds one build to the `mirls:` comments of a file and of its headers. What cannot be decided fails."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ....passes.analyses.dependence.budget import TooComplex
from ...toolchain.build import Build
from ...toolchain.choice import Language, is_source
from ...toolchain.control import Control
from ...toolchain.drivers import CompileError, Driver
from ..forms import too_deep
from ..tracer import Tracer
from .branchless import BranchlessCheck
from .build import BuildFacts
from .comments import Comment, Verb, comments_in
from .compiler_made import compiler_made_findings
from .conditional import excluded
from .findings import MISSPELT, UNDECIDED, UNMET, CheckFinding, Judgement
from .forms import form_findings
from .front_end import FrontEnd
from .holders import Holders
from .secrets import SecretsCheck
from .wording import on_comment, undecided, with_advice, with_source_names

_NO_FUNCTION = "`secret` belongs before the definition of a function"
NOTHING = "nothing was checked: the file has no `mirls:` comment"


def judge(
    tracer: Tracer, path: Path, control: Control, compiler_made: bool = False, with_remedies: bool = True
) -> Judgement:
    """`path` is the build's own file, or one that it brings in."""
    return judge_together([(tracer, path)], control, compiler_made, with_remedies)[0]


def judge_together(
    files: Sequence[tuple[Tracer, Path]], control: Control, compiler_made: bool, with_remedies: bool
) -> list[Judgement]:
    """For files whose drivers have one `program`. Only the first's tracer compiles and analyses it."""
    first, paths = files[0][0], [path.resolve() for _, path in files]

    def work(tracer: Tracer) -> list[Judgement]:
        language, build = tracer.build.language, BuildFacts(tracer, control)
        named = [comment for path in paths for comment in comments_in(path.read_bytes(), language, path)]
        try:
            comments = [*dict.fromkeys(named), *_comments_of(build.inputs - set(paths), language)]
        except CompileError:
            if compiler_made or named or len(files) > 1:
                raise
            return [Judgement([], [f"{NOTHING}, and does not compile, so its headers were not read"], False)]
        for other, _ in files[1:]:
            other.driver.settle(control)
        program = _Program(build, comments, compiler_made, with_remedies)
        drivers = [tracer.driver, *(other.driver for other, _ in files[1:])]
        return list(map(program.judgement, drivers, paths))

    return first.consistently(work, control)


class _Program:
    """The code of one build, and the comments of every file that it reads."""

    def __init__(
        self, build: BuildFacts, comments: Sequence[Comment], compiler_made: bool, with_remedies: bool
    ) -> None:
        self._build, self._comments = build, comments
        self._compiler_made, self._with_remedies = compiler_made, with_remedies

    @cached_property
    def _front(self) -> FrontEnd:
        """Also gives the build its comments, whose extent only the front end's IR settles."""
        front = FrontEnd(self._build)
        self._build.add([_widened(c, self._build, front) for c in self._comments if not c.mistake])
        return front

    def judgement(self, driver: Driver, path: Path) -> Judgement:
        """Of one file, with the headers that it includes. `driver` is that file's own."""
        build, control = self._build, self._build.control
        own = [comment for comment in self._comments if comment.file == path]
        included = [c for c in self._comments if c.file != path and _is_included(driver.build, path, c.file)]
        if not (own or included or self._compiler_made):
            return Judgement([], [NOTHING], False)
        findings = [on_comment(c, MISSPELT, c.mistake) for c in (*own, *included) if c.mistake]
        checker = _Checker(build, self._front, {path, *(c.file for c in included)})
        first = (own[0].line, own[0].column) if own else (1, 1)
        try:
            findings += checker.findings()
            if self._compiler_made:
                outline = build.tracer.outline(control)
                for name in outline.left_out:
                    message = f"Cannot check this: {too_deep(outline.names[name][0])}."
                    findings.append(CheckFinding(path, *first, UNDECIDED, message))
                files = {f.name: build.path_of(f.file) for f in outline.functions}
                names = [
                    n for n, file in files.items() if file == path or _is_included(driver.build, path, file)
                ]
                findings += compiler_made_findings(
                    build, self._front, path, [n for n in names if n in build.names]
                )
        except TooComplex as limit:
            # The comments share what has been analysed, so none of the others can be judged either.
            message = f"Cannot check this file: {limit}. Move the marked code to a file of its own."
            findings = [*_distinct(findings), CheckFinding(path, *first, UNDECIDED, message)]
            return Judgement(with_source_names(build, findings), [])
        unused = [comment for comment in checker.without_code if comment.file != path]
        missing = [comment for comment in checker.without_code if comment.file == path]
        left_out = excluded(driver, [comment for comment in missing if comment.is_conditional], control)
        why = "this build has no code for it. Is it unused, or never instantiated?"
        why += driver.build.language.missing_code
        findings += (replace(undecided(c, why), lacks_code=True) for c in missing if c not in left_out)
        notes = [
            *[f"`#if` leaves out the comment at {_listed(left_out)}."] * bool(left_out),
            *[f"This file makes no code for the comment at {_listed(unused)}."] * bool(unused),
        ]
        # A check of code that may not be the code that ships cannot pass.
        findings = [
            *(CheckFinding(path, *first, UNDECIDED, doubt) for doubt in driver.doubts),
            *_distinct(findings),
        ]
        findings = with_source_names(build, findings)
        return Judgement(list(_with_remedies(build, findings)) if self._with_remedies else findings, notes)


def _is_included(build: Build, path: Path, other: Path) -> bool:
    """Whether `other` is a header of `path`. A file that is only linked with it is judged on its own."""
    is_linked = build.link and build.language is not Language.RUST and is_source(other.name)
    return path == build.path.resolve() and not is_linked


def _comments_of(paths: Iterable[Path], language: Language) -> Iterator[Comment]:
    for path in sorted(paths):
        # A flag may name a file that is gone, or no text.
        with suppress(OSError):
            if b"mirls" in (data := path.read_bytes()) and b"\0" not in data:
                yield from comments_in(data, language, path)


def _listed(comments: Iterable[Comment]) -> str:
    places = sorted({(comment.file.name, comment.line) for comment in comments})
    return ", ".join(f"{name}:{line}" for name, line in places[:3]) + f" and {len(places) - 3} more" * (
        len(places) > 3
    )


def _distinct(findings: Sequence[CheckFinding]) -> list[CheckFinding]:
    """Drops what inlined or unrolled copies repeat. A line keeps one undecided finding, or its failures."""
    first = {(f.file, f.line, "" if f.code == UNDECIDED else f.message): f for f in reversed(findings)}
    failed = {(f.file, f.line) for f in findings if f.code == UNMET}
    return [f for key, f in sorted(first.items()) if f.code != UNDECIDED or key[:2] not in failed]


def _widened(comment: Comment, build: BuildFacts, front: FrontEnd) -> Comment:
    """Where a macro misleads the syntax tree, the compiler still knows where functions start and end."""
    starts = {name: front.start_of(name) for name in front.written_in(comment)}
    inside = {name: at.line for name, at in starts.items() if at and build.covers(comment, [at])}
    if starts and not inside and comment.heads:
        return replace(comment, lines=frozenset(comment.heads), heads=range(0))
    if comment.verb is Verb.PUBLIC:
        return comment
    heads = comment.heads or range(min(inside.values(), default=0), max(inside.values(), default=-1) + 1)
    return replace(comment, heads=heads, lines=comment.lines.union(*map(front.lines_of, inside)))


class _Checker:
    def __init__(self, build: BuildFacts, front: FrontEnd, files: set[Path]) -> None:
        """The comments outside `files` are not judged, but may still allow jumps."""
        self._build, self._front, self._files = build, front, files
        self.without_code: list[Comment] = []

    def findings(self) -> Iterator[CheckFinding]:
        build = self._build
        judged = [c for c in build.comments if c.file in self._files and c.verb is not Verb.PUBLIC]
        secrets = SecretsCheck(build, self._front)
        marked = [comment for comment in judged if comment.verb is Verb.SECRET]
        yield from (on_comment(c, MISSPELT, _NO_FUNCTION) for c in marked if not c.heads)
        yield from secrets.findings([comment for comment in marked if comment.heads])
        self.without_code += secrets.without_code
        judged = [comment for comment in judged if comment.verb is not Verb.SECRET]
        strict = [comment for comment in judged if comment.verb is Verb.BRANCHLESS]
        holders = Holders(build, self._front)
        checks = [BranchlessCheck(build, self._front, holders, comment, strict) for comment in judged]
        self.without_code += (c for c, check in zip(judged, checks, strict=True) if not check.holders)
        live = [(comment, check) for comment, check in zip(judged, checks, strict=True) if check.holders]
        # The quick tier may pass a comment. To fail one takes the passes' dumps, which also name the cause.
        found = list(self._expectations(live))
        if build.follow(self._suspects(found, is_first=True)):
            found = list(self._expectations(live))
        while build.follow(self._suspects(found)):
            found = list(self._expectations(live))
        yield from sorted(found, key=lambda f: f.code == UNDECIDED and f.function not in build.followed)

    def _suspects(self, findings: Sequence[CheckFinding], is_first: bool = False) -> set[str]:
        """The functions whose passes must be watched, to confirm a failure or to settle a doubt.

        One doubt that remains fails its comment, so at first only the smallest doubted function is watched.
        """
        build, placed = self._build, [finding for finding in findings if finding.function]
        failed = {
            (f.file, f.line) for f in placed if f.function in build.followed and f.code in (UNMET, UNDECIDED)
        }
        doubts: dict[object, list[str]] = defaultdict(list)
        for finding in placed:
            if finding.code == UNDECIDED and (finding.file, finding.line) not in failed:
                doubts[finding.file, finding.line].append(finding.function)
        names = {finding.function for finding in placed if finding.code != UNDECIDED}
        for doubted in doubts.values():
            names.update([min(doubted, key=lambda name: len(build.jumps(name)))] if is_first else doubted)
        return names

    def _expectations(self, checks: Sequence[tuple[Comment, BranchlessCheck]]) -> Iterator[CheckFinding]:
        for comment, check in checks:
            self._build.control.check()
            if comment.verb is Verb.BRANCHLESS:
                yield from (finding for name in check.functions for finding in check.findings(name))
            if comment.forms and not self._only_allows(comment):
                yield from form_findings(self._build, comment, check.holders)

    def _only_allows(self, comment: Comment) -> bool:
        """In code that must be branchless, `expect branch` holds for a loop that is unrolled away."""
        around = (c for c in self._build.comments if c.file == comment.file and comment.lines < c.lines)
        return comment.allows_jumps and any(other.verb is Verb.BRANCHLESS for other in around)


def _with_remedies(build: BuildFacts, findings: Sequence[CheckFinding]) -> Iterator[CheckFinding]:
    wanted = {finding.condition for finding in findings if finding.wanted}
    functions = list(map(build.function, dict.fromkeys(f.function for f in findings if f.wanted)))
    tried = build.tracer.experiments(functions, wanted.__contains__, build.control) if functions else ()
    results = {(f.name, condition.key): condition for f in tried for condition in f.conditions}
    for finding in findings:
        if finding.wanted and finding.condition:
            condition = results[finding.function, finding.condition.key]
            remedy = next((trial for trial in condition.remedies if trial.form in finding.wanted), None)
            finding = replace(finding, message=with_advice(finding, remedy), condition=condition)
        yield finding
