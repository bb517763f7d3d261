"""One module for each target: its conditions, predicates and selects, and its common integer instructions."""

from functools import lru_cache
from importlib import import_module

from ....ir.target.subtarget import Subtarget
from ..lowering import Semantics
from ..program import Undecided

_MODELLED = ("AArch64", "ARM", "Hexagon", "PowerPC", "RISCV", "SystemZ", "X86")


@lru_cache(16)
def semantics_of(subtarget: Subtarget) -> Semantics:
    name = subtarget.backend.name
    if name not in _MODELLED:
        raise Undecided(f"the conditions of {name} are not modelled")
    found: Semantics = getattr(import_module(f"{__name__}.{name.lower()}"), f"{name}Semantics")(subtarget)
    return found
