"""Writes the tables of some of an LLVM's back ends into a folder."""

import json
import lzma
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from ..backend import Backend
from ..tables import SUFFIX, Table, Tables, load
from .arm_variants import latency_rules
from .build import BuildError, Llvm, run
from .oracle import Oracle
from .spellings import arch_spellings
from .variants import class_rules

OLDEST_RELEASE = 19

# The subtarget (triple, CPU, features) that describes each back end. It has every register,
# so that the reserved ones are those which no subtarget may allocate.
_SCHEDULED = {
    "ARM": ("armv7a-none-eabi", "", "+neon"),
    "AArch64": ("aarch64-linux-gnu", "", ""),
    "X86": ("x86_64-linux-gnu", "", "+avx512f,+egpr"),
    "PowerPC": ("powerpc64le-linux-gnu", "pwr9", ""),
    "SystemZ": ("s390x-linux-gnu", "z15", ""),
    "Hexagon": ("hexagon", "", ""),
}
_OTHER_TRIPLES = (
    "amdgcn-amd-amdhsa avr bpfel lanai loongarch64 m68k mips64 msp430 nvptx64 riscv64 sparcv9 "
    "r600 spirv64 ve wasm32 xcore xtensa"
)


def encode(table: Table) -> bytes:
    return json.dumps(table, sort_keys=True, separators=(",", ":")).encode()


class Describer:
    """`folder` is a scratch folder, which also takes the programs. `warn` hears of what is left out."""

    def __init__(self, llvm: Llvm, folder: Path, warn: Callable[[str], None]) -> None:
        if llvm.release < OLDEST_RELEASE:
            raise BuildError(
                f"{llvm.config} is LLVM {llvm.version}, and tables need {OLDEST_RELEASE} or later"
            )
        self.llvm, self.folder, self._warn = llvm, folder, warn

    @cached_property
    def _dump(self) -> Path:
        return self.llvm.compile("dump.cpp", self.folder)

    @cached_property
    def _oracle(self) -> Oracle:
        return Oracle(self.folder, self.llvm)

    def write(self, name: str, table: Table) -> None:
        (self.folder / f"{name}{SUFFIX}").write_bytes(lzma.compress(encode(table)))

    def _tables(self, doing: str, *command: str | Path) -> dict[str, Table]:
        lines = (line.partition(" ") for line in run(command, doing).splitlines())
        return {name: json.loads(table) for name, _, table in lines}

    def index(self, more_spellings: Iterable[str] = ()) -> Table:
        doing = f"listing the targets of LLVM {self.llvm.version}"
        index = self._tables(doing, self._dump, "index", *arch_spellings(), *more_spellings)["index"]
        if index["flags"] != load("index")["flags"]:
            raise BuildError(f"{self.llvm.config} numbers the flags of opcodes otherwise than LLVM 22")
        return index

    def backend(self, name: str, index: Table, triple: str = "") -> None:
        """Without a triple, one that suits the back end."""
        arches = index["arches"]
        usual = (t for t in _OTHER_TRIPLES.split() if arches.get(t.partition("-")[0], "  ")[1] == name)
        if name in _SCHEDULED:
            arguments = ["sched", *_SCHEDULED[name]]
        elif not triple and (plain := next(usual, None)):
            arguments = ["plain", plain, "", ""]
        else:
            widest = max(
                (arch for arch in sorted(arches) if arches[arch][1] == name), key=lambda a: arches[a][2]
            )
            arguments = ["sched", triple or widest, "", ""]
        for table in self._tables(f"describing {name}", self._dump, *arguments).items():
            self.write(*table)
        if name == "Hexagon":
            self._hexagon_maps()
        elif name in _SCHEDULED:
            self._variants(Backend(name, Tables(self.folder)), arguments[1])

    def _hexagon_maps(self) -> None:
        try:
            program = self.llvm.compile("hexagon_maps.cpp", self.folder, "hexagoncodegen")
            self.write("Hexagon.maps", self._tables("listing predicated opcodes", program)["Hexagon.maps"])
        except BuildError as error:
            self._warn(f"Hexagon's predicated opcodes will be those of LLVM 22, since {error}")

    def _variants(self, backend: Backend, triple: str) -> None:
        oracle = self._oracle
        rules = (
            latency_rules(oracle, backend) if backend.name == "ARM" else class_rules(oracle, backend, triple)
        )
        self.write(f"{backend.name}.variants", rules.table())
        if rules.unlearnt:
            model, opcode = rules.unlearnt[0]
            count = len({opcode for _, opcode in rules.unlearnt})
            self._warn(f"{count} {backend.name} latencies will be estimates, such as {opcode}'s on {model}")


def backends_in(index: Table) -> list[str]:
    return sorted({backend for _, backend, *_ in index["arches"].values()})
