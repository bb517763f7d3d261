"""Source files through a real stdio session, with the real compiler."""

import asyncio
import os
import subprocess
import time
from contextlib import contextmanager

import pytest

from mirls.server.features.source import jobs
from mirls.server.features.source.text import LineMap, SourceText
from mirls.server.features.source.tracing import Tracing
from mirls.server.toolchain.choice import Toolchain
from mirls.server.toolchain.control import Control
from tests.support.client import URI, Client
from tests.support.mir import EXAMPLE, line_of
from tests.support.project import BRANCH, SELECT, SOURCE, WatchedClang, project
from tests.support.tools import require

PUBLISH = "textDocument/publishDiagnostics"


def until(probe):
    deadline = time.monotonic() + 120
    while not (result := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def is_running(process):
    return subprocess.run(["sh", "-c", f"kill -0 {process}"], capture_output=True).returncode == 0


class File:
    def __init__(self, client, path, language="c"):
        self.client, self.path, self.version = client, path, 1
        self.document = {"uri": path.as_uri()}
        item = self.document | {"languageId": language, "version": 1, "text": path.read_text()}
        client.notify("textDocument/didOpen", {"textDocument": item})

    def ask(self, method, **params):
        return self.client.request(f"textDocument/{method}", {"textDocument": self.document, **params})

    def hover(self, line, column=10):
        found = self.ask("hover", position={"line": line, "character": column})
        return found and found["contents"]["value"]

    def hints(self):
        found = self.ask("inlayHint", range=span(0, 99))
        return {hint["position"]["line"]: hint["label"] for hint in found}

    def actions(self, line, trigger=1):
        return self.ask(
            "codeAction", range=span(line, line), context={"diagnostics": [], "triggerKind": trigger}
        )

    def command(self, name, **fields):
        params = {"command": f"mirls.{name}", "arguments": [self.document | fields]}
        return self.client.request("workspace/executeCommand", params)

    def change(self, range_, text):
        self.version += 1
        document, changes = self.document | {"version": self.version}, [{"range": range_, "text": text}]
        self.client.notify("textDocument/didChange", {"textDocument": document, "contentChanges": changes})

    def save(self, text):
        self.version += 1
        document = self.document | {"version": self.version}
        self.client.notify(
            "textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]}
        )
        self.path.write_text(text)
        self.client.notify("textDocument/didSave", {"textDocument": self.document})

    def reaches(self, state):
        seen = self.client.until(lambda m: m["method"] == "$/mirls/traced" and m["params"]["state"] == state)
        return seen[-1]["params"]["message"]

    def diagnostics(self):
        return self.client.until(lambda m: m["method"] == PUBLISH)[-1]["params"]["diagnostics"]


def span(first, last):
    return {"start": {"line": first, "character": 0}, "end": {"line": last, "character": 0}}


@pytest.fixture
def clang(tmp_path):
    watched = WatchedClang(tmp_path)
    yield watched
    watched.hold.unlink(missing_ok=True)


@pytest.fixture
def serve(tmp_path, clang):
    @contextmanager
    def session(capabilities=None, **settings):
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        with Client(capabilities, {"clang": str(clang.path), **settings}, env=environment) as client:
            yield client

    return session


def test_from_an_early_hover_to_a_remedy_and_into_mir(serve, tmp_path):
    path = project(tmp_path / "keys")
    before = set((tmp_path / "keys").rglob("*"))
    with serve() as client:
        file = File(client, path)
        hover = file.hover(BRANCH)
        assert hover.startswith("**Branch** · made by `x86-cmov-conversion`") and "x86-64, clang 22." in hover
        assert "`x86-cmov-conversion` **branch**" in hover and "load" in hover
        assert file.hints() == {SELECT: "cmov", BRANCH: "branch"} and file.hover(0) is None

        assembly = file.command("assembly", line=BRANCH)
        marked = [
            t.split()[0]
            for t, at in zip(assembly["text"].splitlines(), assembly["origins"], strict=True)
            if at == BRANCH
        ]
        assert any(word.startswith("j") for word in marked) and "retq" not in marked
        assert ".loc" not in assembly["text"] and ".Ltmp" not in assembly["text"]

        steps = file.command("timeline", line=BRANCH)["timelines"][0]["steps"]
        (step,) = (number for number, step in enumerate(steps) if step["decides"])
        assert [s["pass"] for s in steps] == ["frontend", "simplifycfg", "early-ifcvt", "x86-cmov-conversion"]
        assert step == 3
        changed = file.command("passDiff", line=BRANCH, step=step, tidy=True)
        assert "CMOV" in changed["before"] and "JCC" in changed["after"] and "keys.c" not in changed["after"]

        mir = file.command("passMir", line=BRANCH, step=step)
        line = mir["text"].splitlines()[mir["line"]]
        assert "CMOV" in line
        client.open(mir["text"])
        (back,) = client.at("definition", mir["line"], line.index("debug-location") + 2)
        assert (back["uri"], back["range"]["start"]["line"]) == (path.as_uri(), BRANCH)
        assert "name:            pick" in file.command("compile", path=str(path))["text"]

        # Lines that are added above, and not saved, move everything along.
        file.change(span(0, 0), "// é\n")
        assert file.hints() == {SELECT + 1: "cmov", BRANCH + 1: "branch"}
        remedy = next(action for action in file.actions(BRANCH + 1) if "unpredictable" in action["title"])
        assert (hover := file.hover(BRANCH + 1)).split("\n\n")[1].startswith("Make it")
        assert "as it was saved" in hover
        (edit,) = remedy["edit"]["changes"][path.as_uri()]
        lines, (start, end) = f"// é\n{SOURCE}".split("\n"), edit["range"].values()
        old = lines[start["line"]]
        lines[start["line"]] = old[: start["character"]] + edit["newText"] + old[end["character"] :]
        file.save("\n".join(lines))
        assert "branch" not in file.hints().values()
    assert set((tmp_path / "keys").rglob("*")) == before


def test_a_hover_on_a_traced_file_compiles_only_for_experiments_and_does_not_wait(serve, clang, tmp_path):
    path = project(tmp_path / "keys")
    path.write_text(
        SOURCE + "void use(void);\nvoid wait(volatile int *ready) {\n  while (!*ready) use();\n}\n"
    )
    with serve() as client:
        file = File(client, path)
        file.reaches("traced")
        runs = clang.runs
        clang.hold.touch()
        assert "**Branch" in file.hover(SOURCE.count("\n") + 2) and file.hover(0) is None
        assert (
            file.hints() and file.command("timeline", line=BRANCH) and file.actions(BRANCH, trigger=2) == []
        )
        assert clang.runs == runs

        assert "Remedies are being tried" in file.hover(BRANCH)
        until(lambda: clang.runs != runs)
        assert "Remedies are being tried" in file.hover(BRANCH)
        clang.hold.unlink()
        until(lambda: "Make it branchless" in file.hover(BRANCH))
        runs = clang.runs
        assert file.hover(BRANCH) and file.actions(BRANCH, trigger=2) and clang.runs == runs


def test_a_compile_blocks_nothing_and_ends_when_stale_cancelled_or_orphaned(serve, clang, tmp_path):
    path = project(tmp_path / "keys")

    def next_compile(count):
        return until(lambda: clang.runs[count:])[0]

    clang.hold.touch()
    with serve({"window": {"workDoneProgress": True}}) as client:
        file = File(client, path)
        first = next_compile(0)
        client.answer("window/workDoneProgress/create")
        client.open(EXAMPLE)
        assert "Triangle converted" in client.at("hover", line_of(EXAMPLE, "t2Bcc"), 4)["contents"]["value"]

        count = len(clang.runs)
        file.save(SOURCE + "\n")
        until(lambda: not is_running(first))
        second, token = next_compile(count), client.answer("window/workDoneProgress/create")["token"]
        begun = client.until(lambda m: m["method"] == "$/progress" and m["params"]["token"] == token)[-1]
        assert (
            begun["params"]["value"]["title"] == "Tracing keys.c" and begun["params"]["value"]["cancellable"]
        )
        client.notify("window/workDoneProgress/cancel", {"token": token})
        file.reaches("stopped")
        until(lambda: not is_running(second))

        count = len(clang.runs)
        file.command("trace")
        third = next_compile(count)
    until(lambda: not is_running(third))


async def test_the_function_under_the_cursor_goes_first_and_the_rest_together(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (path := tmp_path / "six.c").write_text(
        "".join(f"int f{n}(int a) {{ return a ? {n} : 77; }}\n" for n in range(6))
    )
    followed = []

    class Worker:
        async def run(self, job, _):
            followed.extend(job.args[1:] * (job.func is jobs.journeys))
            return await asyncio.to_thread(job, Control())

    settings = jobs.SourceSettings(Toolchain(clang=require("clang-22")), "", ("-O2",), False, True)
    tracing = Tracing(Worker(), path, settings, print)
    assert "flags are -O2" in (await tracing.formed()).trace.notes[0]
    await tracing.follow_first(4)
    await tracing.follow_all()
    await tracing.follow(["f5"])
    assert followed == [["f3"], ["f0", "f1", "f2", "f4", "f5"]]


def test_a_header_is_traced_and_its_save_is_followed(serve, tmp_path):
    path = project(tmp_path / "keys")
    header = tmp_path / "keys/include/keys.h"
    header.write_text(
        header.read_text() + "static inline int low(int a, int b) {\n  return a < b ? a * 3 : b;\n}\n"
    )
    path.write_text(SOURCE + "int use(int a, int b) { return low(a, b); }\n")
    with serve() as client:
        file, included = File(client, path), File(client, header)
        assert "inlined into `use`" in included.hover(2) and "as keys.c includes it" in included.hover(2)
        assert file.hints()[BRANCH] == "branch"
        included.save("#error no more\n")
        assert "no more" in file.hover(SELECT) and file.hints() == {}


def test_hints_and_hovers_stand_at_their_conditions(serve, tmp_path):
    (tmp_path / "compile_flags.txt").write_text("--target=aarch64\n-O2\n")
    (path := tmp_path / "both.cpp").write_text(
        "void use(); bool test(int);\n"
        "int both(int a, int b) { if (test(a) && test(b)) use(); return a > b ? a : b * 5; }\n"
        "template <class T> T least(T a, T b) { return a < b ? a + a : b; }\n"
        "template int least(int, int); template float least(float, float);\n"
        '#include "least.h"\n'
        "int call(int a, int b) { return /* é */ smaller(a, b) + 1; } // a comment\n"
        "void loop(int n) { while (test(n)) use(); }\n"
    )
    (tmp_path / "least.h").write_text("inline int smaller(int a, int b) { return b < a ? b : a + 2; }\n")
    lines = path.read_text().split("\n")

    def hints():
        found = (hint["position"] | hint for hint in file.ask("inlayHint", range=span(0, 99)))
        return [(lines[hint["line"]][: hint["character"]][-8:], hint["label"]) for hint in found]

    with serve() as client:
        file = File(client, path, "cpp")
        expected = [("test(b))", "branch ×2"), ("rn a > b", "csel"), ("rn a < b", "csel | fcsel")]
        assert hints() == [*expected, ("er(a, b)", "csel")]
        assert file.hover(1, 65).startswith("**Select") and file.hover(1, 29).startswith("**Branch")
        assert file.hover(1, 5) is None and file.hover(1, 50) is None and file.hover(5, 70) is None
        assert "inlined from `least.h:1`" in file.hover(5, 42)
        client.notify("workspace/didChangeConfiguration", {"settings": {"inlayHints": {"loop": True}}})
        assert "branch" in dict(hints())["test(n))"]
        assert "fcsel in `float least<float>" in file.hover(2, 48)


def test_an_early_hover_on_a_mask_waits_for_the_journey_that_places_its_branch(serve, tmp_path):
    (tmp_path / "compile_flags.txt").write_text("--target=x86_64\n-O2\n")
    (path := tmp_path / "mask.c").write_text(
        "long choose(long secret, const long *fresh, long old) {\n"
        "  long mask = -(secret & 1);\n"
        "  return (*fresh & mask) | (old & ~mask);\n"
        "}\n"
    )
    with serve() as client:
        assert File(client, path).hover(1, 14).startswith("**Branch** · made by")


def test_a_failure_is_told_and_the_next_save_recovers(serve, tmp_path):
    path = project(tmp_path / "keys")
    path.write_text(SOURCE + "int broken = ;\n")
    with serve() as client:
        file = File(client, path)
        assert "expected expression" in file.diagnostics()[0]["message"]
        assert file.hover(SELECT).startswith("**Not traced:**") and file.hover(0) is None
        file.save(SOURCE)
        assert file.diagnostics() == [] and file.hints()[SELECT] == "cmov"
        client.notify("workspace/didChangeConfiguration", {"settings": {"clang": "no-such-clang"}})
        assert "the setting mirls.clang" in file.reaches("failed")


def test_comments_that_do_not_hold_are_errors_with_remedies(serve, tmp_path):
    path = project(tmp_path / "keys")
    text = SOURCE.replace("word pick", "// mirls: branchless\nword pick").replace(
        ": b;", ": b; // mirls: expect select"
    )
    path.write_text(text.replace("int b) {", "int b) { // mirls: brnchless"))
    comment = line_of(text, "mirls: branchless")
    with serve() as client:
        file = File(client, path)
        file.reaches("traced")
        misspelt, unmet = file.diagnostics()
        assert (misspelt["code"], misspelt["range"]["start"]["line"]) == ("expectation-misspelt", 1)
        assert (unmet["severity"], unmet["range"]["start"]["line"]) == (1, comment)
        assert "x86-cmov-conversion" in unmet["message"] and " Fix: " in unmet["message"]
        assert "unpredictable" in file.actions(comment, trigger=2)[0]["title"]
        file.save(text.replace("secret > other", "__builtin_unpredictable(secret > other)"))
        assert file.diagnostics() == []


def test_nothing_runs_without_trust_or_because_the_project_says_so(serve, clang, tmp_path):
    folder, ran = tmp_path / "keys", tmp_path / "ran"
    path = project(
        folder, f"{folder}/clang -O2 -DCOUNT=4 -I../include -fplugin=x.so -Xclang -load -Xclang x.so"
    )
    (folder / "clang").write_text(f"#!/bin/sh\ntouch {ran}\n")
    (folder / "clang").chmod(0o755)
    with serve(trusted=False) as client:
        file = File(client, path)
        assert "not trusted" in file.reaches("failed") and file.hints() == {} and clang.runs == []
    with serve() as client:
        assert "fplugin" in File(client, path).reaches("traced")
    assert not ran.exists()


def test_rust_in_a_cargo_package(serve, tmp_path):
    require("rustc")
    (tmp_path / "src").mkdir()
    (tmp_path / "Cargo.toml").write_text('[package]\nname = "small"\nversion = "0.1.0"\nedition = "2021"\n')
    path = tmp_path / "src/lib.rs"
    path.write_text("#[no_mangle]\npub fn keep(p: &mut u32, a: u32) {\n    if a > 7 { *p = a; }\n}\n")
    with serve() as client:
        assert "rustc" in File(client, path, "rust").hover(2)


def test_a_file_of_dumps_gets_the_journey(tmp_path):
    (tmp_path / "f.c").write_text(
        "int f(int a, int b) {\n  int r = b;\n  if (a > 3) r = a * 5;\n  return r;\n}\n"
    )
    flags = "--target=aarch64 -O2 -S -o - -gline-tables-only"
    flags += " -mllvm -print-changed=quiet -mllvm -print-inst-debug-locs"
    dumps = subprocess.run(
        [require("clang-22"), *flags.split(), "f.c"], cwd=tmp_path, capture_output=True, text=True
    ).stderr
    line = line_of(dumps, "br i1")
    with Client() as client:
        client.open(dumps)
        assert "branch → `simplifycfg` **select**" in client.at("hover", line, 3)["contents"]["value"]
        asked = {"command": "mirls.timeline", "arguments": [{"uri": URI, "line": line}]}
        steps = client.request("workspace/executeCommand", asked)["timelines"][0]["steps"]
        assert [step["pass"] for step in steps if step["decides"]] == ["simplifycfg"]


def test_two_branches_keep_their_own_fates_in_dumps_without_locations(tmp_path):
    text = "void g(int); void f(int *p, int a, int b) { if (a > 3) *p = a; if (b > 9) g(b), g(a); p[2] = 0; }"
    flags = "--target=thumbv7em-none-eabi -mcpu=cortex-m4 -O2 -S -o - -xc - -mllvm -print-after-all".split()
    dumps = subprocess.run([require("clang-22"), *flags], input=text, capture_output=True, text=True).stderr
    before = dumps[: dumps.index("(if-converter)")]
    with Client() as client:
        client.open(dumps)
        first, second = (
            client.at("hover", line_of(before, "t2Bcc", nth), 3)["contents"]["value"] for nth in (-2, -1)
        )
    assert "branch → `if-converter` **predicated**" in first and "branch in every dump" in second


def test_saved_lines_are_found_among_unsaved_edits():
    lines = LineMap(SourceText("a\r\nb\r\ncaf\udce9\r\nd\r\ne\r\n"), SourceText("new\na\nB\ncafé\ne\n"))
    assert list(map(lines.to_current, range(5))) == [1, None, 3, None, 4]
    assert list(map(lines.to_saved, range(5))) == [None, 0, None, 2, 4]
