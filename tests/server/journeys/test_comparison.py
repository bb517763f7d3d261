"""Where two builds part."""

import pytest

from mirls.server.journeys.comparison import differences
from mirls.server.toolchain.control import Control

TEXT = """static int twice(int x) { return x * 2 + 1; }
int f(int a, int b, int c) { if (c > 7) a = twice(b); return a + 1; }
"""


@pytest.mark.parametrize("clang", ["clang-22", "clang-19"])
def test_the_ir_parts_before_the_form_does(tracer, clang):
    one, other = (tracer(TEXT, f"--target=x86_64 -O2 {more}", clang=clang) for more in ("-fno-inline", ""))
    (found,) = differences(one, other, Control())
    assert found.forms == ("branch", "select")
    assert (found.parting, found.form_parting) == (("inliner", 1), ("simplifycfg", 1))


def test_builds_with_the_same_ir_part_in_the_back_end(tracer):
    one, other = (tracer(TEXT, f"--target=riscv64 -O2 -march=rv64gc{more}") for more in ("", "_zicond"))
    (found,) = differences(one, other, Control())
    assert (found.ir_parting, found.parting) == (None, ("finalize-isel", 0))
