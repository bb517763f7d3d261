"""Condenses what LLVM answered to many probes into a table of rules."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..tables import Table

Values = tuple[int, ...]
Facts = dict[Values, list[int]]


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

    def learn(
        self, model: str, opcode: str, traits: Sequence[str], observed: Iterable[tuple[Values, list[int]]]
    ) -> None:
        """Keep the traits that the answers depend on. Of two that say the same, the later stays."""
        facts: Facts = {}
        for values, answer in observed:
            if facts.setdefault(values, answer) != answer:
                raise SystemExit(f"error: on {model}, {opcode} depends on something that is not a trait")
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
