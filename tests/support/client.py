"""A bare LSP client over stdio, light enough not to show in the timings."""

import json
import queue
import subprocess
import threading
from itertools import count
from pathlib import Path

from tests.support.mir import MIRLS

URI = "file:///bench.mir"


_EDITOR = {
    "textDocument": {
        "hover": {"contentFormat": ["markdown"]},
        "codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}},
    }
}


class Client:
    """`capabilities` go over those of a usual editor. `initialize=False` leaves the handshake to the test."""

    def __init__(self, capabilities=None, settings=None, initialize=True, words=(), command=MIRLS, **popen):
        self.process = subprocess.Popen(
            [*command, "serve", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **popen,
        )
        self.ids, self.version = count(1), 0
        self.responses, self.notifications = queue.Queue(), queue.Queue()
        threading.Thread(target=self._listen, daemon=True).start()
        if initialize:
            params = {"capabilities": _EDITOR | (capabilities or {}), "initializationOptions": settings}
            self.request("initialize", {"processId": None, "rootUri": None, **params})
            self.notify("initialized", {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _listen(self):
        length = 0
        for line in self.process.stdout:
            if line.lower().startswith(b"content-length"):
                length = int(line.partition(b":")[2])
            elif not line.strip():
                message = json.loads(self.process.stdout.read(length))
                (self.notifications if "method" in message else self.responses).put(message)

    def _send(self, flush=True, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        if flush:
            self.process.stdin.flush()

    def notify(self, method, params):
        self._send(method=method, params=params)

    def ask(self, method, params, flush=True):
        """Without waiting for the answer. Returns the id. Unflushed, it goes with the next message."""
        self._send(flush, id=(request_id := next(self.ids)), method=method, params=params)
        return request_id

    def answer(self, method, result=None):
        """Waits for a request of the server's, answers it and returns its parameters."""
        request = self.until(lambda message: message["method"] == method)[-1]
        self._send(id=request["id"], result=result)
        return request.get("params")

    def response(self):
        return self.responses.get(timeout=300)

    def request(self, method, params):
        self.ask(method, params)
        return self.response()["result"]

    def open(self, text, language="mir"):
        item = {"uri": URI, "languageId": language, "version": self.version, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})

    def replace(self, line, start, end, text):
        self.version += 1
        ends = {"start": {"line": line, "character": start}, "end": {"line": line, "character": end}}
        document = {"uri": URI, "version": self.version}
        self.notify(
            "textDocument/didChange",
            {"textDocument": document, "contentChanges": [{"range": ends, "text": text}]},
        )

    def at(self, method, line, column):
        params = {"textDocument": {"uri": URI}, "position": {"line": line, "character": column}}
        return self.request(f"textDocument/{method}", params)

    def until(self, is_last):
        """The server's messages, up to the first that `is_last` accepts."""
        seen = [self.notifications.get(timeout=300)]
        while not is_last(seen[-1]):
            seen.append(self.notifications.get(timeout=300))
        return seen

    def settle(self):
        """Wait for the diagnostics of the present version."""
        return self.until(lambda message: (message.get("params") or {}).get("version") == self.version)

    def children(self):
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(pid) for task in tasks for pid in task.read_text().split()]

    def workers(self):
        return [pid for pid in self.children() if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]

    def megabytes(self):
        """Of the server and its workers. Pages that they share count once."""
        texts = (
            Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in (self.process.pid, *self.children())
        )
        return sum(int(text.partition("Pss:")[2].split()[0]) for text in texts) / 1024
