"""The cross-check, with real llc and with stand-ins."""

import asyncio

import pytest

from mirls.ir.text.dump_printer import dump
from mirls.server.crosscheck.verify import verify
from mirls.server.toolchain.tools import find
from tests.support import stand_ins
from tests.support.mir import EXAMPLE, ROOT, snapshot_of
from tests.support.stand_ins import StandIn
from tests.support.tools import require

FIXTURES = ROOT / "tests" / "passes" / "fixtures" / "arm"


async def check(llc, text, *flags, function=0, seconds=60):
    snapshot = snapshot_of(text, *flags)
    return await verify(await find("llc", llc, 60), seconds, snapshot, list(snapshot.functions())[function])


def triangle(arm, head="", triple="thumbv7em-none-eabi -mcpu=cortex-m4", keys="isSSA: false"):
    return f"""# RUN: llc -mtriple={triple} -run-pass=if-converter %s
---
name: f
tracksRegLiveness: true
{keys}
body: |
  bb.4:
    liveins: $r0, $r1, $r2
    {head}
    tCMPi8 $r0, 1, 14, _, implicit-def $cpsr
    tBcc %bb.2, 0, $cpsr
  bb.9:
    liveins: $r0, $r1, $r2, $cpsr
    {arm}
  bb.2:
    liveins: $r0
    INLINEASM &"", 1
    tBX_RET 14, _, implicit $r0
...
"""


STORE = "tSTRi $r1, $r2, 0, 14, _"
ADD_WITH_CARRY = "$r0 = t2ADCri $r0, 0, 14, _, _, implicit $cpsr"


@pytest.mark.parametrize("function", range(3))
async def test_llc_confirms_the_example(function):
    found = await check(require("llc-22"), EXAMPLE, function=function)
    assert (found.status, found.diff) == ("confirmed", "")
    assert found.message.startswith("Confirmed by llc 22.")


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        pytest.param(triangle(STORE), (), id="numbering"),
        pytest.param(triangle(STORE).replace("\n", "\r\n"), (), id="crlf"),
        pytest.param(triangle(STORE).replace("---\n", "").removesuffix("\n...\n"), (), id="no-markers"),
        pytest.param(triangle(STORE, triple="thumbv6m-none-eabi"), (), id="thumb1"),
        pytest.param(triangle(STORE).replace("-run-pass=if-converter", "-O0"), (), id="O0"),
        pytest.param(triangle(STORE), ("-disable-ifcvt-triangle", "-arm-restrict-it"), id="flags"),
        pytest.param(triangle(STORE), ("-ifcvt-limit=0", "-arm-restrict-it=false"), id="limit"),
        pytest.param(triangle(STORE, "$r0 = VMOVRS undef $s0, 14, _"), ("-mattr=+vfp2",), id="features"),
        pytest.param(triangle(STORE, keys="frameInfo:\n  savePoint: ''\nhasEHCatchret: false"), (), id="old"),
        pytest.param(triangle(STORE, ADD_WITH_CARRY.replace("$cpsr", "undef $cpsr")), (), id="carry"),
    ],
)
async def test_no_false_difference(text, flags):
    found = await check(require("llc-22"), text, *flags)
    assert found.status == "confirmed", found


async def test_other_spellings_are_no_difference():
    constants = "constants:\n  - {id: 7, value: i32 1}\n  - {id: 8, value: i32 1}"
    loads = "$r1 = t2LDRpci %const.7, 14, _\n    $r2 = t2LDRpci %const.8, 14, _"
    assert (await check(require("llc-22"), triangle(STORE, loads, keys=constants))).status == "confirmed"


async def test_a_mend_that_changes_the_decision_is_not_held_against_llc():
    found = await check(
        require("llc-22"), triangle(f"{ADD_WITH_CARRY}\n    {STORE}", triple="thumbv7a -mcpu=cortex-a8")
    )
    assert found.status == "not-checked"
    assert "`implicit-def $cpsr` added to t2ADCri" in found.message


async def test_llc_19_loses_a_fall_through():
    text = (FIXTURES / "hard-endings.mir").read_text()
    assert (await check(require("llc-22"), text)).status == "confirmed"
    found = await check(require("llc-19"), text)
    assert found.status == "differs"
    assert found.message.startswith("Your llc's result is wrong (llc 19.")
    assert "+  $r0 = t2MOVi 5, 14, $noreg, $noreg\n" in found.diff


async def test_an_llc_that_cannot_be_told_of_ssa_still_folds_first():
    text = triangle('INLINEASM &"", 1\n    t2B %bb.2, 14, _', keys="isSSA: false\nhasFakeUses: false")
    assert (await check(require("llc-19"), text)).status == "confirmed"


@pytest.mark.parametrize("implicit", ["", ", implicit $fpscr_rm"])
async def test_implicit_operands_are_those_of_the_llc_that_runs(implicit):
    text = triangle(f"$s0 = VADDS undef $s0, undef $s1, 14, _{implicit}")
    for llc in ("llc-19", "llc-22"):
        assert (await check(require(llc), text)).status == "confirmed"


async def test_a_cpu_that_llc_does_not_know_is_not_checked():
    found = await check(require("llc-19"), triangle(STORE, triple="thumbv8.1m.main -mcpu=star-mc3"))
    assert found.status == "not-checked" and "does not know the CPU 'star-mc3'" in found.message


async def test_a_disagreement_comes_with_the_diff(tmp_path):
    found = await check(StandIn(tmp_path, stand_ins.IDLE).path, EXAMPLE)
    assert (found.status, found.message) == (
        "differs",
        "Your llc decides otherwise (llc 22.9.9), and both are right",
    )
    assert (
        "-  t2STRi12 $r1, $r0, 0, 12, $cpsr\n" in found.diff and "+  t2Bcc %bb.2, 13, $cpsr\n" in found.diff
    )


@pytest.mark.parametrize(
    ("behaviour", "why"),
    [
        (stand_ins.CRASH, "crashed (Segmentation fault): Assertion `Fork` failed."),
        (stand_ins.REFUSE, "failed: no such luck"),
        ("sys.exit(3)", "failed with status 3"),
        (stand_ins.SILENT, "printed no MIR for the function"),
        (stand_ins.BABBLE, "printed no MIR for the function"),
    ],
    ids=["crash", "refusal", "status", "silence", "babble"],
)
async def test_a_failure_is_not_checked(tmp_path, behaviour, why):
    found = await check(StandIn(tmp_path, behaviour).path, EXAMPLE)
    assert (found.status, found.message, found.diff) == ("not-checked", f"Not checked: llc 22.9.9 {why}", "")


async def test_a_hang_ends_at_the_time_limit(tmp_path):
    llc = StandIn(tmp_path, stand_ins.HANG)
    found = await check(llc.path, EXAMPLE, seconds=0.5)
    assert found.message == "Not checked: llc was stopped after 0.5 s without an answer"
    await llc.gone()


async def test_cancelling_kills_llc_and_its_child(tmp_path):
    llc = StandIn(tmp_path, stand_ins.HANG)
    task = asyncio.create_task(check(llc.path, EXAMPLE))
    await llc.started()
    task.cancel()
    await llc.gone()
    await asyncio.wait([task])
    assert task.cancelled()


async def test_llc_gets_one_function_and_only_known_options(tmp_path):
    llc = StandIn(tmp_path, stand_ins.IDLE)
    text = EXAMPLE.replace("%s -o -", "-load=plugin.so @more -o out.s -tail-merge-size 2 %s", 1)
    await check(llc.path, text, "-force-cpu=cortex-m7", "-run-line=1", "-verify-machineinstrs", function=1)
    words, sent = llc.runs[0]
    target = ["-mtriple=thumbv7em-none-eabi", "-mcpu=cortex-m7"]
    assert words == [
        "-x=mir",
        *target,
        "-tail-merge-size=2",
        "-run-pass=if-converter",
        "-verify-machineinstrs",
        "-o",
        "-",
    ]
    assert [line for line in sent.splitlines() if line.startswith("name:")] == ["name: steer"]


async def test_an_odd_value_never_reaches_llc(tmp_path):
    llc = StandIn(tmp_path, stand_ins.IDLE)
    found = await check(llc.path, EXAMPLE.replace("%s -o -", "'-mattr=+dsp -o x' %s", 1))
    assert found.status == "not-checked" and "-mattr" in found.message
    assert llc.runs == []


async def test_a_dump_is_not_sent(tmp_path):
    llc, (analysis, *_) = StandIn(tmp_path, stand_ins.IDLE), snapshot_of(EXAMPLE).functions()
    text = f"# *** IR Dump Before If Converter (if-converter) ***:\n{dump(analysis.function)}"
    found = await check(llc.path, text, "-mtriple=thumbv7em-none-eabi")
    assert found.status == "not-checked" and "cannot read a dump" in found.message
    assert llc.runs == []


async def test_without_a_verdict_there_is_nothing_to_confirm(tmp_path):
    llc = StandIn(tmp_path, stand_ins.IDLE)
    found = await check(llc.path, triangle("COPY ..."))
    assert found.status == "not-checked" and "mirls has no verdict" in found.message
    assert llc.runs == []
