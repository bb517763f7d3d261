"""Files also change behind the editor's back, and no old result may then stand as current."""

import os

import pytest

from tests.server.lsp.test_source import File
from tests.support.client import Client
from tests.support.project import SOURCE, project
from tests.support.tools import require

WORD = "typedef unsigned long long word;\n"


@pytest.fixture
def client(tmp_path):
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    with Client(None, {"clang": require("clang-22")}, env=environment) as client:
        yield client


def next_error(file):
    file.reaches("failed")
    (error,) = file.diagnostics()
    return error, tuple(error["range"]["start"].values())


def next_change(file):
    traced = file.client.until(lambda m: m["method"] == "$/mirls/traced" and m["params"].get("changed"))
    return traced[-1]["params"]["changed"]


def test_a_compile_error_stands_on_its_line_until_a_header_mends_it(client, tmp_path):
    path, header = project(tmp_path / "keys"), tmp_path / "keys/include/keys.h"
    path.write_text(SOURCE + "int /* é */ n = LIMIT;\n")
    file = File(client, path)
    # The compiler's message does not name the header that lacks the macro.
    assert next_error(file)[1] == (SOURCE.count("\n"), len("int /* é */ n = "))

    header.write_text(WORD + "#define LIMIT 1\nint broken = ;\n")
    error, at = next_error(file)
    (inside,) = (related["location"] for related in error["relatedInformation"])
    assert at == (0, 0) and (inside["uri"], inside["range"]["start"]["line"]) == (header.as_uri(), 2)

    header.write_text(WORD + "#define LIMIT 1\n")
    assert next_change(file) == "keys.h" and file.diagnostics() == []
    file.reaches("traced")

    database = tmp_path / "keys/build/compile_commands.json"
    database.write_text(database.read_text().replace("x86_64", "aarch64"))
    assert next_change(file) == database.name and "aarch64" in file.reaches("traced")


def test_a_missing_header_is_noticed_when_it_appears(client, tmp_path):
    path, header = project(tmp_path / "keys"), tmp_path / "keys/include/keys.h"
    header.unlink()
    file = File(client, path)
    assert next_error(file)[1] == (0, len("#include "))
    header.write_text(WORD)
    assert next_change(file) == "keys.h"


def test_rustcs_error_stands_on_its_line(client, tmp_path):
    require("rustc")
    (path := tmp_path / "a.rs").write_text("pub fn f() -> u32 {\n    absent\n}\n")
    assert next_error(File(client, path, "rust"))[1] == (1, 4)
