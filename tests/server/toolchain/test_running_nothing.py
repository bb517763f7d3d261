"""Looking at a project's file runs none of its programs, installs nothing and writes nothing there."""

import asyncio
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from mirls.server.cli.main import main
from mirls.server.toolchain.choice import Toolchain
from mirls.server.toolchain.control import Control
from mirls.server.toolchain.drivers import CompileRequest, CompileStage, driver_for
from mirls.server.toolchain.drivers.objects import object_files
from mirls.server.toolchain.process import ToolError
from mirls.server.toolchain.projects import Project, find_builds
from tests.support.tools import require

RUST = "#[inline(never)] pub fn f(a: u32, b: &u32) -> u32 { if a > 1 { *b } else { 3 } }"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("RUSTUP_TOOLCHAIN", raising=False)


def program(name, then):
    """Returns the file that it leaves when it runs."""
    (path := Path(name).absolute()).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\ntouch "{path}.ran"\n{then}\n')
    path.chmod(0o755)
    return Path(f"{path}.ran")


def own_toolchain():
    real = subprocess.check_output([require("rustup"), "which", "rustc"], text=True).strip()
    Path("own/lib").mkdir(parents=True)
    Path("rust-toolchain.toml").write_text(f'[toolchain]\npath = "{Path("own").absolute()}"\n')
    return program("own/bin/rustc", f'exec {real} "$@"')


@pytest.mark.parametrize(
    ("flags", "listed"), [("-march=native", ""), ("", "-march=native"), ("-march=sm_70", "")]
)
def test_the_programs_in_a_sysroot_do_not_run(flags, listed):
    cuda = Path("root/usr/local/cuda")
    for folder in ("include", "lib64", "nvvm/libdevice"):
        (cuda / folder).mkdir(parents=True)
    (cuda / "nvvm/libdevice/libdevice.10.bc").touch()
    traces = [program(cuda / "bin" / name, "echo sm_70") for name in ("nvptx-arch", "ptxas")]
    Path("a.c").write_text("int f(int a) { return a; }")
    Path("compile_flags.txt").write_text(f"-O2\n--target=nvptx64-nvidia-cuda\n--sysroot=root\n{flags}")
    Path("mirls.toml").write_text(f'builds = ["{listed}"]')
    (build,) = asyncio.run(find_builds(Path("a.c"), Toolchain(clang=require("clang-22")), Project()))
    with suppress(ToolError):
        driver, request = driver_for(build), CompileRequest(CompileStage.ASSEMBLY)
        object_files(driver, request, "", driver.compile(request, Control()).text, Control())
    assert not any(trace.exists() for trace in traces)


def test_llvm_options_write_no_file():
    loops = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[i * 64 + j] = j;"
    Path("a.c").write_text(f"void f(int *a, int n) {{ {loops} }}")
    polly = "-O2 -mllvm -polly -mllvm -polly-process-unprofitable -mllvm -polly-export"
    Path("compile_flags.txt").write_text("\n".join(polly.split()))
    assert main(["explain", "--forms", f"--clang={require('clang-22')}", "a.c"]) == 0
    assert len(list(Path().iterdir())) == 2


@pytest.mark.parametrize("more", [[], ["--", "-Copt-level=3"], ["--rustc=rustc"], ["--rustc=../wrapper"]])
def test_a_toolchain_file_cannot_choose_the_program(more, capsys):
    ran = own_toolchain()
    program("../wrapper", 'exec rustc "$@"')
    Path("a.rs").write_text(RUST)
    assert main(["explain", "--forms", "a.rs", *more]) == 2
    assert "only if you allow it" in capsys.readouterr().err and not ran.exists()
    assert main(["explain", "--forms", "--project-compiler", "a.rs", *more]) == 0
    assert ran.exists()


def test_the_working_folder_does_not_choose_the_toolchain():
    ran = own_toolchain()
    Path("../outside.rs").write_text(RUST)
    assert main(["explain", "--forms", "../outside.rs"]) == 0
    assert not ran.exists()


def test_rustup_installs_nothing(tmp_path, monkeypatch, capsys):
    real = require("rustc"), require("rustup")
    monkeypatch.setenv("RUSTUP_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("RUSTUP_DIST_SERVER", (tmp_path / "empty").as_uri())
    monkeypatch.delenv("RUSTUP_AUTO_INSTALL", raising=False)
    for path in real:
        program(f"../bin/{Path(path).name}", f'exec {path} "$@" 2>> {tmp_path}/log')
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    Path("rust-toolchain.toml").write_text('[toolchain]\nchannel = "1.70.0"\n')
    Path("a.rs").write_text(RUST)
    assert main(["explain", "a.rs"]) == 2
    assert "syncing" not in (tmp_path / "log").read_text()
    assert "installs none" in capsys.readouterr().err
