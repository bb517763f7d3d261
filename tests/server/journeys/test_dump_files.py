"""Dumps that a user made, and the parts of a trace that need no compiler."""

import subprocess
from pathlib import Path
from unittest.mock import Mock

import pytest

from mirls.ir.dumps.stream import Splitter
from mirls.server.journeys.dump_files import conditions_on_row, follow_dumps
from mirls.server.journeys.report import journey_line
from mirls.server.toolchain.children import windows_job
from tests.support.tools import require

DUMPS = """\
; *** IR Dump After SROAPass on f ***
define i32 @f(i32 %0, i32 %1) {
  %3 = icmp sgt i32 %0, 7
  br i1 %3, label %4, label %5

4:
  br label %5

5:
  %6 = phi i32 [ %1, %4 ], [ 9, %2 ]
  ret i32 %6
}
; *** IR Dump After SimplifyCFGPass on f ***
define i32 @f(i32 %0, i32 %1) {
  %3 = icmp sgt i32 %0, 7
  %4 = select i1 %3, i32 %1, i32 9
  ret i32 %4
}
# *** IR Dump After Fork's Instruction Selection (fork-isel) ***:
# Machine code for function f: IsSSA

bb.0 (%ir-block.2):
  %2:r = Select32 %0:r, %1:r, 9
  RET

# End machine code for function f.
"""


def test_a_dump_without_names_or_locations():
    functions = follow_dumps("\ufeff" + DUMPS.replace("\n", "\r\n"))
    (condition,) = functions[0].conditions
    assert (journey_line(condition), condition.rows) == ("branch → simplifycfg select", (3, 15, 22))
    assert conditions_on_row(functions, 15) == [condition] and not conditions_on_row(functions, 14)
    assert (condition.steps[0].before.row, condition.steps[0].after.row) == (3, 15)


def test_both_halves_of_a_select_lead_to_its_journey():
    halves = "%3:r = CZERO_EQZ %1:r, %0:r\n  %4:r = CZERO_NEZ %2:r, killed %0:r"
    functions = follow_dumps(DUMPS.replace("%2:r = Select32 %0:r, %1:r, 9", halves))
    (condition,) = functions[0].conditions
    assert (condition.rows, condition.copies) == ((3, 15, 22, 23), ("select",))


def test_a_dump_that_is_cut_short_anywhere():
    assert all(len(follow_dumps(DUMPS[:end])) <= 1 for end in range(len(DUMPS)))


@pytest.mark.parametrize("size", [1, 7, 100])
def test_a_stream_gives_the_same_dumps_in_any_pieces(size):
    dumps, data = [], DUMPS.encode()
    splitter = Splitter(dumps.append)
    for start in range(0, len(data), size):
        splitter.feed(data[start : start + size])
    splitter.close()
    assert [(dump.pass_name, dump.row) for dump in dumps] == [
        ("sroa", 0),
        ("simplifycfg", 12),
        ("fork-isel", 18),
    ]


@pytest.mark.parametrize("flags", ["-mllvm -print-after-all", "-g -mllvm -print-changed"])
@pytest.mark.parametrize("clang", ["clang-22", "clang-19"])
def test_real_dumps(clang, flags):
    Path("a.c").write_text("double f(long n, double p, double q) { return n > 9 ? p : q; }")
    command = [require(clang), "--target=riscv64", "-march=rv64gc", "-O2", "-S", "a.c", *flags.split()]
    (function,) = follow_dumps(subprocess.run(command, capture_output=True, text=True, check=True).stderr)
    assert list(map(journey_line, function.conditions)) == [
        "branch → simplifycfg select → finalize-isel branch"
    ]


def test_on_windows_a_compiler_joins_a_job_that_dies_with_its_handle():
    kernel = Mock(**{"CreateJobObjectW.return_value": 11, "OpenProcess.return_value": 22})
    with windows_job(kernel, 1234):
        job, _, limits, _ = kernel.SetInformationJobObject.call_args.args
        assert (job.value, limits._obj.flags) == (11, 0x2000)
        assert [handle.value for handle in kernel.AssignProcessToJobObject.call_args.args] == [11, 22]
        kernel.CloseHandle.assert_not_called()
    assert [call.args[0].value for call in kernel.CloseHandle.call_args_list] == [22, 11]


def test_each_branch_of_an_ordinary_dump_has_its_own_fate():
    body = "int r = b; if (a > 10) r = a + b; if (b == 3) g(r); if (a == 5) r ^= 9; if (r < b) *p = r;"
    Path("a.c").write_text(f"void g(int);\nint f(int a, int b, int *p) {{ {body} return r; }}")
    flags = "--target=thumbv7em-none-eabi -mcpu=cortex-m4 -O2 -S -mllvm -print-after-all a.c"
    text = subprocess.run([require("clang-22"), *flags.split()], capture_output=True, text=True).stderr
    conditions = sorted(follow_dumps(text)[0].conditions, key=lambda condition: condition.rows[0])
    assert [c.decided_by for c in conditions] == ["simplifycfg", "frontend", "simplifycfg", "if-converter"]
