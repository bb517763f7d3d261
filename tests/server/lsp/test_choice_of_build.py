"""A file that the project builds in several ways is traced in the one that the user chooses."""

import json
import os

from tests.server.lsp.test_source import File
from tests.support.client import Client
from tests.support.tools import require


def test_a_source_action_chooses_the_build_and_the_choice_outlasts_a_save(tmp_path):
    (path := tmp_path / "a.c").write_text("int f(int a) { return a; }\n")
    commands = (f"clang -O2 --target={cpu}-linux-gnu -c a.c" for cpu in ("x86_64", "aarch64"))
    entries = [{"directory": ".", "file": "a.c", "command": command} for command in commands]
    (tmp_path / "compile_commands.json").write_text(json.dumps(entries))
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    with Client(None, {"clang": require("clang-22")}, env=environment) as client:
        file = File(client, path)
        assert "· x86_64" in file.reaches("traced") and file.actions(0, trigger=2) == []
        (offer,) = file.actions(0)
        command = offer if "arguments" in offer else offer["command"]
        client.request("workspace/executeCommand", {key: command[key] for key in ("command", "arguments")})
        assert "· aarch64" in file.reaches("traced")
        file.save("int f(int a) { return a + 1; }\n")
        assert "· aarch64" in file.reaches("traced")
