"""`python -m mirls.ir.target.generator [--check]`: rewrite the tables, or compare them."""

import argparse
import itertools
import json
import lzma
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..backend import backend_for
from ..tables import DATA, SUFFIX, Table
from .arm_variants import latency_table
from .build import HERE, compile_program
from .older import older_table
from .oracle import Oracle
from .variants import TRIPLES, class_table

# The subtarget (triple, CPU, features) that describes each back end. It has every register,
# so that the reserved ones are those which no subtarget may allocate.
_SCHEDULED = (
    ("armv7a-none-eabi", "", "+neon"),
    ("aarch64-linux-gnu", "", ""),
    ("x86_64-linux-gnu", "", "+avx512f,+egpr"),
    ("powerpc64le-linux-gnu", "pwr9", ""),
    ("s390x-linux-gnu", "z15", ""),
    ("hexagon", "", ""),
)
_OTHER_TRIPLES = (
    "amdgcn-amd-amdhsa avr bpfel lanai loongarch64 m68k mips64 msp430 nvptx64 riscv64 sparcv9 "
    "r600 spirv64 ve wasm32 xcore xtensa"
)

_ARCH_ALIASES = (
    "i386 i486 i586 i686 i786 i886 i986 amd64 x86_64h powerpcspe ppc ppcle ppu xscale xscaleeb "
    "arm64e arm64ec mipseb mipsallegrex mipsallegrexel mipsisa32r6 mipsisa32r6el mipsr6 mipsr6el "
    "mips64eb mipsn32 mipsn32el mipsisa64r6 mipsisa64r6el mips64r6 mips64r6el mipsn32r6 "
    "mipsn32r6el sparc64 bpf_le bpf_be"
)
_ARM_PROFILES = "a r m em sm s k kz z zk j l hl t t2 te tej tel e ve m.base m.main"


def _arch_spellings() -> Iterator[str]:
    """Candidates for the first part of a triple; LLVM keeps those that it accepts."""
    yield from _ARCH_ALIASES.split()
    for prefix, minor in itertools.product(("spirv", "spirv32v", "spirv64v"), range(7)):
        yield f"{prefix}1.{minor}"
    versions = [f"v{major}{profile}" for major in range(4, 10) for profile in _ARM_PROFILES.split()]
    versions += [f"v{major}" for major in range(4, 10)]
    versions += [f"v{major}.{minor}a" for major in (8, 9) for minor in range(1, 10)]
    versions.append("v8.1m.main")
    for isa, version in itertools.product(("arm", "thumb"), versions):
        yield from (f"{isa}{version}", f"{isa}eb{version}", f"{isa}{version}eb")


def _encode(table: Table) -> bytes:
    return json.dumps(table, sort_keys=True, separators=(",", ":")).encode()


def _dump(program: Path, *arguments: str) -> Iterator[tuple[str, Table]]:
    for line in subprocess.check_output([program, *arguments], text=True).splitlines():
        name, _, table = line.partition(" ")
        yield name, json.loads(table)


def _tables(folder: Path) -> Iterator[tuple[str, Table]]:
    dump = compile_program(HERE / "dump.cpp", folder)
    yield from _dump(dump, "index", *_arch_spellings())
    for subtarget in _SCHEDULED:
        yield from _dump(dump, "sched", *subtarget)
    for triple in _OTHER_TRIPLES.split():
        yield from _dump(dump, "plain", triple, "", "")
    yield from _dump(compile_program(HERE / "hexagon_maps.cpp", folder, "hexagoncodegen"))
    # Last, because they read the tables above once those are stored.
    yield "older", older_table(folder)
    oracle = Oracle(folder)
    yield "ARM.variants", latency_table(oracle)
    for triple in TRIPLES:
        yield f"{backend_for(triple).name}.variants", class_table(oracle, triple)


def _describe_one(triple: str, llvm_config: str, output: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        dump = compile_program(HERE / "dump.cpp", Path(folder), llvm_config=llvm_config)
        tables = [*_dump(dump, "index", triple.partition("-")[0]), *_dump(dump, "sched", triple, "", "")]
    output.mkdir(parents=True, exist_ok=True)
    for name, table in tables:
        (output / f"{name}{SUFFIX}").write_bytes(lzma.compress(_encode(table)))


def main() -> int:
    parser = argparse.ArgumentParser(description="Generate the target tables from libLLVM 22.")
    parser.add_argument("--check", action="store_true", help="only report tables that differ")
    parser.add_argument("--triple", help="only describe this back end, for a package of tables")
    parser.add_argument("--llvm-config", default="llvm-config-22", help="with --triple: the LLVM that has it")
    parser.add_argument("--output", type=Path, default=Path(), help="with --triple: the package's folder")
    arguments = parser.parse_args()
    if arguments.triple:
        _describe_one(arguments.triple, arguments.llvm_config, arguments.output)
        return 0
    check = arguments.check
    obsolete = set(DATA.glob(f"*{SUFFIX}"))
    stale = []
    with tempfile.TemporaryDirectory() as folder:
        for name, table in _tables(Path(folder)):
            path, content = DATA / f"{name}{SUFFIX}", _encode(table)
            obsolete.discard(path)
            # Contents are compared, as another liblzma may compress them differently.
            if not path.exists() or lzma.decompress(path.read_bytes()) != content:
                stale.append(path)
                if not check:
                    path.write_bytes(lzma.compress(content))
    for path in sorted([*stale, *obsolete]):
        print(f"{'out of date' if check else 'updated'}: {path.name}", file=sys.stderr)
        if path in obsolete and not check:
            path.unlink()
    return 1 if check and (stale or obsolete) else 0


if __name__ == "__main__":
    sys.exit(main())
