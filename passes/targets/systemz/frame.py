"""The registers that a SystemZ function's frame and calling convention set aside."""

from collections.abc import Iterable
from functools import cached_property

from ...hooks.target import TargetHooks
from ..frames import has_dynamic_stack, keeps_frame_pointer

# The thread pointer's halves, and the floating-point control register.
_ALWAYS_RESERVED = ("$a0", "$a1", "$fpc")


class SystemZFrameHooks(TargetHooks):
    @property
    def _uses_xplink(self) -> bool:
        return self.subtarget.triple.has_part("zos")

    @cached_property
    def reserved(self) -> frozenset[str]:
        stack, frame = ("$r4d", "$r8d") if self._uses_xplink else ("$r15d", "$r11d")
        wanted = not self._uses_xplink and keeps_frame_pointer(self.function)
        pointers = (stack, frame) if wanted or has_dynamic_stack(self.function) else (stack,)
        aliases = (alias for reg in pointers for alias in self.registers.aliases(reg))
        return frozenset((*_ALWAYS_RESERVED, *pointers, *aliases))

    @property
    def callee_saved(self) -> Iterable[str]:
        if self.function.ir.has("ghccc"):
            return []
        saved = [f"$r{n}d" for n in range(8 if self._uses_xplink else 6, 16)]
        saved += [f"$f{n}d" for n in range(8, 16)]
        if self._uses_xplink and self.subtarget.has("vector"):
            saved += [f"$v{n}" for n in range(16, 24)]
        return saved
