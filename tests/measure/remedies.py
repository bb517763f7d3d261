"""How many of the small branches that the compiler keeps in stb_image get a source edit.

python -m tests.measure.remedies [--misses] [--json REPORT] [-- FLAGS]

A branch counts if it is an `if` or `?:` of the source that still jumps, and its arms rejoin, hold no call, no
other condition and at most two statements each. Each place counts once, however often it is inlined.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from mirls.server.journeys.remedies.edits.site import EditSite, statements_of
from mirls.server.journeys.syntax.tree import SourceTree, descendants
from mirls.server.toolchain.choice import Language
from tests.support.mir import MIRLS

SOURCE = Path("/usr/include/stb/stb_image.h")
LEAVES_OR_NESTS = (
    "return",
    "break",
    "continue",
    "goto",
    "if",
    "?",
    "for",
    "while",
    "switch",
    "call_expression",
)


class Written:
    is_written = True


def is_small(tree, line, column):
    construct = EditSite(SOURCE, tree, tree.node_at(line, column), Written, None).construct
    if not construct or construct.type not in ("if_statement", "conditional_expression"):
        return False
    arms = [statements_of(construct.child_by_field_name(name)) for name in ("consequence", "alternative")]
    inner = (node.type for arm in arms for statement in arm for node in descendants(statement))
    return all(len(arm) <= 2 for arm in arms) and not any(kind in LEAVES_OR_NESTS for kind in inner)


def report(flags):
    with tempfile.TemporaryDirectory() as folder:
        # mirls edits no installed header.
        file = shutil.copy(SOURCE, Path(folder, "stb_image.c"))
        words = ["explain", "--json", "--clang=clang-22", "--llc-timeout=300", file]
        return subprocess.check_output([*MIRLS, *words, "--", "-DSTB_IMAGE_IMPLEMENTATION", *flags])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true", help="list the branches that get no edit")
    parser.add_argument("--json", type=Path, help="an earlier output of `mirls explain --json`")
    parser.add_argument("flags", nargs="*", default=["--target=x86_64-linux-gnu", "-O2"])
    arguments = parser.parse_args()
    functions = json.loads(arguments.json.read_bytes() if arguments.json else report(arguments.flags))[
        "functions"
    ]
    tree, places = SourceTree(SOURCE.read_bytes(), Language.C), defaultdict(list)
    for c in (condition for function in functions for condition in function["conditions"]):
        is_kept = c["written"] and c["form"] == "branch" and "stb_image" in c["file"]
        if is_kept and is_small(tree, c["line"], c["column"]):
            places[c["line"], c["column"]].append(c)
    edited = free = 0
    for (line, column), copies in sorted(places.items()):
        edits = [
            t for c in copies for t in c["what_if"] if t["edits"] and t["form"] not in ("branch", "chained")
        ]
        edited, free = edited + bool(edits), free + any(not trial["assumes"] for trial in edits)
        if arguments.misses and not edits:
            why = [reason["code"] for reason in copies[0]["reasons"][:1]] + copies[0]["withheld"][:1]
            print(f"{line}:{column}", tree.line(line).strip().decode()[:110], why)
    print(f"{edited} of {len(places)} get an edit that removes the jump; {free} get one that assumes nothing")


if __name__ == "__main__":
    main()
