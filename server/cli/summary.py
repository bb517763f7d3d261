"""`mirls explain --summary`: what keeps the branches of many files, and which came closest."""

from __future__ import annotations

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from dataclasses import dataclass, field
from typing import NamedTuple

from ...passes.decisions import Verdict
from ...passes.options import Options
from ..errors import USER_ERRORS
from ..explain.explanation import explanations
from ..explain.wording.text import plain
from ..printable import printable
from ..workers.pool import process_pool
from ..workers.sections import cores
from .files import read_input, report_error
from .terminal import paint

_NEAR_MISSES_SHOWN = 20


class NearMiss(NamedTuple):
    margin: float | None
    """None where an instruction is in the way, not the cost."""
    unit: str
    file: str
    line: int
    function: str
    summary: str
    runs: int | None = None
    """By the function's profile, if it has one."""
    temperature: str | None = None

    def rank(self) -> tuple[int, bool, float, str, int]:
        """What runs most often comes first. Code without a profile comes before what never runs."""
        often = 1 if self.runs is None else 2 * self.runs
        return -often, self.margin is None, self.margin or 0, self.file, self.line


@dataclass
class Tally:
    verdicts: Counter[str] = field(default_factory=Counter)
    reasons: Counter[tuple[str, str]] = field(default_factory=Counter)
    near_misses: list[NearMiss] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def add(self, other: Tally) -> None:
        self.verdicts += other.verdicts
        self.reasons += other.reasons
        self.near_misses += other.near_misses
        self.errors += other.errors


def _tally(name: str, options: Options) -> Tally:
    tally = Tally()
    try:
        snapshot = read_input(name, options).snapshot
    except USER_ERRORS as error:
        return Tally(errors=[str(error)])
    for analysis in snapshot.functions():
        for e in explanations(snapshot, analysis):
            tally.verdicts[e.verdict] += 1
            if e.category and e.verdict is not Verdict.FOLDED:
                tally.reasons[e.causes[0].code, e.category] += 1
            if e.is_near_miss:
                margin, unit = (-e.cost.saving, e.cost.unit) if e.cost else (None, "")
                place = name, e.line + 1, analysis.function.name
                tally.near_misses.append(NearMiss(margin, unit, *place, plain(e.headline), *e.heat or ()))
    return tally


def _tallies(names: Sequence[str], options: Options) -> Iterator[Tally]:
    # Only this process can read standard input.
    here = names if len(names) == 1 else [name for name in names if name == "-"]
    yield from (_tally(name, options) for name in here)
    if elsewhere := [name for name in names if name not in here]:
        with process_pool(min(cores(), len(elsewhere))) as pool:
            yield from (
                done.result() for done in as_completed(pool.submit(_tally, n, options) for n in elsewhere)
            )


def summarize(names: Sequence[str], options: Options, as_json: bool) -> int:
    total = Tally()
    for count, tally in enumerate(_tallies(names, options), 1):
        total.add(tally)
        if sys.stderr.isatty():
            print(
                f"\r{count}/{len(names)} files",
                end="\r\x1b[K" * (count == len(names)),
                file=sys.stderr,
                flush=True,
            )
    total.near_misses.sort(key=NearMiss.rank)
    ranked = sorted(total.reasons.items(), key=lambda pair: (-pair[1], pair[0]))
    if as_json:
        reasons = [{"code": code, "category": category, "count": count} for (code, category), count in ranked]
        verdicts = {verdict.value: total.verdicts[verdict] for verdict in Verdict}
        misses = [miss._asdict() for miss in total.near_misses]
        print(json.dumps({"verdicts": verdicts, "reasons": reasons, "near_misses": misses}))
    else:
        print("\n".join(_text(total, ranked, len(names) - len(total.errors))))
    return max(map(report_error, sorted(total.errors)), default=0)


def _text(total: Tally, ranked: Sequence[tuple[tuple[str, str], int]], files: int) -> Iterator[str]:
    branches = total.verdicts.total()
    verdicts = ", ".join(f"{total.verdicts[verdict]} {verdict}" for verdict in Verdict)
    counted = f"{branches} conditional branch{'es' * (branches != 1)} in {files} file{'s' * (files != 1)}"
    yield paint(f"{counted}: {verdicts}", "bold")
    if ranked:
        yield from ("", paint("Why they stay", "bold"))
        yield from (
            f"{count:7} {count / branches:6.1%}  {code:28} {category}" for (code, category), count in ranked
        )
    if misses := total.near_misses:
        shown = misses[:_NEAR_MISSES_SHOWN]
        title = "Near misses, most often run first" if any(miss.runs for miss in misses) else "Nearest misses"
        yield from ("", paint(f"{title} ({len(shown)} of {len(misses)})", "bold"))
        for miss in shown:
            unit = miss.unit.removesuffix("s") if miss.margin == 1 else miss.unit
            margin = "" if miss.margin is None else f", by {miss.margin:.3g} {unit}"
            heat = (
                [f"{miss.runs:,} run{'s' * (miss.runs != 1)}", miss.temperature]
                if miss.runs is not None
                else []
            )
            runs = f" ({', '.join(filter(None, heat))})" if heat else ""
            yield printable(f"{miss.file}:{miss.line}: in '{miss.function}': {miss.summary}{margin}{runs}")
