"""The registers that a RISC-V function's frame, features and calling convention set aside."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from ...hooks.target import TargetHooks
from ..conventions import reserves_frame_pointer, widest_preserved
from ..frames import has_dynamic_stack, realigns_stack


class RISCVFrameHooks(TargetHooks):
    @cached_property
    def reserved(self) -> frozenset[str]:
        """As RISCVRegisterInfo::getReservedRegs."""
        return self.registers.reserved | self.with_super_regs(f"$x{n}_h" for n in self._set_aside())

    def _set_aside(self) -> Iterator[int]:
        function, has = self.function, self.subtarget.has
        alignment = (8 if self.subtarget.triple.pointer_bits == 64 else 4) if has("e") else 16
        if reserves_frame_pointer(function, alignment):
            yield 8
        has_vectors = any(
            slot.get("stack-id") == "scalable-vector" for slot in function.header.records("stack")
        )
        if realigns_stack(function, alignment) and (has_dynamic_stack(function) or has_vectors):
            yield 9
        if function.ir.has("graalcc"):
            yield from (23, 27)
        yield from (n for n in range(1, 32) if has(f"reserve-x{n}") or (n > 15 and has("e")))

    @property
    def callee_saved(self) -> Iterable[str]:
        floats = "fpr64" if self.subtarget.has("d") else "fpr32"
        return widest_preserved(self.registers, self._mask(), "gpr", floats, "vr")

    def _mask(self) -> str:
        """MIR does not record the ABI, so this takes the one that the features imply."""
        ir, has = self.function.ir, self.subtarget.has
        if ir.has("ghccc"):
            return "csr_noregs"
        if ir.has("interrupt"):
            floats = "f64_" if has("d") else "f32_" if has("f") else ""
            saved = floats + "v_" * has("zve32x")
            return f"csr_{'xlen_' * bool(saved)}{saved}interrupt{'_rve' * has('e')}"
        if ir.has("preserve_mostcc"):
            return f"csr_rt_mostregs{'_rve' * has('e')}"
        abi = next(filter(has, "edf"), "")
        return f"csr_ilp32{abi}_lp64{abi}{'_v' * (ir.has('riscv_vector_cc') and abi != 'e')}"
