"""The comparison of meanings, on edits that no module would propose. `«old»«new»` marks each one."""

import re

import pytest

from mirls.server.journeys.remedies.bench import Bench
from mirls.server.journeys.remedies.rewrite import Copied, Rewrite
from mirls.server.journeys.remedies.sources import Sources
from mirls.server.journeys.remedies.vetting import Vetting
from mirls.server.toolchain.control import Control
from tests.support.tools import require

MARKED = re.compile("«(.*?)»«(.*?)»".encode())
CPP_HEAD = "void put(char); void put(int); int call(int); struct S { int a, b; };\n#define RW 1 | 4\n"
CPP_SAME = [
    "int f(int c, int a, int b) { return «c ? a : b»«(a & -!!c) | (b & (!!c - 1))»; }",
    "int f(int a, int b) { while («a < b && call(a)»«__builtin_expect(a < b && call(a), 0)») a++; return a;}",
    "bool f(bool k, int x) { «if (x > 1) k = true;»«k = x > 1 ? true : k;» return k; }",
    "int f(int c) { for (;;) { «if (c & 1) c += 3; else c /= 2;»«c = c & 1 ? c + 3 : c / 2;» put(c); } }",
]
CPP_DIFFERENT = [
    "const int *f(const int &a, const int &b) { return &(«a < b ? b : a»«a < b ? a : b»); }",
    "void f(int v, char y, char n) { put(«v > 3 ? y : n»«v > 3 ? +y : +n»); }",
    "int f(int c, int b) { return «c ? RW : b»«b ^ ((b ^ RW) & -!!c)»; }",
    "int f(double w, int a, int b) { return «w»«__builtin_expect(w, 1)» ? a : b; }",
    "int f(long w, int a) { if («w»«(int)w») a = 2; return a; }",
    "float f(float a, float b) { return «a < b ? a : b»«b < a ? b : a»; }",
    "float f(float a, float b, int c) { «if (c) a += b;»«a += c ? b : 0.f;» return a; }",
    "void f(int *p, int *q, int c) { «if (c) { *p = 1; *q = 2; }»«if (c) { *q = 2; *p = 1; }» }",
    "union U { int i; float g; }; void f(U *u) { «u->i = 1;»«int *p = &u->i; *p = 1;» }",
    "void f(S *s, int c) { «if (c) s->a = 1;»«if (c) s->b = 1;» }",
    "void f(volatile int *p, int c) { «if (c) *p = 1;»«*p = c ? 1 : *p;» }",
    "void f(int *p) { «*p = 1; call(0);»«call(0); *p = 1;» }",
    "int f(int c) { return «c && call(1)»«!!c & !!call(1)»; }",
    "int f(int a, int b) { return «b ? a / b : 0»«(a / b) & -!!b»; }",
    "int f(int c) { int x; if (c > 9) x = 2; put(1); «if (c) x = 1;»«x = c ? 1 : x;» return c ? x : 0; }",
    "void f(int c) { while (c--) { «if (call(c)) break;»«if (call(c)) continue;» put(c); } }",
    "int f(unsigned c) { «return c == 1 ? 7 : 0;»«static const char t[] = {0, 7}; return t[c];» }",
    'void f(int c) { «if (c) put(1);»«if (c) { __asm__ volatile("nop"); put(1); }» }',
    "int f(int x) { int y = 1; «x += 2;»«x += 2; y = x > 99999 ? 2 : y;» return x + y; }",
    "constexpr int f(int c) { return «c + 1»«c + 2»; } int VALUE = f(1);",
    "template <class T> T f(T a) { return «a»«(int)a» ? 1 : 0; } double VALUE() { return f(1) + f(.5); }",
]
RUST_SAME = ["pub fn f(c: bool, a: u8) -> u8 { let x = «if c { a } else { 3 }»«[3, a][c as usize]»; x ^ 5 }"]
RUST_DIFFERENT = [
    "pub fn f(c: bool, a: u8) -> u8 { let x = «if c { a } else { 3 }»«[a, 3][c as usize]»; x ^ 5 }",
    "pub fn f(v: &[u8], c: bool) -> u8 { «if c { v[2] } else { 0 }»«[0, v[2]][c as usize]» }",
    "pub fn f(c: bool, a: u8) -> u8 { let x = «if c { a } else { 3 }»«if c { a } else { 4 }»; x ^ 5 }",
]


@pytest.mark.parametrize(
    ("name", "flags", "head", "same", "different"),
    [
        ("a.cpp", "-O2 -w", CPP_HEAD, CPP_SAME, CPP_DIFFERENT),
        ("a.rs", "-Copt-level=3", "", RUST_SAME, RUST_DIFFERENT),
    ],
    ids=["c++", "rust"],
)
def test_only_edits_that_keep_the_meaning_pass(tracer, name, flags, head, same, different):
    prefix = "#[inline(never)] " if name.endswith(".rs") and require("rustc") else ""
    cases = [*same, *different]
    lines = (prefix + re.sub(r"\b(f|VALUE)\b(?<!\.f)", rf"\g<1>{n}", case) for n, case in enumerate(cases))
    old, *rest = MARKED.split((head + "\n".join(lines)).encode())
    changes = []
    for before, after, following in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        changes.append((Copied(len(old), len(old) + len(before)), after.decode()))
        old += before + following
    traced = tracer(old.decode(), flags, name)
    compiles = traced.compiles(Control())
    vetting = Vetting(compiles, Sources(compiles), Bench(compiles, [], Control()))
    rewrites = [Rewrite(traced.build.path, span, (text,), span) for span, text in changes]
    cleared = vetting.clear(rewrites)
    passed = [case for case, rewrite in zip(cases, rewrites, strict=True) if not cleared[rewrite].objection]
    assert passed == same, [cleared[rewrite].objection for rewrite in rewrites]
    assert not any("compile" in clearance.objection for clearance in cleared.values())
