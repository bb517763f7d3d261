"""A worker collects its garbage between jobs, when nobody waits.

Blocks refer to each other, so only the collector frees an analysis that an edit has outdated. What has
piled up for good, such as the lines that were read, is frozen, so that a collection takes milliseconds.
"""

import gc

# In objects. A long job must collect as it goes, but a hover seldom gets this far.
_IN_ONE_JOB = 200_000
_WORTH_COLLECTING = 10_000
_WORTH_FREEZING = 200_000
_survivors = 0
_lasting = 0
"""What the last collection of everything left."""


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
        # With a very long function, a collection takes as long as an edit.
        gc.freeze()
        _survivors = 0


def collect_all() -> None:
    """Also what has become garbage since it was frozen."""
    global _survivors, _lasting
    gc.unfreeze()
    gc.collect()
    gc.freeze()
    _survivors, _lasting = 0, gc.get_freeze_count()
