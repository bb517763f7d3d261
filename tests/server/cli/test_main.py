"""Exit status 1 means that mirls found a fault, so a fault of its own must not give it."""

import subprocess
import sys

import pytest

SABOTAGED = """
import asyncio, sys
from mirls.server.cli import check, main
def run(*_):
    raise {}
check.run = run
sys.exit(main.main())
"""


@pytest.mark.parametrize("error", ["KeyError('x')", "asyncio.CancelledError()", "RecursionError()"])
def test_a_bug_in_mirls_exits_with_2(error):
    words = [sys.executable, "-c", SABOTAGED.format(error), "check", "a.mir"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 2 and "Traceback" in done.stderr and "internal error" in done.stderr
