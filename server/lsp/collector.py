"""How often Python collects in full, which takes long, but is what frees a dropped analysis."""

import gc

from ...ir import caches

_YOUNG = 5_000
_LARGE_FILE = 10_000


def expect_growth() -> None:
    """A file's first analysis keeps nearly all that it makes."""
    gc.set_threshold(_YOUNG, 1, 80)


def release(lines: int) -> None:
    """Give back what a closed file of so many lines took."""
    expect_garbage()
    if lines > _LARGE_FILE:
        caches.forget()
        gc.collect()


def expect_garbage() -> None:
    """Each edit drops a function's analysis."""
    gc.set_threshold(_YOUNG, 1, 20)
