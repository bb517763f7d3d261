"""What the tests of both editors share."""

import os
import re
import shutil
import sys
import sysconfig
import time
from pathlib import Path

from tests.support.tools import missing, require

ROOT = Path(__file__).resolve().parents[2]
STEER = ROOT / "examples" / "steer.mir"
SCALE = ROOT / "examples" / "scale.ll"
KEPT_BR = SCALE.read_text().partition("br i1")[0].count("\n") + 1
TWICE = Path(__file__).with_name("twice.mir")
TWO_EXITS = ROOT / "tests" / "passes" / "validation" / "two-exits.mir"
"""llc 19 miscompiles it."""
PATIENCE = int(os.environ.get("MIRLS_PATIENCE", "120"))
"""Seconds. Only a failing test waits this long."""

DUMP = "".join(
    f"""\
# *** IR Dump After {title} ***:
# Machine code for function one: NoPHIs, TracksLiveness, NoVRegs

bb.0:
  $r0 = {opcode} 1, 14, $noreg, $noreg
  tBX_RET 14, $noreg, implicit $r0

# End machine code for function one.

"""
    for title, opcode in [
        ("Tail Duplication (tailduplication)", "t2MOVi"),
        ("If Converter (if-converter)", "t2MVNi"),
    ]
)
CLANG_DUMP = "; *** IR Dump After SimplifyCFGPass on one ***\ndefine void @one() {\n  ret void\n}\n" + DUMP
LONG = TWICE.read_text().replace("    t2CMPri $r2", "    tHINT 0, 14, $noreg\n" * 150 + "    t2CMPri $r2")
"""Its two branches do not fit on one screen."""
CALLS = """\
# RUN: llc -mtriple=thumbv7em-none-eabi -run-pass=none %s -o -
--- |
  define void @leaf() { ret void }
  define void @trunk() { ret void }
...
---
name: leaf
body: |
  bb.0:
    tBX_RET 14, $noreg
...
---
name: trunk
body: |
  bb.0:
    tBL 14, $noreg, @leaf, csr_aapcs, implicit-def $lr, implicit $sp
    tBX_RET 14, $noreg
...
"""
TWO_FUNCTIONS = """\
void above(int *p, int limit, int *q) {
  if (*p > limit) *p = limit;
  *q = 1; }
void same(int *p, int limit, int *q) {
  if (*p == limit) *p = 7;
  *q = 2; }
"""
C_SOURCE = "int clamp(int *p, int limit) { if (*p > limit) *p = limit; return 1; }\n"
C_FLAGS = "--target=thumbv7em-none-eabi -mcpu=cortex-m4 -O2"


def line_of(text, after=""):
    """In the example, counting from 1."""
    source = STEER.read_text()
    return source.count("\n", 0, source.index(text, source.index(after))) + 1


def until(probe, describe=lambda: ""):
    """The probe's first true result."""
    deadline = time.monotonic() + PATIENCE
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still not so:\n{describe()}"
        time.sleep(0.05)
    return result


def find_program(name):
    """`MIRLS_NVIM` and the like name a program that is kept off PATH."""
    variable = "MIRLS_" + re.sub(r"\W", "_", name).upper()
    found = shutil.which(os.environ.get(variable, name))
    return found or missing(f"{name} is not installed: put it on PATH, or in {variable}")


def environment(home):
    """With this Python's mirls first on PATH, and neither the user's configuration nor their shell."""
    folders = {f"XDG_{kind}_HOME": str(home / kind.lower()) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    return {**os.environ, **folders, "PATH": path, "SHELL": "/bin/sh"}


def path_without_mirls(home):
    """PATH, with this Python for `python3` and without any folder that holds mirls."""
    (home / "python").mkdir(exist_ok=True)
    script(home / "python" / "python3", f'exec "{Path(sys.executable).resolve()}" "$@"')
    others = [folder for folder in os.get_exec_path() if not Path(folder, "mirls").is_file()]
    return os.pathsep.join([str(home / "python"), *others])


def script(path, command):
    path.write_text(f"#!/bin/sh\n{command}\n")
    path.chmod(0o755)
    return str(path)


def disagreeing_llc(folder):
    """One that never converts."""
    return script(folder / "llc", f'exec {require("llc-22")} -ifcvt-limit=0 "$@"')
