"""`make record`: writes what llc-22 makes of each pass fixture beside it, as NAME.llc."""

import sys
from pathlib import Path

from tests.support.llc import LlcError, llc
from tests.support.record import fixtures, recording_of, results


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
