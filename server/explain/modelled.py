"""What mirls's model of one pass says of MIR that a compiler wrote just before that pass."""

from collections.abc import Mapping, Sequence

from ...ir.text.document import Document
from ...passes.framework.base import IfConversionPass
from ...passes.framework.registry import PASSES
from ...passes.options import KNOWN_PREDECESSORS
from ..configuration.config import RUN_PASS, parse_options
from ..workspace.snapshot import Snapshot
from .explanation import Explanation, explanations


def is_modelled(pass_name: str) -> bool:
    """Whether mirls models the pass's decisions. One that only expands select pseudos makes none."""
    found = PASSES.get(pass_name)
    return found is not None and issubclass(found, IfConversionPass) and not found.expands_selects


def modelled(
    mir: str,
    pass_name: str,
    function: str = "",
    flags: Sequence[str] = (),
    predecessors: Mapping[int, Sequence[int]] | None = None,
) -> list[Explanation]:
    """For one function, or for all. `flags` are llc's options. A pass without a model says nothing.

    `predecessors` gives each block's in LLVM's own order, which a dump shows and MIR does not.
    """
    if not is_modelled(pass_name):
        return []
    options = parse_options(flags).options.with_value(RUN_PASS, (pass_name,))
    snapshot = Snapshot(Document.parse(mir), options.with_value(KNOWN_PREDECESSORS, bool(predecessors)))
    analyses = [snapshot.function(s) for s in snapshot.document.functions() if function in ("", s.name)]
    for block in (block for analysis in analyses for block in analysis.function) if predecessors else ():
        places = {id_: place for place, id_ in enumerate((predecessors or {}).get(block.id, ()))}
        block.preds.sort(key=lambda pred: places.get(pred.id, len(places)))
    return [e for analysis in analyses for e in explanations(snapshot, analysis)]
