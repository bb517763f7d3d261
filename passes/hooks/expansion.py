"""What the passes that expand select pseudos into branches ask of a target."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import ClassVar, NamedTuple

from ...ir.model.instr import MachineInstr
from ...ir.model.operand import Operand
from ...ir.model.ssa import Values
from ..decisions import Reason
from .target import Condition, TargetHooks

ARM = -1
"""The way through a ladder on which no test holds."""


class Ladder(NamedTuple):
    """The control flow that replaces one pseudo, or several that share their branches.

    Each test gets a block, and jumps to the tail if it holds. The first test's block is the pseudo's own.
    After the last test comes the arm, which falls into the tail. Without a test, no block is added.
    """

    pseudos: Sequence[MachineInstr]
    tests: Sequence[Condition]
    phis: Mapping[MachineInstr, Sequence[tuple[Operand, int]]] = {}
    """The inputs of a pseudo's result, each with its way: the index of the test that holds, or `ARM`."""
    prelude: Sequence[MachineInstr] = ()
    """New code before the first test."""
    arm: Sequence[MachineInstr] = ()
    sunk: Sequence[MachineInstr] = ()
    """Debug instructions that move to the tail. Other code between the pseudos stays before the tests."""
    flags: str = ""
    """The physical register that the tests read, if any."""
    shape: str = "select-branch"


class OtherForm(NamedTuple):
    """What instruction selection makes of the same select under other features."""

    phrase: str
    features: str
    """As `-mattr` takes them. Empty where llc cannot add them to any CPU, so that `cpu` must be named."""
    cpu: str = ""
    """One that has them."""
    code: Sequence[MachineInstr] = ()
    """What would stand in the pseudo's place, where mirls can tell."""
    undone_by: tuple[str, str] | None = None
    """A later pass that may turn the form into a branch again, and the option that stops it."""

    @property
    def flag(self) -> str:
        return f"-mattr={self.features}" if self.features else f"-mcpu={self.cpu}"


def following(code: Sequence[MachineInstr], index: int) -> Iterator[MachineInstr]:
    """The instructions after this one. Unlike a slice, it costs only what is read."""
    return map(code.__getitem__, range(index + 1, len(code)))


def next_real(code: Sequence[MachineInstr], index: int) -> tuple[MachineInstr | None, list[MachineInstr]]:
    """The next instruction that is not for debugging, and the debug instructions before it."""
    for count, mi in enumerate(following(code, index)):
        if not mi.is_debug:
            return mi, list(islice(following(code, index), count))
    return None, []


class ExpansionHooks(TargetHooks):
    selects: ClassVar[frozenset[str]]
    """The opcodes that get a verdict: select pseudos, and the instructions that stand in for one."""

    @abstractmethod
    def ladder_at(self, code: Sequence[MachineInstr], index: int, values: Values | None) -> Ladder | None:
        """For the pseudo at this place of a block. `values` is None after register allocation."""

    @abstractmethod
    def why_no_instruction(self, pseudo: MachineInstr) -> Reason:
        """Why this select needs a branch. The code names a phrase: a whole sentence."""

    def why_not_expanded(self, select: MachineInstr) -> Reason | None:
        """For one of `selects` that the pass leaves. None where llc never has it at this stage."""
        return None

    def other_forms(self, select: MachineInstr) -> Iterator[OtherForm]:
        return iter(())
