import shlex
from pathlib import Path

import pytest

from tests.support.remedies import applied, with_edits


class Remedies:
    """What `mirls explain` offers for a file, by function."""

    def __init__(self, text, functions):
        self.text, self.functions = text, functions

    def edit(self, function, part):
        """The first edit whose new text has this in it, with the whole edited file as its `text`."""
        for trial in with_edits(self.functions[function]):
            if any(part in (edit["text"] or "") for edit in trial["edits"]):
                return trial | {"text": applied(self.text, trial["edits"])}
        return None

    def withheld(self, function):
        return " ".join(why for condition in self.functions[function] for why in condition["withheld"])


@pytest.fixture
def remedies(conditions):
    def run(name, text, flags="--target=x86_64-linux-gnu -O2"):
        Path(name).write_text(text)
        return Remedies(text, conditions(name, "--all", "--", *shlex.split(flags)))

    return run
