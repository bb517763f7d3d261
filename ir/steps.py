"""Work that can be paused: a generator that yields between its steps, and returns its result."""

from collections.abc import Callable, Generator
from typing import Generic, TypeAlias, TypeVar

T = TypeVar("T")
Steps: TypeAlias = Generator[None, None, T]
LINES_A_STEP = 500


def finish(steps: Steps[T]) -> T:
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: T = end.value
        return result


class Resumable(Generic[T]):
    """A result that is computed once. Whoever needs it carries on where the last one paused."""

    def __init__(self) -> None:
        self._steps: Steps[T] | None = None
        self._result: list[T] = []

    def advance(self, start: Callable[[], Steps[T]]) -> Steps[T]:
        while not self._result:
            # After an exception, the next caller starts afresh and meets it too.
            steps, self._steps = self._steps or start(), None
            try:
                next(steps)
            except StopIteration as end:
                self._result.append(end.value)
            else:
                self._steps = steps
            yield
        return self._result[0]

    def get(self, start: Callable[[], Steps[T]]) -> T:
        return self._result[0] if self._result else finish(self.advance(start))
