"""Times `mirls explain` on source files against a plain compile, each with an empty cache."""

import os
import statistics
import tempfile
from pathlib import Path

from tests.support.inlining import nested_calls
from tests.support.mir import MIRLS

from .table import run

SOURCE = Path("/usr/include/stb/stb_image.h")
FLAGS = (
    "--target=thumbv7em-none-eabihf -mcpu=cortex-m4 -O2 -w -nostdlibinc -isystem/usr/include/newlib "
    "-DSTB_IMAGE_IMPLEMENTATION -DSTBI_NO_SIMD -DSTBI_NO_THREAD_LOCALS"
).split()
MOST_MEGABYTES = 500
_ONE = "--function=codebook_decode_deinterleave_repeat"
# The options, and how many plain compiles they may take.
CASES = {
    "the forms of the whole file": (["--no-what-if", "--forms"], 2),
    "one function's journeys": (["--no-what-if", _ONE], 2),
    "one function, with remedies": ([_ONE], 5),
    "all journeys": (["--no-what-if"], 12),
    "the whole file, with remedies": ([], 30),
}
EXPLAIN = [*MIRLS, "explain", "--clang=clang-22", "--llc-timeout=300"]


def measured(command):
    with tempfile.TemporaryDirectory() as cache:
        return run(*command, env=os.environ | {"XDG_CACHE_HOME": cache})


def rows():
    """Each a label, a figure, a ratio and the most that it may be."""
    with tempfile.TemporaryDirectory() as folder:
        yield from _stb_vorbis(Path(folder, "stb_vorbis.c"))
        yield from _deep_inlining(Path(folder, "deep.c"))


def _stb_vorbis(file):
    file.write_bytes(SOURCE.with_stem("stb_vorbis").read_bytes())
    compile_ = ["clang-22", *FLAGS, "-S", file, "-o", os.devnull]
    plain = [measured(compile_)]
    for label, (options, target) in CASES.items():
        seconds, megabytes, cpu = measured([*EXPLAIN, *options, file, "--", *FLAGS])
        # Before and after each, since a shared machine's speed drifts.
        plain.append(measured(compile_))
        base, _, base_cpu = map(statistics.mean, zip(*plain[-2:], strict=True))
        yield f"stb_vorbis: {label}", f"{seconds:.1f} s", seconds / base, target
        yield "  CPU, of all its processes", f"{cpu:.1f} s", cpu / base_cpu, None
        yield "  memory, against the limit", f"{megabytes:.0f} MB", megabytes / MOST_MEGABYTES, 1


def _deep_inlining(file):
    def usage(depth):
        file.write_text(nested_calls(depth))
        return measured([*EXPLAIN, "--no-what-if", file, "--", "--target=x86_64-linux", "-O2"])

    for depth, what in ((12, "followed"), (40, "refused")):
        small, large = usage(depth), usage(10 * depth)
        label = f"inlining {10 * depth} deep ({what}), against {depth}"
        yield label, f"{large.seconds:.1f} s", large.seconds / small.seconds, 12
        yield "  memory", f"{large.megabytes:.0f} MB", large.megabytes / small.megabytes, 12
