"""`make validation ARGS=--dumps`: validates the late pipeline in whole dumps of stb_truetype.

Its assertions are on, so it has calls that do not return. llc is taken to be right: no function may differ.
"""

import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from mirls.passes.validation import Status
from mirls.server.explain.validation import validate_dump
from tests.agreement import corpus
from tests.support.llc import LLC
from tests.support.mir import snapshot_of

SOURCE = corpus.Source("stb_truetype", "/usr/include/stb/stb_truetype.h", ("STB_TRUETYPE_IMPLEMENTATION",))
# Between them, these CPUs run each of the three schedulers and expand each kind of select pseudo.
TARGETS = {
    "arm": "--target=armv7a-none-eabihf -mcpu=cortex-a9",
    "thumb": "--target=thumbv7em-none-eabihf -mcpu=cortex-m4",
    "aarch64": "--target=aarch64-none-elf",
    "x86": "--target=x86_64-none-elf",
    "riscv": "--target=riscv64-none-elf -mcpu=sifive-u74",
}
LEAST_EQUIVALENT = 0.95


def dump_of(target):
    ir = corpus.to_ir(SOURCE, corpus.Configuration(target, f"{TARGETS[target]} -O2"))
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "dump.txt").open("w+") as dump:
        command = [LLC, "-print-after-all", "-filetype=null"]
        subprocess.run(command, input=ir, text=True, stderr=dump, check=True)
        dump.seek(0)
        return dump.read()


def measure(target):
    """How many functions got each status, the seconds of CPU, and a line for each that is not equivalent."""
    text, began = dump_of(target), time.process_time()
    snapshot = snapshot_of(text)
    # One function at a time, so that the work stays in this process.
    results = [found for name in snapshot.document.dumps_of for found in validate_dump(snapshot, name)]
    notes = [
        f"{found.status}: {target} {name}: {found.message}"
        for name, found, *_ in results
        if found.status is not Status.EQUIVALENT
    ]
    return Counter([result.validation.status for result in results]), time.process_time() - began, notes


def main(targets):
    failed = False
    for target in targets or TARGETS:
        counts, seconds, notes = measure(target)
        shares = "  ".join(f"{status} {counts[status]}" for status in Status)
        print(f"{target:10} {shares}  {seconds:.0f} s of CPU", *notes, sep="\n  ", flush=True)
        failed |= counts[Status.DIFFERS] or counts[Status.EQUIVALENT] < LEAST_EQUIVALENT * counts.total()
    return int(failed)
