"""Tables other than the built-in ones: making them, selecting them, and reading old ones."""

import json
import lzma
import os
import shutil
import subprocess

import pytest

from mirls.ir.target.backend import backend_for
from mirls.ir.target.subtarget import make_subtarget
from mirls.ir.target.tables import DATA, SUFFIX, load, open_tables
from mirls.ir.target.variants import resolve_class
from tests.support.mir import EXAMPLE, ROOT
from tests.support.plugins import install, mirls_with
from tests.support.tools import require

FORMAT_1 = ROOT / "tests/released/format1"
FORKED = EXAMPLE.replace("t2STRi12", "t2STRfork")


def write(folder, name, table):
    (folder / f"{name}{SUFFIX}").write_bytes(lzma.compress(json.dumps(table).encode()))


def fork_of_arm(folder):
    """It has renamed an opcode and added a CPU."""
    folder.mkdir(exist_ok=True)
    for file in (*DATA.glob("ARM.*"), DATA / f"index{SUFFIX}"):
        shutil.copy(file, folder)
    instrs, cpus = load("ARM.instrs"), load("ARM.cpus")
    names = [name.replace("t2STRi12", "t2STRfork") for name in instrs["names"]]
    write(folder, "ARM.instrs", {**instrs, "names": names})
    write(folder, "ARM.cpus", {**cpus, "cpus": {**cpus["cpus"], "ours": cpus["cpus"]["cortex-m4"]}})
    return folder


def test_a_forks_file_gets_the_verdicts_of_the_original(mirls, tmp_path):
    fork_of_arm(tmp_path / "fork")
    expected = mirls("explain", "steer.mir").out
    assert "t2STRi12" in EXAMPLE and mirls("check", "-tables=fork", "steer.mir").status == 1
    (tmp_path / "steer.mir").write_text(FORKED)
    assert "t2STRfork" in mirls("check", "steer.mir").out
    assert mirls("check", "-tables=fork", "steer.mir") == (0, "", "")
    assert (
        mirls("explain", "-tables=fork", "steer.mir").out.split()
        == expected.replace("t2STRi12", "t2STRfork").split()
    )
    assert mirls("explain", "-tables=fork", "-force-cpu=ours", "steer.mir").status == 0
    assert "unknown ARM CPU 'ours'" in mirls("explain", "-force-cpu=ours", "steer.mir").err


def test_other_back_ends_keep_the_built_in_tables(tmp_path):
    assert backend_for("x86_64", open_tables(str(fork_of_arm(tmp_path)))) is backend_for("x86_64")


def test_tables_that_are_made_anew_are_seen_and_the_old_ones_stay_whole(tmp_path):
    old = open_tables(str(fork_of_arm(tmp_path)))
    assert open_tables(str(tmp_path)) is old
    shutil.copy(DATA / f"ARM.instrs{SUFFIX}", tmp_path)
    os.utime(tmp_path / f"index{SUFFIX}", (1, 1))
    assert backend_for("arm", old).instr("t2STRfork")
    assert not backend_for("arm", open_tables(str(tmp_path))).instr("t2STRfork")


def test_a_process_that_goes_on_takes_new_tables(mirls, tmp_path):
    folder = fork_of_arm(tmp_path / "fork")
    assert mirls("check", "-tables=fork", "steer.mir").status == 1
    shutil.copy(DATA / f"ARM.instrs{SUFFIX}", folder)
    os.utime(folder / f"index{SUFFIX}", (1, 1))
    assert mirls("check", "-tables=fork", "steer.mir").status == 0


def test_an_entry_point_named_after_a_built_in_target_takes_its_place(tmp_path):
    (fork_of_arm(tmp_path / "ours") / "__init__.py").touch()
    install(tmp_path, "[mirls.tables]\nARM = ours\nX86 = ours\n")
    run = mirls_with(tmp_path, FORKED, "check", "-")
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")
    run = mirls_with(tmp_path, FORKED, "check", "-mtriple=x86_64", "-")
    assert run.returncode == 2 and "entry point 'X86' is of no use" in run.stderr


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: shutil.rmtree(folder), "no tables for fork; `mirls tables --llvm-config fork`"),
        (lambda folder: (folder / f"index{SUFFIX}").unlink(), "no tables for fork"),
        (lambda folder: (folder / f"index{SUFFIX}").write_text("?"), f"index{SUFFIX} is damaged"),
        (lambda folder: (folder / f"ARM.instrs{SUFFIX}").write_text(""), f"ARM.instrs{SUFFIX} is damaged"),
        (lambda folder: (folder / f"ARM.registers{SUFFIX}").unlink(), f"ARM.registers{SUFFIX} is missing"),
        (lambda folder: write(folder, "index", {**load("index"), "format": 2}), "from a later mirls"),
    ],
)
def test_unusable_tables_get_one_sentence(mirls, tmp_path, monkeypatch, damage, message):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    damage(fork_of_arm(tmp_path / "fork"))
    status, _, err = mirls("explain", "-tables=fork", "steer.mir")
    assert status == 2 and message in err and err.count("\n") == 1


def test_variant_classes_without_rules_are_exact_only_under_the_same_model(tmp_path):
    """`--triple` used to write no rules."""

    def resolved(tables):
        subtarget = make_subtarget("powerpc64le", "pwr10", tables=tables)
        return resolve_class(subtarget.backend.instr("CFUGED"), ["$x3", "$x4", "$x5"], subtarget)

    usual = resolved(None)
    assert resolved(open_tables(str(FORMAT_1))) == usual and usual.exact
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True)
    name = f"PowerPC.sched.{load('PowerPC.cpus')['cpus']['pwr10'][2]}"
    table = load(name)
    write(tmp_path, name, {**table, "class_of": [*table["class_of"], 0]})
    estimate = resolved(open_tables(str(tmp_path)))
    assert estimate.sched_class.latency == usual.sched_class.latency and not estimate.exact


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "cannot run ./llvm-config: No such file or directory"),
        ("echo no libLLVM >&2; echo more >&2; exit 3", "`./llvm-config --version` failed: no libLLVM"),
        ("echo hello there", "./llvm-config is no llvm-config: `--version` gives 'hello there'"),
        ("echo 14.0.6", "./llvm-config is LLVM 14.0.6, and tables need 19 or later"),
        (
            "case $1 in --version) echo 23.0.0git;; --targets-built) echo X86;; esac",
            "has no back end 'ARM'; it has X86",
        ),
        ("case $1 in --version) echo 21.1.0;; --targets-built) echo ARM;; esac", "has no headers"),
    ],
)
def test_an_unusable_llvm_config_gets_one_sentence(mirls, tmp_path, monkeypatch, script, message):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    if script:
        (tmp_path / "llvm-config").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "llvm-config").chmod(0o755)
    status, out, err = mirls("tables", "--llvm-config", "./llvm-config", "ARM")
    assert (status, out) == (2, "") and message in err and err.count("\n") == 1


def test_llvm_19_stands_in_for_a_fork(mirls, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    config = require("llvm-config-19")
    (tmp_path / "a.c").write_text("void g(int); void f(int a, int b) { if (a > b) g(a); }\n")
    flags = "--target=s390x-linux-gnu -march=z15 -O2 -S -mllvm -stop-before=if-converter a.c -o a.mir"
    subprocess.run([require("clang-19"), *flags.split()], check=True)
    made = mirls("tables", "--llvm-config", config, "systemz")
    assert made.status == 0 and made.out.startswith("LLVM 19.") and "warning" not in made.err
    assert mirls("tables", "--llvm-config", "llvm-config-19") == (
        0,
        made.out.replace(config, "llvm-config-19"),
        "",
    )
    assert mirls("check", f"-tables={config}", "a.mir") == (0, "", "")
    assert "converted" in mirls("explain", f"-tables={config}", "a.mir").out
    # The z17 came later.
    assert "unknown SystemZ CPU" in mirls("explain", f"-tables={config}", "-force-cpu=z17", "a.mir").err
    assert mirls("explain", "-force-cpu=z17", "a.mir").status == 0
