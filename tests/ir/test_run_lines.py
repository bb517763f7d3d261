"""From `RUN:` lines and a module's attributes to the target and the state that passes see."""

import re
from pathlib import Path

import pytest

from mirls.ir.text.document import Document
from mirls.server.configuration import llc_order
from mirls.server.workspace.problems import section_problems
from tests.support.llc import LLC
from tests.support.llc_order import order_module
from tests.support.mir import EXAMPLE, explain, snapshot_of
from tests.support.tools import require

CLAMP = EXAMPLE[EXAMPLE.index("---") : EXAMPLE.index("...") + 4]
LLC_M = "llc -mtriple=thumbv7em"


def under(script, *flags):
    snapshot = snapshot_of("".join(f"# {line}\n" for line in script.split("\n")) + CLAMP, *flags)
    return snapshot, next(snapshot.functions())


@pytest.mark.parametrize(
    "script",
    [
        f"DEFINE: %{{cpu}} = cortex-m7\nRUN: {LLC_M} -mcpu=%{{cpu}} %s",
        f"DEFINE: %{{cpu}} = swift\nDEFINE: %{{run}} = {LLC_M} \\\nDEFINE: -mcpu=%{{cpu}}\n"
        "REDEFINE: %{cpu} = cortex-m7\nRUN: %{run} %s\nREDEFINE: %{cpu} = swift",
        "RUN: %llc_dwarf -mtriple=thumbv7em -mcpu=cortex-m7 %s",
        f"RUN: {LLC_M} -mcpu=cortex-m7 %s |& FileCheck %s -O0",
        f"RUN: {LLC_M} -mcpu=cortex-m7 %s 2>&1|FileCheck %s -O0",
        f"RUN: {LLC_M} %if asserts %{{ -O0 %}} %else %{{ -mcpu=cortex-m7 %}} %s",
        f"RUN: %if !a && (x || arm-registered-target) %{{ {LLC_M} -mcpu=cortex-m7 %if y %{{ -O0 %}} %}}",
        f"RUN: not --crash {LLC_M} -mcpu=swift %s\nRUN: env A=1 {LLC_M} -mcpu cortex-m7 %s",
        f"RUN: echo llc -O0\n// RUN: rm -f %t && {LLC_M} '-mcpu'=\"cortex-m7\" < %s",
    ],
)
def test_a_script_is_read_as_lit_reads_it(script):
    _, analysis = under(script)
    assert (analysis.inputs.subtarget.cpu, analysis.inputs.assumed) == ("cortex-m7", ())
    assert [name for name, _ in analysis.inputs.options.given] == ["mcpu", "mtriple"]


def test_lit_stops_at_the_end_mark_and_definitions_cannot_explode():
    assert Document.parse("# END.\n# RUN: llc %s\n").run_lines == []
    lines = [f"# DEFINE: %{{a{n + 1}}} = " + f"%{{a{n}}}" * 9 for n in range(30)]
    assert len(Document.parse("\n".join([*lines, "# RUN: llc %{a30}"])).run_lines) == 1


@pytest.mark.parametrize(
    ("script", "prefixes"),
    [
        ("llc %s -o - | FileCheck %s", ("CHECK",)),
        ("llc -x mir < %s | FileCheck --check-prefixes=A,B -check-prefix C %s", ("A", "B", "C")),
        ("not llc %s -o - | FileCheck %s", ()),
        ("llc %s -o - | sed s/a/b/ | FileCheck %s", ()),
        ("sed s/a/b/ %s | llc -o - | FileCheck %s", ()),
        ("llc %s -o %t 2>&1 | FileCheck %s", ()),
    ],
)
def test_check_prefixes(script, prefixes):
    assert Document.parse(f"# RUN: {script}\n").run_lines[0].prefixes == prefixes


@pytest.mark.parametrize(
    ("flags", "omission"),
    [
        ("", None),
        ("-run-pass=machine-cp,if-converter", None),
        ("-start-before=if-converter -stop-after=if-converter", None),
        ("-start-after=machine-cp,1 -stop-before=block-placement", None),
        ("-run-pass=machine-cp", ("-run-pass=machine-cp", True)),
        ("-start-after=if-converter", ("-start-after=if-converter", True)),
        ("-start-before=arm-cp-islands", ("-start-before=arm-cp-islands", True)),
        ("-start-before=postrapseudos -stop-before=if-converter", ("-stop-before=if-converter", True)),
        ("-stop-after prologepilog", ("-stop-after=prologepilog", True)),
        ("-start-after=our-own-pass", ("-start-after=our-own-pass", False)),
    ],
)
def test_whether_the_run_line_runs_the_pass(flags, omission):
    assert under(f"RUN: {LLC_M} {flags} %s")[1].inputs.omission("if-converter") == omission


def test_the_order_of_passes_is_llcs():
    require(LLC)
    assert Path(llc_order.__file__).read_text() == order_module()


@pytest.mark.parametrize("cpu", ["cortex-m99", "native"])
def test_an_unknown_cpu_gets_a_warning_and_the_generic_model(cpu):
    script = f"RUN: {LLC_M} -mcpu={cpu} -run-pass=if-converter %s"
    snapshot, analysis = under(script)
    (problem,) = section_problems(snapshot, analysis.section)
    assert (problem.severity, problem.code) == ("warning", "unknown-cpu") and cpu in problem.message
    assert [e.verdict for e in explain(snapshot.document.text)] == ["converted"]
    assert under(script, "-mcpu=cortex-m7")[1].inputs.subtarget.cpu == "cortex-m7"


def compiled(features):
    attributes = f'"target-cpu"="cortex-m4" "target-features"="{features}"'
    module = f'  target triple = "thumbv7em"\n  define void @clamp() {attributes} {{ ret void }}\n'
    return f"--- |\n{module}...\n{CLAMP}"


def test_a_forced_cpu_brings_its_own_features():
    text = compiled("+armv7e-m,+dsp,+reserve-r9,+thumb-mode,-mve")
    assert [e.verdict for e in explain(text)] == ["converted"]
    assert [e.verdict for e in explain(text, "-force-cpu=cortex-m0")] == ["kept"]
    features = next(snapshot_of(text, "-force-cpu=cortex-m55").functions()).inputs.subtarget.features
    assert {"mve", "reserve-r9", "thumb-mode"} <= features


@pytest.mark.parametrize(
    ("before", "key", "is_ssa"),
    [
        ("", "exposesReturnsTwice: false", False),
        ("--- |\n  ; ModuleID = 'a.c'\n  define void @clamp() { ret void }\n...\n", "", False),
        ("", "", True),
        (f"# RUN: {LLC_M} -run-pass=if-converter %s\n", "exposesReturnsTwice: false", True),
    ],
)
def test_allocated_code_from_an_old_llc_is_not_ssa_unless_llc_is_to_read_it(before, key, is_ssa):
    text = before + re.sub("isSSA: false", key, CLAMP)
    assert next(snapshot_of(text, "-mcpu=cortex-m4").functions()).function.is_ssa == is_ssa
