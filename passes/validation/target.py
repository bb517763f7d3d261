"""A target's registers and conventions, as far as the validator needs them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar

from ...ir.model.instr import MachineInstr
from ...ir.model.operand import INTERNAL, UNDEF
from ...ir.target import mcid
from ...ir.target.instrs import InstrDesc
from ...ir.target.subtarget import Subtarget
from .estimates import Estimate
from .program import Undecided
from .terms import Operator


class Target:
    """What the validator knows of a back end, beside what its instructions mean."""

    flags: ClassVar[tuple[str, ...]] = ()
    """Registers that the semantics may name where no operand does."""
    ignored: ClassVar[frozenset[str]] = frozenset()
    """Registers whose implicit operands say nothing, such as the program counter."""
    unobserved: ClassVar[frozenset[str]] = frozenset()
    """Reserved or saved registers that callers and callees do not look at."""
    known_parts: ClassVar[dict[str, Operator]] = {}
    """The sub-register indices that can be evaluated."""

    def __init__(self, subtarget: Subtarget) -> None:
        self.subtarget, self.backend = subtarget, subtarget.backend

    def phantoms(self) -> Iterable[str]:
        """Registers that only stand for upper bits, which a write of the lower ones clears."""
        return ()

    def callee_saved(self) -> Iterable[str]:
        """Under the usual calling convention."""
        raise NotImplementedError

    def estimate(self, opcode: str) -> Estimate | None:
        """Of the first result of an uninterpreted instruction."""
        return None

    def estimate_flags(self, bits: int) -> Estimate | None:
        """Of the first of `flags`, from a result that has an estimate."""
        return None

    def check_bundle(self, members: Sequence[MachineInstr]) -> None:
        """Raises Undecided unless the members do the same one after the other."""
        written: set[int] = set()
        units = self.backend.registers.units
        for index, mi in enumerate(members):
            named = (op.reg for op in mi.operands if op.is_physical and not op.flags & (INTERNAL | UNDEF))
            clashes = any(not written.isdisjoint(units(reg)) for reg in named if reg not in self.ignored)
            if clashes or (mi.has(mcid.BRANCH | mcid.CALL | mcid.RETURN) and index + 1 < len(members)):
                raise Undecided("the instructions of a bundle run at once, which is not modelled")
            written.update(unit for op in mi.operands if op.is_def for unit in units(op.reg))

    def desc(self, opcode: str) -> InstrDesc:
        """Another LLVM's tables may lack the plain form of a conditional instruction."""
        if not (found := self.backend.instr(opcode)):
            raise Undecided(f"the opcode {opcode} is not known")
        return found

    def preserved(self, mask_name: str) -> frozenset[str]:
        return self.backend.registers.preserved(mask_name) or frozenset()
