"""`make jumps`: holds the forms that mirls gives, and its check of secrets, against running random C."""

import argparse
import os
import sys
import tempfile
from collections import Counter

from mirls.server.journeys.lineage import evidence
from tests.execution.steering import BUILDS, score


def measure(args, folder):
    total, misses = Counter(), []
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        for seed in range(args.first, args.first + args.programs):
            counts, missed = score(folder, seed, args.functions, args.columns)
            total, misses = total + counts, misses + missed
    return total, misses


def summary(total):
    return "  ".join(f"{column} {outcome} {count}" for (column, outcome), count in sorted(total.items()))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.measure.jumps", description=__doc__)
    parser.add_argument("--programs", type=int, default=len(BUILDS), help="each in the next build (one each)")
    parser.add_argument("--functions", type=int, default=30, help="in each program (%(default)s)")
    parser.add_argument("--first", type=int, default=0, help="the first seed (%(default)s)")
    parser.add_argument("--columns", nargs="+", default=["forms", "journeys", "secrets"])
    parser.add_argument("--keep", help="a folder for the programs")
    parser.add_argument("--ablate", action="store_true", help="also measure without each rule of evidence")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        total, misses = measure(args, args.keep or scratch)
        print(*misses, summary(total), sep="\n")
        for rule in list(evidence.WEIGHTS) * args.ablate:
            weight = evidence.WEIGHTS.pop(rule)
            print(f"without {rule.__name__:22}{summary(measure(args, scratch)[0])}", flush=True)
            evidence.WEIGHTS[rule] = weight
    return int(any(outcome == "wrong" for _, outcome in total))


if __name__ == "__main__":
    sys.exit(main())
