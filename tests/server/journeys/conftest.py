import json
import re
import shlex
from pathlib import Path

import pytest

from mirls.server.cli.main import main
from mirls.server.journeys.tracer import Tracer
from mirls.server.toolchain.build import build_of
from mirls.server.toolchain.choice import Toolchain
from tests.support.tools import require


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return folder


@pytest.fixture
def explain(capsys):
    """The status, output and errors of `mirls explain`, with LLVM 22."""

    def run(name, *words):
        tools = ["--clang", require("clang-22"), "--llc", require("llc-22"), "--llc-timeout=300"]
        if name.endswith(".rs"):
            require("rustc")
        return main(["explain", *tools, name, *words]), *capsys.readouterr()

    return run


@pytest.fixture
def conditions(explain):
    """From the JSON, by function."""

    def run(name, *words):
        status, out, errors = explain(name, "--json", *words)
        assert status == 0, errors
        return {function["name"]: function["conditions"] for function in json.loads(out)["functions"]}

    return run


@pytest.fixture
def tracer():
    def make(text, flags, name="a.c", clang="clang-22"):
        Path(name).write_text(text)
        is_c = not re.search(r"\.(ll|rs)$", name)
        toolchain = Toolchain(require("llc-22"), require(clang) if is_c else "", 300)
        return Tracer(build_of(Path(name), shlex.split(flags), toolchain))

    return make
