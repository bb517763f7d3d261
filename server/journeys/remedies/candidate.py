"""A change that is worth a compile."""

from enum import IntEnum
from typing import NamedTuple

from ..model import Edit


class Intrusion(IntEnum):
    SOURCE = 0
    FEATURE = 1
    LEVEL = 2
    OPTION = 3


class Proposal(NamedTuple):
    message: str
    intrusion: Intrusion
    flags: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    is_obvious: bool = False
    """A person would try it, and so wants to hear that it has no effect."""
    hides_condition: bool = False
    """It leaves no condition as written. Arithmetic is then worth having even in place of a select."""
    proves: str = ""
    """The reason that holds if it works."""
