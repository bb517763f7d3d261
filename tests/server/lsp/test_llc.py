"""The user's llc through a real stdio client."""

import asyncio

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pytest_lsp import ClientServerConfig, client_capabilities

from mirls.passes.options import OptionError
from mirls.server.configuration.config import RUN_LINE
from mirls.server.lsp.settings import read_settings
from tests.support import stand_ins
from tests.support.editor import URI, Editor
from tests.support.mir import EXAMPLE, MIRLS, ROOT, line_of
from tests.support.stand_ins import StandIn
from tests.support.tools import require

TRIANGLE, DIAMOND = (line_of(EXAMPLE, "t2Bcc", nth) for nth in range(2))


def configure(editor, **settings):
    editor.client.workspace_did_change_configuration(types.DidChangeConfigurationParams({"mirls": settings}))


async def refusal(request):
    with pytest.raises(JsonRpcException) as error:
        await request
    assert error.value.code == types.LSPErrorCodes.RequestFailed and "\n" not in error.value.message
    return error.value.message


def verify_request(client, request_id):
    params = types.ExecuteCommandParams("mirls.verify", [{"uri": URI, "line": 0}])
    return asyncio.wrap_future(
        client.protocol.send_request(types.WORKSPACE_EXECUTE_COMMAND, params, msg_id=request_id)
    )


async def test_commands_with_real_llc(editor, tmp_path):
    configure(editor, llc=require("llc-22"), clang=require("clang-22"), verifyInHover=True)
    editor.open(EXAMPLE)
    found = await editor.command("mirls.verify", line=DIAMOND)
    assert (found["function"], found["status"], found["diff"]) == ("steer", "confirmed", "")
    assert (await editor.hover(DIAMOND)).endswith(f"\n\n{found['message']}.")

    preview = await editor.command("mirls.llcPreview", line=TRIANGLE, **{"pass": "if-converter"})
    assert preview["title"].startswith("clamp after if-converter (llc 22.")
    assert "t2Bcc" in preview["before"] and "CC::gt" in preview["after"] and "-    t2Bcc" in preview["diff"]
    assert (await editor.command("mirls.llcPreview", line=TRIANGLE))["after"] == preview["after"]
    assert (await editor.command("mirls.llcPreview", line=DIAMOND, **{"pass": "machine-cp"}))["diff"] == ""
    assert "not registered" in await refusal(editor.command("mirls.llcPreview", **{"pass": "no-such"}))
    assert "not the name of a pass" in await refusal(editor.command("mirls.llcPreview", **{"pass": "a -o b"}))

    assembly = await editor.command("mirls.assembly", line=TRIANGLE)
    assert assembly["function"] == "clamp" and "  it      gt\n  strgt" in assembly["text"]

    source = tmp_path / "a b.c"
    source.write_text("void f(int *p, int *q) {\n  if (p) *p = 3;\n  *q = 4;\n}\n")
    flags = ["--target=thumbv7em-none-eabi", "-O2"]
    text = (await editor.command("mirls.compile", path=str(source), flags=flags))["text"]
    editor.open(text)
    assert "a b.c:2" in await editor.hover(line_of(text, "t2Bcc"))
    assert "list of strings" in await refusal(editor.command("mirls.compile", path=str(source), flags=[2]))


async def test_the_hover_shows_a_disagreement_and_remembers_it(editor, tmp_path):
    llc = StandIn(tmp_path, stand_ins.IDLE)
    configure(editor, llc=llc.path)
    editor.open(EXAMPLE)
    assert "llc 22" not in await editor.hover(TRIANGLE) and llc.runs == []

    async def checked_hover():
        while "has not answered yet" in (hover := await editor.hover(TRIANGLE)):
            pass
        return hover

    configure(editor, llc=llc.path, verifyInHover=True)
    hover, runs = await checked_hover(), len(llc.runs)
    assert "**Your llc decides otherwise (llc 22.9.9)" in hover and "**\n\n```diff\n--- mirls\n" in hover
    editor.type_over(DIAMOND, "t2Bcc", "t2Bcc ")
    assert await checked_hover() == hover and len(llc.runs) == runs
    editor.type_over(TRIANGLE, "13 /* CC::le */", "11")
    assert await checked_hover() != hover and len(llc.runs) > runs


async def test_a_miscompile_is_a_diagnostic_until_the_text_changes(editor):
    text = (ROOT / "tests/passes/validation/two-exits.mir").read_text()
    configure(editor, llc=require("llc-19"))
    editor.open(text)
    found = await editor.command("mirls.verify", line=0)
    head = found["diff"].partition("--- mirls")[0].splitlines()
    assert found["validation"]["message"] in " ".join(line[2:] for line in head) and "# the input:" in head
    assert max(map(len, head)) < 64

    def miscompiles():
        return [d for d in editor.client.diagnostics.get(URI, ()) if d.code == "miscompile"]

    while not miscompiles():
        await editor.diagnostics()
    (shown,), lines = miscompiles(), text.splitlines()
    assert "tBX_RET" in lines[shown.range.start.line] and "For example: $r" in shown.message
    path = [lines[step.location.range.start.line].split()[0] for step in shown.related_information]
    assert path[0].startswith("bb.0") and path.count("t2Bcc") == 3
    editor.type_over(shown.range.start.line, "tBX_RET", "tBX_RET ")
    while miscompiles():
        await editor.diagnostics()


async def test_a_crash_or_absence_is_a_message(editor, tmp_path):
    editor.open(EXAMPLE)
    for llc, why in (
        (StandIn(tmp_path, stand_ins.CRASH).path, "crashed"),
        (f"{tmp_path}/no", "no such program"),
    ):
        configure(editor, llc=llc, verifyInHover=True)
        found = await editor.command("mirls.verify", line=0)
        assert found["status"] == "not-checked" and why in found["message"]
        assert why in await refusal(editor.command("mirls.assembly", line=0))
        hover = await editor.hover(DIAMOND)
        assert "Diamond kept" in hover and "\n\nNot checked: " in hover


async def test_a_hang_blocks_nothing_and_ends_on_cancellation(editor, tmp_path):
    llc = StandIn(tmp_path, stand_ins.HANG)
    configure(editor, llc=llc.path, llcTimeout=100)
    editor.open(EXAMPLE)
    request = verify_request(editor.client, "slow")
    await llc.started()
    assert "Diamond kept" in await editor.hover(DIAMOND)
    editor.client.protocol.notify(types.CANCEL_REQUEST, types.CancelParams("slow"))
    with pytest.raises(JsonRpcException, match="cancel"):
        await request
    await llc.gone()

    configure(editor, llc=llc.path, llcTimeout=0.3)
    assert "stopped after 0.3 s" in await refusal(editor.command("mirls.assembly", line=0))
    await llc.gone()


async def test_a_check_left_running_by_a_hover_ends_with_the_server(tmp_path):
    llc = StandIn(tmp_path, stand_ins.HANG)
    client = await ClientServerConfig(server_command=[*MIRLS, "serve"]).start()
    settings = {"llc": llc.path, "llcTimeout": 100, "verifyInHover": True}
    capabilities = client_capabilities("visual-studio-code")
    await client.initialize_session(types.InitializeParams(capabilities, initialization_options=settings))
    editor = Editor(client, "utf-16")
    editor.open(EXAMPLE)
    try:
        assert "has not answered yet" in await editor.hover(DIAMOND)
        await llc.started()
    finally:
        await client.shutdown_session()
        await client.stop()
    await llc.gone()


def test_run_line_is_an_option():
    assert read_settings({"runLine": 2}).options[RUN_LINE] == 2
    assert RUN_LINE not in read_settings({}).options


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("llc", 5),
        ("clang", ["x"]),
        ("llcTimeout", 0),
        ("llcTimeout", "9"),
        ("llcTimeout", True),
        ("verifyInHover", "yes"),
        ("runLine", 0),
        ("runLine", 1.5),
        ("runLine", True),
    ],
)
def test_bad_settings_are_named(key, value):
    with pytest.raises(OptionError, match=key):
        read_settings({key: value})
