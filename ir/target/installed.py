"""What other packages add through entry points: tables, targets and passes."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint


@cache
def _ours() -> list[EntryPoint]:
    """Each search reads the files of every installed package, so one serves all groups."""
    from importlib.metadata import entry_points  # slow, and `--help` or `--version` need none

    found = entry_points()
    return [
        entry for group in found.groups if group.startswith("mirls.") for entry in found.select(group=group)
    ]


def entry_points(group: str) -> list[EntryPoint]:
    return [entry for entry in _ours() if entry.group == group]
