"""From an edit in a `.ll` file of about 30,000 lines to its errors, against opt's verifier on the file."""

import random
import re
import statistics
import time

from tests.agreement.corpus import OPT, Configuration, to_ir
from tests.support.client import Client

from .editing import THINKING
from .table import percentile, run, timed

BUILDS = ("-O1 -fno-discard-value-names", "-O0 -gline-tables-only")
OPERAND = re.compile(r"  %[\w.]+ = add .*?(%[\w.]+)")


def typing(table, source):
    """Every other edit breaks an operand, and the next mends it."""
    for flags in BUILDS:
        text, rng = to_ir(source, Configuration("ir", flags)), random.Random(1)
        (path := table.path.with_suffix(".ll")).write_text(text)
        lines, times, opt_times = text.split("\n"), [], []
        places = [(row, match) for row, match in enumerate(map(OPERAND.match, lines)) if match]
        with Client() as client:

            def errors_after(row, start, end, new, client=client):
                client.replace(row, start, end, new)
                found = client.settle()[-1]["params"]["diagnostics"]
                assert [d["range"]["start"]["line"] for d in found] == [row] * bool(new)
                return found

            opening = timed(lambda client=client, text=text: client.open(text, "llvm") or client.settle())
            for _ in range(10):
                opt_times.append(run(OPT, "-passes=verify", "-disable-output", path).seconds)
                for row, match in rng.choices(places, k=5):
                    at = match.end(1)
                    for edit in ((at, at, "zz"), (at, at + 2, "")):
                        times.append(timed(errors_after, row, *edit))
                        time.sleep(THINKING)
        opt = statistics.median(opt_times)
        print(f"\nLLVM IR at {flags}, {len(lines):,} lines. opt-22 -passes=verify: {opt * 1000:.0f} ms")
        for label, seconds, target in (
            ("An edited operand to fresh errors, median", statistics.median(times), 1),
            ("  95th percentile", percentile(times, 95), 1),
            ("Opening the file to its first errors", opening, None),
        ):
            table.row(label, f"{seconds * 1000:.0f} ms", seconds / opt, target)
