from pathlib import Path

import pytest

from mirls.server.journeys.checks.judge import judge
from mirls.server.toolchain.control import Control


@pytest.fixture
def check(tracer):
    """The judgement of a text, without remedies."""

    def run(text, flags="--target=x86_64-linux-gnu -O2", name="a.c", **options):
        return judge(tracer(text, flags, name), Path(name), Control(), **{"with_remedies": False, **options})

    return run


@pytest.fixture
def codes(check):
    """The line and the code of each finding."""
    return lambda *args, **options: [(f.line, f.code) for f in check(*args, **options).findings]
