"""A CMake project's C file in a real Neovim."""

import subprocess

import pytest

from tests.editors.neovim import VERSIONS, neovim
from tests.support.mir import EXAMPLE, line_of
from tests.support.project import BRANCH, GUARDED, SELECT, WatchedClang, cmake_project, leaking_project

HINTS = """vim.tbl_map(
  function(found) return { found.inlay_hint.position.line, found.inlay_hint.label } end,
  vim.lsp.inlay_hint.get({ bufnr = 0 }))"""
MARKS = """vim.api.nvim_buf_get_extmarks(
  vim.fn.bufnr('mirls://assembly'), vim.api.nvim_create_namespace('mirls.here'), 0, -1, {})"""
CPU = """(function()
  local cpu
  require('mirls.client').ask(0, 'target', nil, function(target) cpu = target and target.cpu or '' end)
  vim.wait(60000, function() return cpu ~= nil end)
  return cpu
end)()"""
# It stands for clangd.
NEIGHBOUR = """
vim.lsp.start({ name = 'neighbour', cmd = function()
  local answers = {
    initialize = { capabilities = { hoverProvider = true, definitionProvider = true } },
    ['textDocument/hover'] = { contents = 'the neighbour speaks' },
  }
  return {
    request = function(method, _, done) done(nil, answers[method]); return true, 1 end,
    notify = function() return true end,
    is_closing = function() return false end,
    terminate = function() end,
  }
end })
"""


@pytest.fixture(params=VERSIONS)
def nvim(request, tmp_path):
    with neovim(tmp_path, request.param) as nvim:
        nvim.path, nvim.clang = cmake_project(tmp_path / "keys"), WatchedClang(tmp_path)
        nvim.configure(clang=str(nvim.clang.path))
        nvim.lua("vim.lsp.inlay_hint.enable(true)")
        yield nvim
        assert nvim.lua("vim.v.errmsg") == ""


def test_hover_timeline_mir_and_back_and_a_remedy(nvim):
    nvim.path.write_text(GUARDED)
    nvim.command(f"edit {nvim.path}")
    nvim.rpc.exec_lua(NEIGHBOUR)
    assert nvim.lua("#vim.lsp.get_clients({ name = 'mirls-source', _uninitialized = true })") == 0
    nvim.command("Mirls on")
    nvim.is_told("clang 22")
    nvim.until(lambda: dict(nvim.lua(HINTS)) == {SELECT: "cmov", BRANCH: "branch"})
    for method in ("definition", "completion", "documentSymbol", "rename", "semanticTokens/full"):
        assert not nvim.lua(
            f"#vim.lsp.get_clients({{ name = 'mirls-source', method = 'textDocument/{method}' }})"
        )

    nvim.go(BRANCH + 1)
    nvim.keys("wK")
    nvim.sees("made by")
    nvim.sees("the neighbour speaks")

    nvim.keys("l:Mirls assembly<CR>")
    nvim.sees("pick, by clang 22")
    rows = [row for _, row, _ in nvim.until(lambda: nvim.lua(MARKS))]
    assert any(nvim.text("mirls://assembly").splitlines()[row].strip().startswith("j") for row in rows)
    nvim.command("Mirls close")

    nvim.command("Mirls timeline")
    nvim.until(lambda: "● x86-cmov-conversion" in nvim.rpc.current.line)
    nvim.keys("<CR>")
    nvim.sees("x86-cmov-conversion: branch")
    assert "JCC_1" in nvim.text("mirls://preview")
    nvim.keys("m")
    nvim.until(lambda: "CMOV" in nvim.rpc.current.line and nvim.lua("#vim.lsp.get_clients({ bufnr = 0 })"))
    nvim.rpc.funcs.search("debug-location")
    nvim.keys("<C-]>")
    nvim.until(lambda: nvim.rpc.current.buffer.name == str(nvim.path))
    assert nvim.rpc.funcs.line(".") == BRANCH + 1

    nvim.until(
        lambda: nvim.lua("vim.tbl_map(function(d) return d.lnum end, vim.diagnostic.get(0))") == [BRANCH]
    )
    nvim.act("Make it branchless: __builtin_unpredictable")
    nvim.until(lambda: "unpredictable" in nvim.text())
    nvim.command("write")
    nvim.until(
        lambda: (hints := dict(nvim.lua(HINTS))).get(SELECT) == "cmov" and "branch" not in hints.values()
    )
    nvim.until(lambda: not nvim.lua("vim.diagnostic.get(0)"))

    nvim.command("Mirls off")
    nvim.until(lambda: not nvim.lua(HINTS))


def test_a_leak_is_a_diagnostic_with_its_path(nvim, tmp_path):
    nvim.command(f"edit {leaking_project(tmp_path / 'leak')}")
    nvim.command("Mirls on")
    (found,) = nvim.until(lambda: nvim.lua("vim.diagnostic.get(0)"))
    assert (found["lnum"], found["code"], found["severity"]) == (5, "secret-branch", 1)
    places = [step["location"] for step in found["user_data"]["lsp"]["relatedInformation"]]
    steps = [(at["uri"].rpartition("/")[2], at["range"]["start"]["line"] + 1) for at in places]
    assert steps[:4] == [("keys.c", 3), ("keys.c", 5), ("keys.c", 6), ("signal.h", 3)]


def test_going_to_the_costliest_branch(nvim):
    nvim.command(f"edit {nvim.path}")
    nvim.go(1)
    nvim.command("Mirls costliest")
    nvim.until(lambda: nvim.rpc.funcs.line(".") == BRANCH + 1)


def test_a_timeline_in_a_file_of_dumps(nvim, tmp_path):
    flags = "-O2 -S -o - -DCOUNT=4 -Ikeys/include --target=x86_64-linux-gnu -mllvm -print-changed=quiet"
    run = subprocess.run(
        [nvim.clang.path, *flags.split(), nvim.path], cwd=tmp_path, capture_output=True, text=True
    )
    (tmp_path / "dumps.txt").write_text(run.stderr)
    nvim.open("dumps.txt")
    nvim.go(line_of(run.stderr, "CMOV64rm") + 1)
    nvim.keys("K")
    nvim.sees("Through the dumps")
    nvim.keys("l:Mirls timeline<CR>")
    nvim.until(lambda: "● x86-cmov-conversion" in nvim.rpc.current.line)
    nvim.keys("m")
    nvim.until(lambda: "CMOV64rm" in nvim.rpc.current.line)


def test_a_workspace_that_the_configuration_names(nvim, tmp_path):
    (tmp_path / "other.c").write_text("int f(int a) { return a ? 2 : 9; }\n")
    nvim.rpc.vars["mirls_workspaces"] = [str(tmp_path / "keys")]
    nvim.command("edit other.c")
    assert nvim.lua("#vim.lsp.get_clients({ _uninitialized = true })") == 0
    nvim.command(f"edit {nvim.path}")
    nvim.until(lambda: dict(nvim.lua(HINTS)).get(SELECT) == "cmov")
    nvim.command("Mirls off workspace")
    assert nvim.lua("#vim.lsp.get_clients({ bufnr = 0 })") == 0


def test_files_that_change_on_disk_are_renamed_or_are_closed(nvim, tmp_path):
    def errors():
        return nvim.lua("vim.tbl_map(function(d) return d.lnum end, vim.diagnostic.get())")

    header, source = tmp_path / "keys/include/keys.h", nvim.path.read_text()
    nvim.command(f"edit {nvim.path}")
    nvim.go(BRANCH + 1)
    nvim.command("Mirls timeline")
    nvim.until(lambda: "● x86-cmov-conversion" in nvim.rpc.current.line)
    nvim.keys("m")
    nvim.until(lambda: "CMOV" in nvim.rpc.current.line)
    right = header.read_text()
    header.write_text("typedef int other_word;\n")
    nvim.until(lambda: nvim.screen().count("Out of date: keys.h has changed") == 2)
    nvim.command("bwipeout! | Mirls close")
    nvim.until(lambda: errors() == [line_of(source, "word pick")])
    header.write_text(right)
    nvim.until(lambda: not errors())

    nvim.command("edit before.c")
    nvim.rpc.current.buffer[:] = ["int f(int a, int b) { return a > b ? a + 3 : b; }"]
    nvim.command("write | Mirls on")
    nvim.until(lambda: nvim.lua("vim.b.mirls_status"))
    nvim.command("unlet b:mirls_status | saveas after.c")
    nvim.until(lambda: "clang 22" in (nvim.lua("vim.b.mirls_status") or ""))
    nvim.command("bdelete | edit before.c")
    assert nvim.lua("#vim.lsp.get_clients({ bufnr = 0 })") == 0
    nvim.command("edit after.c")
    nvim.until(lambda: nvim.lua("#vim.lsp.get_clients({ bufnr = 0 })"))

    (tmp_path / "a.mir").write_text(EXAMPLE)
    nvim.command("only")
    nvim.open("a.mir")
    nvim.go(line_of(EXAMPLE, "t2Bcc", 1) + 1)
    nvim.command("Mirls preview")
    nvim.sees("no change")
    nvim.command("Mirls cpu cortex-m55")
    nvim.until(lambda: "no change" not in nvim.screen())
    for command in ("saveas b.mir", "edit!"):
        nvim.command(command)
        nvim.until(lambda: nvim.lua(CPU) == "cortex-m55")
    nvim.command("bdelete")
    nvim.sees("Out of date: the file was closed")
    (tmp_path / "b.mir").write_text(EXAMPLE.replace("killed $r0, 0, 14", "killed $r0, 44, 14", 1))
    nvim.command("vsplit b.mir")
    nvim.go(line_of(EXAMPLE, "t2Bcc") + 1)
    nvim.until(lambda: "$r0, 44, 12" in nvim.text("mirls://preview"))
