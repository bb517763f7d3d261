"""The server against the specification, with a client that sends just what each test says."""

import ast
import inspect
import re
from pathlib import Path

import pytest
from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.workspace import PositionCodec

from mirls.ir.text.document import Document
from mirls.server import lsp
from mirls.server.lsp.abilities import plain_text
from mirls.server.lsp.positions import Positions
from tests.support.client import URI, Client
from tests.support.mir import EXAMPLE, line_of
from tests.support.stress import stress
from tests.support.tools import require

DOCUMENT = {"textDocument": {"uri": URI}}
TRIANGLE, DIAMOND = (line_of(EXAMPLE, "t2Bcc", nth) for nth in range(2))
HOVER = DOCUMENT | {"position": {"line": TRIANGLE, "character": 4}}


def code_of(client, method, params):
    asked, answer = client.ask(method, params), client.response()
    assert answer["id"] == asked
    return answer["error"]["code"]


def test_the_life_cycle():
    with Client(initialize=False, words=["--stdio", "--clientProcessId=1"]) as client:
        assert code_of(client, "textDocument/hover", HOVER) == -32002
        assert code_of(client, "textDocument/hover", {}) == -32002
        client.open(EXAMPLE)
        newer = {
            "textDocument": {
                "hover": {"contentFormat": ["hologram", "markdown"]},
                "completion": {"completionItem": {"tagSupport": {"valueSet": [1, 9]}}},
                "documentSymbol": {"symbolKind": {"valueSet": [1, 99]}},
            },
            "workspace": {"workspaceEdit": {"failureHandling": "shrug", "resourceOperations": ["copy"]}},
            "general": {"positionEncodings": ["utf-7", "utf-16"]},
        }
        assert client.request("initialize", {"capabilities": newer, "trace": "compact"})["capabilities"]
        assert code_of(client, "initialize", {"capabilities": {}}) == -32600
        assert client.request("textDocument/hover", HOVER) is None
        client.open(EXAMPLE)
        assert client.request("textDocument/hover", HOVER)["contents"]["kind"] == "markdown"
        assert client.request("shutdown", None) is None
        assert code_of(client, "textDocument/hover", HOVER) == -32600
        client.notify("exit", None)
        assert client.process.wait(timeout=60) == 0


def test_exit_without_shutdown_is_a_failure():
    with Client(words=["--clientProcessId", "1"]) as client:
        client.notify("exit", None)
        assert client.process.wait(timeout=60) == 1


def test_what_cannot_be_decoded_is_answered():
    with Client() as client:
        assert code_of(client, "textDocument/hover", {"position": "here"}) == -32602
        assert code_of(client, "textDocument/hover", None) == -32602
        assert code_of(client, "no/such", {}) == -32601
        for body, expected in [
            (b'{"jsonrpc": "2.0", "id": 7, "meth', (None, -32700)),
            (b'"\xff"', (None, -32700)),
            (b"[]", (None, -32600)),
            (b'{"id": 7, "method": "shutdown"}', (7, -32600)),
            (b'{"jsonrpc": "2.0", "id": 8, "method": 5}', (8, -32600)),
        ]:
            client.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
            client.process.stdin.flush()
            answer = client.response()
            assert (answer["id"], answer["error"]["code"]) == expected, body
        client.notify("textDocument/didOpen", {"textDocument": 1})
        client.open(EXAMPLE)
        assert client.at("hover", TRIANGLE, 4)


def test_a_plain_client_gets_plain_forms():
    with Client({"textDocument": {}, "workspace": {"applyEdit": True}}) as client:
        client.open(EXAMPLE)
        hover = client.at("hover", DIAMOND, 4)["contents"]
        assert hover["kind"] == "plaintext" and hover["value"].startswith("Diamond kept")
        assert not {"*", "`", "\\", "["} & set(hover["value"]) and URI not in hover["value"]

        (signature,) = client.at("signatureHelp", TRIANGLE, 12)["signatures"]
        assert all(parameter["label"] in signature["label"] for parameter in signature["parameters"])
        assert "markdown" not in str(signature)

        at = {"line": TRIANGLE, "character": 4}
        params = DOCUMENT | {"range": {"start": at, "end": at}, "context": {"diagnostics": []}}
        command = client.request("textDocument/codeAction", params)[0]
        assert command.pop("title") == "Predicate this triangle"
        client.ask("workspace/executeCommand", command)
        edit = client.answer("workspace/applyEdit", {"applied": True})["edit"]
        assert "CC::gt" in str(edit["changes"][URI]) and "error" not in client.response()


def test_plain_text_keeps_what_is_quoted():
    markdown = "**A** \\*b\\_ [`c[0]*`](file:///x%29#L1) `` `d` ``\n\n```diff\n-*e\n```"
    assert plain_text(markdown) == "A *b_ c[0]* `d`\n\n-*e"


def test_progress_waits_for_its_token():
    with Client({"window": {"workDoneProgress": True}}) as client:
        client.open(stress("functions", 20_000))
        client.until(lambda message: message["method"] == "window/workDoneProgress/create")
        client.at("hover", 8, 4)
        client.notify("textDocument/didClose", DOCUMENT)
        seen = client.until(lambda message: message["method"] == "textDocument/publishDiagnostics")
        assert "$/progress" not in [message["method"] for message in seen]


@pytest.mark.parametrize("refreshes", [False, True])
def test_diagnostics_are_pulled_only_by_a_client_that_can_be_told_to(refreshes):
    can = {"textDocument": {"diagnostic": {}}, "workspace": {"diagnostics": {"refreshSupport": refreshes}}}
    with Client(initialize=False) as client:
        offered = client.request("initialize", {"capabilities": can})["capabilities"]
        assert ("diagnosticProvider" in offered) == refreshes


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", 7), ("utf-16", 4), ("utf-32", 3)])
def test_a_column_past_the_end_is_the_end(encoding, end):
    positions = Positions(Document.parse("é😀x\n"), PositionCodec(encoding))
    assert [positions.read(types.Position(0, c)).column for c in (end - 1, end, end + 5)] == [2, 3, 3]


def test_progress_never_runs_backwards(tmp_path):
    settings = {"clang": require("clang-22")}
    text = "".join(f"int f{n}(int a, int *p) {{ return a ? *p : {n}; }}\n" for n in range(6))
    (path := tmp_path / "six.c").write_text(text)
    with Client({"window": {"workDoneProgress": True}}, settings) as client:
        item = {"uri": path.as_uri(), "languageId": "c", "version": 0, "text": text}
        client.notify("textDocument/didOpen", {"textDocument": item})
        client.answer("window/workDoneProgress/create")
        seen = client.until(lambda m: m["method"] == "$/progress" and m["params"]["value"]["kind"] == "end")
    reports = [message["params"]["value"] for message in seen if message["method"] == "$/progress"]
    percentages = [report["percentage"] for report in reports if "percentage" in report]
    assert len({report.get("message") for report in reports}) > 3 and percentages == sorted(percentages)


def test_no_private_member_of_pygls_is_used():
    server = LanguageServer("", "")
    private = {name for each in (server, server.protocol) for name in dir(each) if re.match("_[a-z]", name)}
    used = set()
    for path in Path(inspect.getfile(lsp)).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ClassDef) and node.bases:
                used |= {getattr(inner, "attr", getattr(inner, "name", "")) for inner in ast.walk(node)}
            elif isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
                used.add(node.attr)
    assert "handle_message" in used and not used & private
