"""How many cycles an ARM instruction takes, as the if-converter counts them."""

import re

from ....ir.model import memory
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import DEAD, DEF, Kind
from ....ir.target import mcid
from ....ir.target.arm_variants import LSL, MAX_WORDS, Instance, RegisterOffset, variant_latency
from ....ir.target.subtarget import Subtarget
from ...hooks.target import Latency

_COPY_LIKE = {"COPY", "SUBREG_TO_REG", "INSERT_SUBREG", "REG_SEQUENCE", "IMPLICIT_DEF"}
_ARM_INDEXED_LOADS = {"LDRrs", "LDRBrs"}
_THUMB_INDEXED_LOADS = {"t2LDRs", "t2LDRBs", "t2LDRHs", "t2LDRSHs"}
_OFFSET_OPERAND = 3
# The processor families on which a cheap index saves a cycle.
_FAST_WORD_INDEX = frozenset({"a7", "a8", "a9", "a15", "krait"})
# NEON loads that take one more cycle unless the address is aligned to 8 bytes.
_ALIGNMENT_SENSITIVE = re.compile(
    r"""VLD(
          (1q\d+ | 1d64[TQ] | 2[dq]\d+ | 1DUPq\d+ | 2DUPd\d+) (wb_fixed|wb_register)?
        | ([34]d\d+ | 4DUPd\d+ | 1LNd\d+ | [24]LN[dq]\d+) (_UPD)?
        | [34]q\d+_UPD
    )""",
    re.VERBOSE,
)


def latency(mi: MachineInstr, subtarget: Subtarget) -> Latency:
    """Mirrors `TargetSchedModel::computeInstrLatency(&MI, false)`."""
    model = subtarget.sched
    if mi.opcode == "BUNDLE":
        members = [_by_itinerary(member, subtarget) for member in mi.bundled if member.opcode != "t2IT"]
        return Latency(sum(m.cycles for m in members), all(m.exact for m in members))
    if model.itineraries or not model.classes:
        return _by_itinerary(mi, subtarget)
    sched_class = model.classes[mi.desc.sched_class]
    if sched_class.variant:
        return Latency(*variant_latency(_instance(mi), model))
    if sched_class.valid:
        return Latency(sched_class.latency)
    if mi.is_transient:
        return Latency(0)
    return Latency(model.load_latency if mi.has(mcid.MAY_LOAD) else 1)


def _instance(mi: MachineInstr) -> Instance:
    operands = tuple(op.value if op.kind is Kind.IMMEDIATE else op.reg or None for op in mi.operands)
    sets_flags = any(op.reg == "$cpsr" and op.flags & (DEF | DEAD) == DEF for op in mi.operands)
    sizes = [size for size in map(memory.size_in_bytes, mi.memory) if size is not None]
    words = min(sum(sizes) // 4, MAX_WORDS) if len(sizes) == len(mi.memory) else -1
    return Instance(mi.desc, operands, sets_flags, words)


def _by_itinerary(mi: MachineInstr, subtarget: Subtarget) -> Latency:
    """Mirrors `ARMBaseInstrInfo::getInstrLatency`, which also serves CPUs without any model."""
    if mi.opcode in _COPY_LIKE:
        return Latency(1)
    cycles = 1
    if itineraries := subtarget.sched.itineraries:
        itinerary = itineraries[mi.desc.sched_class]
        if itinerary.micro_ops < 0:
            # LLVM has no rule for the system forms, which no compiler emits.
            return Latency(_list_micro_ops(mi, subtarget), exact=not mi.opcode.startswith("sys"))
        cycles = itinerary.stage_latency
    if subtarget.has("vldn-align") and _ALIGNMENT_SENSITIVE.fullmatch(mi.opcode):
        return Latency(cycles + (not _is_doubleword_aligned(mi)))
    if cycles > 1 and _has_cheap_index(mi) and subtarget.features & _FAST_WORD_INDEX:
        return Latency(cycles - 1)
    return Latency(cycles)


def _is_doubleword_aligned(mi: MachineInstr) -> bool:
    return len(mi.memory) == 1 and memory.alignment(mi.memory[0]) >= 8


def _list_micro_ops(mi: MachineInstr, subtarget: Subtarget) -> int:
    """A load or store of a register list takes a cycle for each micro-op."""
    if mi.opcode in ("VLDMQIA", "VSTMQIA"):
        return 2
    # Implicit operands count as registers, and for VFP the first register does not.
    registers = len(mi.operands) - len(mi.desc.operands) + 1
    if mi.opcode.startswith("V"):
        return registers // 2 + 1
    if subtarget.has("a9"):
        return registers // 2 + (registers % 2 == 1 or not _is_doubleword_aligned(mi))
    if subtarget.has("a7") or subtarget.has("a8"):
        return max((registers + 1) // 2, 2)
    return registers


def _has_cheap_index(mi: MachineInstr) -> bool:
    """Whether it loads from `[rn, rm]` or `[rn, rm, lsl #2]`."""
    imm = mi.operands[_OFFSET_OPERAND].value if len(mi.operands) > _OFFSET_OPERAND else 0
    if mi.opcode in _ARM_INDEXED_LOADS:
        offset = RegisterOffset.decode(imm)
        return offset.amount == 0 or (offset.shift, offset.amount) == (LSL, 2)
    return mi.opcode in _THUMB_INDEXED_LOADS and imm in (0, 2)
