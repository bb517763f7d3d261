"""The table of what earlier LLVM releases had, and this one lacks or has changed."""

from collections import defaultdict

from ..backend import backend_for
from ..tables import Table, Tables
from .build import Llvm, run

RELEASES = (14, 16, 19)


def older_table(tables: Tables) -> Table:
    triples = {backend_for(arch, tables).name: arch for arch in sorted(tables.index["marches"].values())}
    table: Table = {name: defaultdict(dict) for name in triples}
    for release in RELEASES:
        program = Llvm(f"llvm-config-{release}").compile("older.cpp", tables.folder)
        for line in run([program, *triples.values()], f"listing LLVM {release}").splitlines():
            triple, kind, name, *counts = line.split()
            backend = backend_for(triple, tables)
            known = {"registers": backend.registers.numbers, "classes": backend.registers.classes}
            desc = backend.instr(name) if kind == "opcodes" else None
            if desc:
                now = [len(desc.operands), len(desc.implicit_defs) + len(desc.implicit_uses)]
                if list(map(int, counts)) != now:
                    table[backend.name]["forms"][" ".join([name, *counts])] = release
            elif name not in known.get(kind, ()):
                table[backend.name][kind][name] = release
    return table
