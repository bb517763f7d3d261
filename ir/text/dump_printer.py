"""A function in the form of llc's `-print-after-all`."""

import re
from collections.abc import Iterator, Mapping

from ..model import probability
from ..model.function import Block, MachineFunction
from ..model.instr import MachineInstr
from .printer import spell_label, spell_live_in, with_block_numbers

_PROPERTIES = {
    "IsSSA": "isSSA",
    "NoPHIs": "noPhis",
    "TracksLiveness": "tracksRegLiveness",
    "NoVRegs": "noVRegs",
    "FailedISel": "failedISel",
    "Legalized": "legalized",
    "RegBankSelected": "regBankSelected",
    "Selected": "selected",
    "TracksDebugUserValues": "tracksDebugUserValues",
}
_OPERAND_COMMENT = re.compile(r'("[^"]*")| /\*.*?\*/')


def dump(function: MachineFunction) -> str:
    header = function.header
    inferred = {"IsSSA": function.is_ssa, "NoVRegs": not function.has_virtual_registers}
    inferred["NoPHIs"] = not any(
        mi.opcode.endswith("PHI") and not mi.is_debug for b in function for mi in b.instrs
    )
    properties = [name for name, key in _PROPERTIES.items() if inferred.get(name, header.flag(key))]
    lines = [f"# Machine code for function {function.name}: {', '.join(properties)}"]
    if arguments := header.records("liveins"):
        spelled = (" in ".join(filter(None, (a.get("reg"), a.get("virtual-reg")))) for a in arguments)
        lines.append(f"Function Live Ins: {', '.join(spelled)}")
    numbers = {block.id: block.number for block in function}
    for block in function:
        lines += ["", *_block(block, numbers)]
    return "\n".join([*lines, "", f"# End machine code for function {function.name}.", "", ""])


def _block(block: Block, numbers: Mapping[int, int]) -> Iterator[str]:
    yield spell_label(block, block.number)
    if block.preds:
        yield "; predecessors: " + ", ".join(f"%bb.{pred.number}" for pred in block.preds)
    if edges := list(zip(block.succs, probability.resolve(block.probs), strict=True)):
        exact = ", ".join(f"%bb.{succ.number}(0x{p:08x})" for succ, p in edges)
        rounded = ", ".join(f"%bb.{succ.number}({p / probability.ONE:.2%})" for succ, p in edges)
        yield f"  successors: {exact}; {rounded}"
    if block.live_ins:
        yield "  liveins: " + ", ".join(map(spell_live_in, block.live_ins))
    for mi in block.instrs:
        yield f"  {_instr(mi, numbers)}" + " {" * bool(mi.bundled)
        if mi.bundled:
            yield from (f"    {_instr(member, numbers)}" for member in mi.bundled)
            yield "  }"


def _instr(mi: MachineInstr, numbers: Mapping[int, int]) -> str:
    return _OPERAND_COMMENT.sub(r"\1", str(with_block_numbers(mi, numbers)))
