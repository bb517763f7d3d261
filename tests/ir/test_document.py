import random

import pytest

from mirls.ir.syntax import lines as line_cache
from mirls.ir.syntax import parser as syntax
from mirls.ir.text.document import Document, Position, split_lines
from mirls.ir.text.printer import print_function
from mirls.server.explain.report import file_json
from mirls.server.workspace.problems import section_problems
from mirls.server.workspace.snapshot import Snapshot
from tests.support.mir import EXAMPLE, ROOT, line_of, snapshot_of

DUMP = (ROOT / "tests/ir/fixtures/print-after.txt").read_text()
FRAGMENTS = [
    "",
    "\n",
    "\r",
    "\r\n",
    "---\n",
    "...\n",
    "--- |\n",
    "body: |\n",
    " ",
    ",",
    "(",
    '"',
    ";",
    "/*",
    "é😀",
    "{",
    "}",
]


def everything_about(snapshot):
    """Clears the cache of lines first, so that each is really read from this document's tree or phrases."""
    line_cache._lines.clear()
    document = snapshot.document
    sections = [(type(s), s.lines, s.body, section_problems(snapshot, s)) for s in document.sections]
    return sections, document.starts, file_json("", snapshot, with_what_ifs=False)


def random_edit(text, rng):
    """Two positions, the offsets that they stand for, and what to put between them."""
    lines = split_lines(text)
    lines += [""] * (not lines or lines[-1][-1] in "\r\n")
    first = rng.randrange(len(lines))
    rows = first, min(first + rng.choice([0, 0, 0, 1, 5]), len(lines) - 1)
    ends = sorted(
        Position(row, rng.choice([0, rng.randint(0, len(lines[row].rstrip("\r\n")))])) for row in rows
    )
    offsets = [sum(map(len, lines[: end.line])) + end.column for end in ends]
    return ends, offsets, rng.choice([*FRAGMENTS, rng.choice(lines), rng.choice(lines)[2:12]])


@pytest.mark.parametrize("seed", range(30))
def test_any_edits_give_what_parsing_afresh_gives(seed):
    rng = random.Random(seed)
    text = DUMP if seed % 6 == 0 else EXAMPLE
    snapshot = snapshot_of(text)
    for _ in range(25):
        (start, end), (i, j), new = random_edit(text, rng)
        text = text[:i] + new + text[j:]
        snapshot = Snapshot(snapshot.document.edit(start, end, new), previous=snapshot)
        assert snapshot.document.text == text
        # Some edits go unseen, as when typing outruns the analysis.
        if rng.random() < 0.7:
            assert everything_about(snapshot) == everything_about(snapshot_of(text))


def test_an_edit_reparses_incrementally_and_only_its_function():
    """With two spaces the line is not in llc's spelling, and so is read from the tree."""
    line_cache._lines.clear()
    line = line_of(EXAMPLE, "$r1, 28")
    before = Snapshot(Document.parse(EXAMPLE).edit(Position(line, 4), Position(line, 4), "nuw  "))
    results = [analysis.run for analysis in before.functions()]
    after = Snapshot(
        before.document.edit(Position(line, 4), Position(line, 4), "frame-setup "), previous=before
    )
    assert [a.run is run for a, run in zip(after.functions(), results, strict=True)] == [True, False, True]

    old, new = (
        s.document.section_at(line).tree.root.named_children[-2].named_children for s in (before, after)
    )
    reused = [
        a.named_children[0].id == b.named_children[0].id
        for a, b in zip(old, new, strict=True)
        if a.named_children
    ]
    assert not all(reused) and sum(reused) > len(reused) / 2


def test_a_section_whose_tree_was_dropped_is_parsed_afresh(monkeypatch):
    monkeypatch.setattr(syntax, "_MAX_LINES_IN_TREES", 0)
    snapshot, text, trees = snapshot_of(EXAMPLE), EXAMPLE, []
    for nth in (0, 1, 0, 2, 1):
        at = Position(line_of(text, "t2Bcc", nth), 4)
        snapshot = Snapshot(snapshot.document.edit(at, at, "nuw  "), previous=snapshot)
        text = snapshot.document.text
        trees.append(snapshot.document.section_at(at.line).tree)
        assert everything_about(snapshot) == everything_about(snapshot_of(text))
    assert [tree._tree is not None for tree in trees] == [False] * 4 + [True]


@pytest.mark.parametrize("other", ["\f", "\v", "\x1c", "\x85", "\u2028"])
def test_only_lf_and_cr_end_a_line(other):
    assert split_lines(f"a{other}b\r\nc\rd{other}\n") == [f"a{other}b\r\n", "c\r", f"d{other}\n"]
    assert split_lines(f"a\n{other}") == ["a\n", other]


def test_positions_past_the_end_mean_the_end():
    document = Document.parse("a\r\nb")
    assert document.edit(Position(0, 9), Position(7, 7), "!").text == "a!"
    assert document.edit(Position(5, 0), Position(5, 0), "!").text == "a\r\nb!"
    assert Document.parse("").edit(Position(0, 0), Position(0, 0), "x").text == "x"


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/**/*.mir")), ids=lambda path: path.name)
def test_an_untouched_function_prints_back_byte_for_byte(path):
    for text in (path.read_text(), path.read_text().replace("\n", " \r\n").rstrip()):
        analyses = list(snapshot_of(text).functions())
        assert analyses
        for analysis in analyses:
            printed = print_function(analysis.section, analysis.function, analysis.function.clone())
            assert tuple(printed) == analysis.section.lines
