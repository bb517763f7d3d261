"""What mirls's model of one pass says of MIR that a compiler wrote just before that pass."""

from collections.abc import Sequence

from ...ir.text.document import Document
from ...passes.framework.base import IfConversionPass
from ...passes.framework.registry import PASSES
from ..workspace.config import RUN_PASS, parse_options
from ..workspace.snapshot import Snapshot
from .explanation import Explanation, explanations


def is_modelled(pass_name: str) -> bool:
    found = PASSES.get(pass_name)
    return found is not None and issubclass(found, IfConversionPass)


def modelled(mir: str, pass_name: str, function: str = "", flags: Sequence[str] = ()) -> list[Explanation]:
    """For one function, or for all. `flags` are llc's options. A pass without a model says nothing."""
    if not is_modelled(pass_name):
        return []
    snapshot = Snapshot(Document.parse(mir), parse_options(flags).options.with_value(RUN_PASS, (pass_name,)))
    sections = (s for s in snapshot.document.functions() if function in ("", s.name))
    return [e for section in sections for e in explanations(snapshot, snapshot.function(section))]
