"""Why SimplifyCFG kept the triangles and diamonds of a build.

`replay` tells why it declined in its last run. But it runs eight times, and other passes change the arms in
between: they add to them, and sink loads and divisions into them. So a limit is checked by compiling with
it, and a hindrance that could have been sunk is blamed only if a generous limit leaves the branch too.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

from ....ir.graphs import post_order
from ....ir.llvm.hammocks import MOST_PHIS, Hammock, Hindrance, HindranceKind, hammock_at, hindrances
from ....ir.llvm.locations import SourceLocation
from ....ir.llvm.module import Module
from ....ir.llvm.profile import likelier_side
from ..model import Basis, Cause
from .limits import DEPTH, TOTAL_COST, least_values, limits_in
from .recompiles import Recompiles
from .replay import BranchPlace, Refusal
from .shapes import Shapes
from .wording import SIMPLIFY_CFG, counted, percent, phrase, reason

PREDICTABLE = 0.99
"""SimplifyCFG and CodeGenPrepare call a branch predictable from here on."""
_GENEROUS = 64
# No pass moves these into an arm, or gives weights to a branch late.
_THERE_FROM_THE_START = (
    HindranceKind.ASSEMBLY,
    HindranceKind.VOLATILE,
    HindranceKind.STORE,
    HindranceKind.ODDS,
)


def hammocks_in(shapes: Shapes) -> dict[BranchPlace, Hammock]:
    definition = shapes.definition
    found = (hammock_at(definition, b.name) for b in definition.blocks if len(b.successors) == 2)
    return {BranchPlace(definition.name, h.head.name): h for h in found if h and shapes.is_optimised}


def checked_by_compiling(
    refusals: Mapping[BranchPlace, Refusal], recompiles: Recompiles, options: Collection[str]
) -> dict[BranchPlace, Refusal]:
    """Corrects the margins, and finds the branches that an earlier run kept for their cost alone."""
    found, limits = dict(refusals), limits_in(options)
    by_option: dict[str, list[BranchPlace]] = {}
    for place, refusal in refusals.items():
        if refusal.margin or not (refusal.is_too_costly or any(map(_was_always_there, refusal.hindrances))):
            by_option.setdefault(refusal.margin.option if refusal.margin else TOTAL_COST, []).append(place)
    for option, places in by_option.items():
        guesses = {place: margin.needed for place in places if (margin := refusals[place].margin)}
        generous = max(_GENEROUS, limits[option] + 1, *guesses.values())
        stays = recompiles.kept(places, [f"{option}={generous}"])
        untold: set[BranchPlace] = set()
        enough = {place: generous for place, does_stay in stays.items() if not does_stay}
        removed_at = partial(_removed_at, recompiles, option, untold)
        for place, margin in least_values(option, limits[option], removed_at, enough, guesses).items():
            last = refusals[place]
            found[place] = replace(
                last,
                is_too_costly=True,
                margin=None if place in untold else margin,
                last_margin=last.margin if place in untold else None,
                is_of_an_earlier_run=not last.is_too_costly,
            )
        # The replay removed these at a higher limit, but the whole compile does not, so nothing is claimed.
        found |= {place: Refusal() for place in guesses if stays.get(place)}
    return found


def _was_always_there(hindrance: Hindrance) -> bool:
    """A call can be sunk too if it only reads, but that cannot be speculated either."""
    return hindrance.kind in (*_THERE_FROM_THE_START, HindranceKind.CALL)


def _removed_at(
    recompiles: Recompiles, option: str, untold: set[BranchPlace], value: int, places: Collection[BranchPlace]
) -> list[BranchPlace]:
    asked = [place for place in places if place not in untold and not recompiles.is_spent]
    stays = recompiles.kept(asked, [f"{option}={value}"])
    untold.update(place for place in places if place not in stays)
    return [place for place in places if not stays.get(place)]


def was_sunk(front: Module, shapes: Shapes, hammock: Hammock, hindrance: Hindrance) -> bool:
    """Whether the front end has this load or division on the way to the branch, and not behind it."""
    moved, frames = hindrance.instruction, shapes.module.frames(hammock.branch.attachments.get("dbg", ""))
    at, branch_at = shapes.chain(moved), shapes.chain(hammock.branch)
    if not (moved and at and branch_at and at != branch_at and at[1:] == branch_at[1:]):
        return False
    written = Shapes(front, frames[0].linkage_name or frames[0].function)
    definition, named = written.definition, written.definition.block_named

    def blocks_with(opcode: str, place: SourceLocation) -> set[str]:
        found = (i for i in definition.instructions_with(opcode) if written.chain(i)[:1] == (place,))
        return {block.name for i in found if (block := definition.block_at(i.offset))}

    sources, heads = blocks_with(moved.opcode, at[0]), blocks_with("br", branch_at[0])
    if len(sources) != 1 or not heads or hindrance.kind not in (HindranceKind.LOAD, HindranceKind.DIVISION):
        return False
    (source,), entry = sources, definition.blocks[0].name
    # The source dominates the heads if no path reaches one without it.
    around = post_order(entry, lambda label: () if label == source else named[label].successors)
    return heads.isdisjoint(set(around) - {source})


def refusal_cause(hammock: Hammock, refusal: Refusal, shapes: Shapes, pass_name: str = SIMPLIFY_CFG) -> Cause:
    """Without evidence, the likeliest suspect."""
    if refusal.hindrances:
        cause = hindrance_cause(hammock, refusal.hindrances[0], shapes, pass_name, Basis.EXPERIMENT)
        more = phrase("source-sole-hindrance" if refusal.is_sole else "source-one-hindrance")
        return cause._replace(message=cause.message + more * (pass_name == SIMPLIFY_CFG))
    if refusal.is_too_costly:
        return cost_cause(hammock, refusal, Basis.EXPERIMENT)
    odds = likelier_side(shapes.module.metadata, hammock.branch.attachments.get("prof", "")) or 0
    for suspect in hindrances(hammock):
        if suspect.kind is not HindranceKind.ODDS or odds >= PREDICTABLE:
            return hindrance_cause(hammock, suspect, shapes, pass_name, Basis.INFERRED)
    return cost_cause(hammock, refusal, Basis.INFERRED)


def hindrance_cause(
    hammock: Hammock, hindrance: Hindrance, shapes: Shapes, pass_name: str, basis: Basis
) -> Cause:
    kind, instruction = hindrance
    odds = likelier_side(shapes.module.metadata, hammock.branch.attachments.get("prof", "")) or 0
    return reason(
        pass_name,
        kind.value,
        basis,
        where=shapes.where(instruction, hammock.head.name),
        callee=shapes.callee(instruction) if instruction else "",
        opcode=instruction.opcode if instruction else "",
        shape=hammock.shape,
        count=len(hammock.choices if hammock.is_tail_shared else hammock.phis),
        most=MOST_PHIS,
        odds=percent(odds),
    )


def cost_cause(hammock: Hammock, refusal: Refusal, basis: Basis) -> Cause:
    margin = refusal.margin
    code = "arms-too-deep" if margin and margin.option == DEPTH else "arms-too-costly"
    work, values = counted(len(hammock.work), "instruction"), counted(len(hammock.choices), "value")
    code = "speculation-limit" if refusal.is_of_an_earlier_run else code
    cause = reason(SIMPLIFY_CFG, code, basis, margin, work=work, values=values)
    for name, known in (("source-margin", margin), ("source-last-margin", refusal.last_margin)):
        if known:
            return cause._replace(message=cause.message + phrase(name, **known._asdict()))
    return cause
