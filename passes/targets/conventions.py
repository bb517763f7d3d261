"""What AArch64 and X86 share in telling which registers a function reserves and saves."""

from ...ir.model.function import MachineFunction
from ...ir.target.registers import RegisterInfo
from .frames import has_dynamic_stack, keeps_frame_pointer, realigns_stack


def reserves_frame_pointer(function: MachineFunction, stack_alignment: int) -> bool:
    header = function.header
    if keeps_frame_pointer(function) or function.ir.get("frame-pointer") in ("non-leaf", "reserved"):
        return True
    if any(header.flag("frameInfo", key) for key in ("isFrameAddressTaken", "hasStackMap", "hasPatchPoint")):
        return True
    return (
        header.flag("hasEHFunclets")
        or has_dynamic_stack(function)
        or realigns_stack(function, stack_alignment)
    )


def widest_preserved(registers: RegisterInfo, mask: str, *classes: str) -> list[str]:
    """A mask also lists the parts of the saved registers, and tuples of them."""
    preserved = registers.preserved(mask) or frozenset()
    found = {reg: None for name in classes for reg in registers.classes[name].members if reg in preserved}
    return [reg for reg in found if not any(wide in found for wide in registers.super_regs(reg))]
