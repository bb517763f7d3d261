"""The order in which conditions deserve attention."""

from ..model import BranchCost, SourceCondition


def rank(condition: SourceCondition) -> tuple[int, ...]:
    """A sort key, costliest first. Without a profile, a loop's own test and a guard of a call come last."""
    cost = condition.cost or BranchCost()
    is_routine = bool(condition.routine)
    return (
        not condition.form.jumps,
        -(cost.mispredictions or 0),
        is_routine,
        -cost.loop_depth,
        -(cost.runs or 0),
    )


def cost_line(cost: BranchCost | None) -> str:
    """Such as "runs 1,200 times, 52% one way; about 576 mispredictions". Empty where no profile says."""
    parts = []
    if cost and cost.runs is not None:
        odds = f", {100 * cost.odds:.3g}% one way" if cost.odds else ""
        parts.append(f"runs {cost.runs:,} time{'s' * (cost.runs != 1)}{odds}")
    if cost and (count := cost.mispredictions) is not None:
        number = f"{count:,} misprediction{'s' * (count != 1)}"
        shared = f" on its line, which has {cost.shared_by} jumping conditions" * (cost.shared_by > 1)
        parts.append(
            f"{number} measured{shared}" if cost.is_measured else f"{number} expected from those odds"
        )
    return "; ".join(parts)
