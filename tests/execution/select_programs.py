"""Random C functions, full of short branches and choices. Each is `u64 f(u64 a, u64 b, u64 *m)`."""

import random
from typing import NamedTuple

PRELUDE = "typedef unsigned long long u64;\nu64 ext(u64);\n"
_INTEGERS = {"a": "u64", "b": "u64", "c": "unsigned", "d": "unsigned", "h": "unsigned short"}
# Sums of narrow values are promoted to int, so anything that could overflow has a wide operand.
_VALUES = {
    "{x} + 1": 3,
    "-{w}": 2,
    "~{x}": 2,
    "1": 2,
    "{n}": 2,
    "{x}": 3,
    "{w} + {y}": 4,
    "{w} - {y}": 2,
    "{x} ^ {y}": 4,
    "{w} << 3": 1,
    "{x} >> 2": 1,
    "{w} * {y}": 2,
    "{w} / ({y} | 1)": 0.5,
    "m[{x} & 7]": 1,
    "{test} ? {x} : {y}": 3,
    "{test} ? m[2] : {w}": 0.5,
}
_TESTS = {
    "{x} < {y}": 4,
    "(long){w} >= (long){y}": 2,
    "{x} == {y}": 1,
    "{x}": 2,
    "!{x}": 2,
    "{x} & {bit}": 3,
    "(int){x} < 0": 1,
    "{x} > {n}": 2,
    "m[{x} & 7] > {y}": 2,
    "f < g": 1,
    "f != g": 0.5,
    "{x} < {y} && {w} & 2": 1,
}
_STATEMENTS = {
    "{x} = {value};": 20,
    "f = g;": 1,
    "g = -f;": 1,
    "f += 1.5f;": 0.5,
    "m[{x} & 7] = {y};": 0.5,
    "{x} = ext({y});": 0.2,
}
_NESTING = {
    "if ({test}) {{ {block} }}": 5,
    "if ({test}) {{ {block} }} else {{ {block} }}": 5,
    "for (int i = m[8]; i; i--) {{ {block} {block} }}": 2,
}


class Grammar(NamedTuple):
    """Templates, each with its weight."""

    values: dict = _VALUES
    tests: dict = _TESTS
    statements: dict = _STATEMENTS
    nesting: dict = _NESTING
    real: str = "double"
    result: str = "a + 3 * b + 5 * c + 7 * d + 11ul * h + (long)(f * 13 + g)"


SELECTS = Grammar()
# For `aarch64-ccmp`: tests in a row.
CHAINS = Grammar(
    tests=_TESTS | {"{x} == {n}": 4, "{x} > 31": 1, "(int){x} == -3": 1, "({x} ^ {y}) * 3 != {n}": 2},
    nesting={
        "if ({test} && {test}) {{ {block} }}": 4,
        "if ({test} || {test}) {{ {block} }} else {{ {block} }}": 3,
        "if ({test} && {test} && {test} || {test}) {{ {block} }}": 2,
        "for (int i = m[8]; i && {test}; i--) {{ {block} {block} }}": 2,
    },
)
# For `hexagon-early-if`: many stores, arms that leave early, and nothing that needs a library.
STORES = Grammar(
    values={template: weight for template, weight in _VALUES.items() if "/" not in template},
    statements=_STATEMENTS | {"m[{x} & 7] = {y};": 5, "*(char *)m = {n};": 2, "if ({test}) goto out;": 2},
    nesting=_NESTING | {"for (int i = m[8]; i; i--) {{ if ({test}) {{ {block} continue; }} {block} }}": 2},
    real="float",
    result="a + 3 * b + 5 * c + 7 * d + 11ul * h + (f < g)",
)
# For `ppc-early-ret`: no stack frame, and a result that is ready in its register.
RETURNS = Grammar(
    tests={template: weight for template, weight in _TESTS.items() if "f" not in template},
    statements={"{x} = {value};": 4, "m[{x} & 7] = {y};": 6, "if ({test}) goto out;": 4},
    result="a",
)


class _Parts(dict):
    """Fills each field of a template anew."""

    def __init__(self, grammar, chance, depth):
        self.grammar, self.chance, self.depth = grammar, chance, depth

    def pick(self, weights):
        return self.chance.choices(list(weights), list(weights.values()))[0].format_map(self)

    def __missing__(self, field):
        chance, grammar = self.chance, self.grammar
        if field == "block":
            inner = _Parts(grammar, chance, self.depth + 1)
            kinds = grammar.statements | grammar.nesting if self.depth < 3 else grammar.statements
            return " ".join(inner.pick(kinds) for _ in range(chance.randint(1, 2)))
        if field in ("value", "test"):
            return f"({self.pick(grammar.values if field == 'value' else grammar.tests)})"
        numbers = {"n": range(9), "bit": ("1", "4", "(1ull << 31)", "(1ull << 40)")}
        return chance.choice(numbers.get(field) or list(_INTEGERS)[: 4 if field == "w" else None])


def random_function(seed, grammar=SELECTS):
    parts = _Parts(grammar, random.Random(seed), 0)
    body = " ".join(parts.pick(grammar.nesting) for _ in range(parts.chance.randint(1, 4)))
    return (
        f"u64 f{seed}(u64 a, u64 b, u64 *m) {{\n"
        "  unsigned c = a ^ 3, d = b; unsigned short h = a + 2;\n"
        f"  {grammar.real} f = (int)c & 7, g = (int)d & 7;\n"
        f"  {body}\n"
        f"  {'out: ' * ('goto' in body)}return {grammar.result};\n"
        "}\n"
    )
