"""Outside programs that some tests need."""

import os
import shutil

import pytest


def missing(reason):
    """Skip, or fail where MIRLS_REQUIRE_TOOLS says that everything should be installed."""
    if os.environ.get("MIRLS_REQUIRE_TOOLS"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def require(program):
    """The path of a program on PATH."""
    return shutil.which(program) or missing(f"{program} is not installed")
