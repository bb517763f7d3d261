"""The extension in a real VS Code, with the real server. The tests share one window."""

import re

import pytest
from playwright.sync_api import expect

from tests.editors.common import (
    C_FLAGS,
    C_SOURCE,
    CALLS,
    CLANG_DUMP,
    DUMP,
    KEPT_BR,
    LONG,
    ROOT,
    SCALE,
    STEER,
    TWICE,
    TWO_EXITS,
    TWO_FUNCTIONS,
    disagreeing_llc,
    line_of,
    until,
)
from tests.editors.vscode import package, vscode
from tests.server.features.test_regions import thumb
from tests.support.project import (
    BRANCH,
    GUARDED,
    LEAKING,
    SOURCE,
    WatchedClang,
    cmake_project,
    leaking_project,
    project,
)
from tests.support.tools import require

TRIANGLE, DIAMOND, STORE = line_of("t2Bcc"), line_of("t2Bcc", "name: steer"), line_of("t2STRi12")


# Not for the session: while Playwright runs, no asyncio test can.
@pytest.fixture(scope="module")
def window(tmp_path_factory):
    home = tmp_path_factory.mktemp("vscode")
    with vscode(home, package(home)) as window:
        yield window


@pytest.fixture
def bare(window, tmp_path):
    yield window
    window.page.screenshot(path=tmp_path / "last.png")
    window.close_all()


@pytest.fixture
def code(bare, tmp_path):
    bare.open(f"{tmp_path.name}.mir", STEER.read_text())
    expect(bare.status).to_contain_text("thumbv7em-none-eabi · cortex-m4")
    return bare


def test_reading_a_rejection_and_predicating_a_triangle(code):
    code.go(DIAMOND)
    code.hover_shows("Diamond kept", "t2STRi12")
    expect(code.hover.locator("table")).to_contain_text("4.5")
    code.keys.press("Escape")

    code.go(TRIANGLE)
    code.keys.press("Control+.")
    expect(code.page.locator(".action-widget .focused")).to_contain_text("Predicate this triangle")
    code.keys.press("Enter")
    expect(code.line("t2STRi12")).to_contain_text("0, 12 /* CC::gt */")
    expect(code.line("t2Bcc")).to_contain_text("CC::lt")


def test_the_lens_opens_a_preview_that_follows_edits_the_cursor_and_the_cpu(code):
    code.source.locator(".codelens-decoration a", has_text="1 converted").click()
    expect(code.preview_tab).to_contain_text("clamp after if-converter")
    expect(code.preview).to_contain_text("$r0, 0, 12 /* CC::gt */")
    expect(code.preview).not_to_contain_text("after if-converter")
    expect(code.page.locator(".tab")).to_have_count(2)

    code.go(STORE, len("    t2STRi12 killed $r1, killed $r0, ") + 1)
    code.keys.type("4")
    expect(code.preview).to_contain_text("$r0, 40, 12 /* CC::gt */")
    code.keys.type("?")
    expect(code.status).to_contain_text("Out of date: ")
    expect(code.preview).not_to_contain_text("Out of date")
    expect(code.preview).to_contain_text("$r0, 40, 12")

    code.go(DIAMOND)
    expect(code.preview_tab).to_contain_text("steer after if-converter: no change")
    code.status.get_by_text("cortex-m4").click()
    code.choose("cortex-m55")
    expect(code.status).to_contain_text("cortex-m55 (trying)")
    expect(code.preview).not_to_contain_text("t2Bcc")
    code.status.get_by_text("cortex-m55").click()
    code.choose("The file's own CPU")
    expect(code.preview_tab).to_contain_text("no change")


def test_stepping(bare):
    bare.open("twice.mir", TWICE.read_text())
    bare.command("mirls: Step Through Conversions")
    expect(bare.preview_tab).to_contain_text("Step 1 of 3")
    expect(bare.preview).to_contain_text("$r0, 4, 12 /* CC::gt */")
    bare.command("mirls: Next Step")
    expect(bare.preview_tab).to_contain_text("Step 2 of 3")
    expect(bare.preview).to_contain_text("$r0, 0, 12 /* CC::gt */")
    bare.keys.press("Control+2")
    bare.page.get_by_role("button", name="Previous Step").click()
    expect(bare.preview_tab).to_contain_text("Step 1 of 3")


def test_a_step_shows_its_branch_and_none_is_taken_while_out_of_date(bare):
    bare.open("long.mir", LONG)
    bare.command("mirls: Step Through Conversions")
    expect(bare.status).to_contain_text("Step 1 of 3")
    expect(bare.line("t2Bcc %bb.4")).to_be_in_viewport()
    bare.go(LONG.count("\n") - 2)
    bare.keys.type("?")
    expect(bare.status).to_contain_text("Out of date")
    bare.command("mirls: Next Step")
    bare.command("mirls: Next Step")
    bare.keys.press("Backspace")
    expect(bare.status).to_contain_text("Step 1 of 3")
    bare.command("mirls: Next Step")
    expect(bare.status).to_contain_text("Step 2 of 3")
    expect(bare.line("t2Bcc %bb.2")).to_be_in_viewport()


def test_a_preview_opens_at_the_cursor_folded_and_keeps_functions_apart(bare):
    short = STEER.read_text().partition("---")[2]
    bare.open("two.mir", f"{LONG}---{short}")
    bare.go(LONG.count("\n", 0, LONG.index("t2STRi12 $r2")) + 1)
    bare.command("mirls: Preview If-Conversion")
    expect(bare.preview.locator(".view-line", has_text="$r0, 4, 12")).to_be_in_viewport()
    expect(bare.diff).to_contain_text("hidden lines")
    bare.go(LONG.count("\n") + 5)
    expect(bare.page.locator(".tab")).to_have_text([re.compile("two.mir"), re.compile("clamp after")])
    expect(bare.preview).to_contain_text("$r0, 0, 12")
    expect(bare.diff).not_to_contain_text("tHINT")


def test_a_preview_warns_of_a_verifier_error(bare):
    bare.open("undefined.mir", STEER.read_text().replace("t2STRi12 killed $r1", "t2STRi12 $r7", 1))
    bare.command("mirls: Preview If-Conversion")
    expect(bare.status).to_contain_text("Warning: ")
    expect(bare.preview).to_contain_text("$r7")
    expect(bare.preview).not_to_contain_text("Warning")


def test_enter_after_a_label_only_starts_a_line(code):
    code.go(STORE + 1)
    code.keys.type("  bb.9:")
    # The server has seen the colon by the time that it complains of the block.
    expect(code.source.locator(".squiggly-warning, .squiggly-error").first).to_be_attached()
    code.keys.press("Enter")
    code.keys.type("x")
    expect(code.line("bb.9:")).to_have_text(re.compile(r"^\s*bb\.9:$"))
    expect(code.status).to_contain_text(f"Ln {STORE + 2},")


def test_making_a_test_and_refreshing_its_checks(code):
    code.go(TRIANGLE)
    code.act("Make a test of this branch")
    test = code.page.locator('.monaco-editor[data-uri^="untitled"]')
    expect(test).to_contain_text("CHECK-LABEL: name: clamp")
    test.locator(".view-line", has_text="CHECK-LABEL").click()
    code.keys.press("End")
    code.keys.type("_stale")
    expect(test).to_contain_text("clamp_stale")
    code.act("Refresh the CHECK lines")
    expect(test).not_to_contain_text("clamp_stale")


def test_predicating_a_region(bare):
    bare.open("nested.mir", thumb())
    bare.command("mirls: Show Control-Flow Graph")
    expect(bare.graph.locator(".cluster.region")).to_contain_text("2 branches")
    bare.go(10)
    bare.act("Predicate this region")
    expect(bare.source).not_to_contain_text("t2Bcc")


def test_call_hierarchy(bare):
    bare.open("calls.mir", CALLS)
    bare.go(7, 8)
    bare.command("Peek Call Hierarchy")
    expect(bare.page.locator(".call-hierarchy .monaco-list-row")).to_contain_text(["leaf", "trunk"])


def test_a_files_language_goes_by_its_text(bare):
    bare.open("clang.txt", CLANG_DUMP)
    expect(bare.status).to_contain_text("LLVM Machine IR")
    bare.open("rustc.mir", "// WARNING: This output format is intended for human consumers only\nfn f() {}\n")
    expect(bare.status).to_contain_text("Rust")


def test_the_cpu_picker_has_aliases_and_knows_the_files_own(bare):
    bare.open(
        "a64.mir", "# RUN: llc -mtriple=aarch64 -mcpu=cortex-a53\n---\nname: f\nbody: |\n  bb.0:\n...\n"
    )
    for shown, choice in [("cortex-a53", "apple-m1"), ("apple-m1 (trying)", "cortex-a53")]:
        bare.status.get_by_text(shown).click()
        bare.input.fill(choice)
        bare.choose(choice)
    expect(bare.status).to_contain_text("cortex-a53")
    expect(bare.status).not_to_contain_text("trying")


def test_the_graph_finds_the_next_kept_branch_and_its_labels_fit(code):
    code.go(line_of("name: steer"))
    code.command("mirls: Show Control-Flow Graph")
    code.graph.get_by_role("button", name="Next kept branch").click()
    expect(code.status).to_contain_text(f"Ln {DIAMOND},")
    for node in code.graph.locator(".node").all():
        box = node.locator("path").bounding_box()
        assert all(text.bounding_box()["width"] < box["width"] for text in node.locator("text").all())
    for kind in ("converted", "kept", "near-miss", "folded", "unknown", "arm", "plain", "blocker"):
        expect(code.graph.locator(f"footer .{kind}")).to_be_visible()


def test_compiled_mir_follows_the_source_and_is_reused(bare):
    bare.configure(llc=require("llc-22"), clang=require("clang-22"))
    bare.open("two.c", TWO_FUNCTIONS)
    mir = bare.page.locator('.monaco-editor[data-uri$="two.c.mir"]')

    def compile_and_see(branch):
        bare.command("mirls: Compile to MIR…")
        bare.answer("clang's flags", C_FLAGS)
        expect(mir.locator(".view-line", has_text=branch).first).to_be_in_viewport()
        expect(bare.status).to_contain_text("cortex-m4")
        bare.keys.press("Control+1")

    bare.go(5)
    compile_and_see("CC::ne")
    bare.go(2, len("  if (*p >") + 1)
    expect(mir.locator(".view-line", has_text="CC::le")).to_be_in_viewport()
    bare.keys.type("=")
    expect(bare.status).to_contain_text("two.c.mir is out of date: two.c has changed")
    compile_and_see("CC::lt")
    expect(bare.status).not_to_contain_text("out of date")
    expect(bare.page.locator(".tab")).to_have_count(2)


def test_the_graph_follows_the_cursor_and_a_click_jumps(code):
    code.command("mirls: Show Control-Flow Graph")
    expect(code.graph.locator(".node.converted")).to_contain_text("bb.0")
    code.go(line_of("name: publish"), 1)
    blocker = code.graph.locator(".node.blocker")
    expect(blocker).to_contain_text("INLINEASM")
    blocker.click()
    expect(code.status).to_contain_text(f"Ln {line_of('bb.1:', 'name: publish')},")
    expect(blocker).to_have_class(re.compile("current"))


def test_markup_in_names_stays_text_in_the_graph(bare):
    name = '<b id="bold">a&amp;b</b>'
    text = TWICE.read_text().replace("name: twice", f"name: '{name}'").replace("bb.1:", "bb.1.x&lt:")
    bare.open("markup.mir", text)
    bare.command("mirls: Show Control-Flow Graph")
    expect(bare.graph.locator("h1")).to_have_text(name)
    expect(bare.graph.locator("#bb1")).to_contain_text("bb.1.x&lt")
    expect(bare.graph.locator("#bold")).to_have_count(0)


def test_highlighting_and_comments_suit_their_place(bare):
    module = "--- |\n  declare void @callee(i32)\n...\n"
    check = "    ; CHECK-NEXT: [[R:%[0-9]+]] = COPY\n    t2CMPri"
    bare.open("colours.mir", module + TWICE.read_text().replace("    t2CMPri", check, 1))
    for line, token in [("declare", "@callee"), ("CHECK", "CHECK-NEXT"), ("CHECK", "[[R:%[0-9]+]]")]:
        expect(bare.line(line).get_by_text(token, exact=True)).to_have_class(re.compile(r"mtk(?!1\b)"))
    for line, commented in [(2, "; declare"), (8, "# tracksRegLiveness"), (16, "; t2CMPri")]:
        bare.go(line)
        bare.keys.press("Control+/")
        expect(bare.line(commented)).to_be_visible()


def test_a_dump_against_the_previous_one(bare):
    bare.open("dump.txt", DUMP)
    expect(bare.status).to_contain_text("LLVM Machine IR")
    bare.go(14)
    bare.command("mirls: Compare Dump with the Previous One")
    expect(bare.preview).to_contain_text("t2MVNi")
    expect(bare.page.locator(".monaco-diff-editor")).to_contain_text("t2MOVi")


def test_from_c_to_assembly_with_the_users_llvm(bare):
    bare.configure(llc=require("llc-22"), clang=require("clang-22"))
    bare.open("clamp.c", C_SOURCE)
    bare.command("mirls: Compile to MIR…")
    bare.answer("clang's flags", C_FLAGS)
    expect(bare.status).to_contain_text("cortex-m4")
    bare.command("mirls: Cross-Check with llc")
    expect(bare.notifications).to_contain_text("onfirmed by llc 22")
    bare.command("mirls: Preview a Pass of llc…")
    bare.answer("A pass of your llc", "no-such-pass")
    expect(bare.notifications).to_contain_text("no-such-pass")
    bare.command("mirls: Preview a Pass of llc…")
    bare.answer("A pass of your llc", "if-converter")
    expect(bare.status).to_contain_text(re.compile("clamp after .*if-converter"))
    expect(bare.preview).to_be_visible()
    bare.command("mirls: Show Assembly")
    expect(bare.page.locator('.monaco-editor[data-uri$="assembly.s"]')).to_contain_text("strgt")


def test_a_cmake_project_from_a_hover_into_mir_and_back_and_a_remedy(bare, tmp_path):
    path, clang = cmake_project(bare.workspace / "keys"), WatchedClang(tmp_path)
    bare.configure(clang=str(clang.path))
    bare.open(path, GUARDED)
    bare.go(BRANCH + 1, 12)
    assert clang.runs == []
    bare.command("mirls: Explain Branches in This File")
    expect(bare.line("a > b")).to_contain_text("cmov")
    expect(bare.line("secret > other")).to_have_text(re.compile(r"other\s*branch\s*\?"))
    expect(bare.source.locator(".squiggly-error")).to_be_attached()
    expect(bare.status).to_contain_text("clang 22")

    bare.go(1, 1)
    bare.command("mirls: Go to the Costliest Branch")
    expect(bare.status).to_contain_text(f"Ln {BRANCH + 1},")

    bare.hover_shows("x86-cmov-conversion", "__builtin_unpredictable", "Assembly")
    bare.hover.get_by_role("link", name="Assembly").click()
    expect(bare.page.locator('.monaco-editor[data-uri$="assembly.s"]')).to_contain_text("cmp")

    bare.command("mirls: Show the Condition's Timeline")
    deciding = bare.page.get_by_role("treeitem").filter(has_text="decided here").first
    expect(deciding).to_contain_text("x86-cmov-conversion")
    deciding.click()
    expect(bare.preview).to_contain_text("JCC_1")
    bare.page.screenshot(path=tmp_path / "timeline.png")
    deciding.get_by_role("button", name="Open the MIR Before This Pass").click()
    mir = bare.page.locator('.monaco-editor[data-uri$="before-x86-cmov-conversion.mir"]')
    expect(mir.locator(".view-line", has_text="CMOV").first).to_be_in_viewport()
    expect(bare.status).to_contain_text("x86_64-unknown-linux-gnu · x86-64")
    bare.keys.press("End")
    bare.keys.press("F12")
    expect(bare.status).to_contain_text(f"Ln {BRANCH + 1},")
    expect(bare.page.locator(".editor-group-container.active .tab.active")).to_contain_text("keys.c")

    bare.act("Make it branchless: __builtin_unpredictable")
    expect(bare.line("secret > other")).to_contain_text("unpredictable")
    bare.keys.press("Control+s")
    expect(bare.line("a > b")).to_contain_text("cmov")
    expect(bare.line("secret > other")).to_have_text(re.compile(r"cmov\s*\?"))
    expect(bare.source.locator(".squiggly-error")).to_have_count(0)
    bare.command("mirls: Stop Explaining This File")
    expect(bare.line("a > b")).not_to_contain_text("cmov")


def test_a_leak_is_a_problem_whose_path_leads_into_the_header(bare, tmp_path):
    bare.configure(clang=require("clang-22"))
    bare.open(leaking_project(bare.workspace / "leak"), LEAKING)
    bare.command("mirls: Explain Branches in This File")
    expect(bare.source.locator(".squiggly-error")).to_be_attached()
    bare.go(1, 1)
    bare.keys.press("F8")
    problem = bare.page.locator(".marker-widget")
    expect(problem).to_contain_text("secret-branch")
    expect(problem.locator(".filename").first).to_contain_text("keys.c(3,")
    bare.page.screenshot(path=tmp_path / "path.png")
    problem.locator(".filename", has_text="signal.h(3,").first.click()
    expect(bare.page.locator(".editor-group-container.active .tab.active")).to_contain_text("signal.h")
    expect(bare.status).to_contain_text("Ln 3,")


def test_settings_arrive_and_outlast_a_restart(code, tmp_path):
    code.configure(llc=disagreeing_llc(tmp_path), options=["-force-cpu=cortex-m7"])
    expect(code.status).to_contain_text("cortex-m7")
    code.status.get_by_text("cortex-m7").click()
    code.choose("cortex-m55")
    expect(code.status).to_contain_text("cortex-m55 (trying)")
    code.command("mirls: Restart Server")
    code.command("mirls: Try Another CPU…")
    expect(code.choices.first).to_contain_text("The file's own CPUcortex-m7")
    expect(code.status).to_contain_text("cortex-m55 (trying)")
    code.choose("The file's own CPU")
    expect(code.status).to_contain_text("cortex-m7")
    code.command("mirls: Cross-Check with llc")
    expect(code.page.locator('.monaco-editor[data-uri$="llc.diff"]')).to_contain_text("t2Bcc")
    code.configure()
    expect(code.page.locator('.monaco-editor[data-uri$="llc.diff"]')).to_contain_text("Out of date")
    expect(code.status).to_contain_text("cortex-m4")


def test_a_miscompile_is_a_diagnostic_with_its_path_and_heads_the_diff(bare, tmp_path):
    bare.configure(llc=require("llc-19"))
    bare.open(f"{tmp_path.name}.mir", TWO_EXITS.read_text())
    expect(bare.status).to_contain_text("thumbv7m")
    diff = bare.page.locator('.monaco-editor[data-uri$="llc.diff"]')

    def has_run_llc_19():
        # VS Code takes a while to notice the settings, and until then llc 22 answers.
        bare.command("Notifications: Clear All Notifications")
        bare.command("mirls: Cross-Check with llc")
        expect(bare.notifications).to_contain_text("two_exits: ")
        return "llc 19" in bare.notifications.inner_text()

    until(has_run_llc_19)
    expect(diff.locator(".view-lines")).to_contain_text(
        re.compile(r"^#\sYour.*t2Bcc,\sline\s11:.*---\smirls")
    )
    # Only lines in view have squiggles, and an open panel hides this one until then.
    bare.command("Go to Next Problem (Error, Warning, Info)")
    expect(bare.source.locator(".squiggly-error")).to_be_attached()
    problem = bare.source.locator(".marker-widget")
    expect(problem).to_contain_text("the input returns on line")
    expect(problem).to_contain_text(re.compile(r"\(11, \d+\): t2Bcc"))
    bare.keys.press("Escape")
    bare.keys.press("End")
    bare.keys.type(" ")
    expect(bare.source.locator(".squiggly-error")).not_to_be_attached()
    expect(diff).to_contain_text("Out of date")
    bare.configure()


def test_editing_llvm_ir(bare, tmp_path):
    require("opt-22"), require("llc-22")
    code, text = bare, (ROOT / "examples/clamp.ll").read_text()
    use, subtraction = (text[: text.index(part)].count("\n") + 1 for part in ("ret i32 %result", "%below ="))
    code.open(f"{tmp_path.name}.ll", text)
    expect(code.status).to_contain_text("LLVM IR")
    code.go(use, 13)
    # The outline shows that the server has started.
    expect(code.source.locator(".monaco-breadcrumbs")).to_contain_text("@clamp")
    code.command("Show or Focus Hover")
    expect(code.hover).to_contain_text("defined in %done")
    code.keys.press("Escape")
    code.command("Go to Definition")
    expect(code.status).to_contain_text(f"Ln {use - 1},")

    code.keys.press("Delete")
    expect(code.source.locator(".squiggly-error").first).to_be_attached()
    code.keys.press("Control+z")
    expect(code.source.locator(".squiggly-error")).to_have_count(0)

    code.go(subtraction - 4, 5)
    code.keys.press("F2")
    code.page.locator(".rename-input:visible").fill("above")
    code.keys.press("Enter")
    expect(code.line("CHECK: select")).to_contain_text("%above")

    code.command("mirls: Preview If-Conversion")
    expect(code.preview).to_contain_text(re.compile(r"select\si1\s%above"))
    code.go(subtraction, 30)
    code.keys.type("7")
    expect(code.preview).to_contain_text(re.compile(r"%limit,\s17"))
    code.command("mirls: Show Control-Flow Graph")
    expect(code.graph.locator(".node")).to_have_count(3)
    expect(code.graph.locator("#next")).to_be_hidden()
    code.command("mirls: Explain Branches in This File")
    expect(code.status).to_contain_text("llc 22")


def test_a_kept_br_names_its_limit_and_is_speculated(bare):
    bare.configure(llc=require("llc-22"))
    bare.open("scale.ll", SCALE.read_text())
    bare.go(KEPT_BR)
    bare.hover_shows("SimplifyCFG", "-two-entry-phi-node-folding-threshold", "Speculate this triangle anyway")
    bare.keys.press("Escape")
    bare.act("Speculate this triangle anyway")
    expect(bare.line("%result =")).to_contain_text(re.compile(r"select\si1"))
    expect(bare.source).not_to_contain_text(re.compile(r"br\si1"))
    bare.configure()


def test_saving_reopening_and_renaming_beside_a_preview(code, tmp_path):
    path = code.workspace / f"{tmp_path.name}.mir"
    code.go(TRIANGLE)
    code.command("mirls: Preview If-Conversion")
    expect(code.preview_tab).to_contain_text("clamp after")
    code.go(line_of("name: steer"), 1)
    expect(code.preview_tab).to_contain_text("steer after")
    expect(code.page.locator(".tab")).to_have_count(2)
    code.keys.type("# saved\n")
    code.keys.press("Control+s")
    until(lambda: "# saved" in path.read_text())

    code.status.get_by_text("cortex-m4").click()
    code.choose("cortex-m55")
    expect(code.status).to_contain_text("cortex-m55 (trying)")
    code.rename(path.name, "renamed.mir")
    code.go(TRIANGLE)
    expect(code.status).to_contain_text("cortex-m55 (trying)")
    code.open(path.name, STEER.read_text())
    expect(code.status).to_contain_text("· cortex-m4")
    code.go(TRIANGLE)
    expect(code.preview).to_contain_text("$r0, 0, 12")

    # Opened again, it has the same version number, and its function the same place.
    code.command("View: Close Editor")
    expect(code.page.locator(".tab", has_text=path.name)).to_have_count(0)
    code.open(path.name, STEER.read_text().replace("killed $r0, 0, 14", "killed $r0, 44, 14", 1))
    expect(code.status).to_contain_text("· cortex-m4")
    expect(code.preview).to_contain_text("$r0, 44, 12")


def test_a_header_that_changes_on_disk_and_a_renamed_source(bare):
    path = project(bare.workspace / "watched")
    header = bare.workspace / "watched/include/keys.h"
    bare.configure(clang=require("clang-22"))
    bare.open(path, SOURCE)
    bare.go(BRANCH + 1, 12)
    bare.command("mirls: Show the Condition's Timeline")
    deciding = bare.page.get_by_role("treeitem").filter(has_text="decided here").first
    expect(deciding).to_contain_text("x86-cmov-conversion")
    deciding.click()
    expect(bare.preview).to_contain_text("JCC_1")
    deciding.get_by_role("button", name="Open the MIR Before This Pass").click()
    expect(bare.status).to_contain_text("x86-64")

    right = header.read_text()
    header.write_text("typedef int other_word;\n")
    expect(bare.status).to_contain_text("out of date: keys.h has changed")
    expect(bare.page.locator(".part.panel")).to_contain_text("Out of date: keys.h has changed")
    bare.keys.press("Control+1")
    bare.go(1, 1)
    expect(bare.source.locator(".squiggly-info")).to_be_attached()
    bare.keys.press("F8")
    expect(bare.status).to_contain_text(f"Ln {SOURCE[: SOURCE.index('word pick')].count(chr(10)) + 1},")
    bare.keys.press("Escape")
    header.write_text(right)
    expect(bare.source.locator(".squiggly-info")).to_have_count(0)
    expect(bare.line("a > b")).to_contain_text("cmov")

    bare.open("before.c", C_SOURCE)
    bare.command("mirls: Explain Branches in This File")
    expect(bare.status).to_contain_text("clang 22")
    bare.rename("before.c", "after.c")
    bare.go(1)
    expect(bare.source.locator('.monaco-editor[data-uri$="/after.c"]')).to_contain_text("branch")
    bare.open("before.c", C_SOURCE)
    expect(bare.status).not_to_contain_text("clang 22")
    bare.configure()
