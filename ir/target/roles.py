"""What operands and some registers are for, which LLVM's tables do not say."""

from . import instrs, mcid
from .backend import Backend
from .conditions import condition_index
from .instrs import InstrDesc, OperandInfo

ADDRESS_PARTS = ("base", "scale", "index", "displacement", "segment")
"""The operands of an x86 address."""


def mode_name(backend: Backend) -> str:
    """Of the hardware mode that `OperandInfo.mode_reg_class` holds for, where it has a name."""
    return "64-bit" if backend.name == "X86" else ""


def veneer_scratch(backend: Backend) -> tuple[str, ...]:
    """The registers that LLVM lets a linker overwrite between a call and its callee."""
    return ("$r12",) if backend.name == "ARM" else ()


def class_of(info: OperandInfo) -> str | None:
    return info.reg_class or info.mode_reg_class


def role_of(backend: Backend, desc: InstrDesc, index: int) -> str:
    info = desc.operands[index]
    if info.is_optional_def:
        return "optional-def"
    if index < desc.num_defs:
        return "def"
    if index == condition_index(backend, desc):
        return "condition"
    if info.is_predicate:
        return "predicate"
    if backend.name == "X86" and (part := _x86_address_part(desc, index)):
        return part
    if info.type == instrs.OPERAND_MEMORY:
        return "address"
    if info.type == instrs.OPERAND_PCREL:
        return "target"
    if class_of(info) or info.type == instrs.OPERAND_REGISTER or type_index(info) is not None:
        return "use"
    vague = info.type == instrs.OPERAND_UNKNOWN and desc.flags & (mcid.PSEUDO | mcid.BRANCH | mcid.CALL)
    return "operand" if vague else "imm"


def type_index(info: OperandInfo) -> int | None:
    generic = instrs.OPERAND_FIRST_GENERIC <= info.type <= instrs.OPERAND_LAST_GENERIC
    return info.type - instrs.OPERAND_FIRST_GENERIC if generic else None


def _x86_address_part(desc: InstrDesc, index: int) -> str | None:
    for start in range(max(index - 4, 0), min(index, len(desc.operands) - 5) + 1):
        base, scale, offset, displacement, segment = map(class_of, desc.operands[start : start + 5])
        if base and offset and not scale and not displacement and segment == "segment_reg":
            return ADDRESS_PARTS[index - start]
    return None
