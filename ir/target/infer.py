"""Guessing the target of a file that names none, from its opcodes and registers."""

from collections.abc import Collection
from functools import lru_cache

from .backend import Backend, backend_for
from .tables import load

# Tried first, since most files are theirs and the search ends at a perfect fit.
_USUAL = ("armv7", "aarch64", "x86_64", "powerpc64le", "s390x", "hexagon", "riscv64")


def _misses(backend: Backend, opcodes: Collection[str], registers: Collection[str]) -> int:
    unknown_opcodes = sum(backend.instr(opcode) is None for opcode in opcodes)
    return unknown_opcodes + sum(reg not in backend.registers.numbers for reg in registers)


@lru_cache(maxsize=16)
def infer_triple(opcodes: frozenset[str], used: frozenset[str]) -> str:
    """Empty where nothing is particular to a target, or no target knows most of what is."""
    first, second = backend_for(_USUAL[0]), backend_for(_USUAL[-2])
    own = [opcode for opcode in opcodes if not (first.instr(opcode) and second.instr(opcode))]
    registers = list(used)
    best, fewest = "", (len(own) + len(registers) + 1) // 2
    for arch in (*_USUAL, *load("index")["marches"].values()):
        if fewest and (misses := _misses(backend_for(arch), own, registers)) < fewest:
            best, fewest = arch, misses
    if best == "armv7" and any(opcode.startswith("t") for opcode in own):
        thumb1 = "tBcc" in own and not any(opcode.startswith("t2") for opcode in own)
        best = "thumbv6m" if thumb1 else "thumbv7"
    return best
