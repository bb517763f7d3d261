"""llc's debugging options: dumps, traces, statistics, timing and verification around each pass."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ...ir.model.function import MachineFunction
from ...ir.problem import Severity
from ..options import Option, Options, flag, names
from .base import Context, Pass, Statistic

# The printer and the verifier are imported once an option asks for them.
if TYPE_CHECKING:
    from ...ir.verifier.defect import Defect

_CHANGE_STYLES = ("", "quiet", "diff", "diff-quiet")


def _change_style(text: str) -> str | None:
    if text not in _CHANGE_STYLES:
        raise ValueError("quiet, diff, diff-quiet or no value")
    return text


PRINT_BEFORE_ALL = flag("print-before-all", "dump each function before every pass")
PRINT_AFTER_ALL = flag("print-after-all", "dump each function after every pass")
PRINT_BEFORE = names("print-before", "PASS,...", "dump each function before these passes")
PRINT_AFTER = names("print-after", "PASS,...", "dump each function after these passes")
PRINT_CHANGED = Option(
    "print-changed", None, "dump what a pass changed (=quiet, =diff, =diff-quiet)", _change_style
)
FILTER_PRINT_FUNCS = names("filter-print-funcs", "NAME,...", "dump only these functions")
DEBUG = flag("debug", "trace every candidate and decision")
DEBUG_ONLY = names("debug-only", "TYPE,...", "trace only these debug types")
STATS = flag("stats", "print the passes' counters")
TIME_PASSES = flag("time-passes", "print the time that each pass took")
VERIFY = flag("verify-machineinstrs", "verify each function before the first pass and after every one")
OPTIONS = (
    PRINT_BEFORE_ALL,
    PRINT_AFTER_ALL,
    PRINT_BEFORE,
    PRINT_AFTER,
    PRINT_CHANGED,
    FILTER_PRINT_FUNCS,
    DEBUG,
    DEBUG_ONLY,
    STATS,
    TIME_PASSES,
    VERIFY,
)


class VerificationError(Exception):
    def __init__(self, when: str, context: Context, findings: list[Defect]) -> None:
        super().__init__(f"bad machine code in '{context.function.name}' {when}: {findings[0].flaw.message}")
        self.context, self.findings = context, findings


class Instruments:
    """One for a whole module, since it keeps the totals."""

    def __init__(self, options: Options, write: Callable[[str], object]) -> None:
        self.options, self.write = options, write
        self.statistics: Counter[Statistic] = Counter()
        self.positions: Counter[str] = Counter()
        self._seconds: dict[str, list[float]] = {}

    @property
    def log(self) -> Callable[[str, str], None] | None:
        return self._log if self.options[DEBUG] or self.options[DEBUG_ONLY] else None

    def _log(self, debug_type: str, message: str) -> None:
        if debug_type in (self.options[DEBUG_ONLY] or [debug_type]):
            self.write(f"{message}\n")

    def verify(self, context: Context, when: str) -> None:
        if self.options[VERIFY]:
            from .verify import verify

            if errors := [f for f in verify(context.analyses) if f.flaw.severity is Severity.ERROR]:
                raise VerificationError(when, context, errors)

    @contextmanager
    def around(self, pass_: Pass, contexts: Sequence[Context]) -> Iterator[None]:
        options, title = self.options, f"{pass_.title} ({pass_.name})"
        wanted = options[FILTER_PRINT_FUNCS]
        shown = [c.function for c in contexts if not wanted or c.function.name in wanted]
        if options[PRINT_BEFORE_ALL] or pass_.name in options[PRINT_BEFORE]:
            for function in shown:
                self.write(f"# *** IR Dump Before {title} ***:\n{_dump(function)}")
        before = [_dump(function) for function in shown] if options[PRINT_CHANGED] is not None else []

        started = _clocks() if options[TIME_PASSES] else None
        yield
        if started:
            totals = self._seconds.setdefault(pass_.title, [0.0] * len(started))
            totals[:] = [t + end - start for t, end, start in zip(totals, _clocks(), started, strict=True)]

        for function, old in zip(shown, before, strict=False):
            self._print_change(f"*** IR Dump After {title} on {function.name}", old, _dump(function))
        if options[PRINT_AFTER_ALL] or pass_.name in options[PRINT_AFTER]:
            for function in shown:
                self.write(f"# *** IR Dump After {title} ***:\n{_dump(function)}")
        for context in contexts:
            self.verify(context, f"after {pass_.name}")

    def _print_change(self, banner: str, old: str, new: str) -> None:
        style = self.options[PRINT_CHANGED] or ""
        if old == new:
            if "quiet" not in style:
                self.write(f"{banner} omitted because no change ***\n")
        elif "diff" in style:
            import difflib  # few runs print a diff

            lines = difflib.unified_diff(old.splitlines(True), new.splitlines(True), n=len(old) + len(new))
            self.write(f"{banner} ***\n" + "".join(list(lines)[3:]))
        else:
            self.write(f"{banner} ***\n{new}")

    def report(self) -> None:
        """Print the totals, once the module is done."""
        counters = sorted((+self.statistics).items())
        if self.options[STATS] and counters:
            digits = max(len(str(count)) for _, count in counters)
            width = max(len(statistic.debug_type) for statistic, _ in counters)
            rows = (f"{count:{digits}} {s.debug_type:{width}} - {s.description}\n" for s, count in counters)
            self.write(f"{_banner('... Statistics Collected ...')}\n{''.join(rows)}\n")
        if self.options[TIME_PASSES] and self._seconds:
            self.write(_banner("Pass execution timing report") + "".join(self._timing_rows()) + "\n")

    def _timing_rows(self) -> Iterator[str]:
        totals = [sum(column) for column in zip(*self._seconds.values(), strict=True)]
        yield f"  Total Execution Time: {totals[2]:.4f} seconds ({totals[3]:.4f} wall clock)\n\n"
        yield "   ---User Time---   --System Time--   --User+System--   ---Wall Time---  --- Name ---\n"
        for title, times in [*sorted(self._seconds.items(), key=lambda row: -row[1][3]), ("Total", totals)]:
            cells = (
                f"  {t:7.4f} ({t / total if total else 0:6.1%})"
                for t, total in zip(times, totals, strict=True)
            )
            yield f"{''.join(cells)}  {title}\n"


def _dump(function: MachineFunction) -> str:
    from ...ir.text.dump_printer import dump

    return dump(function)


def _clocks() -> list[float]:
    """User, system, their sum, and wall time."""
    both, system = time.process_time(), os.times().system
    return [both - system, system, both, time.perf_counter()]


def _banner(title: str) -> str:
    rule = f"==={'-' * 73}===\n"
    return f"{rule}{' ' * ((80 - len(title)) // 2)}{title}\n{rule}"
