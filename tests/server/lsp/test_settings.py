"""Settings as clients really send them, and messages that name them."""

import sys

import pytest

from mirls.server.configuration.config import MATTR, MCPU, MTRIPLE
from mirls.server.lsp.settings import parse_words, read_settings
from tests.server.cli.test_tables import FORKED, fork_of_arm
from tests.support.client import URI, Client
from tests.support.mir import EXAMPLE

M55 = {"options": ["-mcpu=cortex-m55"]}


def configure(client, settings):
    client.notify("workspace/didChangeConfiguration", {"settings": settings})


def command(client, name, **fields):
    client.ask("workspace/executeCommand", {"command": name, "arguments": [{"uri": URI, **fields}]})
    answer = client.response()
    return answer["error"]["message"] if "error" in answer else answer["result"]


def cpu(client):
    return command(client, "mirls.target")["cpu"]


def test_what_says_nothing_of_ours_changes_nothing():
    with Client(settings=M55) as client:
        client.open(EXAMPLE)
        for settings in ({}, {"clangd": {"path": "x"}}, None, [], {"mirls": None}):
            configure(client, settings)
            assert cpu(client) == "cortex-m55", settings
        configure(client, {"mirls": {}})
        assert cpu(client) == "cortex-m4"


def test_null_makes_the_server_ask():
    with Client({"workspace": {"configuration": True}}) as client:
        client.open(EXAMPLE)
        for answer in (M55, None, {}):
            configure(client, None)
            assert client.answer("workspace/configuration", [answer]) == {"items": [{"section": "mirls"}]}
            assert cpu(client) == "cortex-m55"


def test_null_is_the_default():
    settings = read_settings({"inlayHints": {"outcome": None, "predicate": False}, "hints": None})
    assert settings.shows("outcome") and not settings.shows("predicate") and settings.hints == "near-misses"


def test_one_bad_setting_leaves_the_others():
    with Client(settings={"options": ["-no-such", "-mcpu=cortex-m55"], "hints": "none", "llc": 5}) as client:
        told = client.until(lambda message: message["method"] == "window/showMessage")[-1]["params"][
            "message"
        ]
        assert "unknown option '-no-such'" in told and "llc must be a path" in told
        client.open(EXAMPLE)
        assert client.settle()[-1]["params"]["diagnostics"] == []
        assert cpu(client) == "cortex-m55"


def test_an_option_and_its_value_stay_together():
    complaints = []
    words = "-mtriple thumbv7m -bogus 3 -mattr -dsp stray -mcpu cortex-m3"
    options = read_settings({"options": words}, None, complaints.append).options
    assert (options[MTRIPLE], options[MATTR], options[MCPU]) == ("thumbv7m", ("-dsp",), "cortex-m3")
    assert len(complaints) == 2


@pytest.mark.parametrize(
    ("platform", "text", "expected"),
    [
        ("win32", r'-IC:\src\inc "-IC:\My Files\" -DA=#', [r"-IC:\src\inc", "-IC:\\My Files\\", "-DA=#"]),
        ("linux", r"-Imy\ files -DA=\"#\"", ["-Imy files", '-DA="#"']),
    ],
)
def test_flags_as_one_string(monkeypatch, platform, text, expected):
    monkeypatch.setattr(sys, "platform", platform)
    assert parse_words(text, "flags") == expected


def test_a_wrong_llc_is_blamed_with_its_cause(tmp_path):
    causes = {
        "plain": ("", "the file is not executable"),
        "clang": ("echo clang version 22.1.0", "is clang, not llc"),
        "broken": ("echo 'libLLVM.so: cannot open shared object file' >&2; exit 127", "libLLVM.so"),
        "other": ("exit 0", "does not call itself LLVM"),
    }
    wrong = {str(tmp_path): "it is a folder", str(tmp_path / "absent"): "no such program"}
    for name, (body, cause) in causes.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755 if body else 0o644)
        wrong[str(tmp_path / name)] = cause
    with Client() as client:
        client.open(EXAMPLE)
        for llc, cause in wrong.items():
            configure(client, {"llc": llc})
            for message in (command(client, "mirls.assembly"), command(client, "mirls.verify")["message"]):
                assert cause in message and "the setting mirls.llc" in message


def test_a_forks_tables_are_a_setting(tmp_path):
    with Client(settings={"tables": str(tmp_path), "hints": "none"}) as client:
        told = client.until(lambda message: message["method"] == "window/showMessage")[-1]
        assert told["params"]["message"].startswith("mirls settings: tables: ")
        configure(client, {"tables": str(fork_of_arm(tmp_path)), "options": ["-force-cpu=ours"]})
        client.open(FORKED)
        assert cpu(client) == "ours"
        assert [d for d in client.settle()[-1]["params"]["diagnostics"] if d["severity"] == 1] == []


def test_the_target_lists_aliases_and_the_files_own_cpu():
    with Client() as client:
        client.open("# RUN: llc -mtriple=aarch64 -mcpu=cortex-a53\n---\nname: f\nbody: |\n  bb.0:\n...\n")
        command(client, "mirls.setOptions", options=["-force-cpu=apple-m1"])
        target = command(client, "mirls.target")
        assert (target["cpu"], target["ownCpu"]) == ("apple-a14", "cortex-a53") and "apple-m1" in target[
            "cpus"
        ]
