"""What to do when nobody reads standard output any more."""

import os
import sys


def abandon_stdout() -> None:
    """Python flushes it once more as it exits, and would complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
