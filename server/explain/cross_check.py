"""The result of a cross-check with the user's llc."""

from __future__ import annotations

from collections.abc import Iterable
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from ..printable import printable

if TYPE_CHECKING:
    from ...passes.validation import Validation


class CheckStatus(StrEnum):
    CONFIRMED = "confirmed"
    DIFFERS = "differs"
    NOT_CHECKED = "not-checked"


class Result(StrEnum):
    """What llc did with the function."""

    AGREES = "agrees"
    BOTH_RIGHT = "both-right"
    OTHER_CHOICE = "other-choice"
    """It chose otherwise, and is not known to be wrong."""
    MISCOMPILE = "miscompile"
    INVALID_OUTPUT = "invalid-output"
    CRASH = "crash"
    UNREADABLE = "unreadable"
    UNTRIED = "untried"
    """It was not asked, gave no answer, or answered another question."""


_DIFFERING = (Result.BOTH_RIGHT, Result.OTHER_CHOICE, Result.MISCOMPILE)


class CrossCheck(NamedTuple):
    result: Result
    message: str
    diff: str = ""
    """From mirls's code to llc's."""
    validation: Validation | None = None
    """Of llc's code against the input."""
    changes: tuple[str, ...] = ()
    """How the function that llc was sent differs from the file's."""
    llc_failed: bool = False
    """llc was run, and gave no result."""

    @property
    def is_fault(self) -> bool:
        return self.result in (*_DIFFERING, Result.INVALID_OUTPUT, Result.CRASH)

    @property
    def status(self) -> CheckStatus:
        if self.result is Result.AGREES:
            return CheckStatus.CONFIRMED
        return CheckStatus.DIFFERS if self.result in _DIFFERING else CheckStatus.NOT_CHECKED

    @property
    def path(self) -> list[str]:
        """The lines that show a miscompile."""
        if not self.validation:
            return []
        from .validation import path_lines  # most commands never validate

        return list(path_lines(self.validation, ("the input", "llc's result")))


def not_checked(why: object, result: Result = Result.UNTRIED) -> CrossCheck:
    return CrossCheck(result, f"Not checked: {printable(str(why))}")


def exit_status(checks: Iterable[CrossCheck]) -> int:
    """1 for a fault in llc's result, or else 2 if llc gave none. 0 if it agrees, or was not asked."""
    statuses = {1 if check.is_fault else 2 if check.llc_failed else 0 for check in checks}
    return min(statuses - {0}, default=0)
