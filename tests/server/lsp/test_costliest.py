"""A profile in the editor, and an edit of several lines."""

import os

from tests.support.client import Client
from tests.support.tools import require

SOURCE = """\
void count(const int *v, int n, int *low, int *odd) {\r
  for (int i = 0; i < n; i++) {\r
    if (v[i] < 0)\r
      *low += i;\r
    /* é */ if (v[i] & 1) *odd += i;\r
  }\r
}\r
"""
PROFILE = "cmd: ./a\nevents: Bc Bcm\nfl=a.c\nfn=count\n3 1000 3\n5 1000 480\n"


def test_the_costliest_branch_and_its_remedy(tmp_path):
    path = tmp_path / "a.c"
    path.write_bytes(SOURCE.encode())
    (tmp_path / "profile").write_text(PROFILE)
    source = {"profile": str(tmp_path / "profile"), "flags": ["--target=x86_64-linux-gnu", "-O1"]}
    settings = {"clang": require("clang-22"), "llcTimeout": 300, "source": source}
    with Client(None, settings, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}) as client:
        document = {"uri": path.as_uri()}
        item = document | {"languageId": "c", "version": 1, "text": SOURCE}
        client.notify("textDocument/didOpen", {"textDocument": item})
        found = client.request(
            "workspace/executeCommand", {"command": "mirls.costliest", "arguments": [document]}
        )
        assert (found["line"], found["character"]) == (4, SOURCE.split("\n")[4].index("&"))
        assert "480" in found["message"]

        at = {"line": 2, "character": 8}
        asked = {"textDocument": document, "range": {"start": at, "end": at}, "context": {"diagnostics": []}}
        action = client.request("textDocument/codeAction", asked)[0]
        (edit,) = action["edit"]["changes"][path.as_uri()]
        assert (edit["range"]["start"]["line"], edit["range"]["end"]["line"]) == (2, 3)
        assert edit["newText"].count("\r\n") == edit["newText"].count("\n") > 1
