"""`make record`: writes what llc-22 makes of each pass fixture beside it, as NAME.llc.

A fixture is a `.mir` file under tests/passes/fixtures/TARGET/ with one or more `RUN:` lines.
"""

import sys
from pathlib import Path

from .llc import LlcError, llc, run_arguments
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


def main(names):
    status = 0
    for fixture in map(Path, names) if names else fixtures():
        try:
            recording_of(fixture).write_text(results(fixture, llc))
        except LlcError as error:
            print(f"{fixture}: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
