"""Whether each of some edits keeps the meaning of a module."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from ..rewrite import Rewrite
from .lockstep import Lockstep
from .spans import Assumption
from .versions import FunctionVersion, ModuleVersion, NotShown

# An edit renumbers metadata and attribute groups all over the module.
_NUMBERED = re.compile(r"[!#]\d+")


class Meaning(NamedTuple):
    doubt: str = ""
    """Why the meaning could not be shown to be the same, worded to follow "because"."""
    assumptions: tuple[Assumption, ...] = ()


def compare_meanings(
    old: ModuleVersion, new: ModuleVersion, rewrites: Collection[Rewrite]
) -> dict[Rewrite, Meaning]:
    """Compares every function that the rewrites change, and so every instance of a template.

    A rewrite gets no verdict if another one's failure stopped the comparison of its function. At least one
    gets a verdict, unless there are several and a difference cannot be traced to any of them.
    """
    doubts: dict[Rewrite, str] = {}
    hidden: set[Rewrite] = set()
    assumed: dict[Rewrite, list[Assumption]] = {}

    def fail(suspects: Collection[Rewrite], blamed: Rewrite | None, why: str) -> None:
        hidden.update(suspects)
        for rewrite in suspects if len(suspects) == 1 else filter(None, [blamed]):
            doubts.setdefault(rewrite, why)

    if _variables(old) - _variables(new):
        fail(rewrites, None, "it changes the value that a global variable starts with")
    for name in old.module.defined_names:
        before, after = old.module.definition(name), new.module.definition(name)
        # A function that is no longer emitted has lost its callers, and those are compared.
        if not before or not after or _essence(old, before.text) == _essence(new, after.text):
            continue
        lockstep, suspects = None, set(rewrites)
        try:
            versions = FunctionVersion(old, before), FunctionVersion(new, after)
            suspects = versions[0].rewrites | versions[1].rewrites or suspects
            for rewrite, found in (lockstep := Lockstep(*versions)).run().items():
                assumed.setdefault(rewrite, []).extend(found)
        except NotShown as doubt:
            fail(suspects, lockstep.blamed if lockstep else None, str(doubt))
    shown = {r: Meaning("", tuple(dict.fromkeys(assumed.get(r, ())))) for r in rewrites if r not in hidden}
    return shown | {rewrite: Meaning(why) for rewrite, why in doubts.items()}


def _essence(version: ModuleVersion, text: str) -> str:
    return version.constant(_NUMBERED.sub("", text))


def _variables(version: ModuleVersion) -> set[tuple[str, str]]:
    values = version.variables.values.items()
    named = ((name, value) for name, value in values if not version.variables.is_anonymous(name))
    return {(name, version.constant(value)) for name, value in named if not name.startswith("llvm.compiler")}
