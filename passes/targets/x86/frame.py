"""The registers that an X86 function's frame, mode and calling convention set aside."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from ...hooks.target import TargetHooks
from ..conventions import reserves_frame_pointer, widest_preserved
from ..frames import has_dynamic_stack, realigns_stack

_ONLY_IN_64_BIT_MODE = ("$sil", "$dil", "$bpl", "$spl", "$sih", "$dih", "$bph", "$sph")


class X86FrameHooks(TargetHooks):
    @property
    def _is_64_bit(self) -> bool:
        return self.subtarget.has("64bit-mode")

    @cached_property
    def reserved(self) -> frozenset[str]:
        whole = {part for reg in self._set_aside() for part in self.registers.with_sub_regs(reg)}
        return self.registers.reserved.union(whole, () if self._is_64_bit else _ONLY_IN_64_BIT_MODE)

    def _set_aside(self) -> Iterator[str]:
        function, header, triple = self.function, self.function.header, self.subtarget.triple
        alignment = 16 if self._is_64_bit or triple.is_darwin or triple.is_linux else 4
        opaque = header.flag("frameInfo", "hasOpaqueSPAdjustment")
        unwinds = header.flag("callsEHReturn") or header.flag("callsUnwindInit")
        if opaque or unwinds or reserves_frame_pointer(function, alignment):
            yield "$rbp"
        if (opaque or has_dynamic_stack(function)) and realigns_stack(function, alignment):
            yield "$rbx" if self._is_64_bit else "$rsi"
        if function.ir.has("graalcc"):
            yield from ("$r14", "$r15")
        integers, vectors = (32 if self.subtarget.has(name) else 16 for name in ("egpr", "avx512f"))
        yield from (f"$r{n}" for n in range(integers if self._is_64_bit else 8, 32))
        yield from (f"$zmm{n}" for n in range(vectors if self._is_64_bit else 8, 32))

    @property
    def callee_saved(self) -> Iterable[str]:
        integers = "gr64" if self._is_64_bit else "gr32"
        return widest_preserved(self.registers, self._mask(), integers, "vr128x", "vr256x", "vr512", "vk64")

    def _mask(self) -> str:
        ir, has = self.function.ir, self.subtarget.has
        bits = "64" if self._is_64_bit else "32"
        windows = ir.has("win64cc") or (self.subtarget.triple.is_windows and not ir.has("x86_64_sysvcc"))
        system = "win64" if windows and self._is_64_bit else bits
        vectors = "_avx512" if has("avx512f") else "_avx" if has("avx") else ""
        everything = f"csr_{bits}_allregs{vectors}"
        by_attribute = {
            **dict.fromkeys(("no_callee_saved_registers", "ghccc"), "csr_noregs"),
            **dict.fromkeys(("no_caller_saved_registers", "x86_intrcc", "anyregcc"), everything),
            "preserve_mostcc": f"csr_{system}_rt_mostregs",
            "preserve_allcc": f"csr_64_rt_allregs{vectors[:4]}",
            "preserve_nonecc": "csr_64_noneregs",
            "cxx_fast_tlscc": f"csr_{bits}_tls_darwin",
            "intel_ocl_bicc": f"csr_{system}_intel_ocl_bi{vectors}",
            "x86_regcallcc": f"csr_{'sysv64' if system == '64' else system}_regcall",
            "coldcc": f"csr_{bits}_mostregs",
            "swifttailcc": f"csr_{system}_swifttail",
        }
        masks = (mask for name, mask in by_attribute.items() if ir.has(name))
        return next((mask for mask in masks if mask in self.registers.mask_names), f"csr_{system}")
