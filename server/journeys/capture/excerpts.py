"""Some functions, cut out of their module to be compiled alone."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

from ....ir.llvm.extract import extract
from ....ir.llvm.module import Module
from ....ir.llvm.names import GLOBAL_NAME, name_of
from ..lineage.follower import DumpSource

_DIGITS = re.compile(r"\d+")
_KEEPER = "llvm.compiler.used"
# The order of a global's uses cannot be told once most of them are cut away.
_FOREIGN_ORDER = re.compile(r"^[ \t]*uselistorder(?!\b.* %(?:[-\w.$]+|\"[^\"]*\"), \{).*\n", re.MULTILINE)


def cut_out(optimised: Module, names: Collection[str]) -> str:
    """A module with only these functions' bodies, which is all that the back end needs of them."""
    return _FOREIGN_ORDER.sub("", extract(optimised, names))


def excerpt(front: DumpSource, roots: Collection[str], most: int) -> str:
    """For the optimiser, with all that they call. Empty where the bodies have over `most` characters."""
    module, size = front.module, 0
    closure = dict.fromkeys(roots)
    pending = list(roots)
    while pending:
        if (
            not (definition := module.definition(pending.pop()))
            or (size := size + len(definition.text)) > most
        ):
            return ""
        for spelled in GLOBAL_NAME.findall(definition.text):
            if module.defines(name := name_of(spelled)):
                pending += [name] * (name not in closure)
                closure[name] = None
    text = extract(module, closure)
    # A static function that seems to have lost its other callers would be inlined sooner, or removed,
    # and a static variable without its readers would lose its stores.
    uses = Counter(GLOBAL_NAME.findall(text))
    others = Counter(GLOBAL_NAME.findall(front.text)) - uses
    own = {*closure, *(head.name for head in module.globals if not head.keyword)}
    shared = sorted({s for s in uses if name_of(s) in roots or (s in others and name_of(s) in own)})
    pointers = ", ".join(f"ptr @{spelled}" for spelled in shared)
    return (
        f'{text}\n@{_KEEPER} = appending global [{len(shared)} x ptr] [{pointers}], section "llvm.metadata"\n'
    )


def has_same_sites(own: DumpSource, real: DumpSource, name: str) -> bool:
    """Whether the branches and selects have the same names and locations, apart from numbers in the names."""

    def marks(source: DumpSource) -> list[object] | None:
        state = source.state(name)
        sites = state.sites if state else ()
        named = (_DIGITS.sub("", " ".join([site.opcode, site.name, site.block])) for site in sites)
        return (
            [(names, site.at, site.test_at) for names, site in zip(named, sites, strict=True)]
            if state
            else None
        )

    found = marks(own)
    return found is not None and found == marks(real)
