"""Random C must come out of early-ifcvt and the targets' own passes as from llc, and compute the same."""

import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from mirls.ir.text.printer import print_function
from tests.agreement import remarks
from tests.agreement.corpus import CLANG, OPT, output_of
from tests.agreement.score import score
from tests.support.llc import LLC, LlcError, llc, llc_bytes, mirls_opt, snapshot_of

from .emulator import LINKER
from .graph_proof import Report
from .select_programs import CHAINS, PRELUDE, RETURNS, SELECTS, STORES, Grammar, random_function

BATCH = 25
_HASH_SIZE = 8
# Of processor time, so that a busy machine changes nothing.
_SECONDS = 5
# The linker knows nothing of Hexagon's small data.
_FINISH = ("-x86-cmov-converter=false", "-hexagon-small-data-threshold=0", "-filetype=obj")
_CMOV_CONVERSION = "x86-cmov-conversion"


class Variant(NamedTuple):
    arch: str
    clang: str
    llc: str = ""
    pass_name: str = "early-ifcvt"
    grammar: Grammar = SELECTS
    middle_end: str = "sroa"
    """What opt runs in place of clang's own passes, which would make the selects themselves."""

    @property
    def qemu(self):
        return f"qemu-{self.arch.replace('powerpc', 'ppc')}"

    @property
    def tools(self):
        return (LLC, CLANG, OPT, LINKER, self.qemu)

    @property
    def compiler(self):
        target = f"--target={self.arch}-linux-{'musl' if self.arch == 'hexagon' else 'gnu'}"
        return [
            CLANG,
            target,
            "-O2",
            *self.clang.split(),
            "-w",
            "-ffreestanding",
            "-fno-pic",
            "-fno-vectorize",
        ]


# None has -g on X86, where llc can run out of memory on the debug values of MIR that it reads back.
VARIANTS = [
    Variant("aarch64", "-mcpu=cortex-a72"),
    Variant("x86_64", "-mtune=znver3", "-x86-early-ifcvt"),
    Variant("x86_64", "-mtune=haswell -fno-unroll-loops", pass_name=_CMOV_CONVERSION),
    Variant("powerpc64le", "-mcpu=pwr8"),
    Variant("s390x", "-march=z13"),
    Variant("aarch64", "-mtune=neoverse-v2 -g"),
    Variant("aarch64", "-mcpu=cortex-a55", "-stress-early-ifcvt"),
    Variant("x86_64", "-mtune=atom", "-x86-early-ifcvt"),
    Variant("x86_64", "-mtune=btver2", "-x86-cmov-converter-threshold=1", _CMOV_CONVERSION),
    Variant("x86_64", "", "-x86-cmov-converter-force-all", _CMOV_CONVERSION),
    Variant("s390x", "-march=z196"),
    Variant("aarch64", "-mcpu=cortex-a76", "-aarch64-stress-ccmp", "aarch64-ccmp", CHAINS),
    Variant("hexagon", "-mcpu=hexagonv67", "", "hexagon-early-if", STORES),
    Variant("powerpc64le", "-mcpu=pwr9", "-ifcvt-limit=0", "ppc-early-ret", RETURNS, ""),
    Variant("aarch64", "-mtune=apple-m1 -g", "", "aarch64-ccmp", CHAINS),
    Variant("aarch64", "-mcpu=cortex-a53 -Oz", "", "aarch64-ccmp", CHAINS, "sroa,early-cse"),
    Variant("hexagon", "-mcpu=hexagonv60 -g", "-eif-limit=12", "hexagon-early-if", STORES, ""),
    Variant("powerpc64le", "-mcpu=pwr8", "", "ppc-early-ret", RETURNS),
]


class Batch:
    """Functions with consecutive seeds, under the variant whose turn it is."""

    def __init__(self, number):
        self.variant = variant = VARIANTS[number % len(VARIANTS)]
        self.title, self.flags = f"batch {number}", variant.llc.split()
        seeds = range(number * BATCH, (number + 1) * BATCH)
        self.names = [f"f{seed}" for seed in seeds]
        program = PRELUDE + "".join(random_function(seed, variant.grammar) for seed in seeds)
        command = [*variant.compiler, "-S", "-emit-llvm", "-xc", "-", "-o", "-"]
        if variant.pass_name == _CMOV_CONVERSION or not variant.middle_end:
            self.ir = output_of(*command, stdin=program)
        else:
            raw = output_of(*command, "-Xclang", "-disable-llvm-passes", stdin=program)
            self.ir = output_of(OPT, f"-passes={variant.middle_end}", "-S", stdin=raw)
        self.before = llc(self.ir, [*self.flags, f"-stop-before={variant.pass_name}"], "ir")

    def converted(self):
        return mirls_opt(self.before, [*self.flags, f"-run-pass={self.variant.pass_name}"])

    def forced(self):
        """The text after every conversion that the editor would make on request, and their number."""
        snapshot = snapshot_of(self.before, [*self.flags, f"-run-pass={self.variant.pass_name}"])
        edited, count = {}, 0
        for analysis in snapshot.functions():
            (pass_,), context = analysis.pipeline.passes, analysis.context()
            for line in reversed(pass_.subjects(analysis.function)):
                pass_.convert_only([line], context, force=True)
                context.analyses.invalidate()
            count += len(context.record.conversions)
            edited[analysis.section] = print_function(analysis.section, analysis.function, context.function)
        return "".join("".join(edited.get(s, s.lines)) for s in snapshot.document.sections), count

    def hashes(self, text):
        """Of each function's results. llc verifies the text as it reads it."""
        variant = self.variant
        if variant.arch == "powerpc64le":
            # On reading, llc forgets that it had reserved the TOC pointer.
            text = re.sub(r"(toc\w*|implicit) \$x2\b", r"\1 undef $x2", text)
            # And it wants an operand on conditional returns that it did not write.
            text = re.sub(r"(\bB\w+LRn? [^\n]*?)implicit \$lr8", r"\1implicit $lr, implicit $lr8", text)
        # qemu picks its Hexagon by the object file's header, which follows -mcpu.
        cpu = re.findall(r"-mcpu=hexagon\w+", variant.clang)
        code = llc_bytes(text, [f"-start-after={variant.pass_name}", *cpu, *_FINISH])
        driver = Path(__file__).with_name("select_driver.c")
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "f.o").write_bytes(code)
            output_of(*variant.compiler, f"-DFUNCTIONS={','.join(self.names)}", "-c", driver, cwd=scratch)
            output_of(LINKER, "select_driver.o", "f.o", "-o", "f", cwd=scratch)
            limited = ["prlimit", f"--cpu={_SECONDS}", "--core=0", variant.qemu, "./f"]
            output = subprocess.run(limited, cwd=scratch, capture_output=True, check=True).stdout
        assert len(output) == _HASH_SIZE * len(self.names)
        return [output[at : at + _HASH_SIZE] for at in range(0, len(output), _HASH_SIZE)]

    def agreement(self, converted):
        name = self.variant.pass_name
        after, theirs = remarks.by_llc(self.ir, [*self.flags, f"-stop-after={name}"], "ir")
        scored = score(self.title, self.before, after, converted)
        report = Report(
            Counter({f"functions that {name} changes": scored.counts["changed"]}), scored.differences
        )
        if name == remarks.PASS:
            counts = remarks.compare(theirs, remarks.by_mirls(self.before, self.flags))
            report.counts["remarks with llc's figures"] = counts["agree"]
            report.failures += [f"{self.title}: {counts}"] * (counts["agree"] < counts["remarks"])
        return report

    def behaviour(self, expected, text, what):
        try:
            actual = self.hashes(text)
        except (LlcError, subprocess.CalledProcessError) as error:
            return Report(failures=[f"{self.title}, after {what}: {error}"])
        wrong = [name for name, old, new in zip(self.names, expected, actual, strict=True) if old != new]
        counts = Counter({f"functions that compute the same after {what}": len(self.names) - len(wrong)})
        return Report(
            counts, [f"{self.title}: {name} computes something else after {what}" for name in wrong]
        )


def prove(number):
    batch = Batch(number)
    converted, (forced, count), expected = batch.converted(), batch.forced(), batch.hashes(batch.before)
    report = Report(Counter({"forced conversions": count})) + batch.agreement(converted)
    return (
        report
        + batch.behaviour(expected, converted, "the pass")
        + batch.behaviour(expected, forced, "forcing")
    )
