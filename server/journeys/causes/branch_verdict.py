"""What SimplifyCFG does with one branch of a `.ll` file, as the user's `opt` shows it.

The function is run as it is written. If the branch stays, its hindrances are looked for in the result,
since that is the IR on which the pass last declined: inner branches may have become selects by then. A limit
is searched for on the written function, so that it holds for the user's own run of opt.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from ....ir.llvm.blocks import IRDefinition, IRInstruction
from ....ir.llvm.hammocks import Hammock, HindranceKind, hammock_at, hindrances
from ....ir.llvm.module import Module
from ....ir.llvm.operations import split_instruction
from ....ir.llvm.probes import (
    Probe,
    are_selects_ambiguous,
    isolated,
    original_row,
    printed_costs,
    probed,
    probed_labels,
    selects_made,
    standalone,
    with_rows,
)
from ...toolchain.control import Control
from ...toolchain.opt import Opt
from ...toolchain.opt_command import OptCommand
from ..model import FRONT_END, Basis, Cause
from .limits import UNLIMITED
from .replay import BranchPlace, Refusal, Replay
from .shapes import Shapes
from .speculation import cost_cause, hindrance_cause, refusal_cause
from .wording import SIMPLIFY_CFG, reason

_COPY = "mirls.copy"
# To print one instruction, LLVM numbers its whole function.
_MOST_ROWS_TO_COST = 2000


class BranchFate(Enum):
    SELECT = auto()
    REMOVED = auto()
    """It is folded, threaded, or joined to another."""
    GONE = auto()
    """One of the two. The result has new selects, but does not show which branch they stand for."""
    KEPT = auto()


class Quote(NamedTuple):
    text: str
    row: int | None
    """In the file. None for an instruction that SimplifyCFG made or moved."""


class BranchVerdict(NamedTuple):
    fate: BranchFate
    causes: Sequence[tuple[Cause, Quote | None]] = ()
    """Each with the instruction in the way."""
    costs: Sequence[tuple[Quote, int]] = ()


class SimplifyCFG(NamedTuple):
    """As a file's `RUN:` line has it."""

    opt: Opt
    passes: str
    options: Sequence[str]
    control: Control

    def _run(self, module: Module, copy: str) -> Module:
        text = standalone(module, copy)
        return Module([self.opt.transform(text, self.passes, self.options, self.control)])

    def _replay(self, module: Module) -> Replay:
        return Replay(self.opt, module, self.passes, self.options, self.control)

    def keeps(self, module: Module, definition: IRDefinition, label: str) -> bool:
        after = self._run(module, with_rows(definition, label, _COPY)).definition(_COPY)
        return bool(after and probed_labels(after))

    def verdict(self, module: Module, definition: IRDefinition, label: str) -> BranchVerdict:
        """Raises `ToolError` where opt refuses the function."""
        result = self._run(module, with_rows(definition, label, _COPY))
        after = result.definition(_COPY) or IRDefinition("")
        if not (labels := probed_labels(after)):
            if are_selects_ambiguous(definition, label, after):
                return BranchVerdict(BranchFate.GONE)
            return BranchVerdict(
                BranchFate.SELECT if selects_made(definition, label, after) > 0 else BranchFate.REMOVED
            )
        shapes, kept = Shapes(result, _COPY), BranchFate.KEPT
        if not shapes.is_optimised:
            return BranchVerdict(kept, [(reason(FRONT_END, "not-optimised"), None)])
        written = BranchPlace(definition.name, label)
        if not (hammock := hammock_at(after, labels[0])):
            is_test = shapes.loops.is_test(labels[0])
            cause = (
                reason(SIMPLIFY_CFG, "loop-test") if is_test else shapes.structure(labels[0], SIMPLIFY_CFG)
            )
            return BranchVerdict(kept, [(cause, None)])
        replay = self._replay(module)
        if replay.removed([written], UNLIMITED):
            refusal = Refusal(is_too_costly=True, margin=replay.margins([written]).get(written))
            cause = cost_cause(hammock, refusal, Basis.EXPERIMENT)
            return BranchVerdict(kept, [(cause, None)], self._costs(result, after, hammock))
        place = BranchPlace(_COPY, labels[0])
        refusal = self._replay(result).refusals([place], wants_all=True)[place]
        refusal.is_too_costly = False
        if len(refusal.hindrances) > 1:
            causes = [
                hindrance_cause(hammock, h, shapes, SIMPLIFY_CFG, Basis.EXPERIMENT)
                for h in refusal.hindrances
            ]
        else:
            causes = [refusal_cause(hammock, refusal, shapes)]
        quotes = [_quote(result, i) if i else None for _, i in refusal.hindrances] or [None]
        return BranchVerdict(kept, list(zip(causes, quotes, strict=True)))

    def _costs(self, module: Module, definition: IRDefinition, hammock: Hammock) -> list[tuple[Quote, int]]:
        """As computeSpeculationCost asks for them."""
        if len(definition.rows) > _MOST_ROWS_TO_COST:
            return []
        copy = probed(definition, [], f"{_COPY}.costed")
        options = [*self.options, "-cost-kind=size-latency", "-disable-output"]
        printed = self.opt.run(standalone(module, copy), "print<cost-model>", options, self.control)
        costs = printed_costs(printed.errors)
        return [(_quote(module, i), costs[i.result]) for i in hammock.work if i.result in costs]

    def finds_loads_safe(self, module: Module, definition: IRDefinition, hammock: Hammock) -> bool:
        """Whether LLVM is seen to let every load of the arms run ahead."""
        used = {name for user in (*hammock.work, *hammock.choices) for name in user.operation.uses}
        if not used.issuperset(instruction.result for instruction in hammock.work):
            return False
        # Lifting the other rules takes PHIs away, and the loads that only those need.
        lifted = [h for h in hindrances(hammock) if h.kind is HindranceKind.SHARED_TAIL]
        definition, loads = isolated(definition, hammock)
        label, copy = hammock.head.name, probed(definition, [Probe(0, hammock.head.name, lifted)], _COPY)
        before = Module([standalone(module, copy)])
        source, name = before.definition(_COPY) or IRDefinition(""), f"{_COPY}.again"
        # With other parameters, the pass may merge two loads or mask one, and not speculate them.
        limits = [f"{option}={value}" for option, value in UNLIMITED.items()]
        plain = self._replace(
            passes=SIMPLIFY_CFG, options=[*OptCommand("", tuple(self.options)).target_options, *limits]
        )
        after = plain._run(before, with_rows(source, label, name)).definition(name)
        if not after or probed_labels(after):
            return False
        # A load that the pass deleted as dead was never judged.
        return selects_made(source, label, after) > 0 and all(load in after.values for load in loads)


def _quote(module: Module, instruction: IRInstruction) -> Quote:
    return Quote(split_instruction(instruction.text)[0], original_row(module, instruction))
