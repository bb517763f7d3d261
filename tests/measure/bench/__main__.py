"""Measures mirls against llc-22 on one large file, in one run. Exits 1 if a target is missed."""

import argparse
import compileall
import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.agreement.corpus import Configuration, Source, around_pass
from tests.support.client import Client
from tests.support.llc import LLC
from tests.support.mir import MIRLS, ROOT
from tests.support.stress import SHAPES, stress

SOURCE = Source(
    "stb_image",
    "/usr/include/stb/stb_image.h",
    ("STB_IMAGE_IMPLEMENTATION", "STBI_NO_SIMD", "STBI_NO_THREAD_LOCALS"),
)
CORTEX_M4 = Configuration("cortex-m4", "--target=thumbv7em-none-eabihf -mcpu=cortex-m4 -O2")
# llc cannot read its own add-with-carry without this operand.
CARRY = re.compile(r"(= (?:t2)?(?:ADC|SBC|RSC)r(?!.*implicit-def).*implicit (?:killed )?\$cpsr)")
# The pause of someone who moves the mouse or types quickly.
THINKING = 0.05


def run(*command):
    """Seconds, and megabytes at the peak."""
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def medians(runs):
    return [statistics.median(column) for column in zip(*runs, strict=True)]


def timed(call, *arguments):
    started = time.perf_counter()
    assert call(*arguments) is not None
    return time.perf_counter() - started


def p95(values):
    return statistics.quantiles(values, n=20)[-1]


class Bench:
    def __init__(self, path, edits):
        self.path, self.text, self.edits, self.rng = path, path.read_text(), edits, random.Random(1)
        self.lines = self.text.split("\n")
        self.branches = [number for number, line in enumerate(self.lines) if line.startswith("    t2Bcc ")]
        self.met, self.llc_runs = True, []
        print(f"{len(self.lines):,} lines, {len(self.branches):,} branches")

    def time_llc(self):
        """Between the measurements of mirls, since a shared machine's speed drifts."""
        self.llc_runs.append(run(LLC, "-run-pass=if-converter", self.path, "-o", os.devnull))

    def report_llc(self):
        self.llc_time, self.llc_memory = medians(self.llc_runs)
        figures = f"{self.llc_time * 1000:.0f} ms, {self.llc_memory:.0f} MB"
        print(f"\nllc-22, median of {len(self.llc_runs)}: {figures}")
        self.llc_runs = []

    def beside_llc(self, measure):
        """The median of five, each after a run of llc."""
        times = [self.time_llc() or measure() for _ in range(5)]
        self.report_llc()
        return statistics.median(times)

    def row(self, label, figure, ratio, target):
        self.met &= target is None or ratio <= target
        verdict = "" if target is None else f"at most {target:<5g}{'met' if ratio <= target else 'MISSED'}"
        print(f"{label:52}{figure:>18}{ratio:8.2f}  {verdict}", flush=True)

    def time_row(self, label, seconds, target):
        self.row(label, f"{seconds * 1000:.0f} ms", seconds / self.llc_time, target)

    def keystroke(self, client, line):
        """Gives the branch a comment that no line has had before."""
        client.replace(line, len(self.lines[line]), 1000, f" ; {client.version}")

    def typing(self):
        def keystroke_to_hover(line):
            self.keystroke(client, line)
            return client.at("hover", line, 4)

        with Client() as client:
            client.open(self.text)
            client.settle()
            analysed = client.megabytes()
            times = []
            for _ in range(10):
                for line in self.rng.choices(self.branches, k=30):
                    times.append(timed(keystroke_to_hover, line))
                    time.sleep(THINKING)
                client.settle()
                self.time_llc()
            self.report_llc()
            self.time_row("Keystroke to a fresh hover, median", statistics.median(times), 0.1)
            self.time_row("Keystroke to a fresh hover, 95th percentile", p95(times), 1)
            self.row("Memory with the file analysed", f"{analysed:.0f} MB", analysed / self.llc_memory, 3)

            sizes = []
            for number, line in enumerate(self.rng.choices(self.branches, k=self.edits)):
                self.keystroke(client, line)
                if number % 5 == 0:
                    client.at("hover", line, 4)
                    sizes.append(client.megabytes())
            half = len(sizes) // 2
            first, second = max(sizes[:half]), max(sizes[half:])
            self.row(
                f"Peak memory over {self.edits:,} edits", f"{second:.0f} MB", max(sizes) / self.llc_memory, 3
            )
            self.row(
                "  its second half against its first", f"{first:.0f} to {second:.0f} MB", second / first, 1.05
            )

    def while_analysing(self):
        times = {"hover": [], "completion": [], "definition": []}
        while len(times["hover"]) < 300:
            with Client() as client:
                client.open(self.text)
                client.at("definition", self.branches[0], 12)
                while client.notifications.empty():
                    for method, samples in times.items():
                        time.sleep(THINKING)
                        samples.append(timed(client.at, method, self.rng.choice(self.branches), 12))
            self.time_llc()
        self.report_llc()
        self.time_row(
            "Any request during analysis, 95th percentile", p95([t for s in times.values() for t in s]), 0.1
        )
        for method, samples in times.items():
            self.time_row(f"  {method}", p95(samples), None)

    def stages(self):
        command = sys.executable, "-m", "tests.measure.bench.stages", self.path
        runs = [self.time_llc() or json.loads(subprocess.check_output(command, cwd=ROOT)) for _ in range(5)]
        self.report_llc()
        print("A first hover in the longest function has to")
        for stage in runs[0]:
            self.time_row(f"  {stage}", statistics.median(run[stage] for run in runs), None)

    def start_up(self):
        def first_verdict(line):
            with Client() as client:
                client.open(self.text)
                return client.at("hover", line, 4)

        # Typical: the first branch of the function with the median number of lines.
        starts = [number for number, line in enumerate(self.lines) if line.startswith("name:")]
        spans = [range(*pair) for pair in zip(starts, [*starts[1:], len(self.lines)], strict=True)]
        firsts = [(len(span), line) for span in spans for line in [b for b in self.branches if b in span][:1]]
        _, line = sorted(firsts)[len(firsts) // 2]
        self.time_row(
            "Server start to the first verdict", self.beside_llc(lambda: timed(first_verdict, line)), 3
        )

    def whole_file(self):
        command = *MIRLS, "opt", "-run-pass=if-converter", self.path, "-o", os.devnull
        self.time_row("mirls opt on the whole file", self.beside_llc(lambda: run(*command)[0]), 6)

    def scaling(self):
        print()
        for shape in SHAPES:
            figures = []
            for n in (1000, 10_000):
                (path := self.path.with_name("stress.mir")).write_text(stress(shape, n))
                commands = (
                    ("opt", "-run-pass=if-converter"),
                    ("check",),
                    ("explain", "--json", "--no-what-if"),
                )
                figures.append([figure for command in commands for figure in run(*MIRLS, *command, path)])
            ratios = [large / small for small, large in zip(*figures, strict=True)]
            times, sizes = max(ratios[::2]), max(ratios[1::2])
            self.row(
                f"Ten times the size, {shape}: time, memory",
                f"{times:.1f}, {sizes:.1f}",
                max(times, sizes),
                15,
            )


def main():
    parts = ["typing", "while_analysing", "stages", "start_up", "whole_file", "scaling"]
    parser = argparse.ArgumentParser(prog="make bench ARGS=...", description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--edits", type=int, default=5000)
    arguments = parser.parse_args()
    # As pip does on installing. A checkout has no bytecode where PYTHONDONTWRITEBYTECODE is set.
    for package in ("ir", "passes", "server"):
        compileall.compile_dir(ROOT / package, quiet=1)
    before, _ = around_pass(SOURCE, CORTEX_M4)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stb_image.mir")
        path.write_text(CARRY.sub(r"\1, implicit-def $cpsr", before.read_text()))
        bench = Bench(path, arguments.edits)
        for part in arguments.only:
            getattr(bench, part)()
    return not bench.met


raise SystemExit(main())
