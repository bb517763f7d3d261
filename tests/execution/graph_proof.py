"""Random graphs must convert as in llc, and compute the same before and after."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import zip_longest

from mirls.ir.printer import print_function
from mirls.ir.verifier.cfg import stranded_edges
from mirls.passes.ifcvt import IfConverter
from tests.support.llc import LlcError, llc, mirls_opt, snapshot_of
from tests.support.mirtext import difference, functions

from . import arm
from .emulator import Image

BATCH = 50
_INPUTS = 12


@dataclass
class Report:
    counts: Counter = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)

    def __add__(self, other):
        return Report(self.counts + other.counts, self.failures + other.failures)


def _in_modules(generated, action):
    """Pairs each function with what `action` made of a module that held it, or with llc's error."""
    try:
        result = action(arm.module(generated))
    except LlcError as error:
        if len(generated) > 1:
            half = len(generated) // 2
            return _in_modules(generated[:half], action) + _in_modules(generated[half:], action)
        result = error
    return [(function, result) for function in generated]


class Batch:
    """Functions with consecutive seeds, under the variant whose turn it is."""

    def __init__(self, number):
        self.variant = arm.VARIANTS[number % len(arm.VARIANTS)]
        seeds = range(number * BATCH, (number + 1) * BATCH)
        self.functions = [arm.random_function(seed, self.variant) for seed in seeds]
        self.report = Report(Counter(graphs=BATCH))
        self._expected = None

    def fail(self, function, message):
        self.report.failures.append(f"{function.name} ({self.variant}): {message}")

    def transformed(self, passes="if-converter"):
        arguments = [*self.variant.arguments, f"-run-pass={passes}"]
        results = []
        for function in self.functions:
            try:
                text = mirls_opt(arm.module([function]), arguments)
            except Exception as error:
                self.fail(function, f"mirls fails: {error!r}")
            else:
                results.append(function._replace(document=text.partition("...\n")[2]))
        return results

    def compare_with_llc(self, passes="if-converter"):
        arguments = [*self.variant.arguments, f"-run-pass={passes}"]
        by_llc = {f.name: r for f, r in _in_modules(self.functions, lambda text: functions(llc(text, arguments)))}
        for ours in self.transformed(passes):
            if isinstance(theirs := by_llc[ours.name], LlcError):
                self.fail(ours, f"llc fails: {theirs}")
                continue
            expected, actual = (str(found[ours.name]) for found in (theirs, functions(ours.document)))
            self.report.counts[f"as llc after {passes}"] += expected == actual
            if expected != actual:
                self.fail(ours, f"differs from llc\n{difference(expected.splitlines(), actual.splitlines())}")

    def _behaviour(self, generated):
        for function, image in _in_modules(generated, lambda text: Image(text, self.variant)):
            if isinstance(image, LlcError):
                self.fail(function, f"llc refuses it: {image}")
            else:
                yield function, [image.run(function, seed) for seed in range(_INPUTS)]

    def run(self, changed, label):
        """Inputs on which the original does not end prove nothing, and are left out."""
        if self._expected is None:
            self._expected = {function.name: runs for function, runs in self._behaviour(self.functions)}
        for function, runs in self._behaviour(changed):
            pairs = [pair for pair in zip(self._expected[function.name], runs, strict=True) if pair[0]]
            if wrong := [(old, new) for old, new in pairs if old != new or isinstance(old, str)]:
                self.fail(function, f"{label}: computed {wrong[0][1]}, not {wrong[0][0]}")
            else:
                self.report.counts[f"same result, {label}"] += bool(pairs)

    def forced_conversions(self, function):
        """What the editor's action writes for each branch alone, then for as many as possible in turn."""
        (analysis,) = snapshot_of(arm.module([function]), self.variant.arguments).functions()

        def edited(lines):
            context = analysis.context()
            try:
                if not IfConverter().convert_only(lines, context, force=True):
                    return None
            except Exception as error:
                return self.fail(function, f"mirls fails to force lines {lines}: {error!r}")
            if any(stranded_edges(context.function)):
                self.report.counts["forced, but refused for a stranded edge"] += 1
                return None
            self.report.counts[f"forced {context.record.conversions[-1].attempt.shape}"] += 1
            text = "".join(print_function(analysis.section, analysis.function, context.function))
            return function._replace(document=text)

        lines, chain, longest = analysis.function.branch_lines(), [], None
        yield from filter(None, (edited([line]) for line in lines))
        for line in reversed(lines):
            if longer := edited([*chain, line]):
                chain, longest = [*chain, line], longer
        if len(chain) > 1:
            yield longest

    def run_forced(self):
        for edits in zip_longest(*map(self.forced_conversions, self.functions)):
            self.run(list(filter(None, edits)), "forced")


def prove(number):
    batch = Batch(number)
    batch.compare_with_llc()
    if batch.variant.thumb:
        batch.compare_with_llc("if-converter,thumb2-it")
    batch.run(batch.transformed(), "whole pass")
    batch.run_forced()
    return batch.report
