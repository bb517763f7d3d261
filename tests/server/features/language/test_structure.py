"""The outline, folds and semantic tokens."""

import pytest

from mirls.server.features.language.outline import document_symbols, folding_ranges
from mirls.server.features.language.semantic_tokens import DEFINITION, PHYSICAL, tokens_by_line
from tests.support.cursor import DUMP, HALF_TYPED, NAMED, function
from tests.support.mir import line_of, snapshot_of

both = pytest.mark.parametrize("text", [NAMED, HALF_TYPED], ids=["whole", "half"])


def tree(nodes):
    return [(node.name, tree(node.children)) if node.children else node.name for node in nodes]


@both
def test_outline(text):
    assert tree(document_symbols(snapshot_of(text))) == [
        ("IR module", ["@pick", "@caller"]),
        ("pick", ["bb.0.entry", "bb.7.then", "bb.3.done"]),
        ("caller", ["bb.0"]),
    ]


def test_a_dumps_outline_is_by_pass_function_and_block():
    assert tree(document_symbols(snapshot_of(DUMP))) == [
        ("Before If Converter (if-converter)", [("gate", ["bb.0", "bb.4"])]),
        ("After If Converter (if-converter)", [("gate", ["bb.0"])]),
    ]


@both
def test_folds(text):
    folds = folding_ranges(snapshot_of(text))
    for first, last in [
        ("  bb.0.entry", "JCC_1"),
        ("jumpTable:", "blocks: ["),
        ("define i32 @pick", "  }"),
    ]:
        ends = [fold.last for fold in folds if fold.first == line_of(text, first)]
        assert ends == [line_of(text, last)]
    assert (0, 1, True) in folds


def test_a_bundle_folds_even_without_its_closing_brace():
    text = function("bb.0:\nBUNDLE {\nA !{}\n}\nBUNDLE {\nB\nbb.1:")
    assert {(6, 8, False), (9, 10, False)} <= set(folding_ranges(snapshot_of(text)))


def coloured(text, needle):
    snapshot, line = snapshot_of(text), line_of(text, needle)
    ((_, tokens),) = tokens_by_line(snapshot, line, line)
    return [(snapshot.document.line(line)[t.start : t.end], t.type, t.modifiers) for t in tokens]


def test_tokens_of_an_unfinished_instruction():
    text = function(
        "bb.0:\n%0.ssub_0:dpr = nsw t2MOVCCi killed $r1, 7, 11 /* CC::lt */, @g, %bb.0 :: (load %ir.p"
    )
    assert coloured(text, "nsw") == [
        ("%0", "variable", DEFINITION),
        (".ssub_0", "type", 0),
        ("dpr", "type", 0),
        ("nsw", "modifier", 0),
        ("t2MOVCCi", "keyword", 0),
        ("killed", "modifier", 0),
        ("$r1", "variable", PHYSICAL),
        ("7", "number", 0),
        ("11", "enumMember", 0),
        ("/* CC::lt */", "comment", 0),
        ("@g", "function", 0),
        ("%bb.0", "label", 0),
        ("%ir.p", "parameter", 0),
    ]


@both
def test_tokens_in_keys(text):
    assert coloured(text, "virtual-reg") == [("$edi", "variable", PHYSICAL), ("%0", "variable", 0)]
    assert coloured(text, "name: slot") == [("0", "property", DEFINITION), ("slot", "parameter", 0)]
