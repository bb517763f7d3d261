"""The registers that a PowerPC function's frame and ABI set aside."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from ....ir.model.instr import INLINE_ASM
from ....ir.model.operand import RENAMABLE
from ...hooks.target import TargetHooks
from ..frames import has_dynamic_stack, keeps_frame_pointer, realigns_stack

_STACK_ALIGNMENT = 16
_TOC_POINTER = ("$r2", "$x2")
_SETS_PIC_BASE = frozenset(["MovePCtoLR", "MoveGOTtoLR", "UpdateGBR", "PPC32PICGOT"])


class PowerPCFrameHooks(TargetHooks):
    @cached_property
    def reserved(self) -> frozenset[str]:
        return self.registers.reserved | self.with_super_regs(self._set_aside())

    @property
    def callee_saved(self) -> Iterable[str]:
        triple = self.subtarget.triple
        wide = triple.pointer_bits == 64
        first = 13 if triple.is_aix and not wide else 14
        saved = [f"{'$x' if wide else '$r'}{n}" for n in range(first, 32)]
        saved += [f"$f{n}" for n in range(14, 32)] + ["$cr2", "$cr3", "$cr4"]
        if self.subtarget.has("altivec") and not triple.is_aix:
            saved += [f"$v{n}" for n in range(20, 32)]
        if "$x2" not in self.reserved and not self.subtarget.has("pcrelative-memops"):
            saved.append("$x2")
        return saved

    def _set_aside(self) -> Iterator[str]:
        """The registers that this function reserves, beyond those that every function does."""
        function, triple = self.function, self.subtarget.triple
        narrow = triple.pointer_bits == 32
        if narrow or triple.is_aix or not self._allocates_toc_pointer():
            yield "$r2"
        if self._needs_frame_pointer():
            yield "$r31"
        # MIR does not record the relocation model, but position-independent code sets up its base.
        pic = narrow and any(mi.opcode in _SETS_PIC_BASE for block in function for mi in block.instrs)
        if pic:
            yield "$r30"
        if realigns_stack(function, _STACK_ALIGNMENT):
            yield "$r29" if pic else "$r30"
        if not self.subtarget.has("altivec"):
            yield from self.registers.classes["vrrc"].members

    def _needs_frame_pointer(self) -> bool:
        function, header = self.function, self.function.header
        patched = header.flag("frameInfo", "hasStackMap") or header.flag("frameInfo", "hasPatchPoint")
        moving = has_dynamic_stack(function) or header.flag("exposesReturnsTwice")
        return (keeps_frame_pointer(function) or patched or moving) and not function.ir.has("naked")

    def _allocates_toc_pointer(self) -> bool:
        """A function without a TOC may allocate its pointer. MIR does not say so, so the code must tell."""
        allocated = False
        for block in self.function:
            allocated = allocated or any(live.reg in _TOC_POINTER for live in block.live_ins)
            for mi in block.instrs:
                if mi.properties & INLINE_ASM:
                    return False
                for op in mi.operands:
                    if op.reg in _TOC_POINTER and op.flags & RENAMABLE:
                        allocated = True
        return allocated
