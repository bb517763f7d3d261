"""How many functions come out of mirls as they come out of llc."""

from collections import Counter
from dataclasses import dataclass, field

from tests.support.mirtext import difference, functions

# Each share, and the functions that it is a share of.
SHARES = {"code": "changed", "exact": "changed", "left": "unchanged"}


@dataclass
class Score:
    """`changed` counts the functions whose code llc's pass changes, `unchanged` the others.

    Of the first, `code` have llc's code and `exact` its flags, probabilities and memory operands too.
    Of the second, `left` are left alone.
    """

    counts: Counter = field(default_factory=Counter)
    differences: list[str] = field(default_factory=list)

    def __add__(self, other):
        return Score(self.counts + other.counts, self.differences + other.differences)

    def percent(self, share):
        total = self.counts[SHARES[share]]
        return 100 * self.counts[share] / total if total else 100.0

    def __str__(self):
        cells = (
            f"{s} {self.counts[s]}/{self.counts[of]} ({self.percent(s):.1f}%)" for s, of in SHARES.items()
        )
        return "".join(f"{cell:27}" for cell in cells).rstrip()


def score(title, before, by_llc, by_mirls, prefix=""):
    """Of the functions in three MIR texts whose names start so. One that mirls's lacks counts against it."""
    result, originals, ours = Score(), functions(before), functions(by_mirls)
    for name, expected in functions(by_llc).items():
        if not name.startswith(prefix):
            continue
        changed = expected.code() != originals[name].code()
        result.counts["changed" if changed else "unchanged"] += 1
        if (actual := ours.get(name)) is None:
            result.differences.append(f"{title} {name}: no result")
            continue
        if actual.code() == expected.code():
            result.counts["code" if changed else "left"] += 1
            result.counts["exact"] += changed and actual == expected
        if actual != expected:
            lines = difference(str(expected).splitlines(), str(actual).splitlines())
            result.differences.append(f"{title} {name}\n{lines}")
    return result
