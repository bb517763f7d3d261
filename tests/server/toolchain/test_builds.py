"""`check` judges each of a file's builds, as the files are now."""

from pathlib import Path

import pytest

from mirls.server.cli.main import main
from tests.support.tools import require

CLANG = "--clang=clang-22"
X86, ARM = "--target=x86_64-linux-gnu", "--target=aarch64-linux-gnu"
# A jump on x86, unless HIDE is set.
CHOOSE = """\
// mirls: branchless
unsigned long choose(unsigned long secret, const unsigned long *fresh, unsigned long old) {
  unsigned long mask = -(secret & 1);
#if HIDE
  __asm__("" : "+r"(mask));
#endif
  return (*fresh & mask) | (old & ~mask);
}
"""


@pytest.fixture(autouse=True)
def source(write):
    require("clang-22")
    return write("a.c", CHOOSE)


def entry(flags, file="a.c"):
    return {"directory": ".", "file": file, "command": f"clang-22 -O2 {flags} -c {file}"}


def failing(found):
    return [build["name"] for build in found["builds"] if not build["passed"]]


def test_each_entry_of_a_database(mirls, write):
    write("compile_commands.json", [entry(ARM), entry(X86), entry(f"{X86} -o again.o")])
    status, (found,), _ = mirls("check", CLANG, "a.c")
    assert (status, len(found["builds"]), found["diagnostics"][0]["builds"]) == (1, 2, [X86])
    for words, target in (([], "aarch64"), (["--entry=2"], "x86_64")):
        (explained,) = mirls("explain", "--forms", CLANG, "a.c", *words)[1]
        assert explained["target"].startswith(target)


def test_each_architecture_of_a_universal_build(mirls):
    flags = "-O2 --target=arm64-apple-macos -arch arm64 -arch x86_64".split()
    assert failing(mirls("check", CLANG, "a.c", "--", *flags)[1][0]) == ["x86_64"]


def test_a_link_finds_the_database_beside_it(mirls, write, source):
    write("../elsewhere/compile_commands.json", [entry(X86)])
    Path("../elsewhere/a.c").symlink_to(source)
    assert mirls("check", CLANG, "../elsewhere/a.c")[0] == 1


def test_a_matrix_has_one_table(capsys):
    assert (
        main(
            [
                "check",
                "--no-what-if",
                "--build",
                f"clang-22 {{{X86},{ARM}}} -O2",
                "--build=-Wrong -Onone",
                "a.c",
            ]
        )
        == 2
    )
    rows = [row.split() for row in capsys.readouterr().out.splitlines()[-3:]]
    assert rows == [
        ["clang-22", X86, "-O2", "fails", "a.c:1"],
        ["clang-22", ARM, "-O2", "passes"],
        ["-Wrong", "-Onone", "error", "a.c"],
    ]


def test_the_project_lists_its_builds(mirls, write):
    write("mirls.toml", f'builds = ["clang-22 -O2 {X86} -DHIDE={{0,1}}"]')
    assert failing(mirls("check", "a.c")[1][0]) == [f"clang-22 -O2 {X86} -DHIDE=0"]


@pytest.mark.parametrize(
    "text", ['builds = ["./clang"]', 'builds = ["-fplugin=x.so"]', 'builds = "-O2"', "build = []", "["]
)
def test_a_projects_list_is_vetted(mirls, write, text):
    write("mirls.toml", text)
    status, _, errors = mirls("check", CLANG, "a.c")
    assert status == 2 and "mirls.toml" in errors and errors.count("\n") == 1


def test_a_header_is_checked_where_it_is_instantiated(mirls, write):
    write("choose.h", CHOOSE.replace("unsigned long choose", "static inline unsigned long choose"))
    write("choose.c", '#include "choose.h"\nint idle;')
    for name in ("hidden", "plain"):
        write(
            f"{name}.c",
            '#include "choose.h"\nlong f(long s, const unsigned long *p) { return choose(s, p, s); }',
        )
    entries = [entry(X86, "choose.c"), entry(f"{X86} -DHIDE", "hidden.c"), entry(X86, "plain.c")]
    write("compile_commands.json", entries[:2])
    assert mirls("check", CLANG, "choose.h")[0] == 0
    write("compile_commands.json", entries)
    assert failing(mirls("check", CLANG, "choose.h")[1][0]) == ["plain.c"]


def test_a_new_header_that_shadows_another_is_seen(mirls, write):
    write("second/hide.h", "#define HIDE 1"), write("a.c", f"#include <hide.h>\n{CHOOSE}")
    words = ["check", CLANG, "a.c", "--", X86, "-O2", "-Ifirst", "-Isecond"]
    assert mirls(*words)[0] == 0
    write("first/hide.h", "#define HIDE 0")
    assert mirls(*words)[0] == 1


def test_a_save_during_the_compile_is_seen(mirls, write):
    write("hide.h", "#define HIDE 1"), write("a.c", f'#include "hide.h"\n{CHOOSE}')
    save = """case "$*" in *-fverbose-asm*) mkdir once 2>/dev/null && echo '#define HIDE 0' > hide.h;; esac"""
    write("saving", f'#!/bin/sh\nclang-22 "$@" || exit\n{save}\nexit 0').chmod(0o755)
    assert mirls("check", "--clang=./saving", "a.c", "--", X86, "-O2")[0] == 1


def test_explain_has_a_column_for_each_build(capsys):
    assert main(["explain", CLANG, "--build", f"{{{X86},{ARM}}}", "a.c", "--", "-O2"]) == 0
    (row,) = (row.split() for row in capsys.readouterr().out.splitlines() if row.endswith(" choose"))
    assert row[:2] == ["B", "s"]
