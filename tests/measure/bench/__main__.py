"""Measures mirls against llc-22 and clang-22 on stb_image, in one run. Exits 1 if a target is missed."""

import argparse
import compileall
import re
import tempfile
from pathlib import Path

from tests.agreement.corpus import Configuration, Source, around_pass
from tests.support.mir import ROOT

from . import checks, extremes, growth, llvm_ir, traces
from .editing import Editing
from .table import Table

SOURCE = Source(
    "stb_image", str(traces.SOURCE), ("STB_IMAGE_IMPLEMENTATION", "STBI_NO_SIMD", "STBI_NO_THREAD_LOCALS")
)
CORTEX_M4 = Configuration("cortex-m4", "--target=thumbv7em-none-eabihf -mcpu=cortex-m4 -O2")
# llc cannot read its own add-with-carry without this operand.
CARRY = re.compile(r"(= (?:t2)?(?:ADC|SBC|RSC)r(?!.*implicit-def).*implicit (?:killed )?\$cpsr)")
ON_THE_FILE = ["typing", "start_up", "whole_file", "memory", "while_busy", "reopening"]
PARTS = [*ON_THE_FILE, "growth", "long_function", "scaling", "dump", "llvm_ir", "traces", "checks"]


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=...", description=__doc__)
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--edits", type=int, default=2000)
    parser.add_argument("--baseline", metavar="MIRLS", help="a command whose server must take no less memory")
    parser.add_argument("--earlier", metavar="MIRLS", help="the command of release dc9b377, for the dump")
    arguments = parser.parse_args()
    # As pip does on installing. A checkout has no bytecode where PYTHONDONTWRITEBYTECODE is set.
    for package in ("ir", "passes", "server"):
        compileall.compile_dir(ROOT / package, quiet=1)
    before, _ = around_pass(SOURCE, CORTEX_M4)
    with tempfile.TemporaryDirectory() as folder:
        table = Table(Path(folder, "stb_image.mir"))
        table.path.write_text(CARRY.sub(r"\1, implicit-def $cpsr", before.read_text()))
        editing = Editing(table, arguments.edits, arguments.baseline)
        for part in arguments.only:
            if part in ON_THE_FILE:
                getattr(editing, part)()
            elif part == "growth":
                growth.rows(table)
            elif part == "dump":
                extremes.dump(table, arguments.earlier)
            elif part == "llvm_ir":
                llvm_ir.typing(table, SOURCE)
            elif part in ("traces", "checks"):
                print("\nThe source file, against a plain compile")
                for row in (traces if part == "traces" else checks).rows():
                    table.row(*row)
            else:
                getattr(extremes, part)(table)
    return not table.met


raise SystemExit(main())
