"""`branchless` fails closed, and `--compiler-made` needs no comment."""

from pathlib import Path

import pytest

UNMET = "expectation-unmet"
M0 = "--target=thumbv6m-none-eabi -Os"
COPY = """// mirls: branchless
void copy(unsigned *to, const unsigned *from, unsigned secret, int n) {
  unsigned m = -(secret & 1);
  for (int i = 0; i < n; i++) // mirls: expect branch
    to[i] = (from[i] & m) | (to[i] & ~m);
}
"""


@pytest.mark.parametrize("target", ["riscv32-none-elf", "x86_64-linux-gnu", "aarch64-none-elf"])
def test_a_loops_waiver_does_not_cover_a_guard_on_the_secret(codes, target):
    flags = f"--target={target} -O3"
    assert set(codes(COPY, flags)) == {(1, UNMET)}
    assert codes(COPY.replace("1);", '1); __asm__("" : "+r"(m));'), flags) == []


def test_a_waiver_covers_only_what_its_test_reads_even_if_the_jump_has_its_line(codes):
    text = """// mirls: branchless
void clear(volatile int *to, int secret, int n) {
  int m = -(secret & 1);
  for (int i = 0; i < n; i++) to[i] = m; // mirls: expect branch
}
"""
    assert codes(text) == []
    assert set(codes(text.replace("to[i] = m", "to[i] = (to[i] & m) | (to[1] & ~m)"), M0)) == {(1, UNMET)}


def test_a_waiver_does_not_cover_a_body_on_its_line(codes):
    text = """void g(void);
__attribute__((noinline)) void helper(int s) { if (s) g(); g(); }
// mirls: branchless
void f(int *a, int n, int m) {
  for (int i = 0; i < n && i < m; i++) BODY; // mirls: expect branch
}
"""
    assert codes(text.replace("BODY", "g()")) == []
    for body in ("if (a[i]) g()", "helper(a[i])"):
        assert set(codes(text.replace("BODY", body))) == {(3, UNMET)}


def test_a_function_that_is_merged_with_an_equal_one_is_still_checked(codes):
    body = "(s: u32, g: fn()) { if s == 5 { g(); } g(); }"
    text = f"""#[inline(never)] fn first{body}
// mirls: branchless
#[inline(never)] fn second{body}
#[inline(never)] pub fn both(s: u32, t: u32, g: fn()) {{ first(s, g); second(t, g); g(); }}
"""
    assert set(codes(text, "-Copt-level=3", "a.rs")) == {(2, UNMET)}


def test_a_waiver_follows_its_loop_when_it_is_inlined_or_unrolled(codes):
    text = """// mirls: branchless
static void twice(int *a, int n) {
  for (int i = 0; i < n; i++) // mirls: expect branch
    a[i] *= 2;
}
// mirls: branchless
void outer(int *a, int *b, int n) { twice(a, n + 1); twice(b, 2); }
"""
    assert codes(text, "--target=x86_64-linux-gnu -O3") == []


def test_a_mask_is_followed_into_its_callers(codes):
    text = """// mirls: branchless
static unsigned to_mask(unsigned secret) { return -(secret & 1); }
void g(void);
unsigned pick(unsigned secret, const unsigned *p, unsigned b, int n) {
  if (n) g();
  unsigned m = to_mask(secret);
  return (*p & m) | (b & ~m);
}
"""
    assert codes(text) == [(1, UNMET)]
    assert codes(text.replace("*p & m", "n & m")) == []


@pytest.mark.parametrize(
    ("body", "flags", "expected"),
    [
        ("if (s) g(); h(); h();", "--target=thumbv7em-none-eabi -O2", [UNMET]),
        ("if (s) g();", "--target=s390x-linux-gnu -O2", [UNMET]),
        ("(s & 1 ? g : h)();", "--target=aarch64-none-elf -O2", [UNMET]),
        ("given();", "--target=aarch64-none-elf -O2", []),
        ("helper(s); g();", "--target=aarch64-none-elf -O2", [UNMET]),
        ("out = s / 3329;", M0, ["secret-unchecked"]),
        ("helper(s); g();", "--target=thumbv7em-none-eabi -O2 -mlong-calls", [UNMET]),
        ("out = __builtin_memcmp(&s, given, out);", M0, ["secret-unchecked"]),
        ("((void (*)(int))given)(s);", M0, ["secret-unchecked"]),
        ('__asm__ volatile("cmp %0, #0; beq 1f; nop; 1:" :: "r"(s));', M0, ["secret-unchecked"]),
    ],
)
def test_jumps_that_are_no_plain_branch(codes, body, flags, expected):
    text = f"""void g(void), h(void); unsigned out;
__attribute__((noinline)) void helper(unsigned s) {{ if (s) g(); h(); }}
// mirls: branchless
void f(unsigned s, void (*given)(void)) {{ {body} }}
"""
    assert codes(text, flags) == [(3, code) for code in expected]


def test_a_line_without_code_never_holds(codes):
    text = "int f(int a) {\n  int b; // mirls: branchless\n  b = a + 1;\n  return b;\n}\n"
    assert codes(text) == [(2, "expectation-undecided")]


def test_code_that_the_preprocessor_excludes_is_no_error(check):
    text = """#ifdef SMALL
// mirls: branchless
int small(int a) { return a; }
#else
// mirls: branchless
static int unused(int a) { return a; }
#endif
"""
    findings, (note,), _ = check(text, "-O2 -w")
    assert [(f.line, f.code) for f in findings] == [(5, "expectation-undecided")] and "a.c:2" in note


def test_the_comments_of_headers_are_checked(check):
    Path("h.h").write_text(
        "void g(void);\n// mirls: branchless\nstatic inline void used(int s) { if (s) g(); g(); }\n"
        "// mirls: branchless\nstatic inline int unused(int s) { return s; }\n"
    )
    (found,), (note,), _ = check('#include "h.h"\nvoid f(int s) { used(s); }\n')
    assert (found.file.name, found.line, found.code) == ("h.h", 2, UNMET) and "h.h:4" in note


def test_a_loop_that_is_a_macro_waives_only_itself(codes):
    text = """#define FOR(i, n) for (int i = 0; i < n; i++)
void g(void);
// mirls: branchless
void f(int *a, int n) {
  FOR (i, n) { // mirls: expect branch
    a[i]++;
  }
}
"""
    assert codes(text) == []
    assert set(codes(text.replace("a[i]++", "if (a[i]) g()"))) == {(3, UNMET)}


@pytest.mark.parametrize("flags", [M0, "--target=thumbv6m-none-eabi -O3"])
def test_compiler_made_reports_only_jumps_that_the_source_lacks(codes, flags):
    text = """void g(void);
void f(short *a, int n) {
  if (n == 77) g();
  for (int i = 0; i < n; i++)
    a[i] += (a[i] >> 15) & 3329;
}
"""
    assert codes(text, flags, compiler_made=True) == [(5, "compiler-made-branch")]
    assert codes(text.replace("3329;", "3329; // mirls: public"), flags, compiler_made=True) == []


RENAMED = """typedef unsigned u32;
void g(void), *malloc(__SIZE_TYPE__), fill(void *); u32 rnd(void);
static struct { u32 a, b; } S; static u32 A, B;
void set(u32 x, u32 y) { S.a = x; S.b = y; A = y; B = x; }
static u32 *fresh(void) { u32 *p = malloc(64); fill(p); return p; }
static u32 through(u32 (*f)(void)) { return f(); }
#define BLEND(m) u32 mask = m; return ((*p & mask) | (b & ~mask)) + S.a + B
static u32 split(void) { return -(S.b & 1); } // mirls: branchless
static u32 merged(void) { return -(u32)(A > 5); } // mirls: branchless
static u32 heap(const u32 *k) { return -(u32)(k[1] > 5); } // mirls: branchless
static u32 called(u32 x) { return -(u32)(x > 5); } // mirls: branchless
static u32 clean(u32 x) { return x * A; } // mirls: branchless
u32 f1(const u32 *p, u32 b) { BLEND(split()); }
u32 f2(const u32 *p, u32 b) { BLEND(merged()); }
u32 f3(const u32 *p, u32 b) { BLEND(heap(fresh())); }
u32 f4(const u32 *p, u32 b) { BLEND(called(through(rnd))); }
u32 f5(u32 x) { if (S.a) g(); if (B) g(); return clean(x); }
"""


def test_a_mask_is_followed_where_the_optimiser_renames_its_input(codes):
    """It splits `S`, merges the variables, inlines the allocation, and finds the callee of `through`."""
    found = codes(RENAMED, "--target=thumbv6m-none-eabi -O3")
    assert sorted(set(found)) == [(line, "expectation-unmet") for line in (8, 9, 10, 11)]


@pytest.mark.parametrize("call", ["TABLE[0](x)", "through(mask, x)"])
def test_a_helper_that_is_inlined_through_a_pointer_does_not_pass(codes, call):
    text = f"""typedef unsigned u32;
static u32 mask(u32 x) {{ return -(u32)(x > 7); }} // mirls: branchless
static u32 (*const TABLE[])(u32) = {{mask}};
static u32 through(u32 (*f)(u32), u32 x) {{ return f(x); }}
u32 f(u32 x, const u32 *p, u32 b) {{ u32 m = {call}; return (*p & m) | (b & ~m); }}
"""
    assert {line for line, _ in codes(text, "--target=thumbv6m-none-eabi -O2 -w")} == {2}
