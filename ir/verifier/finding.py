"""What a check reports."""

from typing import NamedTuple

from ..instr import MachineInstr
from ..model import Block
from ..problem import Severity


class Finding(NamedTuple):
    at: MachineInstr | Block
    token: str
    """The text on that line to point at; empty for all of it."""
    code: str
    message: str
    severity: Severity = Severity.ERROR
