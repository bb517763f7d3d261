import re

import pytest

from mirls.server.features.language.rename import RenameError, prepare_rename, rename
from mirls.server.features.renumber import renumber_action
from tests.support.cursor import DUMP, HALF_TYPED, NAMED, at, function, shown
from tests.support.llc import LLC, llc
from tests.support.mir import apply_edits, line_of, snapshot_of
from tests.support.tools import require

# The cursor, the new name, and the replacements that must be all the difference.
RENAMES = [
    ("  bb.‸7.then", "1", {"'%bb.7'": "'%bb.1'", "%bb.7(": "%bb.1(", "  bb.7": "  bb.1", "%bb.7.": "%bb.1."}),
    ("JCC_1 %bb.‸3", "%bb.12", {"bb.3": "bb.12"}),
    (
        "successors: %bb.‸7",
        "taken",
        {"bb.7.then": "bb.7.taken", "%then": "%taken", "then: ": "taken: "},
    ),
    ("  bb.3.do‸ne", "exit", {"done": "exit"}),
    ("  bb.0.en‸try", "%start", {"entry": "start"}),
    (
        "TEST32rr %‸0",
        "20",
        {"id: 0, class": "id: 20, class", "'%0'": "'%20'", "%0 ": "%20 ", "%0, %0": "%20, %20"},
    ),
    ("%s‸um:gr32", "%total", {"%sum": "%total"}),
    ("%s‸um:gr32", "5", {"%sum": "%5"}),
    (
        "%‸1 = COPY",
        "p",
        {"- { id: 1, class: gr64_nosp }  ": "", "%1 =": "%p:gr64_nosp =", "%1,": "%p,", "%1.": "%p."},
    ),
    ("%‸2 = MOV", "x", {"  - id: 2\n    class: gr32\n": "", "%2 = MOV": "%x:gr32 = MOV", "%2,": "%x,"}),
    ("%stack.‸0", "4", {"%stack.0": "%stack.4", "id: 0, name": "id: 4, name"}),
    ("%stack.‸0", "cell", {"slot": "cell"}),
    ("%fixed-stack.‸0", "3", {"-stack.0": "-stack.3", "id: 0, offset": "id: 3, offset"}),
    ("%jump-table.‸0", "2", {"table.0": "table.2", "- id: 0": "- id: 2"}),
    ('%ir."o‸dd name"', "second", {'"odd name"': "second"}),
    ("%ir.o‸ut", "p", {"%ir.out": "%ir.p", "(i32, ptr %out": "(i32, ptr %p", "%0, ptr %out": "%0, ptr %p"}),
    ("name: p‸ick", "@choose", {"pick": "choose"}),
    ("@s‸ink(", "drain", {"sink": "drain"}),
]


def renamed(text, cursor, name):
    return apply_edits(text, rename(*at(text, cursor), name))


@pytest.mark.parametrize(
    "text", [NAMED, HALF_TYPED, NAMED.replace("\n", "\r\n")], ids=["whole", "half", "crlf"]
)
@pytest.mark.parametrize(("cursor", "name", "changes"), RENAMES)
def test_rename_changes_every_mention_and_nothing_else(text, cursor, name, changes):
    expected = text
    for old, new in changes.items():
        expected = expected.replace(old.replace("\n", "\r\n") if "\r" in text else old, new)
    assert renamed(text, cursor, name) == expected != text


@pytest.mark.parametrize(("cursor", "name"), [case[:2] for case in RENAMES])
def test_llc_reads_the_same_instructions_after_a_rename(cursor, name):
    require(LLC)
    output = llc(renamed(NAMED, cursor, name), ["-mtriple=x86_64-linux", "-run-pass=none"])
    opcodes = re.compile(r"\b[A-Z]{3,}(?:\d\w*|_1)? ")
    assert opcodes.findall(output.partition("body:")[2]) == opcodes.findall(NAMED.partition("body:")[2])


@pytest.mark.parametrize(
    ("cursor", "name", "message"),
    [
        ("JCC_1 %bb.‸3", "007", "%bb.7 is already in use, on line"),
        ("JCC_1 %bb.‸3", "slot", "%ir.slot is already in use"),
        ("JCC_1 %bb.‸3", "9" * 10, "too large"),
        ("  bb.‸0 (", "first", "can only take a number"),
        ("{ id: ‸1, size", "cell", "can only take a number"),
        ("%fixed-stack.‸0", "arg", "no number"),
        ("%s‸um:", "3", "%3 is already in use"),
        ("%s‸um:", "stack", "another kind of operand"),
        ("%s‸um:", "a.b", "no register name"),
        ("%s‸um:", "", "no register name"),
        ("%‸0 = COPY", "n", "'liveins' refers to %0"),
        ("%‸3 = MOV", "to", "needs its entry in 'registers'"),
        ("name: p‸ick", "table", "@table is already in use"),
        ("name: p‸ick", "a b", "no plain IR name"),
        ("name: p‸ick", "llvm.pick", "reserved"),
        ("%ir-block.‸1", "entry", "numbered by its place"),
        ("%const.‸0", "2", "its place in 'constants'"),
        ("COPY $e‸di", "esi", "physical register"),
        ("CO‸PY", "MOVE", "nothing to rename"),
    ],
)
def test_a_rename_is_refused(cursor, name, message):
    with pytest.raises(RenameError, match=re.escape(message)):
        renamed(NAMED, cursor, name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (function("bb.1:\nbb.‸1:"), "defined twice"),
        (function("bb.0:\nt2B %bb.‸4"), "not defined"),
        (function("bb.0.ent‸ry:"), "no IR"),
        (function("bb.0:\ntBL 14, $noreg, &mem‸cpy"), "not defined"),
        (DUMP.replace("bb.4:", "bb.‸4:"), "dumps"),
    ],
)
def test_prepare_rename_refuses(text, message):
    with pytest.raises(RenameError, match=message):
        prepare_rename(*at(text))


def test_prepare_rename_selects_the_number_or_the_name():
    for cursor, expected in ('"%bb‸.3.done"', "«%bb.3».done"), ('"%bb.3.d‸one"', "%bb.3.«done»"):
        snapshot, position = at(HALF_TYPED, cursor)
        assert expected in shown(snapshot, [prepare_rename(snapshot, position)])[0]
    assert prepare_rename(*at(NAMED, "CO‸PY")) is None


def test_a_memory_operand_is_not_taken_for_the_class_of_a_register():
    keys = "registers:\n  - { id: 0, class: gpr }\nbody:"
    text = function("bb.0:\n%0(p0) = COPY $x0\n%1:gpr(s64) = G_LOAD %0 :: (load (s64))", "aarch64")
    result = renamed(text.replace("body:", keys), "%‸0(p0)", "p")
    assert result == text.replace("body:", "registers:\nbody:").replace("%0(", "%p:gpr(").replace("%0", "%p")


def test_a_function_without_ir_is_renamed_but_not_assembly_that_reads_the_same():
    text = function("bb.0:\ntBL 14, $noreg, @f\nINLINEASM &f, 1")
    assert renamed(text, "name: ‸f", "g") == text.replace("name: f", "name: g").replace("@f", "@g")


@pytest.mark.parametrize("text", [NAMED, HALF_TYPED], ids=["whole", "half"])
def test_renumbering_follows_the_layout_and_spares_comments(text):
    action = renumber_action(snapshot_of(text), line_of(text, "bb.0.entry"))
    expected = re.sub(r"(?<!CHECK: )(?<!skips %)bb\.7", "bb.1", text).replace("bb.3", "bb.2")
    assert apply_edits(text, action.edits) == expected
    assert all(edit.range.end.column - edit.range.start.column == 1 for edit in action.edits)
    assert renumber_action(snapshot_of(expected), line_of(text, "bb.0.entry")) is None


def test_llc_reads_a_renumbered_function_as_the_same():
    require(LLC)
    action = renumber_action(snapshot_of(NAMED), line_of(NAMED, "name: pick"))
    arguments = ["-mtriple=x86_64-linux", "-run-pass=none"]
    assert llc(apply_edits(NAMED, action.edits), arguments) == llc(NAMED, arguments)


@pytest.mark.parametrize(
    "text",
    [
        function("bb.‸2:\nbb.2:"),
        function("bb.‸0:\nt2B %bb.1\nbb.2:"),
        function("bb.2:\nt2B‸ %bb.2"),
        DUMP.replace("bb.4:", "bb.‸4:"),
    ],
    ids=["duplicate", "would-capture", "not-on-a-label", "dump"],
)
def test_renumbering_is_not_offered(text):
    snapshot, position = at(text)
    assert renumber_action(snapshot, position.line) is None
