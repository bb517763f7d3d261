"""Every pass, and every option that passes and targets declare."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..hooks.table import TARGETS
from ..hooks.target import TargetHooks
from ..options import Option
from ..plugins import Table
from .base import Pass

PASSES = Table[Pass](
    "mirls.passes",
    {
        "early-ifcvt": "mirls.passes.transforms.early_ifcvt:EarlyIfConverter",
        "if-converter": "mirls.passes.transforms.ifcvt:IfConverter",
        "thumb2-it": "mirls.passes.targets.arm.it_blocks:Thumb2ITBlocks",
        "x86-cmov-conversion": "mirls.passes.targets.x86.cmov_conversion:CmovConversion",
    },
)


def declared_options(plugins: bool = True) -> Iterator[Option[Any]]:
    """Built-in ones first, so that a search that ends among them looks for no entry points."""
    for table in (PASSES, TARGETS):
        yield from _options(table, table.built_in)
    for table in (PASSES, TARGETS) if plugins else ():
        yield from _options(table, (name for name in table.names() if name not in table.built_in))


def _options(table: Table[Pass] | Table[TargetHooks], names: Iterable[str]) -> Iterator[Option[Any]]:
    return (option for name in names if (owner := table.get(name)) for option in owner.options)
