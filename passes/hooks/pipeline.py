"""Where a target's if-conversion passes stand in llc's pipeline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

_GENERIC_ON_SSA = ("early-ifcvt",)


@dataclass(frozen=True)
class Pipeline:
    """The passes by name, in llc's order. A function gets those of the phase that it is in."""

    ssa: tuple[str, ...] = ()
    """Before register allocation."""
    allocated: tuple[str, ...] = ()
    """After it."""
    finishing: tuple[str, ...] = ()
    """Later ones that bring converted code into the form that the user will get, such as `thumb2-it`.

    They have their say in hovers and final previews, and stay out of edits and of the count of branches.
    """
    expands_ssa: str = ""
    """The pass that expands select pseudos before all of `ssa`."""
    expands_allocated: str = ""
    """The pass that expands those that last through register allocation."""

    @property
    def converting(self) -> tuple[str, ...]:
        return (*self.ssa, *self.allocated)

    def after(self, name: str) -> tuple[str, ...]:
        names = (*self.converting, *self.finishing)
        return names[names.index(name) + 1 :] if name in names else ()

    def with_passes(self, names: Sequence[str], finishing: Sequence[str]) -> Pipeline:
        """For a target that only lists names: all up to the last that is known to need SSA form get it."""
        known = (*self.ssa, *_GENERIC_ON_SSA)
        count = max((place for place, name in enumerate(names, 1) if name in known), default=0)
        return replace(
            self, ssa=tuple(names[:count]), allocated=tuple(names[count:]), finishing=tuple(finishing)
        )
