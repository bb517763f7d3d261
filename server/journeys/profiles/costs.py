"""Gives each condition its cost: its loop depth, what the compiler's profile says, and what was measured."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ....ir.llvm.locations import SourceLocation
from ....ir.llvm.loops import IRLoops
from ....ir.llvm.names import unescape
from ....ir.llvm.profile import branch_weights
from ..capture.compiles import Compiles
from ..lineage.follower import DumpSource
from ..model import BranchCost, Function, SourceCondition
from .measured import Measurement, SourceLine, source_line

# `.file 2 "/usr/include" "stdio.h" md5 0x...`
_FILE = re.compile(r'^\s*\.file\s+(\d+) (?:"[^"\n]*" (?="))?"([^"\n]*)"', re.MULTILINE)
_LOC = re.compile(r"\s*\.loc\s+(\d+) (\d+)")
_NAMES_A_BLOCK = re.compile(r"\s+[a-z][^#;@]*BB\d+_\d+")
# `callq *%rax`, `rep;movsq`, `blr x8`, or a conditional tail call such as `jne f`
_OTHER_BRANCH = re.compile(r"\s+(?:.*\s\*|rep|j(?!mp)\w+\s|(?:blr|br|blx|bx|bctrl?|jalr|jr)\b)")
_ARGUMENTS = re.compile(r"<[^<>]*>|\([^()]*\)(?: const)?|::h[0-9a-f]{16}$|\[[^][]*\]")
# If more than this share of a profile's counts are on lines where our build has no jump, the profile is
# probably of another build.
_MOST_STRAYS = 0.02
Chain = tuple[SourceLocation, ...]


class Costs:
    def __init__(self, compiles: Compiles, measurement: Measurement | None = None) -> None:
        self._compiles, self._measurement = compiles, measurement

    @property
    def has_profile(self) -> bool:
        return bool(self._measurement or self._compiles.optimised.module.profile_summary)

    def of(self, function: Function) -> Function:
        known = _in_ir(self._compiles.optimised, function.name)
        costs = [_from_ir(known, condition) for condition in function.conditions]
        if self._measurement:
            rows = list(self._lines(function))
            lines = [_jump_lines(rows, condition) for condition in function.conditions]
            sharers = Counter(line for own in lines for line in own)
            counts = self._counts(function, self._measurement.mispredictions)
            runs = self._counts(function, self._measurement.runs)
            for index, own in enumerate(lines):
                if function.conditions[index].form.jumps:
                    shared_by = max((sharers[line] for line in own), default=1)
                    cost = costs[index]._replace(
                        mispredictions=sum(counts[line] for line in own),
                        is_measured=True,
                        shared_by=shared_by,
                    )
                    has_runs = self._measurement.is_exact and shared_by == 1 and cost.runs is None
                    costs[index] = cost._replace(runs=sum(runs[line] for line in own)) if has_runs else cost
        conditions = (replace(c, cost=cost) for c, cost in zip(function.conditions, costs, strict=True))
        return replace(function, conditions=tuple(conditions))

    def doubts(self, functions: Sequence[Function], inputs: Collection[Path]) -> list[str]:
        """Sentences on why the measurement may be of another build."""
        if not (measurement := self._measurement):
            return []
        name = measurement.path
        counted = measurement.runs if measurement.is_exact else measurement.mispredictions
        total = strays = 0
        for function in functions:
            # perf's samples land a few instructions after the jump, so for perf any line with code counts.
            lines = {
                line for line, text in self._lines(function) if not measurement.is_exact or _may_jump(text)
            }
            for line, count in self._counts(function, counted).items():
                total, strays = total + count, strays + count * (line not in lines)
        if not total:
            return [f"{name} has no branch of these functions. It is of another program, or they never ran."]
        if strays > _MOST_STRAYS * total:
            where = "no jump" if measurement.is_exact else "no code"
            share = f"{100 * strays / total:.0f}% of its counts are on lines where this build has {where}"
            return [f"{name} seems to be of another build, or of one without -g: {share}."]
        with suppress(OSError):
            if newer := [path for path in inputs if path.stat().st_mtime > name.stat().st_mtime]:
                return [f"{name} may be of another build: {newer[0].name} has changed since it was written."]
        return []

    def _counts(self, function: Function, by_name: Mapping[str, Counter[SourceLine]]) -> Counter[SourceLine]:
        """The function's counts by line. perf prints no parameters, so the bare name is the fallback."""
        full = function.name, function.display_name.replace(" ", "")
        names = [name for name in by_name if name.replace(" ", "") in full]
        bare = _bare(function.display_name)
        # A name that does have parameters, and did not match above, belongs to an overload.
        names = names or [
            n for n in by_name if bare in n and _bare(n) == bare and not n.endswith((")", "const"))
        ]
        return sum((by_name[name] for name in names), Counter())

    @cached_property
    def _files(self) -> dict[str, str]:
        return {number: unescape(name) for number, name in _FILE.findall(self._compiles.outputs[2].text)}

    def _lines(self, function: Function) -> Iterator[tuple[SourceLine, str]]:
        """For each row of the assembly, the line that the debug information gives it."""
        line: SourceLine = "", 0
        for text in function.assembly.split("\n"):
            if found := _LOC.match(text):
                line = source_line(self._files.get(found[1], ""), int(found[2]))
            yield line, text


def _jump_lines(rows: Sequence[tuple[SourceLine, str]], condition: SourceCondition) -> set[SourceLine]:
    """The source lines of the condition's jumps. They differ from its own if the comparison was inlined."""
    own = [rows[row] for row in condition.rows if row < len(rows) and condition.form.jumps]
    return {line for line, text in own if _NAMES_A_BLOCK.match(text)} or {line for line, _ in own[-1:]}


def _may_jump(text: str) -> bool:
    """Whether cachegrind counts this line of assembly as a branch, as it does indirect calls and `rep`."""
    is_conditional = _NAMES_A_BLOCK.match(text) and not re.match(r"\s+(?:jmp|j|b)\s", text)
    return bool(is_conditional or _OTHER_BRANCH.match(text))


def _bare(name: str) -> str:
    """`ns::max` for `int ns::max<int>(int, int)`."""
    while (shorter := _ARGUMENTS.sub("", name)) != name:
        name = shorter
    return name.strip().rpartition(" ")[2]


def _in_ir(source: DumpSource, name: str) -> dict[Chain, BranchCost]:
    """The cost of each branch and select, under both its own location and that of its comparison."""
    module = source.module
    if not (definition := module.definition(name)):
        return {}
    loops, found = IRLoops(definition).loops, dict[Chain, BranchCost]()
    is_profiled = bool(module.profile_summary)

    for instruction in definition.instructions_with("br", "switch", "select"):
        if not (operands := instruction.operation.operands) or not (
            block := definition.block_at(instruction.offset)
        ):
            continue
        node = instruction.attachments.get("prof", "")
        is_counted = is_profiled and "expected" not in module.metadata.operands(node)
        weights = branch_weights(module.metadata, node) if is_counted else ()
        depth = sum(block.name in loop.blocks for loop in loops)
        test = definition.values.get(operands[0].name)
        for place in {source.locate(instruction.text), source.locate(test.text) if test else ()} - {()}:
            # Unrolling and duplication make copies, each with its own share of the runs.
            old = found.get(place, BranchCost())
            cost = old._replace(loop_depth=max(old.loop_depth, depth))
            if sum(weights):
                runs, missed = (
                    (old.runs or 0) + sum(weights),
                    (old.mispredictions or 0) + sum(weights) - max(weights),
                )
                cost = cost._replace(runs=runs, odds=1 - missed / runs, mispredictions=missed)
            found[place] = cost
    return found


def _from_ir(known: Mapping[Chain, BranchCost], condition: SourceCondition) -> BranchCost:
    clues = condition.clues
    places = ((at, *condition.inlined_at) for at in (condition.chain[0], clues.anchor, clues.user) if at)
    cost = next((known[place] for place in places if place in known), None)
    if cost is None:
        # A branch that the back end made is not in the IR. It gets the loop depth of the other branches on
        # its line.
        lines = [c for place, c in known.items() if place[0][:2] == condition.chain[0][:2]]
        return BranchCost(max((other.loop_depth for other in lines), default=0))
    return cost if condition.form.jumps else cost._replace(mispredictions=None)
