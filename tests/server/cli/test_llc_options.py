"""llc's debugging and tuning options, one by one."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.support.llc import LLC, llc, mirls_opt, run_arguments
from tests.support.mir import EXAMPLE, ROOT, explain
from tests.support.mirtext import normal_form
from tests.support.tools import require

FIXTURES = ROOT / "tests/passes/fixtures/arm"
BOTH = "-run-pass=if-converter,thumb2-it"
# On this CPU the example's first two functions convert.
M55 = "-mcpu=cortex-m55"


def stderr(mirls, *words):
    status, _, err = mirls("opt", *words, "steer.mir", "-o", "out.mir")
    assert status == 0
    return err


def dumps(text):
    return re.findall(r"Dump (\w+) .*\((.*)\).*\n.*function (\w+)", text)


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("-print-before-all", [("Before", "if-converter"), ("Before", "thumb2-it")]),
        ("-print-after-all", [("After", "if-converter"), ("After", "thumb2-it")]),
        ("-print-before=thumb2-it", [("Before", "thumb2-it")]),
        ("--print-after=if-converter", [("After", "if-converter")]),
    ],
)
def test_dumps_go_function_by_function(mirls, option, expected):
    names = ("clamp", "steer", "publish")
    assert dumps(stderr(mirls, BOTH, option)) == [(*dump, name) for name in names for dump in expected]
    assert dumps(stderr(mirls, BOTH, option, "-filter-print-funcs=steer")) == [
        (*dump, "steer") for dump in expected
    ]


def test_a_dump_is_in_llcs_format(mirls):
    words = ["-run-pass=if-converter", "-print-after=if-converter", "-filter-print-funcs=steer,clamp"]
    command = [require(LLC), *run_arguments(EXAMPLE)[0][:2], *words, "steer.mir", "-o", "out.mir"]
    assert stderr(mirls, *words) == subprocess.run(command, capture_output=True, text=True, check=True).stderr


def test_print_changed(mirls):
    loud = stderr(mirls, "-run-pass=if-converter", "-print-changed")
    assert loud.startswith("*** IR Dump After If Converter (if-converter) on clamp ***\n# Machine")
    assert "(if-converter) on steer omitted because no change ***" in loud
    assert "omitted" not in stderr(mirls, "-run-pass=if-converter", "-print-changed=quiet")
    assert "\n-  t2Bcc %bb.2, 13, killed $cpsr\n" in stderr(
        mirls, "-run-pass=if-converter", "-print-changed=diff"
    )


def test_traces(mirls):
    everything = stderr(mirls, BOTH, "-debug")
    assert "bb.0: diamond over bb.2, bb.1: unprofitable (5 against 4.5 cycles)" in everything
    assert (
        "bb.0: triangle-false converted" in everything and "removed, since nothing leads to it" in everything
    )
    assert stderr(mirls, BOTH, "-debug-only=thumb2-it") == "IT gt\n"


def test_stats_and_timing(mirls):
    counters = stderr(mirls, BOTH, M55, "-stats")
    assert "... Statistics Collected ..." in counters
    assert "\n1 if-converter  - Number of diamond if-conversions performed\n" in counters
    assert "\n3 thumb2-it     - Number of IT blocks inserted\n" in counters
    rows = re.findall(r"(?m)^(?: +[\d.]+ \( *-?[\d.]+%\)){4}  (.*)", stderr(mirls, BOTH, "-time-passes"))
    assert sorted(rows) == ["If Converter", "Thumb IT blocks insertion pass", "Total"]


def test_verify_machineinstrs(mirls):
    assert stderr(mirls, BOTH, "-verify-machineinstrs") == ""
    Path("bad.mir").write_text(EXAMPLE.replace("liveins: $r1\n", "liveins: $r2\n"))
    assert mirls("opt", BOTH, "bad.mir").status == 0
    status, _, err = mirls("opt", BOTH, "-verify-machineinstrs", "bad.mir")
    assert status == 2 and "bad machine code in 'steer' as it was read: $r1 is neither live into bb.3" in err


@pytest.mark.parametrize(
    ("option", "converted"),
    [
        ("-ifcvt-limit=0", []),
        ("-ifcvt-limit=1", ["clamp"]),
        ("-ifcvt-limit=2", ["clamp", "steer"]),
        ("-ifcvt-fn-start=1", ["steer"]),
        ("-ifcvt-fn-stop=0", ["clamp"]),
    ],
)
def test_limits_count_across_the_module(option, converted):
    assert [
        e.analysis.function.name for e in explain(EXAMPLE, M55, option) if e.verdict == "converted"
    ] == converted
    assert mirls_opt(EXAMPLE, ["-run-pass=if-converter", M55, option]).count("t2Bcc") == 3 - len(converted)


@pytest.mark.parametrize(
    ("option", "fixture"),
    [
        *((f"-disable-ifcvt-simple{kind}", "simple") for kind in ("", "-false")),
        *((f"-disable-ifcvt-triangle{kind}", "triangle") for kind in ("", "-false", "-rev")),
        *((f"-disable-ifcvt-{kind}", "diamond") for kind in ("diamond", "forked-diamond")),
        ("-ifcvt-branch-fold=false", "triangle"),
        ("-enable-tail-merge=false", "tail-merging"),
        ("-tail-merge-size=9", "tail-merging"),
        ("-tail-merge-threshold=1", "tail-merging"),
        ("-arm-restrict-it", "triangle"),
    ],
)
def test_a_tuning_option_changes_the_result_as_in_llc(option, fixture):
    text = (FIXTURES / f"{fixture}.mir").read_text()
    arguments = run_arguments(text)[0]
    ours = normal_form(mirls_opt(text, [*arguments, option]))
    assert ours != normal_form(mirls_opt(text, arguments))
    require(LLC)
    assert ours == normal_form(llc(text, [*arguments, option]))
