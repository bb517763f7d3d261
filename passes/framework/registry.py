"""Every pass, and every option that passes and targets declare."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..hooks.table import TARGETS
from ..hooks.target import TargetHooks
from ..options import Option
from ..plugins import Plugin, PluginError, Table
from .base import Pass

PASSES = Table[Pass](
    "mirls.passes",
    Pass,
    {
        "aarch64-ccmp": "mirls.passes.targets.aarch64.ccmp:ConditionalCompares",
        "branch-folder": "mirls.passes.transforms.branch_folder:BranchFolder",
        "early-if-predicator": "mirls.passes.transforms.early_predicator:EarlyIfPredicator",
        "early-ifcvt": "mirls.passes.transforms.early_ifcvt:EarlyIfConverter",
        "finalize-isel": "mirls.passes.transforms.expansion:FinalizeISel",
        "hexagon-early-if": "mirls.passes.targets.hexagon.early_if:HexagonEarlyIf",
        "if-converter": "mirls.passes.transforms.ifcvt:IfConverter",
        "ipra": "mirls.passes.transforms.ipra:RegisterUsage",
        "ppc-early-ret": "mirls.passes.targets.powerpc.early_return:EarlyReturns",
        "predicate-regions": "mirls.passes.transforms.regions:PredicateRegions",
        "riscv-expand-pseudo": "mirls.passes.targets.riscv.short_branches:ExpandPseudos",
        "thumb2-it": "mirls.passes.targets.arm.it_blocks:Thumb2ITBlocks",
        "x86-cmov-conversion": "mirls.passes.targets.x86.cmov_conversion:CmovConversion",
    },
)
_TABLES: tuple[Table[Pass], Table[TargetHooks]] = PASSES, TARGETS
# Words in the names of the built-in options, and the passes and targets that declare such options. A file
# for one target then imports no other to read its RUN line. A test keeps this complete.
_OPTION_WORDS = {
    "aarch64-": ("aarch64-ccmp", "AArch64"),
    "arm-": ("ARM",),
    "ppc-": ("PowerPC",),
    "x86-": ("x86-cmov-conversion", "X86"),
    "select-optimize": ("x86-cmov-conversion",),
    "hexagon-": ("hexagon-early-if", "Hexagon"),
    "eif-": ("hexagon-early-if",),
    "early-ifcvt": ("early-ifcvt",),
    **dict.fromkeys(("ifcvt-", "tail-merge", "pgso"), ("if-converter",)),
}


def option_owners(name: str) -> Iterator[type[Pass] | type[TargetHooks]]:
    """The built-in passes and targets that may declare an option of this name."""
    for owner in (owner for word, owners in _OPTION_WORDS.items() if word in name for owner in owners):
        yield PASSES.own(owner) if owner in PASSES.built_in else TARGETS.own(owner)


def built_in_option(name: str) -> Option[Any] | None:
    return next((o for owner in option_owners(name) for o in owner.options if o.name == name), None)


def declared_options() -> Iterator[Option[Any]]:
    """Built-in ones first, so that a search that ends among them loads no plug-in."""
    for table in _TABLES:
        yield from (option for name in table.built_in for option in table.own(name).options)
    for table in _TABLES:
        added = (option for name in table.added if (owner := table.get(name)) for option in owner.options)
        own = {option for name in table.added if name in table.built_in for option in table.own(name).options}
        yield from (option for option in added if option not in own)


def added_wording() -> Iterator[tuple[Plugin, Path]]:
    """A plug-in that does not load says so where it is used."""
    for table in _TABLES:
        for name, (plugin, *_) in table.added.items():
            with suppress(PluginError):
                if (owner := table.get(name)) and owner.wording:
                    yield plugin, owner.wording
