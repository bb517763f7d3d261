"""A change that is worth a compile."""

from enum import Enum, IntEnum, auto
from typing import NamedTuple

from ...toolchain.drivers import CompileStage
from .rewrite import Rewrite


class Intrusion(IntEnum):
    """Remedies are listed in this order."""

    SOURCE = 0
    LEVEL = 1
    OPTION = 2
    HARDWARE = 3


class Goal(Enum):
    """What a change has to do to count as a remedy."""

    FLIP = auto()
    """Remove the condition's jump, or give it one."""
    ARITHMETIC = auto()
    """Remove the jump. For a condition that is already a select, remove the select too."""
    JOIN = auto()
    """Let the condition share one jump with its neighbours."""


class Proposal(NamedTuple):
    message: str
    intrusion: Intrusion = Intrusion.SOURCE
    flags: tuple[str, ...] = ()
    rewrite: Rewrite | None = None
    goal: Goal = Goal.FLIP
    is_obvious: bool = False
    """A person would try it, and so wants to hear that it has no effect."""
    assumes: tuple[str, ...] = ()
    """What it tells the optimiser to take on trust. The comparison of meanings may add to this."""
    stage: CompileStage = CompileStage.FRONT_END
    """The only one that its flags change, or the front end if they may change any."""
