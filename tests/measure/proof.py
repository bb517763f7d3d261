"""`make proof`: runs code before and after mirls has converted it, and compares the results."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor

from tests.execution import graph_proof, programs, qemu_proof, region_proof


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.measure.proof", description=__doc__)
    parser.add_argument("--programs", type=int, default=64, metavar="N", help="csmith programs (%(default)s)")
    parser.add_argument("--graphs", type=int, default=2500, metavar="N", help="random graphs (%(default)s)")
    parser.add_argument(
        "--qemu-graphs",
        type=int,
        default=1500,
        metavar="N",
        help="on Hexagon, PowerPC, SystemZ (%(default)s)",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the first of each (%(default)s)")
    args = parser.parse_args()
    first_batch, batches = args.seed // graph_proof.BATCH, -(-args.graphs // graph_proof.BATCH)
    qemu_batches = -(-args.qemu_graphs // graph_proof.BATCH)
    with ProcessPoolExecutor() as pool:
        reports = [
            *pool.map(graph_proof.prove, range(first_batch, first_batch + batches)),
            *pool.map(qemu_proof.prove, range(first_batch, first_batch + qemu_batches)),
            *pool.map(region_proof.prove_on_arm, range(first_batch, first_batch + batches // 5)),
            *pool.map(region_proof.prove_under_qemu, range(first_batch, first_batch + qemu_batches // 5)),
            *pool.map(programs.prove, range(args.seed, args.seed + args.programs)),
        ]
    total = sum(reports, graph_proof.Report())
    for line in (*(f"as in llc: {bug}" for bug in total.llc_bugs), *total.failures):
        print(line, file=sys.stderr)
    wrong = [("miscompiled, exactly as by llc", len(total.llc_bugs)), ("failures", len(total.failures))]
    for what, count in [*sorted(total.counts.items()), *wrong]:
        print(f"{count:7} {what}")
    return int(bool(total.failures))


if __name__ == "__main__":
    sys.exit(main())
