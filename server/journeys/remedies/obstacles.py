"""What a condition's cause rules out, so that no compile is spent on it."""

from enum import Enum, auto

from ..model import Form, SourceCondition


class ObstacleKind(Enum):
    NONE = auto()
    """Costs or a pass's choice decided, so hints and options can change it."""
    MEMORY = auto()
    """An arm is not safe to run always. Only a rewrite or masked vector code changes that."""
    CONTROL = auto()
    """An arm leaves, or has effects. The jump can at best be shared with another test."""


_BY_CODE = dict.fromkeys("arm-store arm-load arm-division".split(), ObstacleKind.MEMORY) | dict.fromkeys(
    """arm-call arm-asm arm-volatile arm-has-loop arm-never-returns arms-apart loop-test loop-exit
    computed-jump bounds-check overflow-check division-check""".split(),
    ObstacleKind.CONTROL,
)


def was_select(condition: SourceCondition) -> bool:
    return Form.SELECT in (condition.start, condition.form, *(step.form for step in condition.steps))


def obstacle_kind(condition: SourceCondition) -> ObstacleKind:
    if not condition.form.jumps or was_select(condition):
        return ObstacleKind.NONE
    return next((_BY_CODE[r.code] for r in condition.reasons if r.code in _BY_CODE), ObstacleKind.NONE)
