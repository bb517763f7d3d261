"""LLVM IR in a real Neovim, with the real server."""

import shutil

import pytest

from tests.editors.common import ROOT
from tests.editors.neovim import VERSIONS, neovim
from tests.support.tools import require

CLAMP = ROOT / "examples/clamp.ll"
LINES = CLAMP.read_text().split("\n")
PREVIEW = "mirls://preview"
# A server for LLVM IR that runs inside Neovim, and answers nothing but `initialize`.
OTHER_SERVER = """vim.lsp.start({ name = 'other', cmd = function(dispatchers)
  return {
    request = function(method, _, answer)
      answer(nil, method == 'initialize' and { capabilities = { definitionProvider = true } } or nil)
      return true, 1
    end,
    notify = function() return true end,
    is_closing = function() return false end,
    terminate = function() dispatchers.on_exit(0, 0) end,
  }
end })"""


def line_of(text):
    return next(number for number, line in enumerate(LINES, 1) if text in line and line[0] != ";")


@pytest.fixture(params=VERSIONS)
def nvim(request, tmp_path):
    with neovim(tmp_path, request.param) as nvim:
        nvim.open(shutil.copy(CLAMP, tmp_path))
        yield nvim
        assert nvim.lua("vim.v.errmsg") == ""


def errors(nvim):
    return [(d["lnum"] + 1, d["code"]) for d in nvim.lua("vim.diagnostic.get(0)")]


def test_editing(nvim, tmp_path):
    use = line_of("ret i32 %result")
    assert nvim.rpc.eval(f"synIDattr(synID({use}, 3, 0), 'name')") == "llvmOpcode"
    nvim.go(use)
    nvim.keys("$K")
    nvim.sees(f"Used on line {use}")
    nvim.keys("<C-]>")
    nvim.until(lambda: nvim.rpc.funcs.line(".") == line_of("%result = "))

    nvim.go(use)
    nvim.keys("f%C%bel<C-x><C-o>")
    nvim.until(lambda: nvim.rpc.current.line == "  ret i32 %below")
    nvim.keys("<Esc>")
    nvim.until(lambda: errors(nvim) == [(use, "dominance")])
    nvim.keys("u")
    nvim.until(lambda: errors(nvim) == [])

    nvim.go(line_of("%over = "))
    nvim.command("lua vim.lsp.buf.rename('above')")
    nvim.until(lambda: nvim.text().count("%above") == 4 and "%over" not in nvim.text())
    nvim.command("Mirls graph")
    nvim.sees("to then, true")

    (bare := tmp_path / "bare.ll").write_text("define void @f() {\n  %1 = add i8 1, 2\n  ret void\n}\n")
    nvim.command(f"edit! {bare}")
    assert nvim.lua("vim.bo.filetype") == "llvm"


def test_the_preview_follows_edits_and_the_cursor(nvim):
    require("opt-22"), require("llc-22")
    nvim.go(line_of("%below = "))
    nvim.command("Mirls preview")
    nvim.sees("clamp after simplifycfg")
    nvim.keys("$r7")
    nvim.until(lambda: "sub i32 %limit, 7" in nvim.text(PREVIEW) and "select" in nvim.text(PREVIEW))
    nvim.go(line_of("%sum = "))
    nvim.sees("twice after simplifycfg")
    nvim.command("Mirls preview inline instcombine")
    nvim.sees("twice after inline,instcombine")
    nvim.command("Mirls close")
    nvim.command("Mirls assembly")
    nvim.sees("retq")


def test_another_server_keeps_the_editing(nvim):
    nvim.go(line_of("ret i32 %result"))
    nvim.keys("$x")
    nvim.until(lambda: errors(nvim))
    other = nvim.lua(OTHER_SERVER)
    nvim.until(lambda: not errors(nvim))
    nvim.command(f"lua vim.lsp.buf_detach_client(0, {other})")
    nvim.until(lambda: errors(nvim))


def test_speculating(nvim):
    require("opt-22")
    nvim.go(line_of("br i1 %over"))
    nvim.keys("^K")
    nvim.sees("SimplifyCFG")
    nvim.act("Speculate this triangle")
    nvim.until(lambda: "%result = select i1 %over" in nvim.text() and "then:" not in nvim.text())
