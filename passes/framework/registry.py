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


def declared_options(plugins: bool = True) -> Iterator[Option[Any]]:
    """Built-in ones first, so that a search that ends among them loads no plug-in."""
    for table in _TABLES:
        yield from (option for name in table.built_in for option in table.own(name).options)
    for table in _TABLES if plugins else ():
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
