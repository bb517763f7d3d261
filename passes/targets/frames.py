"""What a function's header says about its stack frame, from which targets tell what is reserved."""

from ...ir.model.function import MachineFunction


def has_dynamic_stack(function: MachineFunction) -> bool:
    return any(slot.get("type") == "variable-sized" for slot in function.header.records("stack"))


def keeps_frame_pointer(function: MachineFunction) -> bool:
    """As TargetOptions::DisableFramePointerElim."""
    policy = function.ir.get("frame-pointer") or "none"
    return policy == "all" or (
        policy.startswith("non-leaf") and function.header.flag("frameInfo", "hasCalls")
    )


def realigns_stack(function: MachineFunction, stack_alignment: int) -> bool:
    text = function.header.text("frameInfo", "maxAlignment")
    asked = function.ir.has("stackrealign") or function.ir.has("alignstack")
    needed = text.isdecimal() and int(text) > stack_alignment
    return (asked or needed) and not function.ir.has("no-realign-stack")
