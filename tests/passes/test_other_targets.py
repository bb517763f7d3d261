"""What is particular to Hexagon, PowerPC and SystemZ, and that no recording shows."""

import re

import pytest

from mirls.passes.analyses.target import target_hooks
from mirls.passes.decisions import Verdict
from mirls.server.explain.explanation import explanations
from mirls.server.explain.what_if.search import what_ifs
from mirls.server.explain.wording.text import plain
from mirls.server.features.actions import actions
from mirls.server.features.preview import preview
from tests.support.llc import LLC, llc, mirls_opt, run_arguments, snapshot_of
from tests.support.mir import ROOT, apply_edits
from tests.support.mirtext import functions
from tests.support.record import FIXTURES
from tests.support.tools import require

REASONS = ROOT / "tests" / "server" / "reasons"
FILES = [
    path
    for folder in (FIXTURES, REASONS)
    for target in ("hexagon", "powerpc", "systemz")
    for path in sorted((folder / target).glob("*.mir"))
]
PPC64, PPC32, Z = "powerpc64le-linux-gnu", "powerpc-linux-gnu", "s390x-linux-gnu"
DYNAMIC = "stack:\n  - { id: 0, type: variable-sized }\n"


def first_branches(text):
    snapshot = snapshot_of(text, run_arguments(text)[0])
    return [explanations(snapshot, analysis)[0] for analysis in snapshot.functions()]


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_llc_verifies_what_every_action_writes(path):
    require(LLC)
    text = path.read_text()
    arguments = [word for word in run_arguments(text)[0] if not word.startswith("-run-pass")]
    # The n-th action of every function goes into one file.
    offered = []
    for branch in first_branches(text):
        found = actions(branch.snapshot, branch.line, branch.line)
        if branch.verdict is Verdict.CONVERTED:
            shown = preview(branch.snapshot, branch.analysis)
            assert found
            assert shown.before != shown.after
        offered.append(found)
    assert any(offered)
    for nth in range(max(map(len, offered))):
        edits = [edit for found in offered for action in found[nth : nth + 1] for edit in action.edits]
        llc(apply_edits(text, edits), [*arguments, "-run-pass=none"])


@pytest.mark.parametrize(
    ("name", "lost"),
    [
        ("hexagon/new-value-jump", r"J4_cmpeqi|A2_padd"),
        ("hexagon/branch-in-packet", r"A2_addi \$r1, 9"),
        ("powerpc/ctr-is-target-and-counter", r"BDN?Z"),
        ("systemz/two-branches-one-target", r" 14, (4|12),"),
    ],
)
def test_a_branch_that_llc_miscompiles_is_kept(name, lost):
    require(LLC)
    text = (REASONS / f"{name}.mir").read_text()
    arguments = run_arguments(text)[0]
    ours, theirs = (str(functions(compiler(text, arguments))["kept"]) for compiler in (mirls_opt, llc))
    assert re.search(lost, ours)
    assert not re.search(lost, theirs)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hexagon/not-predicable.call", "with `-hexagon-pred-calls`"),
        ("hexagon/not-predicable.vector-load", "on hexagonv62"),
        ("systemz/diamond-unsupported", "with the `minsize` attribute"),
        ("systemz/unlikely-exit.shared", "if bb.2 ran at least 13% of the time (now 11.1%)"),
    ],
)
def test_what_would_convert(name, expected):
    kept, _ = first_branches((REASONS / f"{name}.mir").read_text())
    assert expected in [plain(what_if.text) for what_if in what_ifs(kept)]


@pytest.mark.parametrize(
    ("triple", "attributes", "header", "body", "reserved", "free"),
    [
        ("hexagon", "", "", "", "$r29 $r30 $d15", "$r16 $r19"),
        ("hexagon", '"target-features"="+reserved-r19"', "", "", "$r19 $d9", "$r18"),
        ("hexagon", "", "machineFunctionInfo:\n  stackAlignBaseReg: '$r16'\n", "", "$r16 $d8", "$r17"),
        (PPC64, "", "", "", "$x1 $x2 $x13 $ctr8", "$x30 $x31"),
        (PPC64, "", "", "renamable $x2 = LI8 0", "$x1", "$x2"),
        (PPC64, '"frame-pointer"="all"', "", "", "$r31 $x31", "$x30"),
        (PPC64, '"frame-pointer"="non-leaf"', "", "", "$x1", "$x31"),
        (PPC64, "", "frameInfo:\n  maxAlignment: 64\n", "", "$x30", "$x29"),
        (PPC32, "", DYNAMIC, "", "$r2 $r31 $v0", "$r30"),
        (PPC32, "", "", "MovePCtoLR implicit-def $lr", "$r30", "$r29"),
        (Z, "", "", "", "$r15d $r15l $r14q $fpc", "$r11d $r4d"),
        (Z, "", DYNAMIC, "", "$r11d $r11h $r10q", "$r10d"),
        ("s390x-ibm-zos", "", DYNAMIC, "", "$r4d $r8d", "$r11d $r15d"),
    ],
)
def test_reserved_registers(triple, attributes, header, body, reserved, free):
    module = f"--- |\n  define void @f() {attributes} {{ ret void }}\n...\n"
    text = f"{module}---\nname: f\n{header}body: |\n  bb.0:\n    {body}\n...\n"
    (analysis,) = snapshot_of(text, [f"-mtriple={triple}"]).functions()
    found = analysis.analyses.get(target_hooks).reserved
    assert found & {*reserved.split(), *free.split()} == set(reserved.split())
