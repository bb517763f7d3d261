"""`mirls explain` with what-ifs on compiled code of two sizes."""

import subprocess

from tests.support.llc import LLC
from tests.support.mir import MIRLS

from .table import run

# The store keeps each branch, and is what a what-if deletes.
CONDITION = "if (a > {n}) {{ b += a; p[{n} % 50] = b; }} a ^= b;"
# Too long to predicate on a Cortex-M4, so that every kind of what-if is tried.
SMALL_FUNCTION = "void f{n}(int a, int *p) {{ if (a > {n}) p[0] = (p[1] * a ^ p[2]) + p[3]; p[4] = a; }}"
CORTEX_M4 = "thumbv7em-none-eabihf -mcpu=cortex-m4"
# The first pass, and the conditions in the smaller input. Where edits are tried, it stays below their limit.
BEFORE_ALLOCATION = {
    "aarch64": ("aarch64-ccmp", 25),
    "x86_64": ("x86-cmov-conversion", 150),
    "powerpc64le": ("early-ifcvt", 25),
    "s390x -march=z15": ("early-ifcvt", 25),
    "hexagon": ("hexagon-early-if", 100),
    "riscv64": ("finalize-isel", 150),
}
AFTER_ALLOCATION = (CORTEX_M4, "powerpc64le", "s390x -march=z15", "hexagon")


def _one_function(count):
    conditions = "\n".join(CONDITION.format(n=n) for n in range(count))
    return f"int f(int a, int b, int *p) {{ {conditions} return a + b; }}"


def _many_functions(count):
    return "\n".join(SMALL_FUNCTION.format(n=n) for n in range(count))


def _row(table, label, program, count, target, pass_name):
    path, usages = table.path.with_name("growth.mir"), []
    for size in (count, 10 * count):
        clang = "clang-22", "-O1", *f"--target={target}".split(), "-S", "-emit-llvm", "-xc", "-", "-o", "-"
        module = subprocess.check_output(clang, input=program(size).encode())
        subprocess.run([LLC, f"-stop-before={pass_name}", "-o", path], input=module, check=True)
        usages.append(run(*MIRLS, "explain", path))
    small, large = usages
    ratios = large.cpu_seconds / small.cpu_seconds, large.megabytes / small.megabytes
    table.row(f"  {label}, {large.cpu_seconds:.1f} s", "{:.1f}, {:.1f}".format(*ratios), max(ratios), 12)


def rows(table):
    print("\nTen times the size: the CPU time and memory of mirls explain with what-ifs")
    _row(table, "1,000 small functions", _many_functions, 100, CORTEX_M4, "if-converter")
    for target, (pass_name, count) in BEFORE_ALLOCATION.items():
        _row(table, f"before allocation, {target.split()[0]}", _one_function, count, target, pass_name)
    for target in AFTER_ALLOCATION:
        _row(table, f"after allocation, {target.split()[0]}", _one_function, 150, target, "if-converter")
