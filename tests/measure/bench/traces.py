"""Times `mirls explain` on stb_image and stb_vorbis against a plain compile, each with an empty cache."""

import os
import statistics
import tempfile
from pathlib import Path

from tests.support.mir import MIRLS

from .table import run

SOURCE = Path("/usr/include/stb/stb_image.h")
FLAGS = (
    "--target=thumbv7em-none-eabihf -mcpu=cortex-m4 -O2 -w -nostdlibinc -isystem/usr/include/newlib "
    "-DSTB_IMAGE_IMPLEMENTATION -DSTBI_NO_SIMD -DSTBI_NO_THREAD_LOCALS"
).split()
MOST_MEGABYTES = 500
# The options, and how many plain compiles they may take.
CASES = {
    "stb_image": {
        "forms of the whole file": (["--no-what-if", "--forms"], 3),
        "one function's journeys": (["--no-what-if", "--function=stbi__do_zlib"], 3),
        "all journeys": (["--no-what-if"], 20),
    },
    "stb_vorbis": {
        "stb_vorbis: one function, with remedies": (["--function=codebook_decode_deinterleave_repeat"], 5),
        "stb_vorbis: the whole file, with remedies": ([], 30),
    },
}


def measured(command):
    with tempfile.TemporaryDirectory() as cache:
        return run(*command, env=os.environ | {"XDG_CACHE_HOME": cache})


def rows():
    """Each a label, a figure, a ratio and the most that it may be."""
    for library, cases in CASES.items():
        yield from _rows(library, cases)


def _rows(library, cases):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, f"{library}.c")
        file.write_bytes(SOURCE.with_stem(library).read_bytes())
        compile_ = ["clang-22", *FLAGS, "-S", file, "-o", os.devnull]
        plain = [measured(compile_)]
        for label, (options, target) in cases.items():
            explain = [*MIRLS, "explain", "--clang=clang-22", "--llc-timeout=300"]
            seconds, megabytes, cpu = measured([*explain, *options, file, "--", *FLAGS])
            # Before and after each, since a shared machine's speed drifts.
            plain.append(measured(compile_))
            base, _, base_cpu = map(statistics.mean, zip(*plain[-2:], strict=True))
            yield label, f"{seconds:.1f} s", seconds / base, target
            yield "  CPU, of all its processes", f"{cpu:.1f} s", cpu / base_cpu, None
            yield "  memory, against the limit", f"{megabytes:.0f} MB", megabytes / MOST_MEGABYTES, 1
