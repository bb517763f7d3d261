"""The one place that pins prose: hovers, hints, diagnostics, actions and the terminal.

After a deliberate change, run with MIRLS_RECORD=1 and read the difference in wording/.
"""

import os
import re
from pathlib import Path

import pytest

from mirls.ir.text.document import Position
from mirls.server.explain.assembly import unpadded
from mirls.server.explain.wording.catalogue import catalogue
from mirls.server.explain.wording.text import capitalized, plain, words
from mirls.server.features.actions import actions
from mirls.server.features.diagnostics import Hints, hints
from mirls.server.features.hover import hover
from mirls.server.features.inlay_hints import outcome_label
from mirls.server.features.ir_branches import branch_actions, branch_hover
from mirls.server.features.llc_answers import for_editor
from mirls.server.toolchain.choice import Toolchain
from mirls.server.toolchain.control import Control
from tests.server.lsp.test_source import File, span, until
from tests.support.client import Client
from tests.support.mir import ROOT, explain
from tests.support.tools import require

WORDING = Path(__file__).with_name("wording")
CASES = {
    "steer": "examples/steer.mir",
    "resource-length": "tests/server/reasons/aarch64/no-idle-cycles.mir",
    "chain-ends": "tests/server/reasons/aarch64/chain-ends.mir",
    "critical-path": "tests/server/reasons/aarch64/critical-path-too-long.arm.mir",
    "load": "tests/server/reasons/aarch64/arm-loads.mir",
}


def assert_recorded(name, parts):
    shown = re.sub(r"\b22\.\d+\.\d+", "22", "\n".join(parts)).rstrip() + "\n"
    if os.environ.get("MIRLS_RECORD"):
        (WORDING / f"{name}.txt").write_text(shown, "utf-8")
    assert shown == (WORDING / f"{name}.txt").read_text("utf-8")


def in_editor(e):
    found = hints(e.snapshot, e.analysis.section, Hints.ALL)
    yield f"hint: {outcome_label(e)}"
    yield from (f"diagnostic: {d.message}" for d in found if d.range.start.line == e.line)
    yield from (f"action: {action.title}" for action in actions(e.snapshot, e.line, e.line))
    yield f"\n{hover(e.snapshot, Position(e.line, 5)).markdown}\n"


@pytest.mark.parametrize("name", CASES)
def test_the_words_are_as_recorded(mirls, name):
    Path("a.mir").write_text(text := (ROOT / CASES[name]).read_text())
    parts = [line for e in explain(text) for line in (f"===== line {e.line + 1}", *in_editor(e))]
    assert_recorded(name, [*parts, "===== terminal", mirls("explain", "a.mir").out])


def test_the_words_for_llvm_ir_are_as_recorded(mirls):
    llc = require("llc-22")
    Path("a.ll").write_text(text := (WORDING / "branches.ll").read_text())
    parts = []
    for row in (row for row, line in enumerate(text.split("\n")) if "br i1" in line):
        asked = text, row, Toolchain(llc, timeout=300), Control()
        parts += [f"===== line {row + 1}", *(f"action: {a.title}" for a in branch_actions(*asked))]
        parts.append(f"\n{branch_hover(*asked)}\n")
    terminal = mirls("explain", f"--llc={llc}", "--no-what-if", "a.ll").out
    assert_recorded("branches", [*parts, "===== terminal", terminal])


def in_source_editor(file, line, hint):
    yield from (f"===== line {line + 1}", f"hint: {hint['label']}")
    # The remedies have been tried by the time that the actions come.
    yield from (f"action: {action['title']}" for action in file.actions(line))
    yield from (f"timeline: {found['title']}" for found in file.command("timeline", line=line)["timelines"])
    yield f"\n{file.hover(line, hint['position']['character'] - 1)}\n"


def test_the_words_for_c_are_as_recorded(mirls):
    clang, path = require("clang-22"), Path("a.c").resolve()
    path.write_text((WORDING / "conditions.c").read_text())
    Path("compile_flags.txt").write_text("--target=x86_64-linux-gnu\n-O2\n")
    markdown = {"textDocument": {"hover": {"contentFormat": ["markdown"]}}}
    with Client(markdown, {"clang": clang}) as client:
        file = File(client, path)
        parts = [f"diagnostic: {found['message']}" for found in until(file.diagnostics)]
        for hint in file.ask("inlayHint", range=span(0, 99)):
            parts += in_source_editor(file, hint["position"]["line"], hint)
    for command in ("explain --function=clamp", "check"):
        parts += [f"===== mirls {command}", mirls(*command.split(), f"--clang={clang}", "a.c").out]
    assert_recorded("conditions", parts)


def test_each_label_is_of_a_reason_and_fits_an_inlay_hint():
    labels = {name[6:]: text for name, text in catalogue().phrases.items() if name.startswith("label-")}
    assert labels and labels.keys() <= catalogue().reasons.keys()
    assert max(len(f"unknown: {text}") for text in labels.values()) <= 43


def test_a_block_keeps_its_case_at_the_start_of_a_sentence():
    assert plain(capitalized(words("bb.29 is long"))) == "bb.29 is long"


def test_advice_in_an_editor_names_what_the_editor_has():
    told = for_editor("ask for Cargo, as with --cargo; choose one with --link")
    assert "--cargo" not in told and "Trace with Cargo" in told and "`mirls explain --link`" in told
    assert "`mirls explain`" in for_editor("give rustc's flags after --")


def test_a_finding_in_an_editor_names_the_command_that_takes_its_option(mirls):
    clang, path = require("clang-22"), Path("a.c").resolve()
    require("ld.lld-22")
    path.write_text("int f(int a, int b) { return a > b ? a : b; } // mirls: branchless\n")
    Path("compile_flags.txt").write_text("--target=x86_64-linux-gnu\n-O2\n-flto\n")
    with Client(None, {"clang": clang}) as client:
        (found,) = until(File(client, path).diagnostics)
    assert found["code"] == "expectation-undecided" and "`mirls explain --link`" in found["message"]


@pytest.mark.parametrize(
    ("padded", "expected"),
    [
        ("\tcmpq\t%rdx, %rsi                  # a  b", "  cmpq    %rdx, %rsi # a b"),
        (".LBB0_2:                                # %then", ".LBB0_2: # %then"),
        ('\t.asciz\t"a  b"', '  .asciz "a  b"'),
        ("\tretq", "  retq"),
    ],
)
def test_assembly_loses_its_padding(padded, expected):
    assert unpadded(padded) == expected
