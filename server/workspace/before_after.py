"""Two texts of one function, to be shown side by side."""

import difflib
from typing import NamedTuple


class Preview(NamedTuple):
    """Blocks keep their names on both sides, so that the difference shows only what the passes did."""

    title: str
    before: str
    after: str
    line: int | None = None
    """For a step that converts a branch: its line in the file."""

    @property
    def diff(self) -> str:
        lines = difflib.unified_diff(
            self.before.splitlines(), self.after.splitlines(), "before", self.title, lineterm=""
        )
        return "".join(f"{line}\n" for line in lines)
