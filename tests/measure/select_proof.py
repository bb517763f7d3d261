"""`make select-proof`: runs random C before and after the passes that make and unmake selects."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor

from tests.execution.graph_proof import Report
from tests.execution.region_proof import ON_SSA, prove_with_selects
from tests.execution.select_proof import BATCH, VARIANTS, prove


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.measure.select_proof", description=__doc__)
    count = 4 * len(VARIANTS)
    parser.add_argument(
        "--batches", type=int, default=count, metavar="N", help=f"of {BATCH} functions ({count})"
    )
    parser.add_argument("--first", type=int, default=0, metavar="N", help="the first batch (0)")
    args = parser.parse_args()
    numbers = range(args.first, args.first + args.batches)
    with ProcessPoolExecutor() as pool:
        total = sum(pool.map(prove, numbers), Report())
        early = (n for n in numbers if VARIANTS[n % len(VARIANTS)].pass_name in ON_SSA)
        total = sum(pool.map(prove_with_selects, early), total)
    for line in total.failures:
        print(line, file=sys.stderr)
    for what, count in [*sorted(total.counts.items()), ("failures", len(total.failures))]:
        print(f"{count:7} {what}")
    return int(bool(total.failures))


if __name__ == "__main__":
    sys.exit(main())
