"""Compares the verifier with llc-22 on seeded one-line slips in valid files.

    python -m tests.measure.mutations [--count N] [--seed N] FILE...

A slip that llc rejects counts as found if mirls reports an error on its line or in its block.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

from tests.ir.verifier.mutations import errors, llc_error, mutate
from tests.support.mir import snapshot_of


def is_usable(text):
    snapshot = snapshot_of(text)
    has_code = all(a.inputs.subtarget and any(b.instrs for b in a.function) for a in snapshot.functions())
    return has_code and any(snapshot.functions()) and not errors(snapshot) and not llc_error(text, snapshot)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng, counts, usable = random.Random(arguments.seed), Counter(), {}
    while counts.total() < arguments.count:
        path = rng.choice(arguments.files)
        text = path.read_text(errors="replace")
        if path not in usable:
            usable[path] = is_usable(text)
        if usable[path]:
            result = mutate(text, rng)
            counts[result.outcome] += 1
            if result.outcome not in ("found", "quiet"):
                print(f"{result.outcome} ({result.kind}) {path.name}:{result.detail}")
        elif len(usable) == len(set(arguments.files)) and not any(usable.values()):
            parser.error("llc-22 and mirls accept none of these files")
    rejected, accepted = (
        counts["found"] + counts["elsewhere"] + counts["missed"],
        counts["quiet"] + counts["false-error"],
    )
    print(f"llc rejects {rejected}: {counts['found']} found in place, {counts['elsewhere']} elsewhere")
    print(f"llc accepts {accepted}: {counts['false-error']} with an error from mirls")


if __name__ == "__main__":
    main()
