"""`mirls explain` on source files: its options, its text, and bad input."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.tools import require

FLAGS = ("--", "--target=x86_64-none-elf", "-O2")
TEXT = """\
namespace ns { template <class T> T larger(T a, T b) { return a > b ? a : b; } }
void note(int);
int pick(int a, int *p) {
  if (a == 3) note(a);
  return ns::larger(a, 5) + (p ? *p : 0);
}
int other(int a) { return a ? 3 : 70; }
"""


@pytest.fixture(autouse=True)
def source(project):
    Path("a.cpp").write_text(TEXT)


def test_text_for_a_person(explain):
    status, out, _ = explain("a.cpp", "--no-what-if", *FLAGS)
    assert status == 0 and "'pick(int, int*)': 2 branches, 1 select" in out
    assert "\na.cpp:1:63: " in out and "(cmov)" in out and "a.cpp:5:10\n" in out
    assert "branch → simplifycfg select\n" in out and "bb." not in out
    assert "--all: 1 branch" in out and "a.cpp:4:" not in out
    everything = explain("a.cpp", "--no-what-if", "--all", *FLAGS)[1]
    assert "`note(int)` (line 4)" in everything and "arm-call" in everything


def test_places_are_spelled_from_the_working_folder_and_not_the_builds(explain):
    Path("build").mkdir()
    entry = {"directory": str(Path("build").resolve()), "file": "../a.cpp"}
    entry["arguments"] = ["c++", *FLAGS[1:], "-c", "../a.cpp"]
    Path("build/compile_commands.json").write_text(json.dumps([entry]))
    assert "\na.cpp:1:63: " in explain("a.cpp", "--forms")[1]


def test_choosing_functions_and_lines(explain, conditions):
    def lines(*words):
        found = conditions("a.cpp", "--forms", *words, *FLAGS)
        assert not any({"steps", "decided_by"} & c.keys() for cs in found.values() for c in cs)
        return {name: [c["line"] for c in cs] for name, cs in found.items()}

    assert lines("--function=other") == lines("--function=_Z5otheri") == {"_Z5otheri": [7]}
    assert lines("--function=ns::larger") == lines("--line=1") == {"_Z4pickiPi": [1]}
    assert lines("--line=5") == {"_Z4pickiPi": [1, 5]}
    assert "did you mean 'other'" in explain("a.cpp", "--function=othre", *FLAGS)[2]
    assert "a.cpp:2: no function has code there" in explain("a.cpp", "--line=2", *FLAGS)[2]


def test_the_summary(explain):
    summary = json.loads(explain("a.cpp", "--summary", "--json", *FLAGS)[1])
    assert (summary["forms"]["branch"], summary["forms"]["select"]) == (2, 2)
    assert {reason["code"] for reason in summary["reasons"]} == {"arm-call", "arm-load"}


def test_nothing_is_written_into_the_project(explain):
    Path("more.rsp").write_text("-MMD -MF other.d")
    writing = "-c -o a.o -MD -MF a.d -MJ a.json -save-temps -ftime-trace -fsave-optimization-record @more.rsp"
    assert explain("a.cpp", "--json", "--no-what-if", *FLAGS, *writing.split())[0] == 0
    assert sorted(path.name for path in Path().iterdir()) == ["a.cpp", "more.rsp"]


@pytest.mark.parametrize(
    ("flags", "words"), [("", "At -O0"), ("-O2 -flto=thin", "Linked with lld"), ("-O5", ", -O3")]
)
def test_what_some_flags_mean_here(explain, flags, words):
    status, out, _ = explain("a.cpp", "--forms", "--", *flags.split())
    assert status == 0 and words in out and "a.cpp:5:" in out


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("bad.c", "int f( {", "bad.c:1:8: error: expected parameter declarator\n    1 | int f( {\n"),
        ("bad.ll", "define oops", "bad.ll:1:8: error: expected type\ndefine oops\n"),
        ("bad.rs", "pub fn f() -> u8 { x }", "error[E0425]: cannot find value `x`"),
    ],
)
def test_a_compile_error_is_the_compilers_own(explain, name, text, words):
    Path(name).write_text(text)
    status, _, errors = explain(name)
    assert status == 2 and words in errors and errors.endswith(f"{name} does not compile\n")


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (
            "print('gcc (Debian 12.2.0) 12.2.0\\nCopyright (C) 2022 Free Software Foundation, Inc.')",
            "is GCC, and",
        ),
        ("print('Python 3')", "is not clang: it calls itself 'Python 3'"),
        ("import sys, time; '--version' in sys.argv or time.sleep(99)", "was stopped after 1 s"),
    ],
)
def test_a_wrong_compiler_gets_one_sentence(explain, tmp_path, script, words):
    program = tmp_path / "cc"
    program.write_text(f"#!{sys.executable} -IS\n{script}\n")
    program.chmod(0o755)
    limit = ["--llc-timeout=1"] * ("sleep" in script)
    status, _, errors = explain("a.cpp", f"--clang={program}", *limit)
    assert status == 2 and words in errors and errors.count("\n") == 1
    assert "--clang names the program" in errors or limit


def test_dumps_have_a_size_limit(explain, monkeypatch):
    monkeypatch.setattr("mirls.server.toolchain.process.MOST_BYTES", 20_000)
    status, _, errors = explain("a.cpp", *FLAGS)
    assert status == 2 and "of dumps; name one function" in errors


def test_a_file_as_people_save_it(conditions):
    line = "int f(int a, int b, int c) { /* caf\xe9 */ return c > 7 ? a : b; }"
    Path("my file.c").write_bytes(f"// {chr(12)}\r\n{line}\r\n".encode("utf-8-sig"))
    (condition,) = conditions("my file.c", *FLAGS)["f"]
    texts = [edit["text"] for what_if in condition["what_if"] for edit in what_if["edits"]]
    assert condition["line"] == 2 and line.replace("c > 7", "__builtin_expect(c > 7, 1)") in texts


def test_ir_takes_llcs_options_on_either_side(explain, conditions):
    Path("a.ll").write_text(
        "define i32 @f(i1 %c, i32 %a) {\n  %r = select i1 %c, i32 %a, i32 77\n  ret i32 %r }\n"
    )
    (plain,) = conditions("a.ll", "--no-what-if", "-mtriple=riscv32")["f"]
    (better,) = conditions("a.ll", "--no-what-if", "--", "-mtriple=riscv32", "-mattr=+zicond")["f"]
    assert (plain["line"], plain["decided_by"], better["form"]) == (2, "finalize-isel", "select")
    older = conditions("a.ll", "--no-what-if", f"--llc={require('llc-19')}", "-mtriple=riscv32")["f"]
    assert [(c["line"], c["decided_by"]) for c in older] == [(2, "finalize-isel")]
