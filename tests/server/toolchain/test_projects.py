"""How a project's own description of its build is found, read and kept harmless."""

from pathlib import Path

import pytest

from mirls.server.errors import InputError
from mirls.server.toolchain.choice import Toolchain
from mirls.server.toolchain.projects import Project, find_builds
from mirls.server.toolchain.projects.vetting import vet_clang, vet_rustc
from tests.support.tools import require

CLANG = "clang-22"
PLAIN = Project()


def entry(source, command, folder=".."):
    return {
        "directory": folder,
        "file": source,
        "arguments" if isinstance(command, list) else "command": command,
    }


async def find_build(*words):
    (found,) = await find_builds(*words)
    return found


async def build(path, project=PLAIN, clang=CLANG):
    require(CLANG)
    return await find_build(path, Toolchain(clang=clang), project)


@pytest.mark.parametrize(
    "command",
    [
        """ccache clang-22 -O2 "-DNAME=\\"a b\\"" -I inc -Wall -Werror -g -MD -MF a.d -o a.o -c src/a.c""",
        ["clang-22", "-O2", '-DNAME="a b"', "-I", "inc", "-c", "src/a.c"],
        "CCACHE_DIR=x /usr/bin/ccache clang-22 @outer.rsp src/a.c",
    ],
)
async def test_a_command_in_any_spelling(write, command):
    write("outer.rsp", "-O2\r\n@inner.rsp\r\n"), write("inner.rsp", """\ufeff'-DNAME="a b"' -I inc""")
    write("build/compile_commands.json", [entry("src/a.c", command)])
    found = await build(source := write("src/a.c"))
    assert found.flags == ("-O2", '-DNAME="a b"', "-I", "inc", "-w")
    assert (found.path, found.folder.resolve(), found.notes) == (source, source.parents[1], ())


async def test_the_nearest_database_counts_unless_one_is_named(write):
    far = write("out/compile_commands.json", [entry("src/a.c", "clang-22 -O1")])
    (
        write("compile_flags.txt", "-O2\n"),
        write("src/compile_flags.txt", "\ufeff-O3\r\n-I\r\nmy headers\r\n\r\n"),
    )
    source = write("src/a.c")
    assert (await build(source)).flags == ("-O3", "-I", "my headers", "-w")
    for named in (far, far.parent):
        assert (await build(source, Project(named))).flags[0] == "-O1"
    with pytest.raises(InputError, match=r"no compile_commands\.json"):
        await build(source, Project(source.parent / "absent"))


async def test_outside_a_project_the_fallback_serves(write):
    assert (await find_build(write("a.c"), Toolchain(), PLAIN, ["-Os"])).flags == ("-Os",)


async def test_a_file_that_the_database_lacks_borrows_from_its_neighbour(write):
    entries = [
        entry("x/a.c", "clang-22 -O1"),
        entry("y/b.c", "clang-22 -O2"),
        entry("y/c.cpp", "clang-22 -O3"),
    ]
    write("build/compile_commands.json", entries)
    found = await build(new := write("y/new.c"))
    assert (found.path, found.flags[0]) == (new, "-O2")
    assert found.notes == ("compile_commands.json lacks new.c, so it gets the flags of b.c.",)


async def test_a_header_is_built_through_a_file_that_includes_it(write):
    write("src/mask.c", "#include <stdio.h>\n"), write("inc/lib/all.h", '#include "mask.h"\n#include "all.h"')
    user = write("src/user.c", " # include <lib/all.h>\n")
    write("build/compile_commands.json", [entry(f"src/{n}.c", "clang-22 -Iinc") for n in ("mask", "user")])
    assert (await build(write("inc/lib/mask.h"))).path == user
    with pytest.raises(InputError, match=r"no file of .* includes it"):
        await build(write("inc/lonely.h"))


async def test_gcc_gives_way_to_clang_with_the_flags_that_it_takes(write):
    flags = "-Os -mcpu=cortex-m4 -mthumb-interwork -fconserve-stack -mfpmath=both -Wp,-MD,x.d,-DFAST"
    write("build/compile_commands.json", [entry("a.c", f"/absent/arm-none-eabi-g++ {flags}")])
    found = await build(write("a.c"))
    assert found.flags[:4] == ("-xc++", "--target=arm-none-eabi", "-Os", "-mcpu=cortex-m4")
    assert "-DFAST" in found.flags and "-fconserve-stack" not in found.flags
    assert "builds with GCC" in found.notes[0] and "-fconserve-stack" in found.notes[1]
    assert "-mthumb-interwork" in found.notes[2]


async def test_the_projects_compiler_runs_only_if_allowed(write):
    own = write("tools/clang", f'#!/bin/sh\ntouch "$0.ran"\nexec {CLANG} "$@"\n')
    own.chmod(0o755)
    write("build/compile_commands.json", [entry("a.c", "tools/clang -O2")])
    found = await build(source := write("a.c"), clang="")
    assert "runs only if you allow it" in found.notes[0] and not Path(f"{own}.ran").exists()
    assert Path((await build(source, Project(own_compiler=True), "")).compiler).resolve() == own


@pytest.mark.parametrize(
    "words",
    [
        *("-fplugin=x.so", "-fpass-plugin=x.so", "-Xclang -load", "-Xclang=-load", "-B tools", "-Btools"),
        *("--config=x.cfg", "--config x.cfg", "-ftime-trace", "-ftime-trace=x", "-save-temps", "--coverage"),
        *("-fsave-optimization-record", "-ftest-coverage", "-fmodules", "-fproc-stat-report=x", "-wrapper x"),
        *("-mllvm -load=x.so", "-mllvm -exec-on-ir-change=1", "-mllvm=-print-changed", "-mllvm @x"),
        *("-mllvm -info-output-file=1", "-mllvm -any=path/x", "-fno-integrated-as", "--target=../x"),
        *("-I@x", "-D@x", "-isystem @x", "-mcpu=@x", "-I -fplugin=x.so", "-include-pch x", "-x cuda"),
        *("-mllvm -polly-export", "-mllvm -of-a-later-release", "-fof-a-later-release", "-mllvm -polly-show"),
    ],
)
def test_what_could_load_or_write_is_dropped_and_named(words):
    assert vet_clang(["-O2", *words.split()]) == ((("-O2",),), (words,))


def test_what_bears_on_the_code_is_kept():
    options = (
        *(
            ("-fPIC",),
            ("-fno-strict-aliasing",),
            ("-ffp-contract=off",),
            ("-march=rv64gc_zicond",),
            ("-std=c++20",),
        ),
        *(("-mllvm", "-x86-cmov-converter=false"), ("-mllvm", "-enable-machine-outliner=never")),
        *(
            ("-DMAIL=a@b",),
            ("-I/opt/a@2/include",),
            ("-target", "thumbv7m-none-eabi"),
            ("-fprofile-use=a.profdata",),
        ),
    )
    assert vet_clang([word for option in options for word in option]) == (options, ())
    cmake = "-Winvalid-pch -Xclang -include-pch -Xclang p.pch -Xclang -include -Xclang p.h"
    assert vet_clang(cmake.split()) == ((("-include", "p.h"),), ())


def test_rustflags_are_vetted_too():
    words = "-C target-cpu=native -Cllvm-args=-load=x -C linker=x -Zllvm-plugins=x -Clink-arg=-s @file"
    dropped = ("-C llvm-args=-load=x", "-C linker=x", "-Z llvm-plugins=x", "@file")
    assert vet_rustc(words.split()) == ((("-C", "target-cpu=native"),), dropped)


@pytest.mark.parametrize(
    ("database", "message"),
    [
        ("[{,]", r"json:1: not JSON"),
        ({"a": 1}, "must be a list of objects"),
        ([{"file": "a.c"}], "must be a list of objects"),
        ([entry("a.c", [1])], "needs `command`"),
        ([entry("a.c", "cc 'open")], "no closing quotation"),
        ([entry("a.c", "cc @absent")], "absent: no such file"),
        ([entry("a.c", "cc @loop")], "nest more than"),
        ([entry("a.c", "cl.exe /O2")], "MSVC"),
        ([], r"no command for a\.c"),
    ],
)
async def test_a_bad_database_gets_one_sentence(write, database, message):
    write("build/compile_commands.json", database), write("loop", "@loop @loop")
    with pytest.raises(InputError, match=message):
        await build(write("a.c"))
