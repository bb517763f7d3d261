from pathlib import Path

import pytest

from mirls.server.errors import InputError
from mirls.server.toolchain.choice import Toolchain
from mirls.server.toolchain.control import Control
from mirls.server.toolchain.opt import find_opt, opt_beside
from mirls.server.toolchain.opt_command import OptCommand, opt_command
from mirls.server.toolchain.tools import Tool
from tests.support.tools import require

MODULE = "define i32 @f(i32 %a) {\n  %b = add i32 %a, 0\n  ret i32 %b\n}\n"


@pytest.mark.parametrize("release", [19, 22])
def test_opt_has_the_release_of_the_chosen_compiler(release):
    assert find_opt(Toolchain(clang=require(f"clang-{release}"))).tool.major == release


def test_an_opt_of_another_release_does_not_stand_in():
    assert opt_beside(Tool("clang", require("clang-22"), "7.0.0"), 30) is None


def test_a_pipeline_runs_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    opt = find_opt(Toolchain(require("llc-22")))
    assert "ret i32 %a" in opt.transform(MODULE, "instsimplify,dot-cfg", [], Control())
    assert not list(Path().iterdir())
    with pytest.raises(InputError, match="no-such-pass"):
        opt.transform(MODULE, "no-such-pass", [], Control())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "opt < %s -S --mtriple aarch64 -p 'function(simplifycfg<no-keep-loops>),gvn' | FileCheck %s",
            OptCommand("function(simplifycfg<no-keep-loops>),gvn", ("-mtriple=aarch64",)),
        ),
        (
            "opt -O2 -phi-node-folding-threshold=7 %s -o %t",
            OptCommand("default<O2>", ("-phi-node-folding-threshold=7",)),
        ),
        ("llc -O2 -mtriple=riscv64 -mattr=+m < %s", OptCommand("", ("-mtriple=riscv64", "-mattr=+m"))),
        ("not opt -passes=verify %s", OptCommand()),
        ("opt -passes=gvn,view-cfg %s", OptCommand(dropped=("-passes=gvn,view-cfg",))),
        ("opt '-passes=gvn<a/b>' %s", OptCommand(dropped=("-passes=gvn<a/b>",))),
        ("opt -load-pass-plugin=a.so -p gvn @more", OptCommand("gvn", (), ("-load-pass-plugin=a.so",))),
    ],
)
def test_a_run_line_gives_only_what_is_harmless(line, expected):
    assert opt_command(f"; RUN: {line}\r\n{MODULE}") == expected
