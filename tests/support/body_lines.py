"""The body lines of all the fixtures, whole and damaged."""

import re
from functools import cache

from tests.support.mir import ROOT

PIECES = [
    *(", ", " = ", " :: ", ",", "=", "::", ":", " ", "\t", "(", ")", '"', "`", ";", "/*", "*/", "{", "}"),
    *("/* a, b */", '&"a, b"', "<mcsymbol a, b>", "debug-location !3", "killed", "nop", "OP", "0x", "7", "é"),
]


@cache
def written():
    texts = (path.read_text() for path in sorted(ROOT.glob("tests/**/*.mir")))
    lines = {line.strip() for text in texts for line in text.partition("\nbody:")[2].splitlines()}
    return sorted(line for line in lines if line and line[0] not in ";#")


def damaged(rng):
    parts = re.findall(r"\w+|\W", rng.choice(written()))
    for _ in range(rng.choice([1, 1, 2, 3])):
        at = rng.randint(0, len(parts))
        other = re.split(r"(, | = | :: )", rng.choice(written()))
        parts[at : at + rng.choice([0, 0, 1, 3])] = [rng.choice(rng.choice([PIECES, other, [""]]))]
    return "".join(parts).strip() or "OP"
