"""Which optimised functions may hold another's code. It spares following the rest of the file."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection

from ....ir.llvm.names import GLOBAL_NAME, name_of
from .follower import DumpSource


def _users(source: DumpSource) -> dict[str, Counter[str]]:
    """For each global, how often each function's body mentions it."""
    module, users = source.module, defaultdict[str, Counter[str]](Counter)
    for definition in module.definitions():
        for spelled in GLOBAL_NAME.findall(definition.text, definition.parameters_start):
            users[module.aliasee(name_of(spelled))][definition.name] += 1
    return users


def possible_holders(front: DumpSource, optimised: DumpSource, names: Collection[str]) -> set[str]:
    """The functions themselves, and their callers as far up as calls may have been inlined.

    Code that is left shows its origin in its locations. Code that has gone shows only by a missing call.
    """
    before, after = _users(front), _users(optimised)
    found, pending = set(names), list(names)
    while pending:
        name = pending.pop()
        if not optimised.module.defines(name) or after[name].total() != before[name].total():
            pending += before[name].keys() - found
            found.update(before[name])
    definitions = filter(None, map(front.module.definition, names))
    origins = {f.location for d in definitions for f in front.module.frames(d.attachments.get("dbg", ""))}
    # A clone, such as `f.specialized.1`, holds the code of its original.
    clones = (name for name in optimised.module.defined_names if name.partition(".")[0] in found)
    return {*found, *clones, *optimised.functions_inlining(origins)}
