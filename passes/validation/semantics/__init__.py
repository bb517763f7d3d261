"""One module for each target: its conditions, predicates and selects."""

from importlib import import_module

from ....ir.target.subtarget import Subtarget
from ..lowering import Semantics
from ..program import Undecided

_MODELLED = ("AArch64", "ARM", "Hexagon", "PowerPC", "SystemZ", "X86")


def semantics_of(subtarget: Subtarget) -> Semantics:
    name = subtarget.backend.name
    if name not in _MODELLED:
        raise Undecided(f"the conditions of {name} are not modelled")
    found: Semantics = getattr(import_module(f"{__name__}.{name.lower()}"), f"{name}Semantics")(subtarget)
    return found
