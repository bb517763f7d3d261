"""Navigation, completion and semantic tokens through a real client. They are tested in depth below it."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support.cursor import HALF_TYPED, NAMED
from tests.support.mir import line_of

# Wide characters before a name, so that the encodings differ.
TEXT = NAMED.replace("JCC_1 %bb.3", "JCC_1 /* é😀 */ %bb.3")
BRANCH = line_of(TEXT, "JCC_1")


def after(editor, needle):
    line = line_of(editor.text, needle)
    return editor.position(line, editor.text.split("\n")[line].index(needle) + len(needle))


def text_in(editor, range_):
    return editor.text[editor.offset(range_.start) : editor.offset(range_.end)]


async def test_find_and_rename_a_block(editor):
    client, document = editor.client, editor.document
    editor.open(TEXT)
    at = after(editor, "*/ %bb")
    (label,) = await client.text_document_definition_async(types.DefinitionParams(document, at))
    assert label.range.start.line == line_of(TEXT, "  bb.3.done")
    params = types.ReferenceParams(types.ReferenceContext(False), document, at)
    assert [text_in(editor, r.range) for r in await client.text_document_references_async(params)] == [
        "%bb.3"
    ] * 4
    marks = await client.text_document_document_highlight_async(types.DocumentHighlightParams(document, at))
    assert [mark.kind for mark in marks].count(types.DocumentHighlightKind.Write) == 1

    prepared = await client.text_document_prepare_rename_async(types.PrepareRenameParams(document, at))
    assert text_in(editor, prepared) == "%bb.3"
    with pytest.raises(JsonRpcException, match="already in use"):
        await client.text_document_rename_async(types.RenameParams(document, at, "7"))
    editor.apply(await client.text_document_rename_async(types.RenameParams(document, at, "%bb.40")))
    assert editor.text == TEXT.replace("bb.3", "bb.40")

    symbols = await client.text_document_document_symbol_async(types.DocumentSymbolParams(document))
    assert [block.name for block in symbols[1].children] == ["bb.0.entry", "bb.7.then", "bb.40.done"]
    folds = await client.text_document_folding_range_async(types.FoldingRangeParams(document))
    assert (line_of(TEXT, "bb.0.entry"), BRANCH) in [(fold.start_line, fold.end_line) for fold in folds]


async def test_finish_a_branch(editor):
    client, document = editor.client, editor.document
    editor.open(HALF_TYPED)
    at = after(editor, "JCC_1 %bb.3, ")
    help_ = await client.text_document_signature_help_async(types.SignatureHelpParams(document, at))
    (signature,) = help_.signatures
    assert signature.label[slice(*signature.parameters[help_.active_parameter].label)] == "condition"
    found = await client.text_document_completion_async(types.CompletionParams(document, at))
    (edit,) = [item.text_edit for item in found.items if item.label == "ne"]
    editor.replace(edit.range, edit.new_text)
    assert "JCC_1 %bb.3, 5\n" in editor.text


def decoded(editor, data):
    line, column, result = 0, 0, []
    for index in range(0, len(data), 5):
        down, right, length, *_ = data[index : index + 5]
        line, column = line + down, right if down else column + right
        range_ = types.Range(types.Position(line, column), types.Position(line, column + length))
        result.append((line, text_in(editor, range_)))
    return result


async def test_semantic_tokens_in_full_by_range_and_as_changes(editor):
    client, document = editor.client, editor.document
    editor.open(TEXT)
    full = await client.text_document_semantic_tokens_full_async(types.SemanticTokensParams(document))
    lines = types.Range(editor.position(BRANCH), editor.position(BRANCH, 99))
    part = await client.text_document_semantic_tokens_range_async(
        types.SemanticTokensRangeParams(document, lines)
    )
    words = ["JCC_1", "/* é😀 */", "%bb.3", "4", "implicit", "$eflags", "; skips %bb.7"]
    assert decoded(editor, part.data) == [(BRANCH, word) for word in words]
    everything = decoded(editor, full.data)
    assert [word for line, word in everything if line == BRANCH] == words
    assert everything[-1] == (line_of(TEXT, "undef $rsi"), "$rsi")

    editor.type_over(BRANCH, "JCC_1", "NOOP\n    JCC_1")
    params = types.SemanticTokensDeltaParams(document, full.result_id)
    (edit,) = (await client.text_document_semantic_tokens_full_delta_async(params)).edits
    data = list(full.data)
    data[edit.start : edit.start + edit.delete_count] = edit.data
    fresh = await client.text_document_semantic_tokens_full_async(types.SemanticTokensParams(document))
    assert data == list(fresh.data) and len(edit.data) <= 10
    assert decoded(editor, data)[-1] == (line_of(editor.text, "undef $rsi"), "$rsi")


async def test_call_hierarchy(editor):
    client = editor.client
    editor.open(TEXT)
    params = types.CallHierarchyPrepareParams(editor.document, after(editor, "CALL64pcrel32 @p"))
    (pick,) = await client.text_document_prepare_call_hierarchy_async(params)
    (call,) = await client.call_hierarchy_incoming_calls_async(types.CallHierarchyIncomingCallsParams(pick))
    assert (call.from_.name, [text_in(editor, site) for site in call.from_ranges]) == ("caller", ["@pick"])
    (back,) = await client.call_hierarchy_outgoing_calls_async(
        types.CallHierarchyOutgoingCallsParams(call.from_)
    )
    assert back.to == pick and text_in(editor, pick.selection_range) == "pick"
