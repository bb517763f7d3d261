"""csmith programs must print the same checksum under qemu before and after `mirls opt`."""

import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.agreement.corpus import CLANG, CSMITH_HEADERS, csmith, output_of
from tests.support.llc import LLC, LlcError, llc, llc_bytes, mirls_opt
from tests.support.mirtext import functions

from .graph_proof import Report

# Of processor time, so that a busy machine changes nothing. The converted program gets ten times as much.
_SECONDS = 1


def _repair_arm(text):
    """llc writes add-with-carry without an operand that it demands on reading."""
    lacking = r"(= (?:t2)?(?:ADC|SBC|RSC)r(?!.*implicit-def (?:dead )?\$cpsr).*implicit (?:killed )?\$cpsr)"
    return re.sub(lacking, r"\1, implicit-def $cpsr", text)


class Target(NamedTuple):
    name: str
    clang: str
    qemu: str
    libc: str
    """A file of the C library to link with."""
    pass_name: str = "if-converter"
    llc: str = ""
    repair: Callable[[str], str] = str

    @property
    def tools(self):
        return (LLC, CLANG, "ld.lld-22", "csmith", self.qemu)


def _arm(mode, cpu, level):
    flags = f"--target=armv7a-linux-gnueabihf -m{mode} -mcpu={cpu} {level}"
    return Target(
        f"{mode}-{cpu}", flags, "qemu-arm", "/usr/arm-linux-gnueabihf/lib/libc.a", repair=_repair_arm
    )


TARGETS = [
    _arm("thumb", "cortex-a8", "-O2"),
    _arm("arm", "cortex-a9", "-O2"),
    _arm("thumb", "cortex-a15", "-Os"),
    _arm("arm", "swift", "-O2"),
]


class Program:
    def __init__(self, seed, target):
        self.target, self.title = target, f"csmith --seed {seed} ({target.name})"
        # With the middle end, almost nothing would be left to convert.
        flags = [*target.clang.split(), "-Xclang", "-disable-llvm-passes", "-w", f"-I{CSMITH_HEADERS}"]
        source = csmith(seed, "--max-funcs", "4")
        ir = output_of(CLANG, *flags, "-S", "-emit-llvm", "-xc", "-", "-o", "-", stdin=source)
        stop = f"-stop-before={target.pass_name}"
        self.before = target.repair(llc(ir, [*target.llc.split(), stop], language="ir"))

    def converted(self):
        return mirls_opt(self.before, [*self.target.llc.split(), f"-run-pass={self.target.pass_name}"])

    def run(self, text, seconds):
        """The exit status and the output."""
        target = self.target
        code = llc_bytes(text, [*target.llc.split(), f"-start-after={target.pass_name}", "-filetype=obj"])
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "p.o").write_bytes(code)
            output_of(
                CLANG, *target.clang.split(), "-w", "-static", "-fuse-ld=lld", "p.o", "-o", "p", cwd=scratch
            )
            limited = ["prlimit", f"--cpu={seconds}", "--core=0", target.qemu, "./p"]
            run = subprocess.run(limited, cwd=scratch, capture_output=True, text=True, check=False)
        return run.returncode, run.stdout

    def prove(self, after):
        try:
            expected = self.run(self.before, _SECONDS)
        except LlcError:
            return Report(Counter({"programs left out: llc cannot read its own output": 1}))
        if expected[0]:
            return Report(Counter({"programs left out: they do not end": 1}))
        try:
            actual = self.run(after, 10 * _SECONDS)
        except LlcError as error:
            return Report(failures=[f"{self.title}: llc refuses the result: {error}"])
        if actual != expected:
            return Report(failures=[f"{self.title}: gave {actual}, not {expected}"])
        old, new = functions(self.before), functions(after)
        changed = sum(old[name].code() != new[name].code() for name in old)
        return Report(Counter({"programs with the same checksum": 1, "functions changed in them": changed}))


def prove(seed):
    program = Program(seed, TARGETS[seed % len(TARGETS)])
    return program.prove(program.converted())
