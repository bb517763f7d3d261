"""The line that announces a dump: which pass ran, on what, and whether the dump is from before it."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

FRONT_END = "frontend"
"""The pass name given to a dump that shows the code before any pass has run."""
UNKNOWN_PASS = "unknown"

# ; *** IR Dump After SimplifyCFGPass on f ***
_BANNER = re.compile(r"(?:[#;] )?\*\*\* IR (Dump|Deleted|Pass) ([^\r\n]*?) ?\*\*\*[^\r\n]*+(?:\r\n?|\n|$)")
_REMARK = re.compile(r" (?:(\(?invalidated\)?)|ignored|(filtered out|omitted because no change))$")
# After InlinerPass on (f, g)
_ON_UNIT = re.compile(r"((?:After |Before )?(?:[^\s<]+(?:<.*>)?|.*? \([\w-]*\))) on (.*)")
# Early If-Conversion (early-ifcvt)
_LEGACY_PASS = re.compile(r"(.*) \(([\w-]*)\)")
# 12-llvm::LoopUnrollPass<O2>
_PASS_CLASS = re.compile(r"(?:\d+-)?(?:\w+::)*([^\s<]+)(?:<.*>)?")
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_RUN_TOGETHER = {
    "simplify-cfg": "simplifycfg",
    "loop-simplify-cfg": "loop-simplifycfg",
    "inst-combine": "instcombine",
    "aggressive-inst-combine": "aggressive-instcombine",
    "inst-simplify": "instsimplify",
    "loop-inst-simplify": "loop-instsimplify",
    "tail-call-elim": "tailcallelim",
    "code-gen-prepare": "codegenprepare",
    "global-opt": "globalopt",
}


class Banner(NamedTuple):
    title: str
    """Such as `After Early If-Conversion (early-ifcvt)`."""
    unit: str
    """What the pass ran on: a function, `[module]`, `(f, g)` or a loop. The back end may not say."""
    has_dump: bool
    is_idle: bool
    """The pass left the unit as it was, so no dump follows."""
    is_deletion: bool
    """The pass deleted the unit."""
    end: int
    """The offset of the next line."""


def read_banner(text: str, start: int = 0) -> Banner | None:
    if not (match := _BANNER.match(text, start)):
        return None
    kind, words = match.groups()
    remark = _REMARK.search(words)
    words = words[: remark.start()] if remark else words
    parts = _ON_UNIT.fullmatch(words)
    title, unit = parts.groups() if parts else (words, "")
    is_deletion = kind == "Deleted" or bool(remark and remark[1])
    is_idle = bool(remark and remark[2])
    return Banner(title, unit, kind == "Dump" and not is_idle, is_idle, is_deletion, match.end())


def is_before(title: str) -> bool:
    return title.startswith("Before ")


@lru_cache(maxsize=4096)
def pass_in(title: str) -> str:
    """The pass's name as `opt` or `llc` spells it."""
    if title == "At Start":
        return FRONT_END
    words = title.removeprefix("After ").removeprefix("Before ")
    if legacy := _LEGACY_PASS.fullmatch(words):
        return legacy[2] or "-".join(legacy[1].lower().removesuffix(" pass").split())
    if modern := _PASS_CLASS.fullmatch(words):
        return pass_name_of(modern[1])
    return "-".join(words.lower().split()) or UNKNOWN_PASS


@lru_cache(maxsize=4096)
def pass_name_of(class_name: str) -> str:
    name = _WORD_START.sub("-", class_name.removesuffix("Pass")).lower()
    return _RUN_TOGETHER.get(name, name)
