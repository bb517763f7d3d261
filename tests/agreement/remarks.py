"""The cycle counts of mirls's `early-ifcvt`, and those of llc's remarks."""

import re
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from mirls.passes.transforms.early_ifcvt import EarlyIfConverter
from tests.support.llc import llc, snapshot_of

PASS = EarlyIfConverter.name


def _figures(pairs):
    """llc leaves out a leg that adds nothing."""
    return {name: int(cycles) for name, cycles in pairs if int(cycles)}


def by_llc(text, arguments, language="mir"):
    """llc's output, and each function's remarks in order."""
    remarks = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "remarks.yaml")
        asking = [f"-pass-remarks-output={path}", f"-pass-remarks-filter={PASS}"]
        result = llc(text, [*arguments, *asking], language)
        for remark in path.read_text().split("--- !")[1:]:
            function = re.search(r"Function: +'?([^'\n]+)", remark)[1]
            remarks[function].append(_figures(re.findall(r"- (\w+): +'(\d+)'", remark)))
    return result, dict(remarks)


def by_mirls(text, arguments):
    """From the lines of `-debug-only=early-ifcvt`."""
    remarks = defaultdict(list)
    for analysis in snapshot_of(text, arguments).functions():
        context, lines = analysis.context(), []
        context.log = lambda _, line, lines=lines: lines.append(line)
        EarlyIfConverter().run(context.function, context)
        for line in lines:
            if "weighed" in line:
                remarks[analysis.function.name].append(_figures(re.findall(r"(\w+)=(\d+)", line)))
    return dict(remarks)


def compare(theirs, ours):
    """A remark agrees if all its figures do, and it comes at the same place in its function's order."""
    counts = Counter()
    for name in {*theirs, *ours}:
        expected, actual = theirs.get(name, []), ours.get(name, [])
        counts["remarks"] += max(len(expected), len(actual))
        counts["agree"] += sum(a == b for a, b in zip(expected, actual, strict=False))
    return counts
