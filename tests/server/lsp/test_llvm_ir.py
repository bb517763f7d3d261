import asyncio

import pytest
from lsprotocol import types

from tests.support.client import Client
from tests.support.mir import ROOT
from tests.support.tools import require

CLAMP = (ROOT / "examples/clamp.ll").read_text()
LINES = CLAMP.split("\n")
URI = "file:///project/clamp.ll"


def row_of(text):
    return next(row for row, line in enumerate(LINES) if text in line and line[0] != ";")


async def test_errors_follow_the_typing_and_offer_a_fix(editor):
    editor.open(CLAMP, URI, "llvm")
    assert await editor.diagnostics() == []
    editor.type_over(row_of("%below = "), "%limit", "/* é😀 */ %limt")
    (error,) = await editor.diagnostics()
    assert (error.code, error.range.start.line) == ("undefined-name", row_of("%below = "))
    editor.apply((await editor.actions(error.range.start.line))["Change to '%limit'"].edit)
    assert await editor.diagnostics() == []
    assert "*/ %limit, 1" in editor.text

    assert "`i32`" in await editor.hover(row_of("ret i32 %result"), 12)
    symbols = await editor.client.text_document_document_symbol_async(
        types.DocumentSymbolParams(editor.document)
    )
    assert [(s.name, len(s.children)) for s in symbols] == [("@clamp", 3), ("@twice", 1)]
    tokens = await editor.client.text_document_semantic_tokens_full_async(
        types.SemanticTokensParams(editor.document)
    )
    assert sum(tokens.data[::5]) == row_of("attributes #0")
    graph = await editor.command("mirls.cfg", line=row_of("entry:"))
    assert graph["blocks"] == {"bb0": row_of("entry:"), "bb1": row_of("then:"), "bb2": row_of("done:")}
    assert 'bb0 -> bb1 [label=" true"]' in graph["dot"]


async def test_opt_verifies_and_previews(editor):
    require("opt-22")
    editor.open(CLAMP, URI, "llvm")
    found = await editor.command("mirls.preview", line=row_of("then:"))
    assert found["title"] == "clamp after simplifycfg"
    assert "select" in found["after"] and "select" not in found["before"]
    assert found["origins"][found["after"].split("\n").index(LINES[row_of("%below = ")])] == row_of(
        "%below = "
    )
    found = await editor.command("mirls.preview", line=row_of("%sum"), passes=["inline", "instcombine"])
    assert found["function"] == "twice" and "call" not in found["after"]

    editor.type_over(row_of("%once = "), "i32 %x", "i32 nonnull %x")
    async with asyncio.timeout(60):
        while not (errors := await editor.diagnostics()):
            pass
    assert [(e.code, e.range.start.line) for e in errors] == [("opt-verifier", row_of("%once = "))]


def opened(client, text, uri=URI):
    item = {"uri": uri, "languageId": "llvm", "version": 0, "text": text}
    client.notify("textDocument/didOpen", {"textDocument": item})
    return client.settle()[-1]["params"]["diagnostics"]


def command(client, name, uri=URI, **fields):
    client.ask(
        "workspace/executeCommand", {"command": f"mirls.{name}", "arguments": [{"uri": uri, **fields}]}
    )
    return client.response()


def test_editing_needs_no_llvm(tmp_path):
    with Client(env={"PATH": str(tmp_path)}) as client:
        assert [d["code"] for d in opened(client, CLAMP.replace("%x, %entry", "%x, %done"))] == ["phi"]
        assert "no opt" in command(client, "preview")["error"]["message"]


@pytest.mark.parametrize("settings", [{"ir": {"edit": False}}, {"trusted": False}])
def test_what_the_settings_leave_out(settings):
    with Client(settings=settings) as client:
        errors = opened(client, CLAMP.replace("%x, %entry", "%x, %done"))
        symbols = client.request("textDocument/documentSymbol", {"textDocument": {"uri": URI}})
        assert bool(errors) == bool(symbols) == ("ir" not in settings)
        assert "result" in command(client, "cfg")
        if "trusted" in settings:
            assert "not trusted" in command(client, "preview")["error"]["message"]


def test_llc_runs_only_once_a_trace_is_asked_for(tmp_path):
    require("llc-22")
    (path := tmp_path / "clamp.ll").write_text(CLAMP)
    uri = path.as_uri()
    everything = {"start": {"line": 0, "character": 0}, "end": {"line": 99, "character": 0}}
    with Client({"experimental": {"mirlsTracesOnRequest": True}}) as client:

        def hints():
            return client.request(
                "textDocument/inlayHint", {"textDocument": {"uri": uri}, "range": everything}
            )

        opened(client, CLAMP, uri)
        assert hints() == []
        command(client, "trace", uri)
        assert row_of("br i1") in [hint["position"]["line"] for hint in hints()]
        command(client, "trace", uri, stop=True)
        assert hints() == []


async def test_a_branch_has_a_verdict_and_an_action(editor):
    require("opt-22")
    editor.open(CLAMP, URI, "llvm")
    row = row_of("br i1 %over")
    assert (await editor.hover(row, 3)).startswith("**Select**")
    on_name = await editor.hover(row, 10)
    assert on_name.startswith("**Select**") and "`i1`" in on_name
    editor.apply((await editor.actions(row))["Speculate this triangle"].edit)
    assert "%result = select i1 %over, i32 %below, i32 %x" in editor.text
    assert "then:" not in editor.text
