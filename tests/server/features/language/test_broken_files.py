"""No feature raises, or points outside the text, at any position of a broken file."""

import random
from contextlib import suppress
from itertools import pairwise

import pytest

from mirls.ir.text.document import Position
from mirls.server.features.language import completion, navigation, outline, rename, signature
from mirls.server.features.language.semantic_tokens import tokens_by_line
from mirls.server.features.renumber import renumber_action
from mirls.server.features.token_hover import token_hover
from tests.support.cursor import DUMP, HALF_TYPED, function
from tests.support.mir import EXAMPLE, snapshot_of

SCRAPS = [
    *"%$@&!{}()[]\"'`:;#,=.-\\é😀²\t\n",
    "bb.",
    "%bb.",
    "%ir.",
    "/*",
    "::",
    "0x",
    "9" * 30,
    "\n---\n",
    "id: ",
]
ARM = EXAMPLE[: EXAMPLE.index("...")]
GENERIC = function(
    """
    bb.0:
    %0:_(s32) = G_CONSTANT i32 1
    %1:gpr(s1) = G_ICMP intpred(eq), %0(s32), %0
    BUNDLE implicit-def $w0 { $w0 = ADDWrs $w0, $w1, 3
    }
    G_BRCOND %1(s1), %bb.0""",
    "aarch64",
    "neoverse-n1",
)


def damaged(text, seed):
    rng, lines = random.Random(seed), text.split("\n")
    for row in rng.sample(range(1, len(lines)), len(lines) // 3):
        line, cut = lines[row], rng.randint(0, len(lines[row]))
        lines[row] = rng.choice(
            [line[:cut], line[:cut] + rng.choice(SCRAPS) + line[cut:], line[:cut] + line[cut + 3 :]]
        )
    return "\n".join(lines)


def ask_everything(text):
    snapshot = snapshot_of(text)
    document, ranges = snapshot.document, []
    for line in range(document.line_count + 2):
        if action := renumber_action(snapshot, line):
            ranges += (edit.range for edit in action.edits)
        for column in range(len(document.line(line)) + 2):
            at = snapshot, Position(line, column)
            ranges += navigation.definition(*at) + navigation.references(*at)
            ranges += (highlight.range for highlight in navigation.highlights(*at))
            ranges += (found.range for found in (completion.completions(*at), token_hover(*at)) if found)
            signature.signature_help(*at)
            with suppress(rename.RenameError):
                rename.prepare_rename(*at)
                edits = sorted(edit.range for edit in rename.rename(*at, ("77", "fresh")[column % 2]))
                assert all(a.end <= b.start for a, b in pairwise(edits))
                ranges += edits
    nodes = list(outline.document_symbols(snapshot))
    for node in nodes:
        inner = [node.selection, *(child.range for child in node.children)]
        assert all(node.range.start <= start and end <= node.range.end for start, end in inner)
        nodes += node.children
        ranges.append(node.range)
    assert all(0 <= f.first < f.last < document.line_count for f in outline.folding_ranges(snapshot))
    for line, tokens in tokens_by_line(snapshot, 0, document.line_count + 5):
        assert all(a.end <= b.start for a, b in pairwise(tokens))
        assert all(0 <= t.start < t.end <= len(document.line(line)) for t in tokens)
    for start, end in set(ranges):
        assert start <= end and all(0 <= p.column <= len(document.line(p.line)) for p in (start, end))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("text", [HALF_TYPED, ARM, GENERIC, DUMP], ids=["x86", "arm", "generic", "dump"])
def test_every_position_of_a_damaged_file(text, seed):
    ask_everything(damaged(text, seed))


@pytest.mark.parametrize(
    "text", ["", "---", "--- |", "body:", "name:\nbody: |\n bb.0", "--- |\n define @f(", "name: [\n"]
)
def test_every_position_of_a_stub(text):
    ask_everything(text)
