"""The registers that an AArch64 function's frame and calling convention set aside."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from ...hooks.target import TargetHooks
from ..conventions import reserves_frame_pointer, widest_preserved
from ..frames import has_dynamic_stack, realigns_stack

_STACK_ALIGNMENT = 16
# Beyond this a call's arguments put the emergency spill slot out of the stack pointer's reach.
_SMALL_CALL_FRAME = 255
_FIXED_MASKS = {"ghccc": "noregs", "preserve_nonecc": "noneregs", "anyregcc": "allregs"}
_SYSTEM_MASKS = {
    "aarch64_vector_pcs": "aavpcs",
    "aarch64_sve_vector_pcs": "sve_aapcs",
    "preserve_mostcc": "rt_mostregs",
    "preserve_allcc": "rt_allregs",
    "swifttailcc": "aapcs_swifttail",
    "cxx_fast_tlscc": "cxx_tls",
    "cfguard_checkcc": "cfguard_check",
}


class AArch64FrameHooks(TargetHooks):
    @cached_property
    def reserved(self) -> frozenset[str]:
        # The tables count the frame pointer in, as llc does until it knows the size of the call frame.
        always = self.registers.reserved - self.with_super_regs(["$w29"])
        return always | self.with_super_regs(self._set_aside())

    def _set_aside(self) -> Iterator[str]:
        function, subtarget, triple = self.function, self.subtarget, self.subtarget.triple
        call_frame = self._frame_number("maxCallFrameSize", _SMALL_CALL_FRAME + 1)
        platform = triple.is_darwin or triple.is_windows
        if platform or call_frame > _SMALL_CALL_FRAME or reserves_frame_pointer(function, _STACK_ALIGNMENT):
            yield "$w29"
        if platform or triple.has_part("android", "fuchsia", "ohos"):
            yield "$w18"
        yield from (f"$w{n}" for n in range(1, 29) if subtarget.has(f"reserve-x{n}"))
        if self._has_base_pointer():
            yield "$w19"
        if function.ir.has("speculative_load_hardening"):
            yield "$w16"
        if function.ir.has("graalcc"):
            yield from ("$w27", "$w28")
        if subtarget.has("reserve-lr-for-ra") and function.has_virtual_registers:
            yield "$w30"
        if triple.arch_name == "arm64ec":
            yield from (*(f"$w{n}" for n in (13, 14, 23, 24, 28)), *(f"$b{n}" for n in range(16, 32)))
        if subtarget.has("sve"):
            yield "$ffr"
        if subtarget.has("sme"):
            yield from self.registers.with_sub_regs("$za")
        if subtarget.has("sme2"):
            yield "$zt0"

    def _frame_number(self, key: str, default: int = 0) -> int:
        text = self.function.header.text("frameInfo", key)
        return int(text) if text.isdecimal() else default

    def _has_base_pointer(self) -> bool:
        function = self.function
        if not (has_dynamic_stack(function) or function.header.flag("hasEHFunclets")):
            return False
        far = self._frame_number("localFrameSize") >= 256
        scalable = self.subtarget.has("sve") or self.subtarget.has("sme")
        return far or scalable or realigns_stack(function, _STACK_ALIGNMENT)

    @property
    def callee_saved(self) -> Iterable[str]:
        ir, triple = self.function.ir, self.subtarget.triple
        system = "darwin_" if triple.is_darwin else "win_" if triple.is_windows else ""
        masks = [f"csr_aarch64_{mask}" for name, mask in _FIXED_MASKS.items() if ir.has(name)]
        masks += [f"csr_{system}aarch64_{mask}" for name, mask in _SYSTEM_MASKS.items() if ir.has(name)]
        mask = next((m for m in masks if m in self.registers.mask_names), f"csr_{system}aarch64_aapcs")
        saved = widest_preserved(self.registers, mask, "gpr64common", "fpr64", "fpr128", "zpr", "ppr")
        return saved + [f"$x{n}" for n in range(8, 19) if self.subtarget.has(f"call-saved-x{n}")]
