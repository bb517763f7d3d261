"""Where LLVM's latencies are recorded, and how to read their instructions."""

from pathlib import Path

from mirls.ir.model.instr import make_instr
from mirls.ir.syntax.parser import parse_line
from mirls.ir.syntax.statements import Instruction
from mirls.ir.target.backend import backend_for

RECORDING = Path(__file__).with_name("latency.json.xz")
TRIPLE = "armv7a-none-eabi"
ARM = backend_for(TRIPLE)


def parse(text):
    """The instruction on a line, or None if it holds something else."""
    found = next(iter(parse_line(text).statements), None)
    if not isinstance(found, Instruction) or not (desc := ARM.instr(found.opcode)):
        return None
    return make_instr(desc, found.operands, found.flags, found.memory, text=text)
