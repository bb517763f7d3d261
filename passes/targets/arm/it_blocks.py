"""`thumb2-it`: bundles predicated instructions under the IT instructions that Thumb2 needs."""

from collections.abc import Sequence

from ....ir.model.function import Block, MachineFunction
from ....ir.model.instr import MachineInstr
from ....ir.model.operand import IMPLICIT, KILL, immediate, register
from ...analyses.dominators import dominators, reverse_post_order
from ...analyses.loops import loops
from ...decisions import Attempt, Conversion, Decision, Outcome, Reason, Stage, Verdict
from ...edit.bundles import bundle
from ...framework.base import BlockPass, Context, IfConversionPass, Statistic
from ...options import ANNOTATE
from . import conditions
from .hooks import ARMHooks
from .it_runs import ITRun, it_code, runs_in, sets_flags

_DEBUG_TYPE = "thumb2-it"
IT_BLOCKS = Statistic(_DEBUG_TYPE, "Number of IT blocks inserted")
MOVED = Statistic(_DEBUG_TYPE, "Number of predicated instructions moved")
_ITSTATE = "$itstate"


class Thumb2ITBlocks(BlockPass, IfConversionPass):
    """Its verdict on an instruction is `kept` where that is kept apart from the IT block before it."""

    name = "thumb2-it"
    title = "Thumb IT blocks insertion pass"
    debug_type = _DEBUG_TYPE
    preserves = (reverse_post_order, dominators, loops)
    removes_branches = False

    def run(self, function: MachineFunction, context: Context) -> bool:
        return context.hooks(ARMHooks).is_thumb2 and super().run(function, context)

    def run_on_block(self, block: Block, context: Context) -> bool:
        runs = list(runs_in(block.instrs, context.hooks(ARMHooks)))
        for run in reversed(runs):
            covered = [mi for mi in block.instrs[run.start : run.stop] if mi not in run.hoisted]
            block.instrs[run.start : run.stop] = *run.hoisted.values(), _bundled(run, covered, context)
        for run in runs:
            context.trace(_DEBUG_TYPE, run.spelling)
            context.statistics.update([IT_BLOCKS, *[MOVED] * len(run.hoisted)])
        return bool(runs)

    def subjects(self, function: MachineFunction) -> list[int]:
        code_of, always = conditions.code_of, conditions.AL
        predicated = [mi for block in function for mi in block.instrs if code_of(mi) != always]
        return [mi.line for mi in predicated if mi.line is not None and _lacks_it(mi)]

    def outcomes(self, before: MachineFunction, context: Context) -> dict[int, Outcome]:
        """One for each predicated instruction, and for each branch whose conversion predicated some."""
        hooks = context.hooks(ARMHooks)
        outcomes: dict[int, Outcome] = {}
        homes: dict[int, list[tuple[Block, ITRun]]] = {}
        for block in before if hooks.is_thumb2 else ():
            previous: ITRun | None = None
            for run in runs_in(block.instrs, hooks):
                covered, apart = (
                    _covered(block, [run]),
                    _kept_apart(block, previous, run) if previous else None,
                )
                for mi in filter(_lacks_it, run.members):
                    if mi.line is not None:
                        outcomes[mi.line] = apart if apart and mi is run.members[0] else covered
                        homes.setdefault(mi.line, []).append((block, run))
                previous = run
        for conversion in (conversion for record in context.earlier for conversion in record.conversions):
            found = [home for line in conversion.predicates for home in homes.get(line, ())]
            # An arm that was copied is in several blocks.
            own = [home for home in found if home[0].id == conversion.decision.head.id] or found
            if own and conversion.line is not None:
                block = own[0][0]
                runs = {run.start: run for home, run in own if home is block}
                outcomes[conversion.line] = _covered(block, [runs[start] for start in sorted(runs)])
        return outcomes


def _lacks_it(mi: MachineInstr) -> bool:
    return it_code(mi) != conditions.AL and all(op.reg != _ITSTATE for op in mi.operands)


def _bundled(run: ITRun, covered: list[MachineInstr], context: Context) -> MachineInstr:
    hooks, first = context.hooks(ARMHooks), run.members[0]
    # From bit 3 down: a 1 for each "else", and a last 1 that ends the block.
    mask = sum(is_else << 3 - slot for slot, is_else in enumerate(run.elses)) | 8 >> len(run.elses)
    operands = [immediate(it_code(first)), immediate(mask, run.spelling if context.options[ANNOTATE] else "")]
    state = dict.fromkeys(run.members, register(_ITSTATE, IMPLICIT))
    state[run.members[-1]] = register(_ITSTATE, IMPLICIT | KILL)
    members = [mi if mi.is_debug else mi.with_operands((*mi.operands, state[mi])) for mi in covered]
    return bundle([hooks.build("t2IT", operands, first.debug_location), *members], hooks)


def _described(run: ITRun) -> Reason:
    return Reason("it-block", spelling=run.spelling, end=run.end)


def _covered(block: Block, runs: Sequence[ITRun]) -> Outcome:
    details = [Reason("it-covers", spelling=run.spelling, members=run.members) for run in runs]
    details += [Reason("it-hoists", copy) for run in runs for copy in run.hoisted]
    account = Reason("it-under", blocks=list(map(_described, runs)), details=details)
    decision = Decision(block, [Attempt("it-block", (), Stage.APPLY)], 0)
    return Outcome(
        Verdict.CONVERTED, decision, Conversion(runs[0].members[0].line, decision, 1, account=account)
    )


def _kept_apart(block: Block, previous: ITRun, run: ITRun) -> Outcome | None:
    """None where the two have nothing to do with each other, as they test different flags."""
    between = [mi for mi in block.instrs[previous.stop : run.start] if not mi.is_debug]
    if any(map(sets_flags, between)) or (between and not previous.admits(run.members[0])):
        return None
    end = previous.end
    reason = Reason(end.code, end.at, **end.facts, previous=previous.spelling, own=_described(run))
    return Outcome(
        Verdict.KEPT, Decision(block, [Attempt("it-block", (block,), Stage.LEGALITY, [reason])], 0)
    )
