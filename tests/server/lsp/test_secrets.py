"""A secret's findings as diagnostics, through a real stdio session."""

import os

from tests.support.client import Client
from tests.support.tools import require

SOURCE = """#include "on.h"
extern const char box[256];
// mirls: secret key
char f(int key) {
  on(key & 1);
  return box[key & 255];
}
"""


def test_the_path_is_related_information(tmp_path):
    header, path = tmp_path / "on.h", tmp_path / "a.c"
    header.write_text("void g(void);\nstatic void on(int bit) { if (bit) g(); }\n")
    path.write_text(SOURCE)
    (tmp_path / "compile_flags.txt").write_text("--target=x86_64-linux-gnu\n-O2\n")
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    with Client(None, {"clang": require("clang-22")}, env=environment) as client:
        document = {"uri": path.as_uri(), "languageId": "c", "version": 1, "text": SOURCE}
        client.notify("textDocument/didOpen", {"textDocument": document})
        report = client.request("textDocument/diagnostic", {"textDocument": {"uri": path.as_uri()}})
    jump, address = report["items"]
    assert [(d["code"], d["severity"], d["range"]["start"]["line"]) for d in (jump, address)] == [
        ("secret-branch", 1, 4),
        ("secret-address", 2, 5),
    ]
    places = [step["location"] for step in jump["relatedInformation"]]
    assert [(place["uri"], place["range"]["start"]["line"]) for place in (places[0], places[-1])] == [
        (path.as_uri(), 2),
        (header.as_uri(), 1),
    ]
