"""Random C functions, full of short branches and choices. Each is `u64 f(u64 a, u64 b, u64 *m)`."""

import random

PRELUDE = "typedef unsigned long u64;\nu64 ext(u64);\n"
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
    "f += 1.5;": 0.5,
    "m[{x} & 7] = {y};": 0.5,
    "{x} = ext({y});": 0.2,
}
_NESTING = {
    "if ({test}) {{ {block} }}": 5,
    "if ({test}) {{ {block} }} else {{ {block} }}": 5,
    "for (int i = m[8]; i; i--) {{ {block} {block} }}": 2,
}


class _Parts(dict):
    """Fills each field of a template anew."""

    def __init__(self, chance, depth):
        self.chance, self.depth = chance, depth

    def pick(self, weights):
        return self.chance.choices(list(weights), list(weights.values()))[0].format_map(self)

    def __missing__(self, field):
        chance = self.chance
        if field == "block":
            inner = _Parts(chance, self.depth + 1)
            kinds = _STATEMENTS | _NESTING if self.depth < 3 else _STATEMENTS
            return " ".join(inner.pick(kinds) for _ in range(chance.randint(1, 2)))
        if field in ("value", "test"):
            return f"({self.pick(_VALUES if field == 'value' else _TESTS)})"
        numbers = {"n": range(9), "bit": ("1", "4", "(1ul << 31)", "(1ul << 40)")}
        return chance.choice(numbers.get(field) or list(_INTEGERS)[: 4 if field == "w" else None])


def random_function(seed):
    parts = _Parts(random.Random(seed), 0)
    body = " ".join(parts.pick(_NESTING) for _ in range(parts.chance.randint(1, 4)))
    return (
        f"u64 f{seed}(u64 a, u64 b, u64 *m) {{\n"
        "  unsigned c = a ^ 3, d = b; unsigned short h = a + 2; double f = (int)c & 7, g = (int)d & 7;\n"
        f"  {body}\n"
        "  return a + 3 * b + 5 * c + 7 * d + 11ul * h + (long)(f * 13 + g);\n"
        "}\n"
    )
