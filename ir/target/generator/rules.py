"""Condenses what LLVM answered to many probes into a table of rules."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from ..tables import Table
from .build import BuildError

Values = tuple[int, ...]
Facts = dict[Values, list[int]]


class Probes(NamedTuple):
    """What to ask about one opcode, with the values that its traits have in each question."""

    opcode: str
    traits: Sequence[str]
    values: Sequence[Values]
    questions: Sequence[str]


def _without(facts: Facts, dropped: int) -> Facts | None:
    """The same facts without one trait, or None if the answer depends on it."""
    smaller: Facts = {}
    for values, answer in facts.items():
        if smaller.setdefault(values[:dropped] + values[dropped + 1 :], answer) != answer:
            return None
    return smaller


class Rules:
    def __init__(self) -> None:
        self._rules: list[list[Any]] = []
        self._models: dict[str, dict[str, int]] = {}
        self.unlearnt: list[tuple[str, str]] = []
        """Models and opcodes."""

    def probe(self, model: str, batch: Sequence[Probes], ask: Callable[[list[str]], list[list[int]]]) -> None:
        """Learn from one run of LLVM. If that fails, as on an assertion, find the opcodes to blame."""
        try:
            answers = iter(ask([question for probes in batch for question in probes.questions]))
        except BuildError:
            if len(batch) == 1:
                self.unlearnt.append((model, batch[0].opcode))
            else:
                self.probe(model, batch[: len(batch) // 2], ask)
                self.probe(model, batch[len(batch) // 2 :], ask)
            return
        for opcode, traits, values, _ in batch:
            self._learn(model, opcode, traits, list(zip(values, answers, strict=False)))

    def _learn(
        self, model: str, opcode: str, traits: Sequence[str], observed: Iterable[tuple[Values, list[int]]]
    ) -> None:
        """Keep the traits that the answers depend on. Of two that say the same, the later stays.

        An opcode whose answers depend on something that is not a trait gets no rule.
        """
        facts: Facts = {}
        for values, answer in observed:
            if facts.setdefault(values, answer) != answer:
                self.unlearnt.append((model, opcode))
                return
        kept = list(traits)
        for trait in traits:
            if smaller := _without(facts, kept.index(trait)):
                facts = smaller
                kept.remove(trait)
        rule = [kept, {",".join(str(int(v)) for v in values): answer for values, answer in facts.items()}]
        if rule not in self._rules:
            self._rules.append(rule)
        self._models.setdefault(model, {})[opcode] = self._rules.index(rule)

    def table(self) -> Table:
        return {"rules": self._rules, "models": self._models}
