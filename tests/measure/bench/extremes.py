"""Inputs that are extreme in one way: a very long function, each shape at two sizes, and a very long dump."""

import statistics
import subprocess
import time

from tests.support.client import Client
from tests.support.llc import LLC
from tests.support.mir import MIRLS, ROOT
from tests.support.stress import NEAR_MISSES, SHAPES, stress

from .table import run, timed

DUMP_BYTES = 100_000_000
SMALL_MODULE = ROOT / "tests/ir/fixtures/gate.ll"
COMMANDS = (("opt", "-run-pass=if-converter"), ("check",), ("explain", "--json"))


def _edits(text):
    """Seconds to the first diagnostics, and from an edit to its hover and to its diagnostics."""
    lines = text.split("\n")
    rows = [row for row, line in enumerate(lines) if "t2ADDri" in line]
    row, to_hover, to_diagnostics = rows[len(rows) // 2], [], []
    with Client() as client:
        client.open(text)
        first = timed(client.settle)
        client.at("hover", row, 12)
        for value in (201, 202, 203):
            column, started = lines[row].index("$r0, ") + 5, time.perf_counter()
            client.replace(
                row, column, lines[row].index(",", column) if value == 201 else column + 3, str(value)
            )
            client.at("hover", row, 12)
            to_hover.append(time.perf_counter() - started)
            client.settle()
            to_diagnostics.append(time.perf_counter() - started)
    return first, statistics.median(to_hover), statistics.median(to_diagnostics)


def long_function(table):
    first, to_hover, to_diagnostics = _edits(stress("triangles", 14_300))
    print(f"\nThe first analysis of one function of 100,000 lines: {first:.1f} s")
    table.row("An edit in it, to the hover", f"{to_hover:.1f} s", to_hover / first, 1 / 5)
    table.row("  to the diagnostics", f"{to_diagnostics:.1f} s", to_diagnostics / first, 1 / 5)


def scaling(table):
    print("\nTen times the size: the worst command's time and memory, and an edit's time")
    for shape in SHAPES:
        figures = []
        for n in (60, 600) if SHAPES[shape] in NEAR_MISSES else (300, 3000):
            (path := table.path.with_name("stress.mir")).write_text(text := stress(shape, n))
            figures.append(
                [*(f for command in COMMANDS for f in run(*MIRLS, *command, path)[:2]), _edits(text)[1]]
            )
        *ratios, edit = (large / small for small, large in zip(*figures, strict=True))
        worst = max(ratios[::2]), max(ratios[1::2]), edit
        table.row(f"  {shape}", ", ".join(f"{ratio:.1f}" for ratio in worst), max(worst), 12)


def dump(table, earlier):
    """`earlier` is the `mirls` command of the release to compare with."""
    long = _dumps_of(table.path, "-start-before=if-converter", "-print-before=if-converter")
    short = _dumps_of(SMALL_MODULE)
    print(
        "\nDumps of 100 MB" + (", against the earlier release" if earlier else "; give --earlier for ratios")
    )
    for kind, once in (("stb_image's", long), ("a small function's, repeated", short)):
        text = (once * (DUMP_BYTES // len(once) + 1))[:DUMP_BYTES]
        text = text[: text.rindex("# *** IR Dump")]
        ours, theirs = _dump_times(MIRLS, text), earlier and _dump_times([earlier], text)
        for index, label in enumerate((f"  {kind}, to the first hover", "    to the diagnostics")):
            if theirs:
                figures = f"{ours[index]:.1f} s, {theirs[index]:.1f} s"
                table.row(label, figures, ours[index] / theirs[index], 1 / 3)
            else:
                print(f"{label:58}{ours[index]:16.1f} s")


def _dumps_of(path, *options):
    words = LLC, *options, "-print-after-all", "-filetype=null", path
    return subprocess.run(words, stderr=subprocess.PIPE, text=True, check=True).stderr


def _dump_times(command, text):
    line = text.count("\n", 0, text.index("t2Bcc"))
    with Client(command=command) as client:
        started = time.perf_counter()
        client.open(text)
        assert client.at("hover", line, 4)
        to_hover = time.perf_counter() - started
        client.settle()
        return to_hover, time.perf_counter() - started
