"""Times `mirls check` on marked functions of stb_image against a plain compile, with an empty cache."""

import os
import re
import statistics
import tempfile
from pathlib import Path

from tests.support.mir import MIRLS

from .traces import FLAGS, SOURCE, measured

MOST_COMPILES = 5
_HOLDING = {
    "stbi__bitreverse16": "secret n",
    "stbi__resample_row_v_2": "secret *in_near, *in_far",
    "stbi__resample_row_h_2": "secret *in_near",
    "stbi__resample_row_hv_2": "secret *in_near, *in_far",
}
# A jump is found, and naming the pass that made it takes a journey.
_FAILING = {**_HOLDING, "stbi__resample_row_h_2": "secret *in_near, w"}
# The second and third cases mark helpers that are inlined into the decoders.
CASES = {
    "four `secret` comments": _HOLDING,
    "six `secret` comments": {
        **_HOLDING,
        "stbi__compute_y": "secret r, g, b",
        "stbi__blinn_8x8": "secret x, y",
    },
    "three `branchless` comments": dict.fromkeys(
        ["stbi__compute_y", "stbi__compute_y_16", "stbi__blinn_8x8"], "branchless"
    ),
    "four `secret` comments, of which one fails": _FAILING,
}


def rows():
    """Each a label, a figure, a ratio and the most that it may be."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "stb_image.c")
        compile_ = ["clang-22", *FLAGS, "-S", file, "-o", os.devnull]
        for label, comments in CASES.items():
            text = SOURCE.read_text()
            for name, comment in comments.items():
                text, count = re.subn(rf"(?m)^(?=.*static .*\b{name}\(.*\)$)", f"// mirls: {comment}\n", text)
                assert count == 1, name
            file.write_text(text)
            before = measured(compile_)
            check = [*MIRLS, "check", "--clang=clang-22", "--llc-timeout=300", "--no-what-if"]
            allowing = ["sh", "-c", '"$@"; [ $? = 1 ]', "sh"] if comments is _FAILING else []
            seconds, _, cpu = measured([*allowing, *check, file, "--", *FLAGS])
            base, _, base_cpu = map(statistics.mean, zip(before, measured(compile_), strict=True))
            yield f"check, {label}", f"{seconds:.1f} s", seconds / base, MOST_COMPILES
            yield "  CPU, of all its processes", f"{cpu:.1f} s", cpu / base_cpu, None
