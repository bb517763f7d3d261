"""Compares `latency` with LLVM on every ARM CPU, and records a sample for test_latency.py.

    python -m tests.measure.record_latency [FILE.mir...]

The instructions are random instances of every opcode, and the distinct ones of the given files.
"""

import json
import lzma
import random
import sys
import tempfile
from pathlib import Path

from mirls.ir.model import memory
from mirls.ir.model.operand import DEAD, Kind
from mirls.ir.target import mcid
from mirls.ir.target.generator.oracle import Oracle
from mirls.ir.target.subtarget import make_subtarget
from mirls.passes.targets.arm.latency import latency
from tests.passes.arm.recorded_latency import ARM, RECORDING, TRIPLE, parse

TIMING_FEATURES = frozenset({"a5", "a7", "a8", "a9", "a15", "krait", "swift", "exynos", "vldn-align"})


def random_immediate(rng):
    amount, shift = rng.choice([0, 0, 1, 2, 2, 3, 7]), rng.choice([0, 1, 2, 2, 2, 3, 4])
    sign = rng.randrange(2)
    return rng.choice([amount, amount << 3 | shift, sign << 8 | amount, shift << 13 | sign << 12 | amount])


def random_instruction(desc, rng):
    def register():
        return rng.choice(["$r0", "$r1", "$r2", "$r3", "$r4", "$r5", "$sp", "$pc", "$noreg"])

    words = []
    for index, info in enumerate(desc.operands):
        if index == desc.predicate_index:
            words.append(rng.choice([14, 14, rng.randrange(14)]))
        elif info.is_optional_def:
            words.append(rng.choice(["$noreg", "def $cpsr", "def dead $cpsr"]))
        elif info.reg_class or (desc.flags & mcid.VARIADIC and index == len(desc.operands) - 1):
            words.append(register())
        else:
            words.append(random_immediate(rng))
    if desc.name.startswith("INLINEASM"):
        words += [0, rng.randrange(64)]
    elif desc.flags & mcid.VARIADIC:
        words += [register() for _ in range(rng.choice([rng.randrange(6), rng.randrange(45)]))]
    extras = ["implicit $r7", "implicit-def $cpsr", "implicit-def dead $cpsr", "implicit $cpsr"]
    words += rng.sample(extras, rng.choice([0, 0, 1, 3]))
    sizes = ["(s32)"] * 8 + ["(s64)", "(s128)", "(s16)"]
    accesses = [
        f"(load {rng.choice(sizes)}, align {rng.choice([2, 4, 8, 16])})"
        for _ in range(
            rng.choice([0, 1, 1, rng.randrange(20)]) if desc.flags & mcid.MAY_LOAD + mcid.MAY_STORE else 0
        )
    ]
    return f"{desc.name} {', '.join(map(str, words))}" + (f" :: {', '.join(accesses)}" if accesses else "")


def random_instructions():
    rng = random.Random(1)
    for desc in map(ARM.instr, ARM.opcodes):
        # LLVM has no itinerary rule for the first two; ARM has no lane-mask copies.
        if desc.name.startswith(("sysLDM", "sysSTM", "COPY_LANEMASK")):
            continue
        varies = any(m.classes and m.classes[desc.sched_class].variant for m in ARM.sched_models)
        accesses = desc.flags & (mcid.MAY_LOAD | mcid.MAY_STORE)
        for _ in range(200 if varies and accesses else 20 if varies or accesses else 2):
            yield random_instruction(desc, rng)


def question(mi):
    words = [mi.opcode]
    for op in mi.operands:
        if op.reg:
            words.append(("~" if op.flags & DEAD else "=" if op.is_def else "") + op.reg)
        else:
            words.append(str(op.value if op.kind is Kind.IMMEDIATE else 0))
    for access in mi.memory:
        size = memory.size_in_bytes(access)
        words.append(f"@{'?' if size is None else size}:{memory.alignment(access)}")
    return " ".join(words)


def distinct(lines):
    """The instructions, by their question. The oracle cannot build a bundle."""
    instrs = filter(None, map(parse, lines))
    return {question(mi): mi for mi in instrs if mi.opcode != "BUNDLE"}


def compare(oracle, cpu, instrs):
    """LLVM's latencies, and how many of ours differ or are approximate."""
    subtarget = make_subtarget(TRIPLE, cpu)
    answers = oracle.latencies(TRIPLE, cpu, "", instrs)
    wrong = 0
    for mi, answer in zip(instrs.values(), answers, strict=True):
        if answer != [(ours := latency(mi, subtarget)).cycles] or not ours.exact:
            wrong += 1
            print(f"{cpu}: LLVM {answer}, mirls {ours}: {mi}")
    return tuple(answer[0] for answer in answers), wrong


def main(paths):
    lines = {line.strip() for path in paths for line in Path(path).read_text().splitlines() if "$" in line}
    made, given = distinct(random_instructions()), distinct(sorted(lines))
    # Everything runs on one CPU of each kind, and the sample on all of them.
    kinds = {
        (s.sched, s.features & TIMING_FEATURES): s.cpu for s in (make_subtarget(TRIPLE, c) for c in ARM.cpus)
    }
    with tempfile.TemporaryDirectory() as folder:
        oracle = Oracle(Path(folder))
        broad = [compare(oracle, cpu, made | given) for cpu in kinds.values()]
        rows = zip(*(answers for answers, _ in broad), strict=True)
        # One instruction for each way in which a scheduling class behaves.
        behaviours = {(mi.desc.sched_class, row): mi for mi, row in zip(made.values(), rows, strict=False)}
        sample = {question(mi): mi for mi in behaviours.values()}
        narrow = {cpu: compare(oracle, cpu, sample) for cpu in ARM.cpus}
    families = {}
    for cpu, (answers, _) in narrow.items():
        families.setdefault(answers, []).append(cpu)
    recording = {
        "instructions": [str(mi) for mi in sample.values()],
        "families": [{"cpus": cpus, "latencies": answers} for answers, cpus in families.items()],
    }
    RECORDING.write_bytes(lzma.compress(json.dumps(recording).encode()))
    wrong = sum(count for _, count in [*broad, *narrow.values()])
    print(f"{len(made)} random and {len(given)} given instructions on {len(kinds)} CPUs, ", end="")
    print(f"{len(sample)} on all {len(narrow)}: {wrong} differ or are approximate")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
