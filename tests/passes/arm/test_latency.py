"""The recorded latencies are LLVM's; tests/measure/record_latency.py refreshes them."""

import json
import lzma

import pytest

from mirls.ir.target.subtarget import make_subtarget
from mirls.passes.targets.arm.latency import latency
from tests.passes.arm.recorded_latency import ARM, RECORDING, TRIPLE, parse

RECORDED = json.loads(lzma.decompress(RECORDING.read_bytes()))


@pytest.fixture(scope="module")
def instructions():
    return [parse(text) for text in RECORDED["instructions"]]


def on(cpu, mi):
    return latency(mi, make_subtarget(TRIPLE, cpu))


def test_every_cpu_is_recorded():
    assert {cpu for family in RECORDED["families"] for cpu in family["cpus"]} == set(ARM.cpus)


@pytest.mark.parametrize("family", RECORDED["families"], ids=lambda family: family["cpus"][0])
def test_agrees_with_llvm(family, instructions):
    for cpu in family["cpus"]:
        pairs = zip(instructions, family["latencies"], strict=True)
        assert [str(mi) for mi, cycles in pairs if on(cpu, mi) != (cycles, True)] == [], cpu


def test_bundle_takes_the_sum_of_its_members_without_the_it():
    multiply = parse("$r0 = t2MUL $r0, $r1, 0, $cpsr")
    bundle = parse("BUNDLE").with_bundled([parse("t2IT 0, 4, implicit-def $itstate"), multiply, multiply])
    assert on("cortex-a8", bundle) == (2 * on("cortex-a8", multiply).cycles, True)
    # Members are timed by itinerary alone, which this CPU lacks.
    assert on("cortex-a57", bundle) == (2, True)


@pytest.mark.parametrize(
    ("cpu", "text"),
    [
        ("swift", "LDMIA $r0, 14, $noreg, def $r1, def $r2 :: (load unknown-size, align 4)"),
        ("cortex-a8", "sysLDMIA $r0, 14, $noreg, def $r1"),
        ("cortex-a57", "LDMIA"),
    ],
)
def test_is_approximate_where_llvm_has_no_answer(cpu, text):
    assert not on(cpu, parse(text)).exact
