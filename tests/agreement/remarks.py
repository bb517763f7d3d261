"""Compares the cycle counts of mirls's `early-ifcvt` with those of llc's remarks.

Run as `python -m tests.agreement.remarks`, on the configurations of corpus.toml that have this pass.
"""

import argparse
import re
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from mirls.passes.transforms.early_ifcvt import EarlyIfConverter
from tests.support.llc import llc, snapshot_of

from . import corpus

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


def _compare_compiled(source, configuration):
    ir, flags = corpus.to_ir(source, configuration), configuration.llc.split()
    _, theirs = by_llc(ir, [*flags, f"-stop-after={PASS}"], "ir")
    return compare(theirs, by_mirls(corpus.around_pass(source, configuration)[0].read_text(), flags))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.agreement.remarks", description=__doc__)
    parser.add_argument("--agree", type=float, default=0, metavar="PERCENT", help="fail below this")
    wanted = parser.parse_args().agree
    sources, configurations = corpus.load()
    total = Counter()
    with ProcessPoolExecutor() as pool:
        for configuration in (c for c in configurations if c.pass_name == PASS):
            counts = sum(pool.map(_compare_compiled, sources, [configuration] * len(sources)), Counter())
            print(f"{configuration.name:20} {counts['agree']}/{counts['remarks']}", flush=True)
            total += counts
    print(f"{'total':20} {total['agree']}/{total['remarks']}")
    return int(100 * total["agree"] < wanted * total["remarks"])


if __name__ == "__main__":
    sys.exit(main())
