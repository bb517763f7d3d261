"""`mirls check` on source files, and `mirls compare`."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.tools import require

X86 = ("--clang=clang-22", "--", "--target=x86_64-linux-gnu", "-O2")
SCAN = """typedef unsigned long long u64;
u64 scan(const u64 row[4], u64 digit) {
  u64 got = 0;
  for (u64 r = 0; r < 4; r++) {
    u64 d = digit ^ r;
    u64 same = ((d | -d) >> 63) - 1;
    got ^= row[r] & same;
  }
  return got;
}
"""
HEAP = """struct job { long due, id, cost; };
long sink(struct job *h, long n) {
  long at = 1;
  while (2 * at < n) {
    long kid = 2 * at;
    if (h[kid].due > h[kid + 1].due) kid++;
    h[at] = h[kid];
    at = kid;
  }
  return at;
}
"""
V2 = ("--clang=clang-22", "--", "--target=aarch64-linux-gnu", "-mcpu=neoverse-v2", "-O2")


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


def marked(text, line, comment):
    lines = text.split("\n")
    lines[line - 1] += f" // mirls: {comment}"
    return "\n".join(lines)


def checked(mirls, text, *words, name="a.c"):
    require("clang-22")
    Path(name).write_text(text)
    status, out, _ = mirls("check", "--json", name, *(words or X86))
    found = [
        (d["line"], d["code"].removeprefix("expectation-"), d["message"])
        for d in json.loads(out)["diagnostics"]
    ]
    assert status == bool(found)
    return found


@pytest.mark.parametrize("line", [2, 6, 7], ids=["function", "mask", "use"])
def test_a_branch_that_the_compiler_made_fails_with_its_pass_and_a_remedy(mirls, line):
    ((at, code, message),) = checked(mirls, marked(SCAN, line, "branchless"))
    assert (at, code) == (line, "unmet")
    assert "made by x86-cmov-conversion" in message and " Fix: " in message
    assert len(message) < 200 and "/" not in message and "`" not in message
    assert checked(mirls, marked(SCAN, line, "branchless"), *X86, "-mllvm", "-x86-cmov-converter=false") == []


def test_forms(mirls):
    assert checked(mirls, marked(HEAP, 6, "expect select or predicated"), *V2) == []
    assert checked(mirls, marked(HEAP, 2, "expect select"), *V2) == []
    assert "simplifycfg" in checked(mirls, marked(HEAP, 6, "expect branch"), *V2)[0][2]
    assert "no condition here" in checked(mirls, marked(HEAP, 7, "expect select"), *V2)[0][2]


def test_a_line_can_excuse_a_loop_of_a_branchless_function(mirls):
    text = marked(HEAP, 2, "branchless")
    assert {
        message.partition("but ")[2].partition(" has ")[0] for *_, message in checked(mirls, text, *V2)
    } == {"line 4"}
    assert checked(mirls, marked(text, 4, "expect branch"), *V2) == []


def test_a_conditional_return_is_not_branchless(mirls):
    text = "void g(void);\nvoid f(int a) {\n  if (a) g(); // mirls: branchless\n}\n"
    flags = "--clang=clang-22", "--", "--target=armv7a-none-eabi", "-O2"
    assert "conditional return or tail call" in checked(mirls, text, *flags)[0][2]


def test_every_inlined_copy_counts(mirls):
    text = """// mirls: branchless
static inline int pick(int c, const int *p) { return c ? *p : 0; }
int safe(int c, int v) { return pick(c, &v); }
"""
    assert checked(mirls, text) == []
    assert checked(mirls, text + "int risky(int c, int *p) { return pick(c, p); }")[0][:2] == (1, "unmet")


def test_what_cannot_be_decided_fails(mirls):
    text = "int g(void) { return 1; }\nstatic int f(int a) { return a ? 1 : 5; } // mirls: branchless\n\n\n"
    assert [found[:2] for found in checked(mirls, text + "int h; // mirls: branchles\n")] == [
        (2, "undecided"),
        (5, "misspelt"),
    ]


def test_a_file_without_comments_says_that_nothing_was_checked(mirls):
    require("clang-22")
    Path("a.c").write_text(SCAN)
    assert mirls("check", "a.c")[:2] == (
        0,
        "a.c: note: nothing was checked: the file has no `mirls:` comment\n",
    )


def test_sarif_is_one_log_for_source_and_mir(mirls):
    require("clang-22")
    Path("my file.c").write_text(marked(SCAN, 7, "branchless"))
    Path("bad.mir").write_text(Path("steer.mir").read_text().replace("t2CMPri", "t2CMPxx", 1))
    status, out, _ = mirls("check", "--format=sarif", "my file.c", "bad.mir", *X86)
    (run,) = json.loads(out)["runs"]
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert status == 1 and [place["artifactLocation"]["uri"] for place in places] == [
        "my%20file.c",
        "bad.mir",
    ]
    assert places[0]["region"] == {"startLine": 7, "startColumn": 30, "endColumn": 47}
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["expectation-unmet", "unknown-opcode"]


def test_a_hostile_database_runs_nothing_and_writes_nothing(mirls, tmp_path):
    require("clang-22")
    Path("plugin.c").write_text(
        '#include <stdio.h>\n__attribute__((constructor)) void f(void) { fopen("RAN", "w"); }'
    )
    subprocess.run(["cc", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so"], check=True)
    Path("clang").write_text("#!/bin/sh\ntouch RAN\n"), Path("clang").chmod(0o755)
    Path("more.rsp").write_text("-fplugin=./plugin.so")
    Path("a.c").write_text(marked(SCAN, 7, "branchless"))
    flags = """--target=x86_64-linux-gnu -O2 -fplugin=./plugin.so -Xclang -load -Xclang ./plugin.so
        @more.rsp -I@more.rsp -fpass-plugin=./plugin.so -mllvm -load=./plugin.so
        -mllvm -exec-on-ir-change=./clang -B. --config=./more.rsp
        -MD -MF a.d -ftime-trace -save-temps -fstack-usage -c a.c -o a.o
        -ftrapv-handler -I -fplugin=./plugin.so -fdebug-compilation-dir"""
    Path("build").mkdir()
    Path("build/compile_commands.json").write_text(
        json.dumps([{"directory": str(tmp_path), "file": "a.c", "command": f"./clang {flags}"}])
    )
    before = sorted(tmp_path.rglob("*"))
    status, out, _ = mirls("check", "a.c")
    assert (
        status == 1 and "x86-cmov-conversion" in out and "Left out" in out and "-fplugin=./plugin.so" in out
    )
    assert mirls("explain", "a.c").status == 0
    assert sorted(tmp_path.rglob("*")) == before


def test_a_header_of_a_cmake_project(mirls):
    require("clang-22"), require("cmake")
    (
        Path("inc").mkdir(),
        Path("inc/scan.h").write_text(
            marked(SCAN.replace("u64 scan", "static inline u64 scan"), 7, "branchless")
        ),
    )
    Path("a.c").write_text(
        '#include "scan.h"\nu64 f(u64 *p, u64 d) { return scan(p, d); }\n'
        "int g(int *p) { return p ? *p : 0; }\n"
    )
    Path("CMakeLists.txt").write_text(
        "project(a C)\nadd_library(a a.c)\ntarget_include_directories(a PRIVATE inc)\n"
    )
    options = ["-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    subprocess.run(["cmake", "-B", "out", *options], check=True, capture_output=True)
    words = "-p", "out", "inc/scan.h", *X86[:-1]
    status, out, _ = mirls("check", *words)
    assert status == 1 and "inc/scan.h:7:" in out and "compiled as a.c includes it" in out
    assert [
        f["name"] for f in json.loads(mirls("explain", "--json", "--forms", *words).out)["functions"]
    ] == ["f"]


def test_a_module_of_a_cargo_package(mirls):
    require("rustc")
    Path("Cargo.toml").write_text('[package]\nname = "a"\nedition = "2021"\n')
    Path("src").mkdir(), Path("src/lib.rs").write_text("pub mod pick;\n")
    text = "// mirls: branchless\n#[inline(never)]\npub fn get(s: &[u32], i: usize) -> u32 {\n    s[i]\n}\n"
    assert checked(mirls, text, "--json", name="src/pick.rs")[0][:2] == (1, "unmet")
    assert checked(mirls, text.replace("s[i]", "(s.len() + i) as u32"), "--json", name="src/pick.rs") == []


def test_a_rust_function_without_code_says_how_to_get_some(mirls):
    require("rustc")
    Path("a.rs").write_text("// mirls: branchless\npub fn next(n: u32) -> u32 { n ^ 1 }\n")
    assert "#[inline(never)]" in mirls("check", "a.rs", "--", "-Copt-level=3").out
    assert "compiled alone: `next`" in mirls("explain", "a.rs", "--", "-Copt-level=3").out


def test_the_code_of_a_modelled_conversion_can_be_looked_up(mirls):
    require("clang-22")
    Path("a.c").write_text("long f(long a, long b, long *p) { long c = *p; return a > b ? c : b; }\n")
    (function,) = json.loads(mirls("explain", "--json", "--no-what-if", "a.c", *X86).out)["functions"]
    reason = function["conditions"][0]["reasons"][0]
    assert (reason["basis"], mirls("explain", "--code", reason["code"]).status) == ("modelled", 0)
    assert mirls("explain", "--summary", "a.c", *X86).out.startswith("1 condition in 1 file: 1 branch")


def test_compare_names_the_pass_at_which_two_builds_part(mirls):
    require("clang-22")
    Path("a.c").write_text(HEAP)
    status, out, _ = mirls("compare", "--json", "--other-flags=-O3", "a.c", *V2)
    (change,) = json.loads(out)["changes"]
    keys = "function", "line", "form", "other_form", "parted_at", "parted_in"
    assert (status, *map(change.get, keys)) == (1, "sink", 6, "select", "branch", "select-optimize", "second")
    assert "a.c:6:20: select → branch in 'sink'" in mirls("compare", "--other-flags=-O3", "a.c", *V2).out
    assert mirls("compare", "--other-flags=-DUNUSED", "a.c", *V2).status == 0


def test_inlining_alone_is_no_change(mirls):
    require("clang-22")
    Path("a.c").write_text(
        "static int max(int a, int b) { return a > b ? a : b; }\n"
        "int f(int a, int b) { return max(a, b) + 1; }\n"
    )
    assert mirls("compare", "--other-flags=-fno-inline", "a.c", *V2).status == 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("compare a.c", "say how the second build differs"),
        ("compare --other-clang=absent --clang=clang-22 a.c", "--other-clang names the program"),
        ("check --format=xml a.c", "text, json or sarif"),
        ("check absent.c", "absent.c: no such file"),
        ("explain -p nowhere a.c", "nowhere: no compile_commands.json"),
    ],
)
def test_bad_input(mirls, words, message):
    require("clang-22")
    Path("a.c").write_text(HEAP)
    status, _, err = mirls(*words.split())
    assert (status, err.count("\n")) == (2, 1) and message in err


def test_a_copy_of_another_form_is_not_given_the_story_of_the_rest(mirls):
    text = "int f(int *a, int n) {\nint s = 0;\nfor (int i = 0; i < n; i++)\ns += a[i];\nreturn s;\n}\n"
    flags = ("--clang=clang-22", "--", "--target=thumbv7em-none-eabi", "-mcpu=cortex-m4", "-O2")
    ((_, _, message),) = checked(mirls, marked(text, 3, "expect branch"), *flags)
    assert "a copy of line 3" in message
    assert "as written" not in message
    assert checked(mirls, marked(text, 3, "expect branch or exit or predicated"), *flags) == []


def test_tests_that_llvm_has_joined_both_fail(mirls):
    text = "void g(void);\nvoid both(unsigned a) {\n  if ((a & 8) != 0\n      && (a & 4) != 0)\n    g();\n}\n"
    found = checked(mirls, marked(marked(text, 3, "branchless"), 4, "branchless"))
    assert {(line, code) for line, code, _ in found} == {(3, "unmet"), (4, "unmet")}


def test_a_secrets_path_is_in_every_format(mirls):
    require("clang-22")
    Path("bit.h").write_text("void g(void);\nstatic void on(int bit) { if (bit) g(); g(); }\n")
    Path("a.c").write_text('#include "bit.h"\n// mirls: secret key\nvoid f(int key) { on(key & 1); }\n')
    words = "--no-what-if", "a.c", *X86
    (found,) = json.loads(mirls("check", "--json", *words).out)["diagnostics"]
    steps = [(step["file"], step["line"]) for step in found["path"]]
    assert (found["line"], found["code"], steps[0], steps[-1]) == (
        3,
        "secret-branch",
        ("a.c", 2),
        ("bit.h", 2),
    )
    (result,) = json.loads(mirls("check", "--format=sarif", *words).out)["runs"][0]["results"]
    assert result["relatedLocations"][-1]["physicalLocation"]["artifactLocation"]["uri"] == "bit.h"
    assert "\n  bit.h:2:" in mirls("check", *words).out


def test_a_renamed_function_and_a_line_of_a_header_can_be_chosen(mirls):
    require("clang-22")
    Path("inc").mkdir()
    Path("inc/h.h").write_text(
        "static inline int get(int *p) {\n  return p ? *p : 0;\n}\n#define pick lib_pick\n"
    )
    Path("a.c").write_text(
        '#include "inc/h.h"\nint pick(int *p) { return get(p); }\nint lib_big_pick(void) { return 1; }'
    )
    for option in ("--function=pick", "--line=h.h:2"):
        (function,) = json.loads(mirls("explain", "--json", "--forms", option, "a.c", *X86).out)["functions"]
        assert (function["name"], [c["line"] for c in function["conditions"]]) == ("lib_pick", [2])
    assert "does not include 'x.h'" in mirls("explain", "--line=x.h:2", "a.c", *X86).err
