"""What a check reports. Lines and columns count from 1."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ....ir.problem import Severity
from ..model import Form, SourceCondition

UNMET, UNDECIDED, MISSPELT = "expectation-unmet", "expectation-undecided", "expectation-misspelt"
SECRET_BRANCH, SECRET_ADDRESS, SECRET_UNCHECKED = "secret-branch", "secret-address", "secret-unchecked"
COMPILER_MADE = "compiler-made-branch"
BRANCHLESS = frozenset(form for form in Form if not form.jumps and form not in (Form.UNKNOWN, Form.CHAINED))


class PathStep(NamedTuple):
    file: Path
    line: int
    column: int
    message: str


@dataclass(frozen=True, slots=True)
class CheckFinding:
    file: Path
    line: int
    column: int
    code: str
    message: str
    path: tuple[PathStep, ...] = ()
    """How a secret gets to the jump, then where the jump is and why."""
    function: str = ""
    """The symbol whose code has the jump."""
    condition: SourceCondition | None = None
    wanted: frozenset[Form] = frozenset()
    """The forms that a remedy must give the condition. Empty if none is to be tried."""
    lacks_code: bool = False
    """Whether it says that the comment has no code, which another includer of its header may have."""

    @property
    def severity(self) -> Severity:
        return Severity.WARNING if self.code in (SECRET_ADDRESS, SECRET_UNCHECKED) else Severity.ERROR


class Judgement(NamedTuple):
    findings: list[CheckFinding]
    notes: list[str]
    """On what was not checked."""
    has_checked: bool = True


class Undecidable(Exception):
    """The message completes "Cannot check this: ..."."""
