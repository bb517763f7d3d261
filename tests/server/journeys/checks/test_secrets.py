"""`secret` and `public` comments."""

import re
from pathlib import Path

import pytest

from mirls.server.journeys.checks.build import BuildFacts

SECRETS = Path(__file__).with_name("secrets.c").read_text()
CHOOSE = """typedef unsigned long long u64;
__attribute__((noinline)) static u64 pick(u64 bit, const u64 *p, u64 old) {
  u64 mask = -(bit & 1);
  return (*p & mask) | (old & ~mask);
}
// mirls: secret *key
u64 step(const u64 *key, const u64 *p, u64 old, int n) {
  for (int i = 0; i < n; i++)
    old += pick(key[i], p + i, old);
  return old;
}
"""


@pytest.fixture
def leaking(check, monkeypatch):
    """The functions of a text in which a secret is said to steer a jump."""
    # Naming the pass for so many jumps would take most of the time.
    monkeypatch.setattr(BuildFacts, "follow", lambda self, names: False)

    def run(text, flags):
        lines = text.split("\n")
        errors = [f for f in check(text, f"--target={flags}").findings if f.severity == "error"]
        assert {finding.code for finding in errors} == {"secret-branch"}
        return {re.search(r"(?:leak|clean)_\w+", "".join(lines[f.line - 1 : f.line + 1]))[0] for f in errors}

    return run


@pytest.mark.parametrize("flags", ["x86_64-linux-gnu -O2", "thumbv6m-none-eabi -Os"])
def test_an_indexed_store_stays_in_its_array(leaking, flags):
    text = Path(__file__).with_name("arrays.c").read_text()
    assert leaking(text, flags) == set(re.findall(r"leak_\w+", text))


@pytest.mark.parametrize(
    "flags",
    [
        "x86_64-linux-gnu -O0",
        "i686-linux-gnu -O2",
        "aarch64-linux-gnu -O3",
        "thumbv6m-none-eabi -Os",
        "thumbv7em-none-eabi -O2",
        "riscv32-none-elf -O2",
        "s390x-linux-gnu -O2",
    ],
)
def test_each_leak_is_found_and_nothing_else(leaking, flags):
    named = leaking(SECRETS, flags)
    # clang describes a callee's parameters, and the types of accesses, only when it optimises.
    unknown = {"clean_const", "clean_other_type"} if "-O0" in flags else set()
    assert named - unknown == set(re.findall(r"leak_\w+", SECRETS))


def test_a_finding_has_the_path_the_pass_and_a_remedy(check):
    (found,) = check(CHOOSE, with_remedies=True).findings
    assert (found.line, found.code, found.condition.decided_by) == (9, "secret-branch", "x86-cmov-conversion")
    assert " Fix: " in found.message and "x86-cmov-conversion" in found.message
    assert [step.line for step in found.path][:3] == [6, 9, 3]
    assert check(CHOOSE.replace("1);", '1); __asm__("" : "+r"(mask));')).findings == []


def test_addresses_and_unseen_code_are_warnings(check):
    text = """extern const char box[256]; void send(const char *);
// mirls: secret key, *text
unsigned f(unsigned key, const char *text) {
  send(text);
  unsigned low = box[key & 255];
  return low + key / 3329;
}
"""
    found = check(text, "--target=thumbv6m-none-eabi -Os").findings
    assert [(f.line, f.code, f.severity) for f in found] == [
        (4, "secret-unchecked", "warning"),
        (5, "secret-address", "warning"),
        (6, "secret-unchecked", "warning"),
    ]
    assert "__aeabi_uidiv" in found[2].message


def test_public_allows_its_own_jump_and_not_those_of_a_callee(codes):
    text = """void g(void);
static int differ(const int *a) { for (int i = 0; i < 99; i++) if (a[i]) return 1; return 0; }
// mirls: secret *key
void f(const int *key) {
  if (key[0] == 7) g(); // mirls: public
  if (differ(key)) g(); // mirls: public
  g();
}
"""
    assert set(codes(text, "--target=x86_64-linux-gnu -Os")) == {(6, "secret-branch")}


@pytest.mark.parametrize(
    ("names", "hint"),
    [("keys", "did you mean 'key'"), ("*key", "no pointer"), ("c->iv", "there are key")],
)
def test_a_name_that_is_no_parameter_is_an_error(check, names, hint):
    text = (
        f"struct c {{ int key; }};\n// mirls: secret {names}\nint f(int key, struct c *c) {{ return key; }}"
    )
    (found,) = check(text).findings
    assert (found.line, found.code) == (2, "expectation-misspelt") and hint in found.message


def test_a_secret_needs_a_function_with_code(codes):
    text = "// mirls: secret k\nint f(int k);\n// mirls: secret k\nstatic int g(int k) { return k; }\nint h;"
    assert codes(text) == [(1, "expectation-misspelt"), (3, "expectation-undecided")]


def test_rust(codes):
    text = """// mirls: secret *key
#[inline(never)]
pub fn first(key: &[u8], g: fn()) -> u8 {
    let mut sum = 0u8;
    for byte in key { sum ^= byte; }
    if sum == 3 { g(); }
    sum
}
"""
    assert codes(text, "-Copt-level=3", "a.rs") == [(6, "secret-branch")]


def test_methods_and_references(codes):
    text = """void g();
struct Box {
  int n, key;
  int mix(const int &other);
};
// mirls: secret this->key, *other
int Box::mix(const int &other) {
  if (n) g();
  if (key == other) g();
  return 1;
}
"""
    assert codes(text, name="a.cpp") == [(9, "secret-branch")]


def test_the_elements_of_a_vec(codes):
    text = """// mirls: secret *key
#[inline(never)]
pub fn first(key: Vec<u8>, g: fn()) -> Vec<u8> {
    if key.first() == Some(&3) { g(); }
    key
}
"""
    assert (4, "secret-branch") in codes(text, "-Copt-level=3 -Cpanic=abort", "a.rs")


def test_a_constructor_that_is_called_by_an_alias(codes):
    text = """void g();
struct Key { int bits; Key(int s); };
__attribute__((noinline)) Key::Key(int s) : bits(s) { if (s) g(); g(); }
// mirls: secret s
void f(int s) { Key key(s); }
// mirls: branchless
void h(int s) { Key key(s); }
"""
    found = codes(text, "--target=x86_64-linux-gnu -O2 -fPIC", "a.cpp")
    assert found == [(5, "secret-branch"), (6, "expectation-unmet")]


def test_every_member_of_a_pack_is_secret(codes):
    text = """void g();
// mirls: secret s
template <class... T> void f(T... s) { int i = 0; ((i++ == 1 && s ? g() : void()), ...); g(); }
template void f(int, int, int);
"""
    assert codes(text, name="a.cpp") == [(3, "secret-branch")]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("G = s; given();", ["secret-branch", "secret-unchecked"]),
        ("G = s; variadic(1, 2);", ["secret-branch", "secret-unchecked"]),
        ("G = 1; given();", []),
        ('int t = s; __asm__ volatile("incl (%0)" :: "r"((long)&t) : "memory");', ["secret-unchecked"]),
        ('__asm__ goto("jrcxz %l1" :: "c"(s) :: out); g(); out: g();', ["secret-branch", "secret-unchecked"]),
    ],
)
def test_ways_into_unseen_code(codes, body, expected):
    text = f"""void g(void); int G;
#include <stdarg.h>
void variadic(int n, ...) {{ va_list v; va_start(v, n); if (G) g(); G = va_arg(v, int); }}
// mirls: secret s
void f(long s, void (*given)(void)) {{ {body} }}
"""
    assert sorted(code for _, code in codes(text)) == expected


def test_a_member_that_is_also_copied_is_not_mistaken_for_its_neighbour(codes):
    text = """struct ctx { char key[32], iv[16]; }; void g(void); char out[16], sum;
__attribute__((noinline)) void mix(const char *key, unsigned n) { sum = key[n]; }
// mirls: secret c->NAME
void f(struct ctx *c, unsigned n) { __builtin_memcpy(out, c->iv, 16); mix(c->key, n); if (c->iv[0]) g(); }
"""
    assert codes(text.replace("NAME", "key")) == []
    assert codes(text.replace("NAME", "iv")) == [(4, "secret-branch")]


def test_a_counter_that_is_stepped_in_its_spill_slot_holds_only_itself(codes):
    text = """#define HIGH "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"
#define SPILL __asm__ volatile("" ::: "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", HIGH)
// mirls: secret NAME
void f(const volatile char *key, long n) {
  for (;; n ^= 16) { SPILL; if (!n) break; SPILL; key[2]; }
}
"""
    assert codes(text.replace("NAME", "*key"), "--target=x86_64-linux-gnu -Oz") == []
    assert {code for _, code in codes(text.replace("NAME", "n"), "--target=x86_64-linux-gnu -Oz")} == {
        "secret-branch"
    }


def test_a_variable_of_a_parameters_pattern(check):
    heads = {
        "tuple((s, n): (u32, u32))": "s",
        "reference(&s: &u32, n: u32)": "s",
        "by_value(Big { s, n }: Big)": "s[3]",
        "borrowed(&Big { ref s, n }: &Big)": "s[4]",
        "array([n, s, _]: [u32; 3])": "s",
    }
    lines = ['#[repr(C)] pub struct Big { n: u32, s: [u32; 8] } extern "C" { fn g(); }']
    for number, (head, secret) in enumerate(heads.items()):
        lines += [f"// mirls: secret {'*s' if 'ref ' in head else 's'}", f"#[inline(never)] pub fn {head} {{"]
        lines += [f"if {secret} == {number} {{ unsafe {{ g(); g() }} }}", "}"]
    lines += ["// mirls: secret s", "#[inline(never)] pub fn clean((s, n): (u32, u32)) -> u32 {"]
    lines += ["if n == 9 { unsafe { g() } } s }"]
    found = check("\n".join(lines), "-Copt-level=3", "a.rs").findings
    assert [(f.line, f.code) for f in found] == [(4 * n + 4, "secret-branch") for n in range(len(heads))]


def test_callees_go_by_their_names_in_the_source(check):
    text = """namespace net { void send(int); }
__attribute__((noinline)) void relay(int x) { net::send(x); }
// mirls: secret key
void f(int key) { relay(key); }
"""
    (found,) = check(text, name="a.cpp").findings
    assert "'net::send(int)'" in found.message and "'relay(int)'" in found.path[1].message
