"""Counts the conditional jumps of each function: in a build's binary, and in the code that mirls judges."""

import re
import subprocess
from collections import Counter

from mirls.server.toolchain.control import Control
from tests.support.tools import require

_SUFFIX = re.compile(r"\.llvm\.\d+|\.copy\d+$|\.\d+$|\.\w+\.(?:c|cc|cpp)$")


def _by_symbol(pairs):
    """Copies of one function, and static functions of one name, are listed together."""
    found = {}
    for name, jumps in pairs:
        found.setdefault(_SUFFIX.sub("", name), Counter())[jumps] += 1
    return found


def jumps_in_binary(path):
    """For x86-64."""
    words = [require("llvm-objdump-22"), "-d", "--no-show-raw-insn", path]
    parts = re.split(r"(?m)^[0-9a-f]+ <(.*)>:$", subprocess.check_output(words, text=True))
    return _by_symbol(zip(parts[1::2], (len(re.findall(r"\tj(?!mp)", p)) for p in parts[2::2]), strict=True))


def jumps_in_trace(tracer):
    """For x86-64, from the final MIR."""
    code = tracer.compiles(Control()).code
    opcodes = {name: [mi.opcode for mi in code.machine(name).instrs] for name in code.texts}
    return _by_symbol(
        (n, sum(o.startswith("JCC") or o.endswith("_CC") for o in own)) for n, own in opcodes.items()
    )
