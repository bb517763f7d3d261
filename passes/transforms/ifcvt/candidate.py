"""A shape that was tried on a head, with what is needed to rank and apply it."""

from dataclasses import dataclass

from ...decisions import Attempt, Stage
from .kinds import PREFERENCE, ConversionKind


@dataclass(slots=True, eq=False)
class Candidate:
    kind: ConversionKind
    attempt: Attempt
    copied: int = 0
    """Instructions copied out of an arm that has other predecessors."""
    shared_prefix: int = 0
    shared_suffix: int = 0
    arm_was_predicated: bool = False
    incidental: bool = False
    """Any shared return block makes a simple shape, but is seldom the one that the reader has in mind."""
    clobbering: tuple[bool, bool] = (False, False)
    """Whether a diamond's taken arm, and its other one, overwrite the predicate."""

    @property
    def viable(self) -> bool:
        return not self.attempt.reasons

    def priority(self) -> tuple[int, bool, int]:
        """The higher goes first: least growth, then arms that are predicated already, then the kind."""
        if self.kind is ConversionKind.DIAMOND:
            growth = -(self.shared_prefix + self.shared_suffix)
        else:
            growth = self.copied + self.shared_prefix
        return -growth, self.arm_was_predicated, PREFERENCE[self.kind]

    def nearness(self) -> tuple[bool, bool, Stage, float, int]:
        """How close a rejected shape came, as a reader would see it."""
        attempt, incidental = self.attempt, self.incidental
        margin = attempt.cost.saving if attempt.cost else -len(attempt.reasons) - 1000
        return (
            attempt.stage > Stage.SHAPE and not incidental,
            not incidental,
            attempt.stage,
            margin,
            PREFERENCE[self.kind],
        )
