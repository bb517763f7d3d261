"""Compares `make_subtarget` with LLVM, and records LLVM's answers for test_subtarget.py.

python -m tests.measure.record_subtargets
"""

import json
import lzma
import random
import sys
import tempfile
from pathlib import Path

from mirls.ir.target.backend import backend_for
from mirls.ir.target.generator.oracle import Oracle
from mirls.ir.target.subtarget import make_subtarget
from mirls.ir.target.tables import load

RECORDING = Path(__file__).parents[1] / "ir/target/subtargets.json.xz"
# Each is tried with every CPU of its back end.
TRIPLES = (
    "armv7a-linux-gnueabihf thumbv7em-none-eabi thumbv7-apple-ios thumbv7-windows-msvc aarch64-linux-gnu "
    "x86_64-linux-gnu i686-linux-gnu powerpc64le-linux-gnu powerpc-linux-gnu s390x-linux-gnu hexagon"
)
SYSTEMS = (
    "thumbv7s-apple-ios thumbv7k-apple-watchos armv7s-linux thumbv7em-apple-unknown-macho arm64e-apple-ios "
    "arm64-apple-macosx aarch64-windows-msvc x86_64-apple-macosx x86_64-linux-gnux32 "
    "i386-unknown-linux-code16 powerpc64-ibm-aix powerpc-ibm-aix powerpc64-linux-gnu s390x-ibm-zos"
)
# LLVM aborts on some mixtures of features, so these back ends get chosen ones.
FEATURES = {
    "Hexagon": [
        "+hvx",
        "+hvxv66",
        "+hvxv68,+hvx-length128b",
        "+hvxv69,-hvx-qfloat",
        "-duplex",
        "+hvx-length64b",
    ],
    "PowerPC": ["-isel", "-crbits", "+altivec", "-vsx,+isel", "-64bit"],
    "X86": ["+avx512f", "-cmov", "+cmov,-sse4.2", "+egpr,+ndd,+cf", "+avx2,-avx", "+sse4a"],
}


def requests():
    rng = random.Random(1)
    backends = {backend_for(triple).name for triple in TRIPLES.split()}
    for arch, (_, backend, *_) in load("index")["arches"].items():
        if backend in backends:
            yield (f"{arch}--", "", "", "")
    for triple in SYSTEMS.split():
        yield (triple, "", "", "")
    for triple in TRIPLES.split():
        backend = backend_for(triple)
        cpus = [cpu for cpu in backend.cpus if runs(triple, cpu)]
        for cpu in ("", *cpus):
            yield (triple, cpu, "", "")
        names = sorted(set(backend.features) - {"execute-only"})
        for _ in range(40):
            mixed = ",".join(rng.choice("+-") + name for name in rng.sample(names, 3))
            features = rng.choice(FEATURES.get(backend.name, [mixed]))
            yield (triple, rng.choice(cpus), features, rng.choice(["", rng.choice(cpus)]))


def runs(triple, cpu):
    """LLVM aborts on a CPU that cannot run the triple's code."""
    if triple.startswith("x86_64"):
        return make_subtarget(triple, cpu).has("64bit")
    return not triple.startswith("powerpc") or not make_subtarget(triple, cpu).has("spe")


def main():
    asked = list(requests())
    with tempfile.TemporaryDirectory() as folder:
        answers = Oracle(Path(folder)).subtargets(asked)
    wrong = 0
    for request, (features, model_cpus) in zip(asked, answers, strict=True):
        ours = make_subtarget(*request)
        if ours.features != set(features) or set(ours.sched.cpus) != set(model_cpus):
            wrong += 1
            print(request, sorted(ours.features ^ set(features)), ours.sched.name, model_cpus[:1])
    cases = [[request, features, cpus[:1]] for request, (features, cpus) in zip(asked, answers, strict=True)]
    RECORDING.write_bytes(lzma.compress(json.dumps(cases).encode()))
    print(f"{wrong} of {len(asked)} differ")
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
