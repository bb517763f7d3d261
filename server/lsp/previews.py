"""Two texts of a function, as the commands give them."""

from __future__ import annotations

from difflib import SequenceMatcher

from ..explain.report import Json
from ..workspace.before_after import Preview, tidy
from .request import Request


def preview_json(request: Request, found: Preview) -> Json:
    if request.get("tidy", bool, False):
        found = tidy(found, request.get("details", bool, False))
    return {
        "title": found.title,
        "before": found.before,
        "after": found.after,
        "diff": found.diff,
        "warning": found.warning or None,
        "origins": found.origins,
    }


class FunctionPreviews:
    """For previews of the request's function. It is taken at once: the file may change while llc runs."""

    def __init__(self, request: Request) -> None:
        self._request, self._about = request, request.about_function()
        self._lines = request.function.section.lines

    def json(self, found: Preview) -> Json:
        origins = found.origins or self._origins(found.after)
        return self._about | preview_json(self._request, found) | {"origins": origins}

    def _origins(self, after: str) -> list[int | None]:
        """For a text that another program printed: the lines that read the same."""
        ours, theirs = ([line.strip() for line in lines] for lines in (self._lines, after.splitlines()))
        origins: list[int | None] = [None] * len(theirs)
        for row, place, count in SequenceMatcher(None, ours, theirs).get_matching_blocks():
            origins[place : place + count] = range(
                self._about["line"] + row, self._about["line"] + row + count
            )
        return origins
