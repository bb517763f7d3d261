"""The proof on random graphs for Hexagon, PowerPC and SystemZ, which run under qemu."""

import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from mirls.ir.text.printer import print_function
from mirls.passes.transforms.ifcvt import IfConverter
from mirls.passes.transforms.ifcvt.mend import mend_operands
from tests.agreement.corpus import CLANG, output_of
from tests.support.llc import LLC, LlcError, llc_bytes, snapshot_of

from . import graph_proof
from .arm import module
from .dialect_graphs import random_function
from .dialects import HEXAGON, POWERPC, SYSTEMZ, Dialect
from .emulator import LINKER

_INPUTS, _HASH_SIZE = 20, 4
# Of processor time, so that a busy machine changes nothing.
_SECONDS = 2
# llc loses the negation of `J2_jumpfpt` when it makes a new-value jump of it.
_FINISH = ("-start-after=if-converter", "-enable-machine-outliner=never", "-disable-nvjump", "-filetype=obj")


class Variant(NamedTuple):
    dialect: Dialect
    triple: str
    cpu: str
    qemu: str
    options: tuple[str, ...] = ()

    @property
    def arguments(self):
        return [f"-mtriple={self.triple}", f"-mcpu={self.cpu}", *self.options]

    @property
    def tools(self):
        return (LLC, CLANG, LINKER, self.qemu)

    def __str__(self):
        return " ".join((self.cpu, *self.options))


VARIANTS = [
    Variant(HEXAGON, "hexagon-linux-musl", "hexagonv67", "qemu-hexagon"),
    Variant(POWERPC, "powerpc64le-linux-gnu", "pwr8", "qemu-ppc64le"),
    Variant(SYSTEMZ, "s390x-linux-gnu", "z13", "qemu-s390x"),
    Variant(HEXAGON, "hexagon-linux-musl", "hexagonv60", "qemu-hexagon", ("-hexagon-pred-calls",)),
    Variant(POWERPC, "powerpc64le-linux-gnu", "pwr9", "qemu-ppc64le"),
    Variant(SYSTEMZ, "s390x-linux-gnu", "z10", "qemu-s390x"),
]


def _run(text, variant, names):
    """Each function's hashes. A crash or an endless loop counts as llc's refusal does."""
    code = llc_bytes(text, [*variant.arguments, *_FINISH])
    cpu = f"-m{'arch' if variant.dialect is SYSTEMZ else 'cpu'}={variant.cpu}"
    macros = [f"-DFUNCTIONS={','.join(names)}", f"-DINPUTS={_INPUTS}"]
    compiler = [CLANG, f"--target={variant.triple}", cpu, "-O1", "-ffreestanding", "-fno-pic", *macros]
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "f.o").write_bytes(code)
        output_of(*compiler, "-c", Path(__file__).with_name("driver.c"), cwd=scratch)
        output_of(LINKER, "driver.o", "f.o", "-o", "f", cwd=scratch)
        limited = ["prlimit", f"--cpu={_SECONDS}", "--core=0", variant.qemu, "./f"]
        run = subprocess.run(limited, cwd=scratch, capture_output=True, check=False)
    if run.returncode:
        raise LlcError(f"error: the program ends with status {run.returncode}")
    hashes = iter(run.stdout[at : at + _HASH_SIZE] for at in range(0, len(run.stdout), _HASH_SIZE))
    return {name: [next(hashes) for _ in range(_INPUTS)] for name in names}


class Batch(graph_proof.Batch):
    @classmethod
    def numbered(cls, number):
        variant = VARIANTS[number % len(VARIANTS)]
        seeds = range(number * graph_proof.BATCH, (number + 1) * graph_proof.BATCH)
        return cls(variant, [random_function(seed, variant.dialect) for seed in seeds])

    def readable(self, converted):
        """llc cannot read back all that its pass writes, so these get the operands that edits get."""
        for function in converted:
            (analysis,) = snapshot_of(module([self._original(function)]), self.variant.arguments).functions()
            context = analysis.context()
            IfConverter().run(context.function, context)
            mend_operands(context.function)
            lines = print_function(analysis.section, analysis.function, context.function)
            yield function._replace(document="".join(lines))

    def _original(self, function):
        return next(original for original in self.functions if original.name == function.name)

    def _behaviour(self, generated):
        if not (runnable := [function for function in generated if function.results]):
            return

        def run(text):
            return _run(text, self.variant, [f.name for f in runnable if f"@{f.name}(" in text])

        for function, result in graph_proof._in_modules(runnable, run):
            yield function, result if isinstance(result, LlcError) else result[function.name]


def prove(number):
    batch = Batch.numbered(number)
    batch.report.llc_bugs += batch.miscompiled(batch.readable(batch.agreeing_with_llc()), "the pass")
    batch.run_forced()
    return batch.report
