"""What dc9b377 released keeps working. dc9b377.json was recorded from it, and must never change."""

import json
import os
import subprocess
import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest

from tests.support import surface
from tests.support.client import URI, Client
from tests.support.mir import MIRLS

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "dc9b377.json").read_text())
STEER = (HERE / "steer.mir").read_text()
BRANCH = 37


def accepts_every_call(now, then):
    added = now[len(then) :]
    kept = all(new in (old, f"{old}=") for new, old in zip(now, then, strict=False))
    return len(now) >= len(then) and kept and all(name.endswith("=") for name in added)


def test_the_python_api():
    now = surface.api()
    assert set(RELEASED["api"]) - set(now) == set()
    changed = {
        name: now[name]
        for name, then in RELEASED["api"].items()
        if then and not accepts_every_call(now[name], then)
    }
    assert changed == {}


def test_a_subclass_need_write_no_more_than_it_did():
    now = surface.abstract_methods()
    assert {
        (name, m) for name, then in RELEASED["abstract"].items() for m in now.get(name, ()) if m not in then
    } == set()


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_flags(command):
    assert (
        set(RELEASED["flags"][command]) - set(surface.flags(sys.executable, "-m", *command.split())) == set()
    )


@pytest.mark.parametrize("words", RELEASED["json"])
def test_json_keys(words):
    text = STEER.replace("t2STRi12", "t2STRi13") if words == "check" else STEER
    assert set(RELEASED["json"][words]) - set(surface.json_keys(words.split(), text)) == set()


def test_lsp_capabilities_and_commands():
    assert set(RELEASED["capabilities"]) - set(surface.capabilities()) == set()
    now = surface.command_keys(STEER, RELEASED["arguments"])
    assert {
        (name, key) for name, then in RELEASED["results"].items() for key in then if key not in now[name]
    } == set()


def test_the_entry_point():
    (script,) = entry_points(group="console_scripts", name="mirls")
    assert script.value == "mirls.server.cli.main:main"
    assert script.load()(["--version"]) == 0


@pytest.mark.parametrize("wrap", [lambda bare: bare, lambda bare: {"mirls": bare}], ids=["bare", "nested"])
def test_settings(wrap):
    def after(**settings):
        client.notify("workspace/didChangeConfiguration", {"settings": wrap(settings)})
        whole = {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}
        document = {"textDocument": {"uri": URI}}
        return (
            client.at("hover", BRANCH + 2, 6)["contents"]["value"],
            len(client.request("textDocument/diagnostic", document)["items"]),
            len(client.request("textDocument/inlayHint", {**document, "range": whole})),
        )

    with Client() as client:
        client.open(f"# RUN: llc -mcpu=cortex-m4\n# RUN: llc -force-cpu=cortex-m55\n{STEER}")
        hover, diagnostics, hints = after(hints="all")
        assert "Diamond kept" in hover and diagnostics
        assert "Diamond converted" in after(options=["-force-cpu=cortex-m55"])[0]
        assert "Diamond converted" in after(options=[], runLine=2)[0]
        assert after(hints="none", runLine=1)[1] < diagnostics
        for kind in ("outcome", "predicate", "probability"):
            assert 0 < after(inlayHints={kind: False})[2] < hints
        assert "/absent/llc" in after(verifyInHover=True, llc="/absent/llc", clang="", llcTimeout=5)[0]


@pytest.fixture
def with_plugin(tmp_path):
    """Runs mirls with plugin.py installed."""
    (info := tmp_path / "plugin-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[mirls.passes]\ndrop-kills = plugin:DropKills\n[mirls.targets]\nSparc = plugin:SparcHooks\n"
    )
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(HERE)])}

    def run(text, *words):
        return subprocess.run(
            [*MIRLS, *words, "-"], input=text, env=variables, capture_output=True, text=True
        )

    return run


def test_the_documented_pass(with_plugin):
    loop = (
        "---\nname: f\nbody: |\n  bb.0:\n    $r0 = KILL $r0\n  bb.1:\n    $r1 = KILL $r1\n    B %bb.1\n...\n"
    )
    run = with_plugin(loop, "opt", "-mtriple=armv7", "-run-pass=drop-kills", "-keep-kills-in-loops", "-stats")
    assert "KILL $r0" not in run.stdout and "KILL $r1" in run.stdout
    assert "1 drop-kills - Number of KILL instructions removed" in run.stderr


SPARC = """---
name: NAME
isSSA: false
body: |
  bb.0:
    BCOND %bb.2, 1, implicit $icc
  bb.1:
    $o0 = ORri $g0, VALUE
  bb.2:
    RETL 8
...
"""


def test_a_target_in_another_package(with_plugin):
    text = "".join(SPARC.replace("NAME", f"f{value}").replace("VALUE", value) for value in "12")
    run = with_plugin(text, "explain", "--json", "-mtriple=sparc")
    one, two = (function["branches"][0] for function in json.loads(run.stdout)["functions"])
    assert (one["verdict"], one["shape"]) == ("converted", "triangle")
    assert (two["verdict"], two["reasons"][0]["code"]) == ("kept", "sparc-not-one")
    assert "MOVICCri" in with_plugin(text, "opt", "-run-pass=if-converter", "-mtriple=sparc").stdout
