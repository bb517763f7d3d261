"""The result of a cross-check with the user's llc."""

from enum import StrEnum
from typing import NamedTuple

from .wording.text import printable


class Status(StrEnum):
    CONFIRMED = "confirmed"
    DIFFERS = "differs"
    NOT_CHECKED = "not-checked"


class Check(NamedTuple):
    status: Status
    message: str
    diff: str = ""
    """From mirls's code to llc's."""


def not_checked(why: object) -> Check:
    return Check(Status.NOT_CHECKED, f"Not checked: {printable(str(why))}")
