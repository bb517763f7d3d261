"""Every edit that is offered for a generated program is applied, and the program has to print what it did.

The functions are full of what an edit can get wrong. `main` calls each on a grid of inputs, with null
pointers and zero divisors where the function guards against them, and prints a hash of all that it could have
changed.
"""

import os
import random
import subprocess
from itertools import zip_longest
from pathlib import Path

import pytest

from tests.support.remedies import applied, with_edits
from tests.support.tools import require

SEED = int(os.environ.get("MIRLS_SEED", "1"))
FUNCTIONS = int(os.environ.get("MIRLS_FUNCTIONS", "11"))

C_HEAD = """\
#define RW 1 | 4
#define TWICE(x) ((x) + (x))
#define NEXT s->count++
struct state { int a[4]; unsigned char byte; float real; unsigned bits : 3; volatile int port; int count; };
extern unsigned long trail;
int note(int);
"""
CPP_HEAD = """\
inline void put(char c) { trail = trail * 3 + c; }
inline void put(int i) { trail = trail * 5 + i; }
inline void put(unsigned u) { trail = trail * 7 + u; }
struct Flag {
  int n;
  explicit operator bool() const { return n > 1; }
  bool operator!() const { return n & 1; }
};
inline int &slot(state *s, int i) { ++s->count; return s->a[i & 3]; }
namespace std { template <class T> void swap(T &a, T &b) { T t = a; a = b; b = t; } }
"""
C_MAIN = r"""
#ifdef __cplusplus
extern "C"
#endif
int printf(const char *, ...);
struct state { int a[4]; unsigned char byte; float real; unsigned bits : 3; volatile int port; int count; };
typedef long function(struct state *, int, int, int *, double);
function NAMES;
unsigned long trail;
int note(int n) { trail = trail * 31 + n; return n & 3; }
int main(void) {
  function *all[] = {NAMES};
  for (unsigned f = 0; f < sizeof all / sizeof *all; f++) {
    for (int x = -3; x < 300; x += x < 9 ? 1 : 97)
      for (int y = -2; y < 6; y++) {
        struct state s = {{y, 3, x, -1}, (unsigned char)x, x / 4.f, (unsigned)y & 7, y, 0};
        int other = x ^ y, *pointers[] = {0, &other, s.a, &s.count};
        unsigned long result = all[f](&s, x, y, pointers[(x + y) & 3], y / 4.);
        long seen[] = {s.a[0], s.a[1], s.a[2], s.a[3], s.byte, (long)(s.real * 64), s.bits, s.port, s.count,
                       other};
        for (int i = 0; i < 10; i++) trail = trail * 33 + seen[i] + result;
      }
    printf("%lu\n", trail);
    trail = 0;
  }
}
"""
C_TESTS = [
    *("x > y", "x & 4", "s->a[1] < x", "w", "s->real", "s->port > 1", "note(x) == 1", "NEXT < y", "x++ > 2"),
    *("x > 0 && s->a[2] < 7", "y < 0 || s->byte == 3", "p && *p > 1", "y && x / y > 1", "x > 1 && note(y)"),
]
C_VALUES = [
    *("x", "y", "7", "RW", "TWICE(y)", "s->a[y & 3]", "s->a[0] + x", "s->byte", "s->real", "w", "s->port"),
    *("note(y)", "NEXT", "s->bits", "2u"),
]
C_TARGETS = ["r", "s->a[0]", "s->a[x & 3]", "s->byte", "s->real", "s->bits", "s->port", "s->a[n++]", "y"]
C_STATEMENTS = [
    "r = {test}\n      ? {value}\n      : {value};",
    "if ({test}) {target} = {value};",
    "if ({test}) {{\n    {target} += {value}; // why\n    {target} = {value};\n  }}",
    "if ({test})\n    {target} = {value};\n  else\n    {target} = {value};",
    "if ({test}) {{ int t = s->a[0]; s->a[0] = s->a[y & 3]; s->a[y & 3] = t; }}",
    "if (p) *p = {value};",
    "r = (unsigned)x < 4 ? s->a[x] : {value};",
    "r = y ? x / y : {value};",
    "{{ unsigned char m = -(x == y);\n  r = (long)({value}) & m; }}",
    "if ({test}) note(1);",
    "switch (x) {{ case 1: r = 9; break; case 7: r = RW; break; case 106: r = -2; break; default: r = 3; }}",
]
CPP_STATEMENTS = [
    "put({test} ? (char)x : (char)y);",
    "({test} ? s->a[0] : s->a[1]) += 2;",
    "{{ const int &m = {test} ? x : y; r = &m == &x; }}",
    "if (Flag{{x}}) r = {value};",
    "if ({test}) slot(s, x) = {value};",
    "if ({test}) std::swap(s->a[0], s->a[y & 3]);",
]

RUST_HEAD = """\
pub struct State { a: [i32; 4], real: f32, trail: std::cell::Cell<u64> }
struct Loud<'a>(&'a std::cell::Cell<u64>, i32);
impl Drop for Loud<'_> { fn drop(&mut self) { self.0.set(self.0.get().wrapping_mul(7) ^ self.1 as u64) } }
#[inline(never)] fn note(s: &State, n: i32) -> i32 {
    s.trail.set(s.trail.get().wrapping_mul(31) ^ n as u64);
    n & 3
}
macro_rules! twice { ($x:expr) => { $x + $x } }
"""
RUST_MAIN = """
fn main() {
    for f in [NAMES] {
        let mut hash = 0u64;
        for x in (-3..9).chain([106, 203]) { for y in -2..6 {
            let mut s = State { a: [y, 3, x, -1], real: x as f32 / 4., trail: 0.into() };
            let r = std::hint::black_box(f)(&mut s, x, y, &[5, 6, 7][..(y & 3) as usize]);
            for n in s.a.iter().chain(&[r, (s.real * 64.) as i32]) {
                hash = hash.wrapping_mul(33) ^ *n as u64 ^ s.trail.get();
            }
        } }
        println!("{hash}");
    }
}
"""
RUST_TESTS = [
    "x > y",
    "s.a[1] < x",
    "s.real > 0.5",
    "note(s, x) == 1",
    "x > 0 && s.a[2] < 7",
    "y != 0 && x / y > 1",
]
RUST_VALUES = [
    "x",
    "7",
    "twice!(y)",
    "s.a[(y & 3) as usize]",
    "s.real as i32",
    "note(s, y)",
    "s.a[0] * x + y",
]
RUST_STATEMENTS = [
    "r = if {test} {{ {value} }} else {{ {value} }};",
    "if {test} {{\n        s.a[0] = {value}; // why\n    }}",
    "if {test} {{ s.a[3] += {value}; s.real = 1.5; }}",
    "r = if (x as usize) < v.len() {{ v[x as usize] }} else {{ {value} }};",
    "r = if y != 0 {{ x / y }} else {{ {value} }};",
    "{{ let l = if {test} {{ Loud(&s.trail, 1) }} else {{ Loud(&s.trail, 2) }}; r = l.1; }}",
    "r = match x {{ 1 => 9, 7 | 8 => 4, 106 => 2, 203 => 77, _ => 3 }};",
    "r = {value} & 0i32.wrapping_sub((x == y) as i32);",
]


class Draw:
    """Gives another choice each time that a template names it."""

    def __init__(self, rng, choices):
        self.rng, self.choices = rng, choices

    def __format__(self, _):
        return self.rng.choice(self.choices)


def statements(rng, templates, **choices):
    draws = {name: Draw(rng, options) for name, options in choices.items()}
    shuffled = rng.sample(templates, len(templates))
    return [shuffled[index % len(shuffled)].format(**draws) for index in range(FUNCTIONS)]


def check(conditions, name, text, flags, run):
    Path(name).write_text(text)
    offered = [with_edits(function) for function in conditions(name, "--", *flags).values()]
    assert sum(map(len, offered)) >= FUNCTIONS // 3
    expected = run()
    # The functions have nothing to do with each other, so one edit of each goes into every run.
    for trials in zip_longest(*offered):
        edited = applied(text, [edit for trial in trials if trial for edit in trial["edits"]])
        Path(name).write_text(edited)
        assert run() == expected, edited


def output_of(*command):
    subprocess.run([*command, "-o", "program"], check=True)
    return subprocess.check_output(["./program"]).split()


@pytest.mark.parametrize("suffix", ["c", "cpp"])
def test_c_and_cpp(conditions, suffix):
    templates = C_STATEMENTS + CPP_STATEMENTS * 2 * (suffix == "cpp")
    bodies = statements(
        random.Random(f"{SEED}{suffix}"), templates, test=C_TESTS, value=C_VALUES, target=C_TARGETS
    )
    text = C_HEAD + CPP_HEAD * (suffix == "cpp")
    for index, body in enumerate(bodies):
        text += f"long f{index}(struct state *s, int x, int y, int *p, double w) {{\n"
        text += f"  long r = 1; int n = 0;\n  {body}\n  return r + 2 * n + 3 * x + 5 * y;\n}}\n"
    Path(f"main.{suffix}").write_text(C_MAIN.replace("NAMES", ", ".join(f"f{i}" for i in range(FUNCTIONS))))
    clang = [require("clang-22"), "-w", "-O2", "-fno-exceptions"]
    subprocess.run([*clang, "-c", f"main.{suffix}"], check=True)
    traps = ["-fsanitize=null,bounds,integer-divide-by-zero", "-fsanitize-trap=all"]
    check(
        conditions, f"a.{suffix}", text, ["-O2"], lambda: output_of(*clang, *traps, f"a.{suffix}", "main.o")
    )


def test_rust(conditions):
    bodies = statements(random.Random(SEED), RUST_STATEMENTS, test=RUST_TESTS, value=RUST_VALUES)
    text = "#![allow(unused)]\n" + RUST_HEAD
    for index, body in enumerate(bodies):
        text += f"#[no_mangle]\npub fn f{index}(s: &mut State, x: i32, y: i32, v: &[i32]) -> i32 {{\n"
        text += f"    let mut r = {index};\n    {body}\n    r + y\n}}\n"
    main = RUST_MAIN.replace("NAMES", ", ".join(f"f{index}" for index in range(FUNCTIONS)))

    def run():
        Path("main.rs").write_text(Path("a.rs").read_text() + main)
        return output_of(require("rustc"), "--edition=2021", "main.rs")

    check(conditions, "a.rs", text, ["-Copt-level=3", "--edition=2021"], run)
