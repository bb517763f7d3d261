"""A cause in the catalogue's words."""

from __future__ import annotations

from ...explain.wording.catalogue import catalogue
from ..model import Basis, Cause, Margin

SIMPLIFY_CFG = "simplifycfg"


def reason(
    pass_name: str, code: str, basis: Basis = Basis.OBSERVED, margin: Margin | None = None, **facts: object
) -> Cause:
    message = catalogue().reasons[code].message.format(name=pass_name, **facts)
    if basis is Basis.INFERRED:
        message = phrase("source-inferred", message=message)
    return Cause(pass_name, code, basis, message, margin)


def phrase(name: str, **facts: object) -> str:
    return catalogue().phrases[name].format(**facts)


def percent(odds: float) -> str:
    return f"{100 * odds:.4g}%"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
