"""Reduces random converted branches and near misses of compiled code, and runs each test as lit would."""

import argparse
import random
import statistics
import sys
import time
from itertools import islice
from pathlib import Path

from mirls.passes.decisions import Verdict
from mirls.server.explain.explanation import explanations
from mirls.server.regression.make_test import reduce_branch
from tests.agreement import corpus
from tests.support.lit import failure_of
from tests.support.mir import snapshot_of


def compiled_files():
    sources, configurations = corpus.load()
    for configuration in configurations:
        if configuration.group == "arm" or "aarch64" in configuration.clang:
            yield from (
                corpus.around_pass(source, configuration)[0]
                for source in filter(configuration.suits, sources)
            )


def draws(files, rng):
    """No function comes twice."""
    seen = set()
    while True:
        snapshot = snapshot_of((path := rng.choice(files)).read_text())
        sections = list(snapshot.document.functions())
        for section in rng.sample(sections, min(len(sections), 20)):
            found = explanations(snapshot, snapshot.function(section))
            lines = [e.line for e in found if e.verdict is Verdict.CONVERTED or e.is_near_miss]
            if lines and (path, section.name) not in seen:
                seen.add((path, section.name))
                yield path, snapshot, rng.choice(lines), len(section.lines)
                break


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.measure.reductions", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="MIR (default: the ARM and AArch64 corpus)")
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write the tests here")
    arguments = parser.parse_args()
    files, rng = arguments.files or list(compiled_files()), random.Random(arguments.seed)
    sizes, seconds, passed = [], [], 0
    for number, (path, snapshot, line, size) in enumerate(islice(draws(files, rng), arguments.count)):
        start = time.process_time()
        # Without llc, so that its run below is a check on the reducer.
        text, kept, _ = reduce_branch(snapshot, line, None, 30)
        seconds.append(time.process_time() - start)
        sizes.append(sum("; CHECK" not in line for line in text.splitlines()))
        passed += not (failure := failure_of(text))
        print(f"{number} {path}:{line + 1}: {size} to {sizes[-1]} lines, {kept} {failure[:300]}")
        if arguments.keep:
            (arguments.keep / f"{number}.mir").write_text(text)
    print(f"{passed} of {len(sizes)} pass; median {statistics.median(sizes)} lines, at most {max(sizes)}")
    print(f"median {statistics.median(seconds):.1f} s of CPU, at most {max(seconds):.1f}")
    return int(passed < len(sizes))


if __name__ == "__main__":
    sys.exit(main())
