"""From the compiler's one column to the text that gets the hint and the hover."""

import pytest

from mirls.server.features.source.extents import extent
from mirls.server.toolchain.choice import Language


@pytest.mark.parametrize(
    ("line", "place", "expected"),
    [
        ("if (a > b) g(); // why", "> b", "if (a > b)"),
        ("for (i = 0; i < n; i++) g();", "< n", "i < n"),
        ("x = /* é */ a > b ? a : b;", "> b", "a > b"),
        ("x = MAX(a, b) + 1;", "MAX", "MAX(a, b)"),
        ("if (MAX(a, b) > 3) g();", "MAX", "if (MAX(a, b) > 3)"),
        ("if (a) x = -(s & 1);", "& 1", "-(s & 1)"),
    ],
)
def test_a_column_grows_to_its_condition(line, place, expected):
    column = len(line[: line.index(place)].encode()) + 1
    start, end = extent(f"void f() {{\r\n{line}\r\n}}\r\n", Language.C, 2, column, is_inlined=False)
    assert line[start:end] == expected
