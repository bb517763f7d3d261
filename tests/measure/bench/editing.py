"""The server and the commands on one large file that llc wrote."""

import os
import random
import re
import statistics
import time

from tests.support.client import URI, Client
from tests.support.mir import MIRLS

from .table import percentile, run, timed
from .traces import FLAGS, SOURCE

# The pause of someone who moves the mouse or types quickly.
THINKING = 0.05
COMPARED = re.compile(r"CMPr?i8? (?:\w+ )*\$r\d+, (\d+),")
DOCUMENT = {"textDocument": {"uri": URI}}


class Editing:
    def __init__(self, table, edits, baseline):
        self.baseline = baseline
        self.table, self.edits, self.rng = table, edits, random.Random(1)
        self.text = table.path.read_text()
        self.lines = self.text.split("\n")
        self.branches = [number for number, line in enumerate(self.lines) if line.startswith("    t2Bcc ")]
        self.compared = [line for line in self.branches if COMPARED.search(self.lines[line - 1])]
        print(f"{len(self.lines):,} lines, {len(self.branches):,} branches")

    def keystroke(self, client, branch):
        """Changes the constant that the branch compares with."""
        old = self.lines[branch - 1]
        start, end = COMPARED.search(old).span(1)
        new = (int(old[start:end]) + self.rng.randrange(1, 200)) % 256
        client.replace(branch - 1, start, 1000, f"{new}{old[end:]}")

    def typing(self):
        def edit_to_hover(line):
            self.keystroke(client, line)
            return client.at("hover", line, 4)

        table, times = self.table, []
        with Client() as client:
            client.open(self.text)
            client.settle()
            for _ in range(10):
                for line in self.rng.choices(self.compared, k=30):
                    times.append(timed(edit_to_hover, line))
                    time.sleep(THINKING)
                client.settle()
                table.time_llc()
        table.report_llc()
        table.time_row("An edited operand to a fresh hover, median", statistics.median(times), 1 / 35)
        table.time_row("  95th percentile", percentile(times, 95), 1 / 10)

    def _sizes(self, command):
        """With the file analysed, and then after every fifth edit."""
        self.rng.seed(1)
        with Client(command=command) as client:
            client.open(self.text)
            client.settle()
            sizes = [client.megabytes()]
            for number, line in enumerate(self.rng.choices(self.compared, k=self.edits)):
                self.keystroke(client, line)
                if number % 5 == 0:
                    client.at("hover", line, 4)
                    sizes.append(client.megabytes())
        return sizes

    def memory(self):
        table, (analysed, *sizes) = self.table, self._sizes(MIRLS)
        table.time_llc()
        table.report_llc()
        first, second = max(sizes[: len(sizes) // 2]), max(sizes[len(sizes) // 2 :])
        peak = max(sizes)
        table.row("Memory with the file analysed", f"{analysed:.0f} MB", analysed / table.llc_memory, 3)
        table.row(f"Peak memory over {self.edits:,} edits", f"{peak:.0f} MB", peak / table.llc_memory, 3)
        table.row(
            "  its second half against its first", f"{first:.0f} to {second:.0f} MB", second / first, 1.05
        )
        if self.baseline:
            theirs, *later = self._sizes([self.baseline])
            table.row("The baseline's, with the file analysed", f"{theirs:.0f} MB", analysed / theirs, 1)
            table.row("  and at its peak", f"{max(later):.0f} MB", peak / max(later), 1)

    def _slow_requests(self, line):
        at = {"line": line, "character": 4}
        actions = {"range": {"start": at, "end": at}, "context": {"diagnostics": []}}
        preview = {"command": "mirls.preview", "arguments": [{"uri": URI, "line": line}]}
        yield "textDocument/hover", DOCUMENT | {"position": at}
        yield "textDocument/codeAction", DOCUMENT | actions
        yield "workspace/executeCommand", preview

    def while_busy(self):
        """Each typing aid is asked right after a slow request, while a source file is being traced."""
        times = []
        (source := self.table.path.with_name("stb_image.c")).write_bytes(SOURCE.read_bytes())
        item = {"uri": source.as_uri(), "languageId": "c", "version": 1, "text": source.read_text()}
        cache = os.environ | {"XDG_CACHE_HOME": str(source.with_name("cache"))}
        for _ in range(3):
            self.table.time_llc()
        with Client(settings={"clang": "clang-22", "source": {"flags": FLAGS}}, env=cache) as client:
            client.open(self.text)
            client.notify("textDocument/didOpen", {"textDocument": item})
            client.at("definition", self.branches[0], 12)
            for number, line in enumerate(self.rng.choices(self.branches, k=100)):
                for method, params in self._slow_requests(line):
                    client.ask(method, params)
                    position = {"line": self.rng.choice(self.branches), "character": 12}
                    aid, started = ("completion", "definition")[number % 2], time.perf_counter()
                    asked = client.ask(f"textDocument/{aid}", DOCUMENT | {"position": position})
                    for _ in range(2):
                        if client.response()["id"] == asked:
                            times.append(time.perf_counter() - started)
        self.table.report_llc()
        self.table.time_row(
            "Completion or definition beside slow work, 99th percentile", percentile(times, 99), 0.1
        )

    def start_up(self):
        def first_verdict(line):
            with Client() as client:
                client.open(self.text)
                return client.at("hover", line, 4)

        # Typical: the first branch of the function with the median number of lines.
        starts = [number for number, line in enumerate(self.lines) if line.startswith("name:")]
        spans = [range(*pair) for pair in zip(starts, [*starts[1:], len(self.lines)], strict=True)]
        firsts = [(len(span), line) for span in spans for line in [b for b in self.branches if b in span][:1]]
        _, line = sorted(firsts)[len(firsts) // 2]
        seconds = self.table.beside_llc(lambda: timed(first_verdict, line))
        self.table.time_row("Server start to the first verdict", seconds, 1.5)

    def whole_file(self):
        table = self.table
        command = *MIRLS, "opt", "-run-pass=if-converter", table.path, "-o", os.devnull
        table.time_row("mirls opt on the whole file", table.beside_llc(lambda: run(*command).seconds), 1.7)
        seconds = table.beside_llc(lambda: run(*MIRLS, "explain", table.path).seconds, runs=3)
        table.time_row("mirls explain with what-ifs", seconds, 7)

    def reopening(self):
        sizes = []
        with Client() as client:
            for _ in range(15):
                client.version += 1
                client.open(self.text)
                client.at("hover", self.rng.choice(self.branches), 4)
                client.settle()
                sizes.append(client.megabytes())
                client.notify("textDocument/didClose", DOCUMENT)
        early, late = max(sizes[:5]), max(sizes[-5:])
        figure = f"{early:.0f} to {late:.0f} MB"
        self.table.row("Memory over 15 openings, the last five against the first", figure, late / early, 1.05)
