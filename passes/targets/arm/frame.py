"""The registers that a function's frame and calling convention set aside."""

from collections.abc import Iterator

from ....ir.model.function import MachineFunction
from ....ir.target.subtarget import Subtarget

_STACK_ALIGNMENT = 8


def _number(function: MachineFunction, key: str) -> int:
    text = function.header.text("frameInfo", key)
    return int(text) if text.isdecimal() else 0


def reserved_by(function: MachineFunction, subtarget: Subtarget) -> Iterator[str]:
    """The registers that this function reserves, beyond those that every function does."""
    header, triple, thumb = function.header, subtarget.triple, subtarget.has("thumb-mode")
    dynamic = any(slot.get("type") == "variable-sized" for slot in header.records("stack"))
    realigned = _number(function, "maxAlignment") > _STACK_ALIGNMENT or function.ir.has("stackrealign")
    policy = function.ir.get("frame-pointer") or "none"
    wanted = policy != "none" and (policy != "non-leaf-no-reserve" or header.flag("frameInfo", "hasCalls"))
    if wanted or dynamic or realigned or header.flag("frameInfo", "isFrameAddressTaken"):
        low = triple.is_darwin or (thumb and not triple.is_windows and not subtarget.has("aapcs-frame-chain"))
        yield "$r7" if low else "$r11"
    if dynamic and (realigned or (thumb and _number(function, "localFrameSize") >= 128)):
        yield "$r6"
    if subtarget.has("reserve-r9") or (triple.is_macho and not subtarget.has("v6")):
        yield "$r9"
    if not subtarget.has("d32"):
        yield from (f"$d{n}" for n in range(16, 32))


def callee_saved(function: MachineFunction, subtarget: Subtarget) -> list[str]:
    if function.ir.has("ghccc"):
        return []
    core = [f"$r{n}" for n in range(4, 12) if n != 9 or not subtarget.triple.is_darwin]
    return ["$lr", *core, *(f"$d{n}" for n in range(8, 16))]
