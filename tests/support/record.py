"""Pass fixtures, and llc-22's recorded results beside them.

A fixture is a `.mir` file under tests/passes/fixtures/TARGET/ with one or more `RUN:` lines.
"""

from pathlib import Path

from .llc import run_arguments
from .mirtext import normal_form

FIXTURES = Path(__file__).parents[1] / "passes" / "fixtures"


def fixtures():
    return sorted(FIXTURES.rglob("*.mir"))


def recording_of(fixture):
    return fixture.with_suffix(".llc")


def results(fixture, compiler):
    """The normal form of the result of each `RUN:` line. `compiler` is `llc` or `mirls_opt`."""
    text = fixture.read_text()
    runs = run_arguments(text)
    assert runs, f"{fixture} has no RUN line"
    return "".join(f"# {' '.join(run)}\n{normal_form(compiler(text, run))}" for run in runs)
