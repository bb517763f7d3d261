"""The table of what earlier LLVM releases had, and this one lacks or has changed."""

import subprocess
from collections import defaultdict
from pathlib import Path

from ..backend import backend_for
from ..tables import Table, load
from .build import HERE, compile_program

RELEASES = (14, 16, 19)


def older_table(folder: Path) -> Table:
    triples = {backend_for(arch).name: arch for arch in sorted(load("index")["marches"].values())}
    table: Table = {name: defaultdict(dict) for name in triples}
    for release in RELEASES:
        program = compile_program(HERE / "older.cpp", folder, llvm_config=f"llvm-config-{release}")
        for line in subprocess.check_output([program, *triples.values()], text=True).splitlines():
            triple, kind, name, *counts = line.split()
            backend = backend_for(triple)
            known = {"registers": backend.registers.numbers, "classes": backend.registers.classes}
            desc = backend.instr(name) if kind == "opcodes" else None
            if desc:
                now = [len(desc.operands), len(desc.implicit_defs) + len(desc.implicit_uses)]
                if list(map(int, counts)) != now:
                    table[backend.name]["forms"][" ".join([name, *counts])] = release
            elif name not in known.get(kind, ()):
                table[backend.name][kind][name] = release
    return table
