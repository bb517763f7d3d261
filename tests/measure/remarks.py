"""`make remarks`: compares `early-ifcvt`'s cycle counts with llc's remarks, on the compiled corpus."""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from tests.agreement import corpus
from tests.agreement.remarks import PASS, by_llc, by_mirls, compare


def _compare_compiled(source, configuration):
    ir, flags = corpus.to_ir(source, configuration), configuration.llc.split()
    _, theirs = by_llc(ir, [*flags, f"-stop-after={PASS}"], "ir")
    return compare(theirs, by_mirls(corpus.around_pass(source, configuration)[0].read_text(), flags))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.measure.remarks", description=__doc__)
    parser.add_argument("--agree", type=float, default=0, metavar="PERCENT", help="fail below this")
    wanted = parser.parse_args().agree
    sources, configurations = corpus.load()
    total = Counter()
    with ProcessPoolExecutor() as pool:
        for configuration in (c for c in configurations if c.pass_name == PASS):
            chosen = list(filter(configuration.suits, sources))
            counts = sum(pool.map(_compare_compiled, chosen, [configuration] * len(chosen)), Counter())
            print(f"{configuration.name:20} {counts['agree']}/{counts['remarks']}", flush=True)
            total += counts
    print(f"{'total':20} {total['agree']}/{total['remarks']}")
    return int(100 * total["agree"] < wanted * total["remarks"])


if __name__ == "__main__":
    sys.exit(main())
