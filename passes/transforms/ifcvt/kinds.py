"""The eight kinds of if-conversion."""

from enum import Enum

from ...framework.base import Statistic
from ...options import flag

DEBUG_TYPE = "if-converter"


class ConversionKind(Enum):
    """From the least preferred to the most."""

    SIMPLE_FALSE = "simple-false"
    SIMPLE = "simple"
    TRIANGLE_FALSE_REV = "triangle-false-rev"
    TRIANGLE_REV = "triangle-rev"
    TRIANGLE_FALSE = "triangle-false"
    TRIANGLE = "triangle"
    DIAMOND = "diamond"
    FORKED_DIAMOND = "forked-diamond"

    # Enum's own hash and `value` are slow, and the pass uses both for every shape that it tries.
    __hash__ = object.__hash__

    def __init__(self, shape: str) -> None:
        self.shape = shape
        self.is_simple = shape.startswith("simple")
        self.is_false = "false" in shape
        """Whether its arm is the one that the head's branch does not take."""
        self.is_rev = shape.endswith("rev")
        """Whether its arm reaches the tail by not taking a branch of its own."""


PREFERENCE = {kind: rank for rank, kind in enumerate(ConversionKind)}

_NAMES = {
    ConversionKind.SIMPLE: "simple",
    ConversionKind.SIMPLE_FALSE: "simple (F)",
    ConversionKind.TRIANGLE: "triangle",
    ConversionKind.TRIANGLE_REV: "triangle (R)",
    ConversionKind.TRIANGLE_FALSE: "triangle (F)",
    ConversionKind.DIAMOND: "diamond",
    ConversionKind.FORKED_DIAMOND: "forked-diamond",
}
DISABLE = {kind: flag(f"disable-ifcvt-{kind.value}", f"leave {kind.value} shapes alone") for kind in _NAMES}
PERFORMED = {
    kind: Statistic(DEBUG_TYPE, f"Number of {name} if-conversions performed") for kind, name in _NAMES.items()
}
# LLVM counts and disables the two reversed triangles as one.
DISABLE[ConversionKind.TRIANGLE_FALSE_REV] = DISABLE[ConversionKind.TRIANGLE_REV]
PERFORMED[ConversionKind.TRIANGLE_FALSE_REV] = PERFORMED[ConversionKind.TRIANGLE_REV]
