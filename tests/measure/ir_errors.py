"""mirls's own errors in LLVM IR, against opt-22: none in what compilers write, and one for each mistake.

Exits 1 for a false error, or if under 95% of the mistakes are found on their line.
"""

import argparse
import random

from mirls.ir.llvm.extract import extract
from mirls.ir.llvm.module import Module
from tests.agreement.corpus import OPT, Configuration, held_out, load, to_ir
from tests.ir.llvm.mistakes import KINDS, error_rows, seeded, tally, total

OUTCOMES = ("found", "elsewhere", "missed", "harmless", "false")
CLANG = "-fno-discard-value-names -O1", "-O2 -g"
RUSTC = "-Copt-level=3", "-Copt-level=0 -g", "-Copt-level=3 -g"
LONGEST_CUT = 1500


def builds(source):
    if source.language == "rust":
        return [Configuration(f"rustc {flags}", language="rust", rustc=flags) for flags in RUSTC]
    return [
        Configuration(f"clang-{llvm} {flags}", flags, language=source.language, llvm=llvm)
        for llvm in (19, 22)
        for flags in CLANG
    ]


def report(outcome, mistake, said):
    print(f"{outcome}: {mistake.text.split(chr(10))[mistake.row].strip()[:150]}\n    {said[:150]}")


def main():
    parser = argparse.ArgumentParser(prog="make ir-errors ARGS=...", description=__doc__)
    parser.add_argument(
        "--sources", nargs="+", help="names in corpus.toml (default: all that are not held out)"
    )
    parser.add_argument("--mistakes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng, sources, cuts, false, lines = random.Random(arguments.seed), load()[0], [], 0, 0
    for source in (
        [s for s in sources + held_out() if s.name in arguments.sources] if arguments.sources else sources
    ):
        for build in builds(source):
            text = to_ir(source, build)
            lines += text.count("\n")
            for row in error_rows(text):
                false += 1
                print(f"false: {source.name}, {build.name}, line {row + 1}")
            # opt is asked about each mistake, so that is made in one function and what it needs.
            module = Module(text)
            names = rng.sample(list(module.defined_names), min(len(module.defined_names), 10))
            cuts += [cut for name in names if (cut := extract(module, [name])).count("\n") < LONGEST_CUT]
    print(f"{false} false errors in {lines:,} lines")
    made = (seeded(rng, rng.choice(cuts), KINDS[n % len(KINDS)]) for n in range(arguments.mistakes))
    counts = tally(filter(None, made), OPT, report)
    print(f"{'':18}", *(f"{outcome:>10}" for outcome in OUTCOMES))
    for kind in KINDS:
        print(f"{kind.__name__:18}", *(f"{counts[kind.__name__, outcome]:10}" for outcome in OUTCOMES))
    share = total(counts, "found") / total(counts, *OUTCOMES[:3])
    print(f"{share:.1%} of {total(counts, *OUTCOMES[:3])} mistakes have an error on their line")
    return bool(false or total(counts, "false") or share < 0.95)


raise SystemExit(main())
