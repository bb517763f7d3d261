"""The server under storms of edits, cancellations and clients that go away."""

import json
import signal
import subprocess

from tests.support.client import URI, Client
from tests.support.mir import EXAMPLE, MIRLS, line_of
from tests.support.stress import stress

PUBLISH = "textDocument/publishDiagnostics"
LARGE = stress("functions", 1500)
DOCUMENT = {"textDocument": {"uri": URI}}


def framed(method, params, **more):
    body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more})
    return f"Content-Length: {len(body)}\r\n\r\n{body}"


def test_an_edit_storm_ends_in_the_last_versions_diagnostics():
    line = line_of(EXAMPLE, "t2MOVi 1")
    with Client() as client:
        client.open(EXAMPLE)
        for number in range(301):
            client.replace(line, 10, 16, "t2MOVi" if number % 2 else "t2MOVx")
        published = [m["params"] for m in client.settle() if m["method"] == PUBLISH]
        assert [p["version"] for p in published] == sorted(p["version"] for p in published)
        assert [d["code"] for d in published[-1]["diagnostics"] if d["severity"] == 1] == ["unknown-opcode"]


def test_a_request_is_about_the_text_as_it_was_before_the_next_edit():
    line = line_of(EXAMPLE, "t2Bcc")
    with Client() as client:
        client.open(EXAMPLE)
        for _ in range(20):
            client.ask("textDocument/hover", DOCUMENT | {"position": {"line": line, "character": 4}})
            client.replace(0, 0, 0, "\n")
            line += 1
        hovers = [client.response()["result"] for _ in range(20)]
        assert all(hover["contents"]["value"].startswith("**Triangle converted") for hover in hovers)


def test_a_request_passes_the_outline_of_a_large_file():
    with Client() as client:
        client.open(LARGE)
        client.settle()
        # They arrive in one write and need no worker, so the order does not depend on the machine.
        long = client.ask("textDocument/documentSymbol", DOCUMENT, flush=False)
        short = client.ask("textDocument/definition", DOCUMENT | {"position": {"line": 8, "character": 4}})
        assert [client.response()["id"] for _ in range(2)] == [short, long]


def test_closing_mid_analysis_ends_progress_and_leaves_no_diagnostics():
    with Client({"window": {"workDoneProgress": True}}) as client:
        client.open(stress("functions", 20_000))
        client.answer("window/workDoneProgress/create")
        client.until(lambda m: m["method"] == "$/progress" and m["params"]["value"]["kind"] == "begin")
        client.notify("textDocument/didClose", DOCUMENT)
        seen = client.until(lambda m: m["method"] == "$/progress" and m["params"]["value"]["kind"] == "end")
        assert [m["params"]["diagnostics"] for m in seen if m["method"] == PUBLISH] == [[]]
        assert client.at("hover", 8, 4) is None


def test_a_cancelled_request_does_not_stop_the_analysis():
    with Client() as client:
        client.open(LARGE)
        client.notify("$/cancelRequest", {"id": client.ask("textDocument/codeLens", DOCUMENT)})
        assert client.response()["error"]["code"] == -32800
        assert len(client.settle()[-1]["params"]["diagnostics"]) == 1500


def test_a_client_that_pulls_gets_nothing_pushed():
    with Client() as client:
        client.open(EXAMPLE)
        client.settle()
        assert len(client.request("textDocument/diagnostic", DOCUMENT)["items"]) == 3
        client.replace(line_of(EXAMPLE, "INLINEASM"), 0, 200, "    tHINT 0, 14, $noreg")
        assert client.request("textDocument/diagnostic", DOCUMENT)["items"][2]["code"] == "convertible"
        assert [m["params"]["diagnostics"] for m in client.notifications.queue] == [[]]


def test_another_languages_file_gets_silence():
    with Client() as client:
        client.open("// MIR for `main`\nfn main() -> () {\n    bb0: {\n        return;\n    }\n}\n")
        assert client.settle()[-1]["params"]["diagnostics"] == []
        assert client.at("hover", 2, 5) is None


def test_the_server_ends_when_its_client_dies():
    with Client() as client:
        client.open(LARGE)
        client.process.stdin.close()
        assert client.process.wait(timeout=60) == 0


def test_ctrl_c_ends_a_busy_server_quietly():
    # A job in the background would inherit that the signal is ignored.
    with Client(
        stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as client:
        client.open(LARGE)
        client.at("hover", 8, 4)
        client.process.send_signal(signal.SIGINT)
        assert (client.process.wait(timeout=60), client.process.stderr.read()) == (0, b"")


def test_the_server_ends_quietly_when_nobody_listens():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*MIRLS, "serve"], text=True, **pipes) as server:
        server.stdout.close()
        server.stdin.write(framed("initialize", {"capabilities": {}}, id=1))
        server.stdin.flush()
        assert (server.wait(timeout=60), server.stderr.read()) == (0, "")


def test_debugging_options_work_as_settings():
    settings = {"capabilities": {}, "initializationOptions": {"options": ["-debug-only=if-converter"]}}
    item = {"uri": URI, "languageId": "mir", "version": 1, "text": EXAMPLE}
    with subprocess.Popen(
        [*MIRLS, "serve"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as server:
        server.stdin.write(
            framed("initialize", settings, id=1) + framed("textDocument/didOpen", {"textDocument": item})
        )
        server.stdin.flush()
        assert server.stderr.readline() == "Ifcvt: function (0) 'clamp'\n"
        server.kill()
