"""What the manual of 49e06c8 shows keeps working. All other names are free to change."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from mirls.server.cli.main import main
from tests.released import surface
from tests.support.client import URI, Client
from tests.support.mir import MIRLS
from tests.support.tools import require

HERE = Path(__file__).parent
RELEASED = json.loads((HERE / "49e06c8.json").read_text())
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
def test_flags(command, capsys):
    assert main([command, "--help"]) == 0
    now = re.findall(r"^ +--?([\w-]+)", capsys.readouterr().out, re.MULTILINE)
    assert set(RELEASED["flags"][command]) - set(now) == set()


@pytest.mark.parametrize("words", RELEASED["json"])
def test_json_keys(words):
    text = STEER.replace("t2STRi12", "t2STRi13") if words == "check" else STEER
    assert set(RELEASED["json"][words]) - set(surface.json_keys(words.split(), text)) == set()


def test_lsp_commands():
    assert set(RELEASED["commands"]) - set(surface.capabilities()) == set()


@pytest.mark.parametrize("name", RELEASED["results"])
def test_the_keys_of_an_lsp_command(name):
    if name == "mirls.verify":
        require("llc-22")
    now = surface.command_keys(STEER, {name: RELEASED["arguments"][name]})
    assert set(RELEASED["results"][name]) - set(now[name]) == set()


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
        assert "kept" in hover and diagnostics
        assert "kept" not in after(options=["-force-cpu=cortex-m55"])[0]
        assert "kept" not in after(options=[], runLine=2)[0]
        assert after(hints="none", runLine=1)[1] < diagnostics
        for kind in ("outcome", "predicate", "probability"):
            assert 0 < after(inlayHints={kind: False})[2] < hints
        assert "/absent/llc" in after(verifyInHover=True, llc="/absent/llc", clang="", llcTimeout=5)[0]


@pytest.fixture
def with_plugin(tmp_path):
    """Runs mirls with the modules of plugin/ installed."""
    (info := tmp_path / "plugin-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[mirls.passes]\ndrop-kills = drop_kills:DropKills\nkeep-all = keep_all:KeepAll\n"
        "[mirls.targets]\nSparc = sparc:SparcHooks\nARM = fork:ForkHooks\n"
    )
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(HERE / "plugin")])}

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


def branches(run):
    return [branch for function in json.loads(run.stdout)["functions"] for branch in function["branches"]]


def test_a_pass_that_gives_verdicts(with_plugin):
    found = branches(with_plugin(STEER, "explain", "--json", "-run-pass=keep-all"))
    assert {(branch["verdict"], branch["reasons"][0]["code"]) for branch in found} == {("kept", "keep-all")}


def test_changed_hooks_of_a_built_in_target(with_plugin):
    """Stores take nine cycles there, so the triangle with one is kept."""
    assert branches(with_plugin(STEER, "explain", "--json"))[0]["verdict"] == "kept"


SPARC = """---
name: f{count}
isSSA: false
body: |
  bb.0:
    BCOND %bb.2, 1, implicit $icc
  bb.1:
{arm}  bb.2:
    RETL 8
...
"""


def test_a_target_in_another_package(with_plugin):
    text = "".join(SPARC.format(count=n, arm="    $o0 = ORrr $g0, $o1\n" * n) for n in (1, 3))
    one, three = branches(with_plugin(text, "explain", "--json", "-mtriple=sparc"))
    assert (one["verdict"], one["shape"]) == ("converted", "triangle")
    assert (three["reasons"][0]["code"], three["category"]) == ("sparc-too-slow", "unprofitable")
    assert "MOVICCrr" in with_plugin(text, "opt", "-run-pass=if-converter", "-mtriple=sparc").stdout
