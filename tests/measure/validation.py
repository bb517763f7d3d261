"""`make validation`: validates the functions that llc-22 changes, and again with one fault seeded in each.

A folder holds pairs: X.before.mir and X.after.mir, or X.mir and X.llc.mir. Each folder is a row.
"""

import argparse
import gc
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby
from pathlib import Path
from random import Random

from mirls.passes.validation import Status, validate
from mirls.server.crosscheck.code import code_of
from mirls.server.explain.validation import validate_analyses
from tests.agreement import corpus
from tests.measure import validation_dumps
from tests.support import faults
from tests.support.mir import snapshot_of

# Of the garbage collector, as the command sets them.
_THRESHOLDS = 100_000, 20, 50


def _body(section):
    return section.lines[section.body_rows.start :]


def measure(before_path, after_path, seeds):
    """Counts, and a line for each result that wants reading."""
    gc.set_threshold(*_THRESHOLDS)
    before, after = (snapshot_of(path.read_text()) for path in (before_path, after_path))
    counts, notes = Counter(), []
    for name, section in before.document.first_named.items():
        if (other := after.document.first_named.get(name)) is None or _body(section) == _body(other):
            continue
        old, new = before.function(section), after.function(other)
        if code_of(old.function) == code_of(new.function):
            continue
        starts, began = (before.start_of(old), after.start_of(new)), time.process_time()
        found = validate_analyses(old, new, starts)
        counts.update(
            {found.status: 1, "seconds": time.process_time() - began, "lines": len(section.body_rows)}
        )
        if found.status is not Status.EQUIVALENT:
            notes.append(f"{found.status}: {after_path} {name}: {found.message}")
        for seed in range(seeds):
            if seeded := faults.seed(old.function, new.function, Random(f"{seed} {name}")):
                kind, account, faulty = seeded
                found = validate(old.function, faulty, starts)
                counts.update([f"seeded {found.status}", (kind, found.status)])
                if found.status is not Status.DIFFERS:
                    notes.append(f"seeded, {found.status}: {after_path} {name}: {account}: {found.message}")
    return counts, notes


def _compiled(source, configuration, seeds):
    return measure(*corpus.around_pass(source, configuration), seeds)


def _pairs(folder):
    for ending, other in ((".after.mir", ".before.mir"), (".llc.mir", ".mir")):
        for after in sorted(folder.glob(f"*{ending}")):
            yield after.with_name(after.name.removesuffix(ending) + other), after


def _shares(counts, key):
    total = sum(counts[key(status)] for status in Status)
    return "  ".join(f"{s} {counts[key(s)]}/{total} ({counts[key(s)] / (total or 1):.1%})" for s in Status)


def _row(label, counts):
    seeded = f"\n{'  with a fault':20} {_shares(counts, 'seeded {}'.format)}"
    return f"{label:20} {_shares(counts, str)}" + seeded * any(counts[f"seeded {s}"] for s in Status)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.measure.validation", description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="of pairs (default: compile corpus.toml)")
    parser.add_argument(
        "--only", action="append", metavar="NAME", help="a group or configuration of corpus.toml"
    )
    parser.add_argument("--faults", type=int, default=1, metavar="N", help="how many to try in each function")
    parser.add_argument("--notes", type=Path, metavar="FILE", help="write what is not as expected here")
    parser.add_argument("--jobs", type=int, metavar="N", help="processes (default: one for each core)")
    parser.add_argument(
        "--dumps",
        nargs="*",
        choices=validation_dumps.TARGETS,
        help="instead, validate whole dumps of stb_truetype for these targets (default: all)",
    )
    args = parser.parse_args()
    if args.dumps is not None:
        gc.set_threshold(*_THRESHOLDS)
        return validation_dumps.main(args.dumps)
    jobs = [(folder.name, measure, *pair) for folder in args.folders for pair in _pairs(folder)]
    if not args.folders:
        sources, configurations = corpus.load()
        chosen = [c for c in configurations if not args.only or {c.name, c.group} & set(args.only)]
        jobs = [(c.name, _compiled, source, c) for c in chosen for source in sources if c.suits(source)]
    if not jobs:
        parser.error("there is no pair to validate")
    total, notes = Counter(), []
    with ProcessPoolExecutor(args.jobs) as pool:
        running = [(label, pool.submit(*call, args.faults)) for label, *call in jobs]
        for label, row in groupby(running, lambda job: job[0]):
            results = [future.result() for _, future in row]
            counts = sum((counts for counts, _ in results), Counter())
            print(_row(label, counts), flush=True)
            total += counts
            notes += (note for _, found in results for note in found)
            if args.notes:
                args.notes.write_text("".join(f"{note}\n" for note in sorted(notes)))
    print(_row("total", total))
    for kind in faults.KINDS if args.faults else ():
        print(f"  {kind:18} {_shares(total, lambda status, kind=kind: (kind, status))}")
    print(f"{total['lines']} lines validated in {total['seconds']:.1f} s of CPU")
    return int(bool(total[Status.DIFFERS]))


if __name__ == "__main__":
    sys.exit(main())
