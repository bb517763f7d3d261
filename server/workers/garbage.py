"""A worker collects its garbage between jobs, when nobody waits.

Blocks refer to each other, so only the collector frees an analysis that an edit has outdated. What has
piled up for good, such as the lines that were read, is frozen, so that a collection takes milliseconds.
"""

import gc

# New objects before Python collects within a job. A long job must, but a hover seldom makes this many.
_IN_ONE_JOB = 200_000
_WORTH_COLLECTING = 10_000
_WORTH_FREEZING = 200_000
_survivors = 0
_lasting = 0
"""How many objects survived the last full collection."""


def defer() -> None:
    gc.set_threshold(_IN_ONE_JOB, 1, 1)


def collect() -> None:
    global _survivors
    count = len(gc.get_objects())
    if count <= _WORTH_FREEZING:
        if count > _survivors + _WORTH_COLLECTING:
            _survivors = count - gc.collect()
    elif gc.get_freeze_count() + count > 2 * _lasting:
        collect_all()
    else:
        # These are the objects of a very long function. Scanning them would double the time of each edit.
        gc.freeze()
        _survivors = 0


def collect_all() -> None:
    """A full collection, which also frees frozen objects that have become garbage since."""
    global _survivors, _lasting
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    _survivors, _lasting = 0, gc.get_freeze_count()
