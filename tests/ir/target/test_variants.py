import json
import lzma
from pathlib import Path

from mirls.ir.target.subtarget import make_subtarget
from mirls.ir.target.variants import resolve_class

RECORDING = Path(__file__).with_name("variants.json.xz")


def resolve(triple, cpu, opcode, operands):
    subtarget = make_subtarget(triple, cpu)
    return resolve_class(subtarget.backend.instr(opcode), operands, subtarget)


def test_agrees_with_llvm():
    cases = json.loads(lzma.decompress(RECORDING.read_bytes()))
    assert len(cases) > 500
    for triple, cpu, opcode, operands, index in cases:
        expected = make_subtarget(triple, cpu).sched.classes[index]
        assert resolve(triple, cpu, opcode, operands) == (expected, True), (cpu, opcode, operands)


def test_virtual_registers_make_a_zero_idiom():
    assert resolve("x86_64", "skylake", "XOR32rr", ["%2", "%1", "%1"]).sched_class.latency == 0
    assert resolve("x86_64", "skylake", "XOR32rr", ["%2", "%0", "%1"]).sched_class.latency == 1


def test_missing_operands_give_an_estimate():
    resolved = resolve("aarch64", "neoverse-n1", "ADDXrs", [])
    assert resolved.sched_class.valid
    assert not resolved.exact
