"""Unusual spellings of one function: those that llc takes, those that it refuses, and pasted ones."""

import re
import subprocess
import textwrap

import pytest

from mirls.ir import limits
from mirls.server.cli.main import main
from mirls.server.features.quick_fixes import quick_fixes
from mirls.server.workspace.problems import section_problems
from tests.support.llc import LLC, mirls_opt
from tests.support.mir import apply_edits, explain, snapshot_of
from tests.support.tools import require

CLEAN = """\
# RUN: llc -mtriple=thumbv7em %s
---
name: f
tracksRegLiveness: true
isSSA: false
body: |
  bb.0:
    successors: %bb.1, %bb.2
    liveins: $r0, $r1
    t2CMPri $r0, 7, 14, $noreg, implicit-def $cpsr
    t2Bcc %bb.2, 13, killed $cpsr
  bb.1:
    liveins: $r0, $r1
    t2STRi12 $r1, $r0, 0, 14, $noreg :: (store (s32))
  bb.2:
    tBX_RET 14, $noreg
...
"""
MODULE = "--- |\n  define void @f() { ret void }\n...\n"
FUNCTION = CLEAN[CLEAN.index("name:") : CLEAN.index("...")]


def changed(old, new, text=CLEAN):
    assert old in text
    return text.replace(old, new, 1)


def with_key(key):
    return changed("body:", f"{key}\nbody:")


def problems(text):
    snapshot = snapshot_of(text)
    document = snapshot.document
    return [
        (document.line(document.start_of(section) + problem.line), problem)
        for section in document.sections
        for problem in section_problems(snapshot, section)
    ]


def is_taken_by_llc(text):
    command = [require(LLC), "-x=mir", "-mtriple=thumbv7em", "-run-pass=none", "--disable-symbolication"]
    return not subprocess.run(command, input=text.encode(), capture_output=True, check=False).returncode


ACCEPTED = {
    "no attributes": changed("bb.1:", "bb.1 ():"),
    "the bar on its own line": changed("body: |", "body: # code\n  |"),
    "a hexadecimal id": changed("(s32)", "(s32) into %stack.16", with_key("stack: [{id: 0x10, size: 4}]")),
    "an indented document": changed(FUNCTION, textwrap.indent(FUNCTION, "  ")),
    "a comment over two lines": changed("13,", "13 /* le\n    */,"),
    "a quoted key": changed("name:", '"name" :'),
    "an explicit key": changed("name: f", "? name\n: f"),
    "brackets at the margin": with_key("frameInfo: {\nhasCalls: false }"),
    "line ends of YAML 1.1": with_key("# a\x85b\u2028c"),
    "an anchor": changed("isSSA: ", "isSSA: &no "),
    "a module without a marker": changed("---", MODULE[4:] + "---"),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_what_llc_accepts_is_read_like_the_usual_spelling(name):
    text = ACCEPTED[name]
    assert problems(text) == []
    assert [e.verdict for e in explain(text)] == ["converted"]
    result = mirls_opt(text, ["-run-pass=if-converter"])
    assert problems(result) == [] and "t2Bcc" not in result and "\n    */" not in result


def test_a_module_below_its_marker_keeps_its_attributes():
    text = changed("---", "---\n|\n  define void @f() optnone noinline { ret void }\n---")
    assert [e.verdict for e in explain(text)] == ["kept"]


IN_KEYS = [
    "alignment: 3",
    "noPhis: tRue",
    "jumpTable: {kind: inlin}",
    "jumpTable: {entries: []}",
    "stack: 3",
    "stack: [{size: 4}]",
    "stack: [{id: 0}]",
    "stack: [{id: 0, size: -4}]",
    "stack: [{id: 0, size: 4, type: spill}]",
    "stack: [{id: 0, size: 4, type: variable-sized}]",
    "stack: [{id: 0, size: 4, callee-saved-register: '%0'}]",
    "stack: [&a {id: 0, size: 4}, *a]",
    "frameInfo: {hasCalls: true, hasCalls: true}",
    "frameInfo: {functionContext: '0'}",
    "frameInfo: {stackProtector: '%stack.0'}",
    "liveins: [{reg: '$register'}]",
    "liveins: [{reg: '$r0', virtual-reg: '$r1'}]",
    "registers: [{id: 0, class: nope}]",
    "callSites: [{bb: 0, offset: 0}]",
    "machineMetadataNodes: ['!9 = !{9}']",
    "machineMetadataNodes: ['!9 = !{!8}']",
    "machineMetadataNodes: ['!9 = !{}', '!9 = !{}']",
]
REFUSED = [
    *((with_key(key), key) for key in IN_KEYS),
    *(
        (changed(old, new), new)
        for old, new in [
            ("bb.1:", "bb.1 (align 3):"),
            ("bb.1:", "bb.1 (landing-pad 3):"),
            ("7,", "99999999999999999999,"),
            ("7,", "0x7,"),
            ("7,", "target-flags(arm-lo16, ) 7,"),
            ("7,", "blockaddress(@g, %ir-block.no),"),
            ("killed $cpsr", "killed $cpsr # note"),
            ("  t2STR", "\xa0 t2STR"),
            ("t2STR", "\ft2STR"),
            ("(store (s32))", "(volatile volatile store (s32))"),
            ("(s32))", "(i32))"),
            ("(s32))", "99999999999999999999)"),
            ("(s32))", "(s32) into stack + 12, align 8)"),
        ]
    ),
    (CLEAN + MODULE, "--- |"),
    (changed("---", 2 * MODULE + "---"), "--- |"),
]


@pytest.mark.parametrize(("text", "culprit"), REFUSED, ids=[culprit for _, culprit in REFUSED])
def test_what_llc_refuses_has_an_error_on_its_line(text, culprit):
    ((line, problem),) = problems(text)
    assert culprit in line and problem.severity == "error"


def test_llc_agrees():
    assert [name for name, text in ACCEPTED.items() if not is_taken_by_llc(text)] == []
    assert [culprit for text, culprit in REFUSED if is_taken_by_llc(text)] == []


def test_types_are_checked_without_a_target():
    text = "name: f\nbody: |\n  bb.0:\n    %0:_(<vscale x 4 x s32) = IMPLICIT_DEF\n"
    assert [problem.code for _, problem in problems(text) if problem.severity == "error"] == ["register-type"]


@pytest.mark.parametrize(
    "entry",
    ["scavengeFI: '%stack.0'", "dynLDSAlign: 9", "sgprForEXECCopy: '$srst'", "wwmReservedRegs: [123]"],
)
def test_what_a_targets_own_keys_name_is_checked(entry):
    text = f"# RUN: llc -mtriple=amdgcn\nname: f\nmachineFunctionInfo:\n  {entry}\n"
    assert [(line.strip(), problem.severity) for line, problem in problems(text)] == [(entry, "error")]


def test_aliases_and_brackets_cannot_explode():
    nested = "".join(f"\n  - &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(12))
    for value in (f"\n  - &a0 x{nested}\n  - {{id: *a12}}", "[" * 200_000):
        ((_, problem),) = problems(with_key(f"stack: {value}"))
        assert re.search("no aliases|nest", problem.message)


def severities(text):
    return [(problem.code, problem.severity) for _, problem in problems(text)]


def test_edges_of_a_block_that_llc_cannot_analyse_get_warnings():
    branch = "    t2Bcc %bb.2, 13, killed $cpsr\n"
    twice = changed(branch, branch.replace("killed ", "") + branch)
    assert severities(changed(", %bb.2\n", "\n")) == [("missing-successor", "error")]
    assert severities(changed(", %bb.2\n", "\n", twice)) == [("missing-successor", "warning")] * 2
    stranded = changed(
        "...", "  bb.3:\n    tBX_RET 14, $noreg\n...", changed("%bb.2\n", "%bb.2, %bb.3\n", twice)
    )
    assert severities(stranded) == [("extra-successor", "warning")]


def test_what_global_isel_gave_up_on_is_only_parsed():
    text = changed("    liveins: $r0, $r1\n", "")
    assert severities(text) and not severities(changed("body:", "failedISel: true\nbody:", text))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def run(text, *words):
        (tmp_path / "a.mir").write_bytes(text if isinstance(text, bytes) else text.encode())
        status = main([*words, "a.mir"])
        return status, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    return run


COMMANDS = [["check"], ["explain"], ["explain", "--summary"], ["cfg"], ["opt", "-run-pass=none"]]
PREFIXES = {
    "    ": "indentation",
    "+": "'+'",
    "> ": "quotation",
    "2026-01-02T03:04:05.1234567Z ": "timestamps",
    "[12:00:01] ": "timestamps",
    " 12 | ": "line numbers",
}


@pytest.mark.parametrize("prefix", PREFIXES)
def test_what_was_pasted_along_is_named_and_can_be_removed(run, prefix):
    text = textwrap.indent(CLEAN, prefix)
    for command in COMMANDS:
        status, said = run(text, *command)
        assert status == 2 and PREFIXES[prefix] in said
    (fix,) = quick_fixes(snapshot_of(text), 5, 5)
    assert apply_edits(text, fix.edits) == CLEAN


def test_blocks_without_a_header_and_fences_are_named(run):
    assert "lack a function's header" in run(CLEAN.partition("body: |\n")[2], "explain")[1]
    assert "no-break spaces" in run(CLEAN.replace(" ", "\xa0"), "explain")[1]
    fenced = f"```mir\n{CLEAN.removesuffix('...' + chr(10))}```\n"
    assert [e.verdict for e in explain(fenced)] == ["converted"]
    assert ["code fence" in problem.message for _, problem in problems(fenced)] == [True, True]


@pytest.mark.parametrize(
    ("limit", "value", "refusal"),
    [("BLOCKS", 2, f"7: {limits.TOO_MANY_BLOCKS}"), ("LINE_CHARACTERS", 52, f"14: {limits.LINE_TOO_LONG}")],
)
def test_every_command_gives_the_same_refusal(run, monkeypatch, limit, value, refusal):
    monkeypatch.setattr(limits, limit, value)
    for command in COMMANDS:
        status, said = run(CLEAN, *command)
        assert status == 2 and f"mirls: error: a.mir:{refusal}\n" in said


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("", "nothing was checked"),
        (MODULE, "does not check IR"),
        ("# Machine code for function f: NoPHIs\nbb.0:\n  tBX_RET 14, $noreg\n", "the verifier did not run"),
    ],
)
def test_check_says_what_it_did_not_check(run, text, note):
    for command in (["check"], ["check", "--json"]):
        status, said = run(text, *command)
        assert status == 0 and note in said


@pytest.mark.parametrize(
    ("line", "expected"),
    [("$w1 = COPY undef killed %0", []), ("%1:gpr32 = PHI killed %0, %bb.0", [("killed-register", "error")])],
)
def test_only_an_operand_that_reads_a_register_kills_it(line, expected):
    body = f"bb.0:\n%0:gpr32 = IMPLICIT_DEF\nbb.1:\n{line}\nbb.2:\n$w0 = COPY %0\nRET_ReallyLR\n"
    head = "# RUN: llc -mtriple=aarch64\nname: f\ntracksRegLiveness: true\nbody: |\n"
    assert severities(head + textwrap.indent(body, "  ")) == expected
