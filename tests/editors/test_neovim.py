"""The plugin in a real Neovim, with the real server."""

import shutil
import subprocess

import pytest

from tests.editors.common import (
    C_FLAGS,
    C_SOURCE,
    CALLS,
    CLANG_DUMP,
    DUMP,
    LONG,
    STEER,
    TWICE,
    TWO_EXITS,
    TWO_FUNCTIONS,
    disagreeing_llc,
    environment,
    line_of,
    path_without_mirls,
    script,
)
from tests.editors.neovim import PLUGIN, VERSIONS, neovim
from tests.server.features.test_regions import thumb
from tests.support.tools import require

PREVIEW = "mirls://preview"
TRIANGLE, DIAMOND, STORE = line_of("t2Bcc"), line_of("t2Bcc", "name: steer"), line_of("t2STRi12")


@pytest.fixture(params=VERSIONS)
def bare(request, tmp_path):
    with neovim(tmp_path, request.param) as nvim:
        yield nvim
        assert nvim.lua("vim.v.errmsg") == ""


@pytest.fixture
def nvim(bare, tmp_path):
    bare.open(shutil.copy(STEER, tmp_path))
    return bare


def test_file_type_goes_by_content(bare, tmp_path):
    files = {
        "test.mir": (STEER.read_text(), "mir"),
        "module.mir": ("--- |\n  declare void @f()\n...\n", "mir"),
        "new.mir": ("", "mir"),
        "rust.mir": ("// MIR for `main` after built\n\nfn main() -> () {\n}\n", ""),
        "dump.txt": (DUMP, "mir"),
        "whole.log": ("*** IR Dump After Expand Atomic instructions (atomic-expand) ***\n", "mir"),
        "clang.txt": (CLANG_DUMP, "mir"),
        "changed.txt": ("*** IR Dump At Start ***\n", "mir"),
        "notes.txt": ("Read the IR Dump After lunch\n", "text"),
    }
    for name, (text, expected) in files.items():
        (tmp_path / name).write_text(text)
        bare.command(f"edit {name}")
        assert bare.lua("vim.bo.filetype") == expected, name


def test_reading_a_rejection_and_predicating_a_triangle(nvim):
    nvim.go(DIAMOND)
    nvim.keys("K")
    nvim.sees("Diamond kept")
    nvim.sees("cortex-m55")

    nvim.go(TRIANGLE)
    nvim.act("Predicate this triangle")
    nvim.until(lambda: "t2STRi12 killed $r1, killed $r0, 0, 12 /* CC::gt */" in nvim.text())
    assert nvim.text().count("t2Bcc") == 2


def test_the_preview_follows_edits_and_the_cursor(nvim):
    nvim.go(STORE)
    nvim.command("Mirls preview")
    nvim.sees("clamp after if-converter")
    assert "$r0, 0, 12 /* CC::gt */" in nvim.text(PREVIEW)
    nvim.sees("-   t2Bcc %bb.2, 13")

    nvim.keys(":s/r0, 0,/r0, 44,/<CR>")
    nvim.until(lambda: "$r0, 44, 12 /* CC::gt */" in nvim.text(PREVIEW))
    nvim.keys("A ((<Esc>")
    nvim.sees("Out of date: ")
    assert "$r0, 44, 12" in nvim.text(PREVIEW)

    nvim.go(DIAMOND)
    nvim.sees("steer after if-converter: no change")
    nvim.command("Mirls cpu cortex-m55")
    nvim.until(lambda: "t2Bcc" not in nvim.text(PREVIEW))
    nvim.command("Mirls cpu default")
    nvim.until(lambda: "t2Bcc" in nvim.text(PREVIEW))

    nvim.keys("<C-w>lq")
    nvim.until(lambda: len(nvim.rpc.windows) == 1)


def test_the_code_lens_opens_the_live_preview(nvim):
    nvim.rpc.exec_lua("""
        local client = vim.lsp.get_clients()[1]
        local params = { textDocument = vim.lsp.util.make_text_document_params() }
        client:exec_cmd(client:request_sync('textDocument/codeLens', params, 90000).result[2].command)""")
    nvim.sees("steer after if-converter")
    nvim.go(TRIANGLE)
    nvim.command("Mirls final")
    nvim.until(lambda: "t2IT" in nvim.text(PREVIEW))
    assert len(nvim.rpc.windows) == 2


def test_inline_code_is_virtual_and_goes_where_it_would_stand(nvim):
    nvim.command("Mirls inline")
    nvim.sees("CC::gt")
    nvim.command("set signcolumn=no")
    signs = "".join(row[0] for row in nvim.screen().splitlines()[line_of("bb.0:") : line_of("tBX_RET") + 1])
    assert signs == "-    ---------+  "
    assert nvim.text() == STEER.read_text().rstrip()
    nvim.command("Mirls inline")
    assert "CC::gt" not in nvim.screen()


def test_stepping(nvim, tmp_path):
    nvim.open(shutil.copy(TWICE, tmp_path))
    nvim.command("Mirls steps")
    nvim.sees("Step 1 of 3")
    assert nvim.text(PREVIEW).count("t2Bcc") == 1
    nvim.keys("<C-w>l]s")
    nvim.sees("Step 2 of 3")
    assert nvim.text(PREVIEW).count("t2Bcc") == 0
    nvim.command("Mirls previous")
    nvim.sees("Step 1 of 3")


def test_a_step_shows_its_branch_and_none_is_taken_while_out_of_date(bare, tmp_path):
    (tmp_path / "long.mir").write_text(LONG)
    bare.open("long.mir")
    bare.command("Mirls steps")
    bare.sees("Step 1 of 3")
    bare.until(lambda: "t2Bcc %bb.4" in bare.rpc.current.line)
    bare.sees("unchanged lines")
    bare.keys("A ((<Esc>")
    bare.sees("Out of date")
    bare.command("Mirls next")
    assert "Out of date" in bare.screen()
    bare.keys("u")
    bare.sees("Step 1 of 3")
    bare.command("Mirls next")
    bare.sees("Step 2 of 3")
    assert "t2Bcc %bb.2" in bare.rpc.current.line


def test_views_open_at_the_cursor_and_follow_it(bare, tmp_path):
    (tmp_path / "long.mir").write_text(LONG)
    bare.open("long.mir")
    stores = [number for number, line in enumerate(LONG.splitlines(), 1) if "t2STRi12" in line]

    def row_in(view):
        number = bare.rpc.funcs.line(".", bare.rpc.funcs.bufwinid(view))
        return bare.text(view).splitlines()[number - 1 : number] or [""]

    bare.go(stores[1])
    bare.command("Mirls preview")
    bare.command("Mirls graph")
    bare.until(lambda: "$r0, 4, 12" in row_in(PREVIEW)[0] and "bb.3" in row_in("mirls://graph")[0])
    bare.go(stores[0])
    bare.until(lambda: "$r0, 0, 12" in row_in(PREVIEW)[0] and "bb.1" in row_in("mirls://graph")[0])


def test_a_preview_warns_of_a_verifier_error(nvim):
    nvim.keys(f":{STORE}s/killed $r1/$r7/<CR>")
    nvim.command("Mirls preview")
    nvim.sees("Warning: ")


def test_enter_after_a_label_only_starts_a_line(nvim):
    nvim.rpc.exec_lua("""
        vim.o.completeopt = 'menuone,noinsert'
        vim.lsp.completion.enable(true, vim.lsp.get_clients()[1].id, 0, { autotrigger = true })""")
    nvim.keys(f"{STORE}Go<C-u>  bb.9:")
    nvim.until(lambda: nvim.rpc.current.line == "  bb.9:")
    here = "vim.lsp.util.make_position_params(0, 'utf-8')"
    asked = f"vim.lsp.buf_request_sync(0, 'textDocument/completion', {here}, 90000)"
    assert not (nvim.lua(f"select(2, next({asked})).result") or {}).get("items")
    nvim.keys("<CR>x<Esc>")
    nvim.until(lambda: "\n  bb.9:\n" in nvim.text())


def test_another_cpu_renews_the_diagnostics_and_outlasts_a_restart(nvim):
    def sees_diamond(code):
        found = (
            f"vim.tbl_map(function(d) return d.code end, vim.diagnostic.get(0, {{ lnum = {DIAMOND - 1} }}))"
        )
        nvim.until(lambda: nvim.lua(found) == [code])

    sees_diamond("unprofitable")
    nvim.command("Mirls cpu cortex-m4")
    nvim.is_told("on the file's own CPU")
    nvim.command("Mirls cpu cortex-m55")
    sees_diamond("convertible")
    nvim.lua("vim.lsp.get_clients()[1]:stop()")
    nvim.until(lambda: not nvim.lua("#vim.lsp.get_clients() + #vim.diagnostic.get(0)"))
    nvim.command("edit")
    sees_diamond("convertible")


def test_making_a_test_and_refreshing_its_checks(nvim):
    nvim.go(TRIANGLE)
    nvim.act("Make a test of this branch")
    nvim.until(lambda: "; CHECK" in nvim.text() and nvim.lua("#vim.lsp.get_clients({ bufnr = 0 })"))
    assert nvim.rpc.funcs.bufname().endswith("steer-test1.mir") and "name: steer" not in nvim.text()
    whole = nvim.text()
    nvim.command("global/CHECK-NEXT/delete")
    nvim.go(1)
    nvim.act("Refresh the CHECK lines")
    nvim.until(lambda: nvim.text() == whole)


def test_predicating_a_region(bare, tmp_path):
    (tmp_path / "nested.mir").write_text(thumb())
    bare.open("nested.mir")
    bare.command("Mirls graph")
    bare.sees("to bb.3")
    bare.go(10)
    bare.act("Predicate this region")
    bare.until(lambda: "t2Bcc" not in bare.text())


def test_call_hierarchy(bare, tmp_path):
    (tmp_path / "calls.mir").write_text(CALLS)
    bare.open("calls.mir")
    bare.keys("7G$:lua vim.lsp.buf.incoming_calls()<CR>")
    assert [(item["text"], item["lnum"]) for item in bare.until(bare.rpc.funcs.getqflist)] == [("trunk", 16)]


def test_the_next_kept_branch(nvim):
    nvim.go(DIAMOND - 3)
    nvim.command("Mirls graph")
    nvim.sees("■ folded away")
    nvim.keys("<C-w>l]k")
    nvim.until(lambda: nvim.rpc.funcs.line(".") == DIAMOND and nvim.lua("vim.bo.filetype") == "mir")


def test_the_graph_shows_edges_and_blockers_and_jumps(nvim):
    nvim.go(line_of("name: publish"))
    nvim.command("Mirls graph")
    nvim.sees("blocker: INLINEASM")
    rows = nvim.text("mirls://graph").splitlines()
    assert [row.rstrip() for row in rows if "bb." in row and ":" not in row] == [
        "      bb.0",
        "  ╭──── to bb.1, 50%",
        "╭─┼──── to bb.2, 50%",
        "│ ╰─▶ bb.1",
        "├────── to bb.2",
        "╰───▶ bb.2",
    ]
    nvim.keys("<C-w>l/blocker: INLINEASM<CR><CR>")
    nvim.until(lambda: nvim.rpc.funcs.line(".") == line_of("bb.1:", "name: publish"))


def test_near_misses_fill_the_quickfix_list(nvim):
    nvim.command("Mirls near-misses")
    items = nvim.until(nvim.rpc.funcs.getqflist)
    assert [item["lnum"] for item in items] == [DIAMOND, line_of("t2Bcc", "name: publish")]
    assert "cortex-m55" in items[0]["text"]


def test_completion_and_mistakes(nvim):
    assert nvim.rpc.funcs.getcompletion("Mirls pre", "cmdline") == ["preview", "previous"]
    nvim.until(lambda: "cortex-m55" in nvim.rpc.funcs.getcompletion("Mirls cpu cortex-m", "cmdline"))
    nvim.command("Mirls cpu z80")
    nvim.is_told("has no CPU 'z80'")
    nvim.command("Mirls preview no-such-pass")
    nvim.until(lambda: "no-such-pass" in nvim.text(PREVIEW))
    nvim.command("Mirls frobnicate")
    nvim.is_told("no command 'frobnicate'")
    nvim.command("enew | Mirls graph")
    nvim.is_told("not a MIR file")


def test_comments_suit_their_place(nvim):
    nvim.keys(f"{STORE}Ggcc{line_of('isSSA')}Ggcc")
    nvim.until(lambda: "\n    ; t2STRi12" in nvim.text() and "\n# isSSA" in nvim.text())


def test_highlighting_before_and_after_the_parser_is_built(nvim):
    require("cc")

    def at(line, column):
        return nvim.lua(f"vim.inspect_pos(0, {line - 1}, {column})")

    nvim.until(lambda: at(STORE, 4)["semantic_tokens"])
    assert [item["hl_group"] for item in at(STORE, 4)["syntax"]] == ["mirOpcode"]
    nvim.command("Mirls build-parser")
    nvim.is_told("built ")
    nvim.lua("vim.treesitter.get_parser():parse() and nil")
    expected = {(1, 3): "keyword.directive", (3, 3): "comment", (STORE, 4): "keyword"}
    expected |= {(STORE, 13): "keyword.modifier", (STORE, 21): "variable.builtin", (TRIANGLE, 11): "label"}
    assert {place: at(*place)["treesitter"][-1]["capture"] for place in expected} == expected


def test_a_dump_against_the_previous_one(bare, tmp_path):
    (tmp_path / "dump.txt").write_text(DUMP)
    bare.open("dump.txt")
    bare.go(14)
    bare.command("Mirls dump-diff")
    bare.until(lambda: "t2MVNi" in bare.text(PREVIEW))
    bare.sees("- $r0 = t2MOVi")


def test_from_c_to_assembly_with_the_users_llvm(bare, tmp_path):
    bare.configure(llc=require("llc-22"), clang=require("clang-22"))
    (tmp_path / "clamp.c").write_text(C_SOURCE)
    bare.command(f"edit clamp.c | Mirls compile {C_FLAGS}")
    bare.until(lambda: "t2Bcc" in bare.text() and bare.lua("#vim.lsp.get_clients({ bufnr = 0 })"))
    assert bare.lua("#vim.lsp.get_clients()") == 1
    bare.command("Mirls verify")
    bare.is_told("onfirmed by llc 22")
    bare.command("Mirls llc if-converter")
    bare.until(lambda: "CC::gt" in bare.text(PREVIEW))
    bare.command("Mirls assembly")
    bare.until(lambda: "strgt" in bare.text("mirls://assembly"))
    bare.command("Mirls close")
    assert len(bare.rpc.windows) == 2


def test_compiled_mir_follows_the_source_and_is_reused(bare, tmp_path):
    bare.configure(llc=require("llc-22"), clang=require("clang-22"))
    (tmp_path / "two.c").write_text(TWO_FUNCTIONS)

    def mir_line():
        window = bare.rpc.funcs.bufwinid("two.c.mir")
        return window > 0 and bare.text("two.c.mir").splitlines()[bare.rpc.funcs.line(".", window) - 1]

    bare.command(f"edit +5 two.c | Mirls compile {C_FLAGS}")
    bare.until(lambda: "CC::ne" in (mir_line() or ""))
    bare.keys("$<C-]>")
    bare.until(lambda: bare.rpc.funcs.bufname().endswith("two.c") and bare.rpc.funcs.line(".") == 5)
    bare.keys("<C-o><C-w>h2G")
    bare.until(lambda: "CC::le" in (mir_line() or ""))
    bare.keys(":s/>/<lt>/<CR>")
    bare.sees("Out of date: two.c has changed")
    bare.command(f"write | Mirls compile {C_FLAGS}")
    bare.until(lambda: "Out of date" not in bare.screen() and "CC::ge" in (mir_line() or ""))
    assert len(bare.rpc.windows) == 2


def test_a_server_that_exits_at_once_is_not_healthy(bare, tmp_path):
    server = script(tmp_path / "server", "echo 'No module named mirls' >&2")
    bare.lua(f"vim.lsp.config('mirls', {{ cmd = {{ '{server}', 'serve' }} }})")
    bare.command(f"edit {STEER}")
    bare.is_told("exited with status 0 before it answered")
    bare.command("checkhealth mirls")
    bare.until(lambda: "and no answer. No module named mirls" in bare.text())


def test_an_llc_that_disagrees_shows_its_diff(bare, tmp_path):
    bare.configure(llc=disagreeing_llc(tmp_path))
    bare.open(STEER)
    bare.command("Mirls verify")
    bare.until(lambda: "+  t2Bcc" in bare.text("mirls://verify"))


def test_a_miscompile_is_a_diagnostic_with_its_path_and_heads_the_diff(bare, tmp_path):
    bare.configure(llc=require("llc-19"))
    bare.open(shutil.copy(TWO_EXITS, tmp_path))
    source, lines = bare.rpc.current.buffer.number, TWO_EXITS.read_text().splitlines()

    def miscompiles():
        return [d for d in bare.lua(f"vim.diagnostic.get({source})") if d["code"] == "miscompile"]

    bare.command("Mirls verify")
    (shown,) = bare.until(miscompiles)
    steps = shown["user_data"]["lsp"]["relatedInformation"]
    path = [lines[step["location"]["range"]["start"]["line"]].split()[0] for step in steps]
    assert "tBX_RET" in lines[shown["lnum"]] and (path[0], path.count("t2Bcc")) == ("bb.0:", 3)
    bare.until(lambda: "--- mirls" in bare.text("mirls://verify"))
    head = bare.text("mirls://verify").partition("--- mirls")[0]
    assert head.startswith("# Your llc's result is wrong") and "t2Bcc, line 11: " in head
    bare.go(shown["lnum"] + 1)
    bare.keys("<C-w>d")
    bare.sees("For example: $r")
    bare.keys("A <Esc>")
    bare.until(lambda: not miscompiles())


def test_closing_a_view_stops_its_llc(bare, tmp_path):
    pid = tmp_path / "pid"
    hang = f'[ "$1" = --version ] && exec {require("llc-22")} --version; echo $$ > {pid}; exec sleep 300'
    bare.configure(llc=script(tmp_path / "llc", hang), llcTimeout=300)
    bare.open(STEER)
    bare.command("Mirls assembly")
    number = bare.until(lambda: pid.exists() and pid.read_text().strip())

    def is_running():
        return subprocess.run(["sh", "-c", f"kill -0 {number}"], capture_output=True).returncode == 0

    assert is_running()
    bare.command("Mirls close")
    bare.until(lambda: not is_running())


def test_health_and_a_missing_server(bare):
    bare.command("checkhealth mirls")
    bare.until(lambda: "OK mirls " in bare.text())
    bare.lua("vim.lsp.config('mirls', { cmd = { 'no-such-mirls', 'serve' } })")
    bare.command(f"tabedit {STEER}")
    bare.is_told("Correct `cmd`")
    bare.command("checkhealth mirls")
    bare.until(lambda: 'ERROR "no-such-mirls" was not found' in bare.text())


@pytest.mark.parametrize("version", VERSIONS)
def test_the_advised_command_installs_where_the_plugin_looks(tmp_path, version):
    # A name to quote, but with no apostrophe: under `sh`, Neovim loads no plugin from such a folder.
    checkout = tmp_path / "mirls (R&D)"
    plugin = shutil.copytree(PLUGIN, checkout / "editors" / "nvim")
    (checkout / "ir/syntax/grammar").mkdir(parents=True)
    path = path_without_mirls(tmp_path)
    with neovim(tmp_path, version, plugin, PATH=path) as nvim:
        nvim.command(f"edit {STEER}")
        nvim.is_told("restart Neovim")
        command = nvim.lua("messages")[0].splitlines()[-1]
        nvim.command("checkhealth mirls")
        nvim.until(lambda: command in nvim.text())

    # A real venv and pip would take half a minute.
    real = shutil.which("mirls", path=environment(tmp_path)["PATH"])
    pip = script(tmp_path / "pip", f'test -d "$2/ir" && ln -s {real} "${{0%pip}}mirls"')
    script(tmp_path / "python" / "python3", f'mkdir -p "$4/bin" && cp {pip} "$4/bin"')
    subprocess.run(["sh", "-c", command], env={"PATH": path}, check=True)
    with neovim(tmp_path, version, plugin, PATH=path) as nvim:
        nvim.open(STEER)


def test_help_has_current_tags_and_every_command(bare, tmp_path):
    bare.command("noautocmd help mirls")
    for name in bare.rpc.funcs.getcompletion("Mirls ", "cmdline"):
        assert f"\n:Mirls {name}" in bare.text()
    copy = shutil.copytree(PLUGIN / "doc", tmp_path / "doc")
    bare.command(f"helptags {copy}")
    assert (copy / "tags").read_text() == (PLUGIN / "doc" / "tags").read_text()
