"""Judges `secret` comments: which jumps, addresses and unseen calls each marked parameter reaches."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from ....ir.llvm.blocks import IRInstruction
from ....ir.llvm.debug_info import SourceType, bindings_of, parameters_of
from ....ir.llvm.locations import Location, SourceLocation
from ....ir.problem import did_you_mean
from ....passes.analyses.dependence.graph import Site
from ....passes.analyses.dependence.leaks import Exposure, Leak
from ....passes.analyses.dependence.regions import ANYWHERE, FAR
from ....passes.analyses.dependence.seeds import SecretPart, Seeder
from ...toolchain.choice import Language
from ..model import SourceCondition
from .build import BuildFacts
from .comments import Comment, SecretName, Verb
from .findings import (
    BRANCHLESS,
    MISSPELT,
    SECRET_ADDRESS,
    SECRET_BRANCH,
    SECRET_UNCHECKED,
    CheckFinding,
    PathStep,
    Undecidable,
)
from .front_end import FrontEnd
from .jumps import Jump
from .wording import (
    callee_words,
    condition_steps,
    jump_step,
    jump_words,
    line_words,
    maker,
    on_comment,
    undecided,
)

_MOST_STEPS = 6
_USED = "it is used"


class _Mistake(Exception):
    pass


class _Copy(NamedTuple):
    """A marked function's own code, or all of it that one function has inlined."""

    comment: Comment
    subprogram: str
    holder: str
    is_inlined: bool


class _Exposed(NamedTuple):
    copy: _Copy
    secret: SecretName
    leak: Leak
    jump: Jump | None


def _spans(name: SecretName, type_: SourceType) -> tuple[tuple[int, int], ...]:
    """The `spans` of a `SecretPart`. A member of a struct that is passed by value stands for all of it."""
    spans: list[tuple[int, int]] = []
    for member in name.members:
        if type_.is_pointer:
            spans, type_ = [*spans, (0, FAR)], type_.pointee
        if member not in (members := type_.members()):
            hint = did_you_mean(member, members) or f"; there are {', '.join(members) or 'none'}"
            raise _Mistake(f"'{name.text}' names no member '{member}'{hint}")
        span, type_ = members[member]
        if spans:
            spans[-1] = spans[-1][0] + span.start, spans[-1][0] + span.stop if span else FAR
    if name.is_pointee and type_.is_number:
        raise _Mistake(f"'{name.text[1:]}' is no pointer, so it takes no `*`")
    return (*spans, *[ANYWHERE] * (name.is_pointee and not (spans and type_.is_array)))


class SecretsCheck:
    def __init__(self, build: BuildFacts, front: FrontEnd) -> None:
        self._build, self._front = build, front
        self.without_code: list[Comment] = []
        self._seeds: dict[tuple[_Copy, SecretName], list[int]] = {}

    @cached_property
    def _parameters(self) -> dict[str, dict[str, list[str]]]:
        return parameters_of(self._build.file.module.metadata)

    def _named(self, subprogram: str) -> dict[str, list[str]]:
        """The variables that a comment on the function may name."""
        named = dict(self._parameters.get(subprogram, {}))
        has_pattern = named.pop("", None) and self._build.tracer.build.language is Language.RUST
        return bindings_of(self._build.file.module.metadata, subprogram) | named if has_pattern else named

    @cached_property
    def _holders(self) -> dict[str, list[tuple[str, bool]]]:
        """For each `DISubprogram`, the functions that have its code, and whether that is inlined."""
        file, found = self._build.file, defaultdict(list)
        for definition in filter(None, map(file.module.definition, file.names)):
            found[definition.attachments.get("dbg", "")].append((definition.name, False))
            for subprogram in self._build.scopes.inlined_into(definition):
                found[subprogram].append((definition.name, True))
        return found

    def _copies(self, comment: Comment) -> Iterator[_Copy]:
        """The copies of the marked function. A lambda on the same lines is told apart by its parameters."""
        module = self._build.finder.file.module
        starts = {node: frames[0].location for node in self._holders if (frames := module.frames(node))}
        here = {
            node: at.line
            for node, at in starts.items()
            if at.line in comment.heads and self._build.covers(comment, [at])
        }
        wanted = {secret.parameter for secret in comment.secrets}
        named = [node for node in here if wanted <= self._named(node).keys()]
        for node in named or here:
            yield from (_Copy(comment, node, *holder) for holder in self._holders[node])

    def findings(self, comments: Sequence[Comment]) -> Iterator[CheckFinding]:
        exposed: list[_Exposed] = []
        copies: list[_Copy] = []
        for comment in comments:
            try:
                copies += (own := list(self._copies(comment)))
                self.without_code += [comment] * (not own)
            except Undecidable as why:
                yield undecided(comment, why)
        # What a function's own secrets reach is known before the copies that it has inlined are seeded.
        for copy in sorted(copies, key=lambda copy: copy.is_inlined):
            self._build.control.check()
            try:
                exposed += self._exposed(copy)
            except Undecidable as why:
                yield undecided(copy.comment, why)
            except _Mistake as mistake:
                yield on_comment(copy.comment, MISSPELT, str(mistake))
        # Of the paths to one jump, one within a single call is reported.
        exposed = sorted(filter(self._counts, exposed), key=lambda found: found.leak.path[0].has_returned)
        self._build.follow({found.jump.function for found in exposed if found.jump})
        # The unrolled copies of a jump, and several secrets that reach it, make one finding.
        distinct: dict[object, CheckFinding] = {}
        for found in filter(self._counts, exposed):
            finding, sink = self._finding(found), found.leak.sink
            place = self._build.own_place(self._place(found)) if found.jump else None
            key = finding.file, finding.line, finding.code, sink.callee, place and place[:2]
            distinct.setdefault(key, finding)
        yield from distinct.values()

    def _exposed(self, copy: _Copy) -> Iterator[_Exposed]:
        build, parameters = self._build, self._named(copy.subprogram)
        metadata, parts = build.file.module.metadata, list[tuple[SecretName, SecretPart]]()
        types = {
            variable: SourceType.of(metadata, metadata.fields(variable).get("type", ""))
            for named in parameters.values()
            for variable in named
        }
        for name in copy.comment.secrets:
            if name.parameter not in parameters:
                hint = (
                    did_you_mean(name.parameter, parameters) or f"; it has {', '.join(parameters) or 'none'}"
                )
                raise _Mistake(f"'{name.parameter}' is no parameter of this function{hint}")
            parts += ((name, SecretPart(v, _spans(name, types[v]))) for v in parameters[name.parameter])
        flow = build.flow(copy.holder).values
        # A pattern's other variables come from the same argument, so they do not show it to be public.
        whole = {
            v for named in self._parameters.get(copy.subprogram, {}).values() for v in named
        } & types.keys()
        parts = [(name, part._replace(is_in_pattern=part.variable not in whole)) for name, part in parts]
        variables = whole.union(part.variable for _, part in parts)
        seeder = Seeder(flow, build.scopes, copy.subprogram, variables, copy.is_inlined)
        contexts = seeder.arguments_behind(
            v for v, t in types.items() if t.is_pointer and t.pointee.members()
        )
        own = (
            seeds
            for (other, _), seeds in self._seeds.items()
            if other.holder == copy.holder and not other.is_inlined
        )
        known = flow.graph.reach(node for seeds in own for node in seeds) if copy.is_inlined else {}
        for name, part in parts:
            seeds = seeder.seeds(part, [other.variable for _, other in parts], known)
            self._seeds.setdefault((copy, name), []).extend(seeds)
            leaks, entered = build.finder.leaks(copy.holder, seeds)
            later, readers = build.finder.later_leaks(copy.holder, seeds, contexts, seeder.is_own)
            for function in sorted(entered | readers):
                build.flow(function)
            own_sinks = {(leak.path[-1].function, leak.sink) for leak in leaks}
            later = [leak for leak in later if (leak.path[-1].function, leak.sink) not in own_sinks]
            for leak in (*leaks, *later):
                site, function = leak.sink.site, leak.path[-1].function
                is_jump = leak.sink.exposure is Exposure.JUMP
                jump = build.jump_at(function, site) if is_jump and isinstance(site, int) else None
                yield _Exposed(copy, name, leak, jump)

    def _location(self, function: str, site: Site) -> Location:
        file = self._build.file
        if isinstance(site, IRInstruction):
            return file.location(site.attachments.get("dbg", ""))
        return () if site is None else file.function(function).location(site)

    def _is_public(self, jump: Jump) -> bool:
        """A jump that several conditions steer needs the comment on each."""
        if not any(comment.verb is Verb.PUBLIC for comment in self._build.comments):
            return False
        places = [condition.chain for condition in self._build.conditions(jump) if condition.line]
        return all(map(self._build.is_public, places or [jump.location]))

    def _place(self, found: _Exposed) -> Location:
        if (condition := self._condition(found)) and condition.line:
            return condition.chain
        return self._location(found.leak.path[-1].function, found.leak.sink.site)

    def _in_marked(self, found: _Exposed) -> SourceLocation | None:
        """The line of the marked function that holds the sink, inlines it, or else leads there."""
        path, condition = found.leak.path, self._condition(found)
        # A later call of the marked function has a stretch of its own, which is nearer to the sink.
        own = [stretch for stretch in path if stretch is path[0] or not stretch.has_returned]
        own = [s for s in own if s.function == found.copy.holder][: 1 + path[0].has_returned]
        chains = [self._location(stretch.function, stretch.sites[-1]) for stretch in reversed(own)]
        if condition and condition.line and own[-1] is path[-1]:
            chains.insert(0, condition.chain)
        inside = (
            at for chain in chains for at in reversed(chain) if self._build.covers(found.copy.comment, [at])
        )
        return next(inside, None)

    def _condition(self, found: _Exposed) -> SourceCondition | None:
        """Of those that steer the jump, the one that is nearest to the secret's path."""
        last, build = found.leak.path[-1], self._build
        lines = [[at[:2] for at in self._location(last.function, site)] for site in last.sites[:-1]]
        conditions = build.conditions(found.jump) if found.jump else []

        def rank(condition: SourceCondition) -> tuple[bool, bool]:
            return build.is_public(condition.chain), [at[:2] for at in condition.chain] not in lines

        return min(conditions, key=rank, default=None)

    def _counts(self, found: _Exposed) -> bool:
        """Whether it is to be reported: it is not `public`, and not in the caller of an inlined copy.

        A jump that the compiler makes in that caller is reported, since it may come from the copy's mask.
        """
        last = found.leak.path[-1]
        if found.copy.is_inlined and self._is_callers(found):
            return False
        if (
            self._is_public(found.jump)
            if found.jump
            else self._build.is_public(self._location(last.function, last.sites[-1]))
        ):
            return False
        if not found.copy.is_inlined or self._in_marked(found):
            return True
        condition = self._condition(found)
        return bool(found.jump) and len(found.leak.path) == 1 and not (condition and condition.is_written)

    def _is_callers(self, found: _Exposed) -> bool:
        """Whether the source shows, without any condition, that the sink is the caller's own."""
        first, comment = found.leak.path[0], found.copy.comment
        location = self._location(first.function, first.sites[-1])
        if self._build.covers(comment, location):
            return False
        if not found.jump or len(found.leak.path) > 1:
            return True
        jump, front = found.jump, self._front
        if self._build.covers(comment, jump.test_location):
            return False
        # Where it reads nothing but pointers, they must be those that its line compares.
        with_pointers = not self._build.inputs_of(jump)
        if self._build.inputs_of(jump, with_pointers) and not front.residue_of(jump, with_pointers):
            return True
        return front.tests_result_of(jump, comment) or front.is_foreign(jump, comment)

    def _finding(self, found: _Exposed) -> CheckFinding:
        build, comment, (sink, _, path), jump = self._build, found.copy.comment, found.leak, found.jump
        condition, last = self._condition(found), path[-1]
        here, there = self._in_marked(found), build.own_place(self._place(found))
        is_elsewhere = there and not (here and there[:2] == here[:2])
        where = f" at {line_words(build, there, comment.file)}" if there and is_elsewhere else ""
        where += " in a later call" * any(stretch.has_returned for stretch in path)
        secret, steps = f"The secret '{found.secret.text}'", self._steps(found)
        if jump:
            code, message = SECRET_BRANCH, f"{secret} steers {jump_words(jump)}{where}{maker(condition)}."
            steps += [jump_step(build, jump, there)] if there else []
            steps += condition_steps(build, condition)
        elif sink.exposure is Exposure.ADDRESS:
            code, message = SECRET_ADDRESS, f"{secret} is part of an address{where}."
        else:
            callee = callee_words(sink.site) if isinstance(sink.site, IRInstruction) else f"'{sink.callee}'"
            code, message = (
                SECRET_UNCHECKED,
                f"{secret} reaches {callee}{where}, whose code mirls cannot see.",
            )
        line, column = (here.line, max(here.column, 1)) if here else (comment.line, comment.column)
        wanted = BRANCHLESS if condition else frozenset()
        return CheckFinding(
            comment.file, line, column, code, message, tuple(steps), last.function, condition, wanted
        )

    def _steps(self, found: _Exposed) -> list[PathStep]:
        """One step for each line that the secret passes. A long path keeps its ends and its calls."""
        build, comment, steps = self._build, found.copy.comment, list[tuple[bool, PathStep]]()
        for stretch, following in zip(found.leak.path, [*found.leak.path[1:], None], strict=True):
            for number, site in enumerate(stretch.sites, 1):
                if place := build.own_place(self._location(stretch.function, site)):
                    is_call = bool(following and number == len(stretch.sites))
                    words = _doing(site)
                    if is_call and stretch.has_returned:
                        words = "it is left in memory, where a later call reads it"
                    elif is_call and isinstance(site, IRInstruction):
                        words = f"it is passed to '{site.operation.callee}'"
                    steps.append((is_call, build.step(place, words)))
        steps = [
            max(run, key=lambda step: step[0]) for _, run in groupby(steps, key=lambda step: step[1][:2])
        ]
        if steps and steps[-1][1].message == _USED:
            steps.pop()
        half = _MOST_STEPS // 2
        kept = (
            step for n, (is_call, step) in enumerate(steps) if is_call or not half <= n < len(steps) - half
        )
        return [
            PathStep(comment.file, comment.line, comment.column, f"'{found.secret.text}' is secret"),
            *kept,
        ]


def _doing(site: Site) -> str:
    if isinstance(site, IRInstruction) and site.opcode == "store":
        return "it is stored"
    if (
        isinstance(site, IRInstruction)
        and (callee := site.operation.callee)
        and not callee.startswith("llvm.")
    ):
        return f"it goes through '{callee}'"
    return _USED
