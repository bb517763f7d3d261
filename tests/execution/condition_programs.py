"""Random C functions in which each condition has a line and an input of its own."""

import random
from dataclasses import dataclass, field

LOW, HIGH = 3, 900
"""Each test fails for the one and holds for the other."""
INPUTS, IN_REGISTERS = 6, 2
"""The first inputs are parameters, and the others are fields of a struct."""

_PRELUDE = """\
struct in { int k[2]; int k2; short k3, pad; int k4; unsigned k5; int count; unsigned data[8]; };
#define PICK(test, yes, no) ((test) ? (yes) : (no))
static inline unsigned either(_Bool test, unsigned yes, unsigned no) { if (test) return yes; return no; }
static inline unsigned keep_if(unsigned bit, unsigned value) { return value & (0 - bit); }
__attribute__((noinline)) void touch(void) { __asm__ volatile(""); }
"""
_TESTS = ["{k} > {n}", "{k} >= 900", "{k} != 3", "{k} == 900", "({k} & 4)", "!({k} & 1)", "{k} - 800u < 200"]
_CHOICES = [
    "{to} ^= {test} ? {p} : {q};",
    "{to} += PICK({test}, {p}, {q});",
    "{to} -= either({test}, {p}, {q});",
    "{to} += keep_if(!!({test}), {p});",
    "{{ _Bool t = {test}; {to} = t ? {p} : {to}; }}",
    "if ({test}) out[1] = {p};",
    "if ({test}) {to} = {to} * 3 + ({p});",
]


@dataclass
class Function:
    name: str
    first_line: int
    last_line: int = 0
    lines: list[int] = field(default_factory=list)
    """For each input in turn, the line of its condition, from 1. The first input is the secret."""


class _Writer:
    def __init__(self, seed):
        self.random, self.lines = random.Random(seed), _PRELUDE.splitlines()

    def function(self, name):
        self.lines.append("// mirls: secret k0")
        self.current = Function(name, len(self.lines))
        self.lines.append(f"unsigned {name}(const struct in *s, unsigned *restrict out, int k0, int k1) {{")
        self.lines.append("  unsigned a = s->data[0], b = s->data[1];")
        wanted = self.random.randint(2, INPUTS)
        while len(self.current.lines) < wanted:
            self.statement(1)
        self.lines += ["  out[0] = b;", "  return a;", "}"]
        self.current.last_line = len(self.lines)
        return self.current

    def value(self):
        n = self.random.randrange(1, 40)
        return self.random.choice(["a", "b", "0", str(n), f"a + {n}", "a ^ b", "(b >> 3) - a", "s->data[2]"])

    def write(self, depth, template):
        """With the next input's test, if the template has room for one."""
        test, index = "", len(self.current.lines)
        if "{test}" in template:
            name = f"k{index}" if index < IN_REGISTERS else f"s->k{index}"
            test = self.random.choice(_TESTS).format(k=name, n=10 + 7 * index)
            self.current.lines.append(len(self.lines) + 1)
        line = template.format(test=test, to=self.random.choice("ab"), p=self.value(), q=self.value())
        self.lines.append("  " * depth + line)

    def block(self, depth):
        if len(self.current.lines) < INPUTS and depth < 4 and self.random.random() < 0.5:
            self.statement(depth)
        else:
            plain = [
                "{to} += {p};",
                "{to} = {p};",
                "{to} ^= {p};",
                "out[2] = {p};",
                "touch();",
                "return {p};",
            ]
            self.write(depth, self.random.choice(plain))

    def statement(self, depth):
        has_room = len(self.current.lines) + 2 <= INPUTS
        kind = self.random.choice(["choice", "choice", "if", "else", "loop", *["pair"] * has_room])
        if kind == "choice":
            self.write(depth, self.random.choice(_CHOICES))
            return
        if kind == "loop":
            self.write(depth, "for (int i = 0; i < s->count; i++) {{")
            self.write(depth + 1, self.random.choice(_CHOICES))
            self.write(depth + 1, "{to} += (a ^ b) * s->data[i];")
        else:
            if kind == "pair":
                self.write(depth, "if ({test}")
            opening = f"    {self.random.choice(['&&', '||'])}" if kind == "pair" else "if ("
            self.write(depth, opening + " {test}) {{")
            self.block(depth + 1)
        if kind == "else":
            self.write(depth, "}} else {{")
            self.block(depth + 1)
        self.write(depth, "}}")


def program(seed, count):
    writer = _Writer(seed)
    functions = [writer.function(f"f{number}") for number in range(count)]
    return "\n".join(writer.lines) + "\n", functions
