"""With LTO, the code that is judged is the linker's."""

import subprocess
from pathlib import Path

import pytest

from mirls.server.journeys.tracer import Tracer
from mirls.server.toolchain.choice import Toolchain
from mirls.server.toolchain.projects import Project, find_builds
from tests.support.disassembly import jumps_in_binary, jumps_in_trace
from tests.support.tools import require

CLANG = "--clang=clang-22"
X86 = "--target=x86_64-linux-gnu"
# Alone, the mask stays arithmetic. Once `bit` is known to be 0 or 1, it is a select, and then a jump.
MIX = """\
// mirls: branchless
unsigned mix(unsigned bit, const unsigned *p, unsigned b) {
  unsigned mask = -bit;
  return (*p & mask) | (b & ~mask);
}
__attribute__((noinline)) static int helper(volatile int *p) { return *p + 1; }
int first(int *p) { return helper(p); }
"""
USER = """\
unsigned mix(unsigned, const unsigned *, unsigned);
int first(int *);
unsigned api(unsigned secret, const unsigned *p, unsigned b) { return mix(secret & 1, p, b); }
__attribute__((noinline)) static int helper(volatile int *p) {
  if (*p > 3) *p = 0;
  return 2;
}
int second(int *p) { return helper(p) + first(p); }
"""
CMAKE = """\
cmake_minimum_required(VERSION 3.13)
project(mix C)
add_library(mix STATIC mix.c)
add_library(user SHARED user.c)
target_link_libraries(user mix)
"""


@pytest.fixture(autouse=True)
def sources(write):
    require("clang-22"), require("ld.lld-22")
    write("mix.c", MIX), write("user.c", USER)


def configure(generator="Unix Makefiles", more=""):
    Path("CMakeLists.txt").write_text(CMAKE + more)
    variables = (
        "C_COMPILER=clang-22 EXPORT_COMPILE_COMMANDS=ON POSITION_INDEPENDENT_CODE=ON C_COMPILER_FORCED=ON"
    )
    words = [f"-DCMAKE_{word}" for word in (*variables.split(), "C_FLAGS=-O2 -flto=thin -fuse-ld=lld")]
    subprocess.run([require("cmake"), "-Bbuild", "-G", generator, *words], check=True, capture_output=True)


@pytest.mark.parametrize("mode", ["-flto", "-flto=thin"])
def test_a_journey_crosses_the_link(mirls, mode):
    status, (mix, user), _ = mirls("explain", CLANG, "mix.c", "user.c", "--", X86, "-O2", mode)
    (api,) = (function for function in mix["functions"] if function["name"] == "api")
    (made,) = api["conditions"]
    assert (status, made["form"], made["decided_by"]) == (0, "branch", "x86-cmov-conversion")
    assert (made["file"], made["inlined_at"][0]["file"]) == ("mix.c", "user.c")
    # Each file's static function is its own.
    for file, forms in ((mix, []), (user, ["branch"])):
        (helper,) = (function for function in file["functions"] if function["name"] == "helper")
        assert [condition["form"] for condition in helper["conditions"]] == forms


@pytest.mark.parametrize(("flags", "status"), [("-fno-lto -flto=thin", 1), ("-flto -fno-lto", 0)])
def test_the_last_flag_wins(mirls, flags, status):
    assert mirls("check", CLANG, "mix.c", "user.c", "--", X86, "-O2", *flags.split())[0] == status


@pytest.mark.parametrize(
    ("files", "target"), [(["mix.c"], X86), (["mix.c", "user.c"], "--target=arm64-apple-macos")]
)
def test_a_link_that_is_not_reproduced_is_undecided(mirls, files, target):
    status, (mix, *_), _ = mirls("check", CLANG, *files, "--", target, "-O2", "-flto")
    assert (status, [d["code"] for d in mix["diagnostics"]]) == (1, ["expectation-undecided"])


def test_a_callee_outside_the_link_is_undecided_unless_the_system_has_it(mirls, write):
    write("main.c", '#include <stdio.h>\n// mirls: branchless\nint main(void) { return puts(""); }')
    assert mirls("check", CLANG, "main.c", "--", "-O2", "-flto")[0] == 0
    write("main.c", "int absent(void);\n// mirls: branchless\nint main(void) { return absent(); }")
    status, (found,), _ = mirls("check", CLANG, "main.c", "--", "-O2", "-flto")
    assert status == 1 and "`absent`" in found["diagnostics"][0]["message"]


def test_a_link_error_is_one_sentence(mirls, write):
    write("twin.c", MIX)
    status, _, errors = mirls("check", CLANG, "mix.c", "twin.c", "--", X86, "-O2", "-flto")
    assert status == 2 and "duplicate symbol" in errors and errors.count("\n") == 2


def test_a_missing_lld_is_one_sentence(mirls, write, monkeypatch):
    clang = write("bin/clang", f'#!/bin/sh\nexec {require("clang-22")} "$@"\n')
    clang.chmod(0o755)
    monkeypatch.setenv("PATH", str(clang.parent))
    status, _, errors = mirls("check", "mix.c", "--", X86, "-O2", "-flto")
    assert status == 2 and "needs lld 22" in errors and errors.count("\n") == 1


def test_the_users_link_command_is_data(mirls, write):
    write("compile_commands.json", [
        {"directory": ".", "file": f"{n}.c", "command": f"clang-22 {X86} -O2 -flto -fPIC -c {n}.c -o {n}.o"}
        for n in ("mix", "user")
    ])  # fmt: skip
    status, (found,), _ = mirls(
        "check", CLANG, "--link=cc -shared mix.o user.o -Wl,-Map,map -o a.so", "mix.c"
    )
    assert (status, [d["code"] for d in found["diagnostics"]]) == (1, ["expectation-unmet"])
    assert mirls("check", CLANG, "--link=cc -shared mix.o", "mix.c")[0] == 0
    status, (found,), _ = mirls("check", CLANG, "--link=cc -shared mix.o -Wl,--load-pass-plugin=x", "mix.c")
    assert (status, [d["code"] for d in found["diagnostics"]]) == (1, ["expectation-undecided"])
    assert len(list(Path().iterdir())) == 3


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
async def test_the_jumps_are_those_of_cmakes_own_build(generator, monkeypatch):
    # As in a large project, the second time: only the units that hold the file's code are finished.
    monkeypatch.setattr("mirls.server.toolchain.drivers.lto._FEW_UNITS", 1 if generator == "Ninja" else 2)
    require("ninja" if generator == "Ninja" else "make")
    configure(generator)
    (build,) = await find_builds(Path("mix.c"), Toolchain(clang="clang-22"), Project())
    ours = jumps_in_trace(tracer := Tracer(build))
    subprocess.run(["cmake", "--build", "build"], check=True, capture_output=True)
    real = jumps_in_binary("build/libuser.so")
    assert not tracer.driver.doubts and ours["api"] == {1: 1}
    assert ours == {name: real[name] for name in ("mix", "first", "helper", "api", "second")}


def test_a_file_in_two_links_needs_a_choice(mirls, write):
    write("other.c", "int first(int *);\nint other(int *p) { return first(p); }")
    configure(more="add_library(other SHARED other.c)\ntarget_link_libraries(other mix)")
    status, _, errors = mirls("check", CLANG, "mix.c")
    assert status == 2 and "libother.so, libuser.so" in errors and errors.count("\n") == 1
    assert [mirls("check", CLANG, f"--link={name}", "mix.c")[0] for name in ("other", "user", "no")] == [
        0,
        1,
        2,
    ]


@pytest.mark.parametrize("mode", ["-flto", "-flto=thin"])
def test_the_files_of_one_link_are_analysed_once(mirls, write, monkeypatch, mode):
    write("user.c", USER.replace("__attribute__", "// mirls: secret *p\n__attribute__"))
    printed, real = [], Tracer.printed
    monkeypatch.setattr(Tracer, "printed", lambda self, control: printed.append(self) or real(self, control))
    status, files, _ = mirls("check", CLANG, "--no-what-if", "mix.c", "user.c", "--", X86, "-O2", mode)
    found = [[(d["line"], d["code"]) for d in file["diagnostics"]] for file in files]
    assert (status, found) == (1, [[(1, "expectation-unmet")], [(6, "secret-branch")]])
    assert len(set(printed)) == 1
