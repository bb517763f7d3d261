"""Random graphs must convert as in llc, and compute the same before and after."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest

from mirls.ir.text.printer import print_function
from mirls.ir.verifier.cfg import stranded_edges
from mirls.passes.transforms.ifcvt import IfConverter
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
    llc_bugs: list[str] = field(default_factory=list)
    """Results that are wrong, but exactly llc's."""

    def __add__(self, other):
        return Report(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )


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
    """Functions that llc is given together, since starting it costs more than compiling them."""

    def __init__(self, variant, generated):
        self.variant, self.functions = variant, generated
        self.report = Report(Counter(graphs=len(generated)))

    @classmethod
    def numbered(cls, number):
        """Random functions with consecutive seeds, under the variant whose turn it is."""
        variant = arm.VARIANTS[number % len(arm.VARIANTS)]
        seeds = range(number * BATCH, (number + 1) * BATCH)
        return cls(variant, [arm.random_function(seed, variant) for seed in seeds])

    def about(self, function, message):
        return f"{function.name} ({self.variant}): {message}"

    def fail(self, function, message):
        self.report.failures.append(self.about(function, message))

    def transformed(self, passes="if-converter"):
        arguments = [*self.variant.arguments, f"-run-pass={passes}"]
        for function in self.functions:
            try:
                text = mirls_opt(arm.module([function]), arguments)
            except Exception as error:
                self.fail(function, f"mirls fails: {error!r}")
            else:
                yield function._replace(document=text.partition("...\n")[2])

    def agreeing_with_llc(self, passes="if-converter"):
        """The transformed functions, less those that fail for differing from llc's."""
        arguments = [*self.variant.arguments, f"-run-pass={passes}"]
        results = _in_modules(self.functions, lambda text: functions(llc(text, arguments)))
        by_llc, agreeing = {function.name: result for function, result in results}, []
        for ours in self.transformed(passes):
            if isinstance(theirs := by_llc[ours.name], LlcError):
                self.fail(ours, f"llc fails: {theirs}")
                continue
            expected, actual = (str(found[ours.name]) for found in (theirs, functions(ours.document)))
            if expected == actual:
                agreeing.append(ours)
            else:
                self.fail(ours, f"differs from llc\n{difference(expected.splitlines(), actual.splitlines())}")
        self.report.counts[f"exactly llc's result of {passes}"] += len(agreeing)
        return agreeing

    def _behaviour(self, generated):
        """Each function, with its result on each input or with llc's error."""
        for function, image in _in_modules(generated, lambda text: Image(text, self.variant)):
            refused = isinstance(image, LlcError)
            yield function, image if refused else [image.run(function, seed) for seed in range(_INPUTS)]

    @cached_property
    def _expected(self):
        """Of the originals that llc can compile, and that end on some input."""
        results = self._behaviour(self.functions)
        usable = {f.name: runs for f, runs in results if not isinstance(runs, LlcError) and any(runs)}
        unusable = len(self.functions) - len(usable)
        self.report.counts["graphs not run: llc crashes on them, or they never end"] += unusable
        return usable

    def miscompiled(self, changed, label):
        """A line on each changed function that llc refuses, or that computes something else."""
        lines = []
        for function, runs in self._behaviour([f for f in changed if f.name in self._expected]):
            if isinstance(runs, LlcError):
                lines.append(self.about(function, f"{label}: llc refuses it: {runs.summary}"))
                continue
            pairs = (pair for pair in zip(self._expected[function.name], runs, strict=True) if pair[0])
            if wrong := next(((old, new) for old, new in pairs if old != new or isinstance(old, str)), None):
                lines.append(self.about(function, f"{label}: computes {wrong[1]}, not {wrong[0]}"))
            else:
                self.report.counts[f"compute the same after {label}"] += 1
        return lines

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
            self.report.failures += self.miscompiled(filter(None, edits), "a forced edit")


def prove(number):
    batch = Batch.numbered(number)
    batch.report.llc_bugs += batch.miscompiled(batch.agreeing_with_llc(), "the pass")
    if batch.variant.thumb:
        batch.agreeing_with_llc("if-converter,thumb2-it")
    batch.run_forced()
    return batch.report
