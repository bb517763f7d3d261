"""What the two functions share, so that the same computation gives the same term in both."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...ir.model import memory
from ...ir.model.function import MachineFunction
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import NOREG, Kind
from ...ir.model.pointee import pointee
from ...ir.target import mcid
from .locations import Locations, touching
from .memory import AliasFacts
from .target import Target
from .terms import Operator, Terms


def instructions(function: MachineFunction) -> Iterator[MachineInstr]:
    bundles = (bundle for block in function for bundle in block.instrs)
    return (mi for bundle in bundles for mi in (bundle, *bundle.bundled) if not mi.is_debug)


def frame_slots(function: MachineFunction, unless: int = 0) -> set[str]:
    """The stack slots that operands name, ignoring instructions that have a property in `unless`."""
    operands = (op for mi in instructions(function) if not mi.has(unless) for op in mi.operands)
    return {slot_of(op.text) for op in operands if op.kind is Kind.FRAME_INDEX}


def slot_of(operand: str) -> str:
    """`%stack.2` of `%stack.2.name`."""
    return ".".join(operand.split(" ")[0].split(".")[:2])


class Vocabulary:
    def __init__(self, target: Target, functions: Sequence[MachineFunction], aliases: AliasFacts) -> None:
        """The input comes first."""
        self.target, self.terms = target, Terms()
        self.operators: dict[str, Operator] = {}
        registers, before = target.backend.registers, functions[0]
        named = {op.reg for function in functions for mi in instructions(function) for op in mi.operands}
        physical = {reg for reg in named if reg[:1] == "$" and reg != NOREG}
        physical |= {target.stack_pointer, *target.unnamed, *filter(None, [target.flags])}
        unobserved = {alias for reg in target.unobserved for alias in (reg, *registers.aliases(reg))}
        # Not pairs such as $r12_sp, which are reserved for the sake of one half.
        reserved = (
            reg
            for reg in (registers.reserved - unobserved) & physical
            if registers.reserved.issuperset(registers.sub_regs(reg))
        )
        saved = {
            str(slot["callee-saved-register"]): slot.get("callee-saved-restored") != "false"
            for key in ("stack", "fixedStack")
            for slot in before.header.records(key)
            if slot.get("callee-saved-register")
        }
        places = (place for function in functions for mi in instructions(function) for place in mi.memory)
        self.has_ordered_accesses = any(map(memory.is_ordered, set(places)))
        self.is_compiled = before.is_compiled and bool(before.ir.attributes)
        """Whether the input was compiled from a real function, whose IR makes promises that MIR omits."""
        # llc loses `nofpexcept` when it folds a load, so the attribute decides where there is one to go by.
        raising = (mi.has(mcid.MAY_RAISE_FP_EXCEPTION) for mi in instructions(before))
        self.is_strict = before.ir.has("strictfp") or (not self.is_compiled and any(raising))
        """Whether the rounding mode may change and floating-point exceptions are observed."""
        slots = [frame_slots(function) for function in functions]
        self.have_like_frames = bool(slots[0]) == bool(slots[1]) or not _has_prologue(functions[1])
        is_early = (before.has_virtual_registers or slots[0]) and not (saved or _has_prologue(before))
        self.unsaved = frozenset(registers.names) if is_early else _never_restored(before, target)
        """Registers whose values at a return do not matter, mostly because a prologue will save them."""
        restored = (reg for reg, is_restored in saved.items() if is_restored and reg not in unobserved)
        kept = {*target.callee_saved(), *restored} - self.unsaved
        for_callee, for_caller = touching(target, reserved, physical), touching(target, kept, physical)
        self.aliases = aliases._replace(spill_slots=_spill_slots(before) | aliases.spill_slots)
        private = _private_slots(functions, self.aliases.spill_slots) if self.have_like_frames else ()
        steady = () if self.is_strict else target.rounding
        self.locations = Locations(target, [*physical, *for_caller], private, steady, self.terms)
        self.for_callee = {reg: self.locations.read(reg) for reg in for_callee}
        self.for_caller = self.for_callee | {reg: self.locations.read(reg) for reg in for_caller}


def _spill_slots(function: MachineFunction) -> frozenset[str]:
    return frozenset(
        f"{prefix}.{slot.get('id')}"
        for prefix, key in (("%stack", "stack"), ("%fixed-stack", "fixedStack"))
        for slot in function.header.records(key)
        if slot.get("type") == "spill-slot" and (key == "stack" or slot.get("callee-saved-register"))
    )


def _private_slots(functions: Sequence[MachineFunction], spills: frozenset[str]) -> set[str]:
    """The slots that no pointer can reach: spill slots, and arguments on the stack that are only read."""
    named = {slot for function in functions for slot in frame_slots(function)}
    fixed = {slot for slot in named if slot.startswith("%fixed")}
    taken = {slot for function in functions for slot in frame_slots(function, mcid.MAY_LOAD | mcid.MAY_STORE)}
    stores = (mi for function in functions for mi in instructions(function) if mi.has(mcid.MAY_STORE))
    # Fixed slots may overlap each other, as those of a tail call's arguments do.
    is_written = any(op.text.startswith("%fixed") for mi in stores for op in mi.operands) if fixed else False
    return ((named & spills) | (set() if is_written or fixed & taken else fixed)) - taken


def _has_prologue(function: MachineFunction) -> bool:
    return function.header.flag("frameInfo", "isCalleeSavedInfoValid") or any(
        "frame-setup" in mi.flags for mi in instructions(function)
    )


def _never_restored(function: MachineFunction, target: Target) -> frozenset[str]:
    """The registers that the input itself overwrites, and does not load back from its frame."""
    registers = target.backend.registers
    written: set[str] = set()
    restored: set[str] = set()
    for mi in instructions(function):
        defs = [op.reg for op in mi.operands if op.is_def and op.is_physical]
        written.update(defs)
        if "frame-destroy" in mi.flags or (mi.has(mcid.MAY_LOAD) and _is_of_frame(mi, target)):
            restored.update(alias for reg in defs for alias in (reg, *registers.aliases(reg)))
    return frozenset(alias for reg in written - restored for alias in (reg, *registers.aliases(reg)))


def _is_of_frame(mi: MachineInstr, target: Target) -> bool:
    overlap = target.backend.registers.overlap
    uses_pointer = any(op.is_physical and overlap(op.reg, target.stack_pointer) for op in mi.operands)
    return not mi.is_call and (uses_pointer or any(pointee(place).is_frame for place in mi.memory))
