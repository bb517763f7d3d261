"""The rows that the benchmark prints, and llc, which most of them are measured against."""

import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

from tests.support.llc import LLC

# A child's peak memory starts from its parent's, so a small process starts the command.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_maxrss / 1024, used.ru_utime + used.ru_stime)
"""


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    """Of the largest process, at its peak."""
    cpu_seconds: float


def run(*command, env=None):
    printed = subprocess.check_output([sys.executable, "-S", "-c", _LAUNCHER, *command], env=env)
    return Usage(*map(float, printed.split()))


def timed(call, *arguments):
    started = time.perf_counter()
    assert call(*arguments) is not None
    return time.perf_counter() - started


def percentile(values, share):
    return statistics.quantiles(values, n=100, method="inclusive")[share - 1]


class Table:
    def __init__(self, path):
        self.path, self.met, self.llc_runs = path, True, []

    def time_llc(self):
        """Between the measurements of mirls, since a shared machine's speed drifts."""
        self.llc_runs.append(run(LLC, "-run-pass=if-converter", self.path, "-o", os.devnull))

    def report_llc(self):
        self.llc_time, self.llc_memory, _ = map(statistics.median, zip(*self.llc_runs, strict=True))
        figures = f"{self.llc_time * 1000:.0f} ms, {self.llc_memory:.0f} MB"
        print(f"\nllc-22, median of {len(self.llc_runs)}: {figures}")
        self.llc_runs = []

    def beside_llc(self, measure, runs=5):
        """The median, each run after one of llc."""
        times = [self.time_llc() or measure() for _ in range(runs)]
        self.report_llc()
        return statistics.median(times)

    def row(self, label, figure, ratio, target):
        self.met &= target is None or ratio <= target
        verdict = "" if target is None else f"at most {target:<6.3g}{'met' if ratio <= target else 'MISSED'}"
        print(f"{label:58}{figure:>18}{ratio:9.3f}  {verdict}", flush=True)

    def time_row(self, label, seconds, target):
        self.row(label, f"{seconds * 1000:.0f} ms", seconds / self.llc_time, target)
