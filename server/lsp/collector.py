"""How often Python collects in full, which takes long, but is what frees a dropped analysis."""

import gc

_YOUNG = 5_000


def expect_growth() -> None:
    """A file's first analysis keeps nearly all that it makes."""
    gc.set_threshold(_YOUNG, 1, 80)


def expect_garbage() -> None:
    """Each edit drops a function's analysis."""
    gc.set_threshold(_YOUNG, 1, 20)
