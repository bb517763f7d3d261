"""The main job through a real stdio client. The features themselves are tested below the protocol."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support.editor import URI
from tests.support.mir import EXAMPLE, line_of

TRIANGLE, DIAMOND, BLOCKED = (line_of(EXAMPLE, "t2Bcc", nth) for nth in range(3))


async def test_read_a_rejection_and_predicate_a_triangle(editor):
    editor.open(EXAMPLE)
    hints = await editor.diagnostics()
    assert [(d.range.start.line, d.code) for d in hints] == [
        (TRIANGLE, "convertible"),
        (DIAMOND, "unprofitable"),
        (BLOCKED, "not-predicable"),
    ]
    assert {d.severity for d in hints} == {types.DiagnosticSeverity.Hint}
    assert hints[2].related_information[0].location.range.start.line == line_of(EXAMPLE, "INLINEASM")

    hover = await editor.hover(DIAMOND)
    assert "Diamond kept" in hover and " 5.0 |" in hover and " 4.5 |" in hover
    assert f"({URI}#L" in hover

    assert list(await editor.actions(TRIANGLE, only=["quickfix"])) == ["Predicate this triangle"]
    editor.apply((await editor.actions(TRIANGLE))["Predicate this triangle"].edit)
    assert "t2STRi12 killed $r1, killed $r0, 0, 12 /* CC::gt */, killed $cpsr" in editor.text
    assert [d.code for d in await editor.diagnostics()] == ["unprofitable", "not-predicable"]


async def test_edits_and_ranges_count_in_the_clients_encoding(editor):
    line = line_of(EXAMPLE, "INLINEASM")
    editor.open(EXAMPLE.replace("&dmb, 25", '&"dmb @ é😀", 25'))
    await editor.diagnostics()
    editor.type_over(line, "25", "$r99, 25")
    (error,) = [d for d in await editor.diagnostics() if d.severity == types.DiagnosticSeverity.Error]
    assert editor.text[editor.offset(error.range.start) : editor.offset(error.range.end)] == "$r99"
    assert "No verdict" in await editor.hover(BLOCKED)
    assert "Diamond kept" in await editor.hover(DIAMOND)
    editor.replace(error.range, "25")
    assert "Triangle kept" in await editor.hover(BLOCKED)


async def test_hints_lenses_and_previews(editor):
    client = editor.client
    editor.open(EXAMPLE)
    lines = types.Range(editor.position(0), editor.position(TRIANGLE + 8))
    hints = await client.text_document_inlay_hint_async(types.InlayHintParams(editor.document, lines))
    assert [hint.label for hint in hints] == ["50%", "50%", "converts: triangle", "if gt"]

    lenses = await client.text_document_code_lens_async(types.CodeLensParams(editor.document))
    assert [lens.command.title for lens in lenses] == ["1 converted", "1 near miss", "1 near miss"]
    opened = await editor.command(lenses[0].command.command, **lenses[0].command.arguments[0])
    assert "-    t2Bcc %bb.2, 13" in opened["diff"]

    assert (
        "t2IT 12, 8 /* IT gt */"
        in (await editor.command("mirls.preview", function="clamp", final=True))["after"]
    )
    steps = (await editor.command("mirls.steps", line=TRIANGLE))["steps"]
    assert [step["line"] for step in steps] == [TRIANGLE, None]
    graph = await editor.command("mirls.cfg", line=DIAMOND)
    assert graph["dot"].startswith('digraph "steer"')
    assert graph["blocks"]["bb3"] == line_of(EXAMPLE, "bb.3:")
    report = await editor.command("mirls.explain")
    assert [f["branches"][0]["verdict"] for f in report["functions"]] == ["converted", "kept", "kept"]

    with pytest.raises(JsonRpcException, match="no function 'absent'"):
        await editor.command("mirls.preview", function="absent")
    with pytest.raises(JsonRpcException, match="changed since"):
        await editor.command("mirls.preview", version=0)


async def test_settings_and_options_for_one_file(editor):
    def configure(**settings):
        params = types.DidChangeConfigurationParams({"mirls": settings})
        editor.client.workspace_did_change_configuration(params)

    editor.open(EXAMPLE)
    await editor.diagnostics()
    configure(hints="none")
    assert await editor.diagnostics() == []
    configure(options=["-mcpu=cortex-m55"])
    assert "Diamond converted" in await editor.hover(DIAMOND)

    configure(options=["-no-such-option"])
    assert "Diamond converted" in await editor.hover(DIAMOND)
    assert "unknown option '-no-such-option'" in editor.client.messages[-1].message

    await editor.command("mirls.setOptions", options=["-force-cpu=cortex-m3"])
    assert (await editor.command("mirls.target", line=DIAMOND))["cpu"] == "cortex-m3"
    assert "Diamond kept" in await editor.hover(DIAMOND)
