"""The `mirls` command's entry point. It imports little, so that Ctrl-C is quiet from the start."""

import gc
import sys
from collections.abc import Sequence


def main(words: Sequence[str] | None = None) -> int:
    """Without `words` it is the whole program, and takes the process's arguments and streams."""
    # Imports and reading make many objects and little garbage, so the usual threshold only costs time.
    gc.set_threshold(100_000, 20, 50)
    try:
        from ..streams import open_standard_streams
        from .dispatch import dispatch

        if words is None:
            open_standard_streams()
        return dispatch(sys.argv[1:] if words is None else words)
    except KeyboardInterrupt:
        return 130
    except BaseException as error:  # asyncio's CancelledError is no Exception
        if words is not None or isinstance(error, SystemExit):
            raise
        # Python would exit with 1, which tells a script that mirls found a fault in its input.
        sys.excepthook(type(error), error, error.__traceback__)
        print("mirls: internal error: this is a bug in mirls, and no verdict on your input", file=sys.stderr)
        return 2
    finally:
        if words is None:
            # Collecting a large file's blocks on the way out would add a quarter to the run.
            gc.freeze()
