"""Compares `resolve_class` with LLVM on random operands, and records a sample for test_variants.py.

python -m tests.measure.record_variants
"""

import json
import lzma
import random
import sys
import tempfile
from pathlib import Path

from mirls.ir.target.backend import backend_for
from mirls.ir.target.generator.oracle import Oracle
from mirls.ir.target.generator.variants import TRIPLES, legal_registers, question, variant_opcodes
from mirls.ir.target.subtarget import make_subtarget
from mirls.ir.target.variants import OTHER_IMMEDIATE, immediate_trait, resolve_class, takes_register

RECORDING = Path(__file__).parents[1] / "ir/target/variants.json.xz"
TRIES = 150


def random_operand(backend, desc, index, rng):
    if takes_register(desc, index):
        legal = legal_registers(backend, desc, index)
        return rng.choice(rng.choice([legal, legal[:2], legal[-3:]]))
    value = rng.randrange(rng.choice([1, 2, 9, 32, 256]))
    is_field = immediate_trait(desc, index, 3) != OTHER_IMMEDIATE
    # Fields have no more bits than the trait keeps, shift amounts apart.
    return immediate_trait(desc, index, value) if is_field and not desc.name.endswith("rs") else value


def main():
    rng = random.Random(1)
    sample, total, wrong = {}, 0, 0
    with tempfile.TemporaryDirectory() as folder:
        oracle = Oracle(Path(folder))
        for triple in TRIPLES:
            backend = backend_for(triple)
            for model in backend.sched_models:
                cases = [
                    (desc, [random_operand(backend, desc, index, rng) for index in range(len(desc.operands))])
                    for desc in variant_opcodes(backend, model)
                    for _ in range(TRIES)
                ]
                if not cases:
                    continue
                subtarget = make_subtarget(triple, model.name)
                answers = oracle.classes(triple, model.name, (question(*case) for case in cases))
                for (desc, operands), found in zip(cases, answers, strict=True):
                    total += 1
                    ours = resolve_class(desc, operands, subtarget)
                    if not ours.exact or {model.classes[index] for index in found} != {ours.sched_class}:
                        wrong += 1
                        print(f"{model.name}: {question(desc, operands)}: LLVM {found}, exact={ours.exact}")
                    case = [triple, model.name, desc.name, operands, found[0]]
                    sample.setdefault((model, desc.sched_class, found[0]), case)
    RECORDING.write_bytes(lzma.compress(json.dumps(list(sample.values())).encode()))
    print(f"{wrong} of {total} differ or are approximate; {len(sample)} recorded")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
