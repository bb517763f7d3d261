"""Takes the manual's pictures from the real editors: `python -m tests.measure.screenshots [NAME...]`.

The window is 1280 by 720, and each hover has VS Code's own size. A picture fails if its hover's cause or
first remedy is out of sight.
"""

import re
import shlex
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.editors.common import KEPT_BR, ROOT, SCALE, STEER, find_program, line_of
from tests.editors.neovim import PLUGIN
from tests.editors.vscode import package, vscode
from tests.support.project import BRANCH, cmake_project

IMAGES = ROOT / "docs" / "images"
DIAMOND = line_of("t2Bcc", "name: steer")
SETTINGS = {
    "breadcrumbs.enabled": False,
    "editor.fontSize": 13,
    "editor.hover.hidingDelay": 60_000,
    "editor.stickyScroll.enabled": False,
    "workbench.activityBar.location": "hidden",
    "terminal.integrated.enableKittyKeyboardProtocol": False,
    "terminal.integrated.fontSize": 13,
    "terminal.integrated.minimumContrastRatio": 1,
    "terminal.integrated.shellIntegration.enabled": False,
    "terminal.integrated.gpuAcceleration": "off",
    "terminal.integrated.lineHeight": 1.1,
}


def _shoot(code, path):
    code.page.screenshot(path=path, animations="disabled")
    assert code.hover.count(), "the hover closed too early"


def _drag(page, handle, right, down):
    box = handle.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + right, y + down, steps=4)
    page.mouse.up()


def _widen_source(code, pixels):
    _drag(code.page, code.page.locator(".part.editor .monaco-sash.vertical:not(.disabled)").first, pixels, 0)


def take_source(code, picture):
    path = cmake_project(code.workspace / "keys")
    code.open(path, path.read_text())
    code.go(BRANCH + 1, 12)
    code.command("mirls: Show the Condition's Timeline")
    code.page.get_by_role("treeitem").filter(has_text="decided here").click()
    expect(code.preview).to_contain_text("JCC_1")
    code.keys.press("Control+1")
    _drag(code.page, code.page.locator(".monaco-sash.horizontal:not(.disabled)").last, 0, 75)
    _widen_source(code, 130)
    code.hover_shows("made by x86-cmov-conversion", "__builtin_unpredictable")
    _shoot(code, picture)
    code.keys.press("Escape")
    code.command("View: Toggle Panel Visibility")


def take_mir(code, picture):
    code.open("steer.mir", STEER.read_text())
    code.command("mirls: Show Control-Flow Graph")
    code.go(DIAMOND, len("    t2Bcc %") + 1)
    expect(code.graph.locator(".node.near-miss")).to_be_visible()
    _widen_source(code, 240)
    code.hover_shows("Diamond kept", "t2STRi12", "cortex-m55")
    _shoot(code, picture)


def take_ir(code, picture):
    code.open("scale.ll", SCALE.read_text())
    code.go(KEPT_BR, 3)
    code.hover_shows("SimplifyCFG", "Speculate this triangle anyway")
    _shoot(code, picture)


def take_neovim(code, picture):
    """In VS Code's terminal, as that is at hand."""
    (code.workspace / "steer.mir").write_text(STEER.read_text())
    code.command("Terminal: Create New Terminal in Editor Area")
    screen = code.page.locator(".xterm-screen:visible")
    expect(screen).to_contain_text(re.compile("[#$]"))
    setup = f"set runtimepath^={PLUGIN} termguicolors background=dark number nowrap winborder=rounded"
    command = [find_program("nvim"), "--clean", "-n", "--cmd", setup, "steer.mir"]
    code.keys.insert_text(
        shlex.join([*command, "+colorscheme catppuccin", "+lua vim.lsp.inlay_hint.enable()"])
    )
    code.keys.press("Enter")
    expect(screen).to_contain_text("converts: triangle")
    for keys, shown in [
        (":Mirls inline\n", "CC::gt"),
        (":Mirls graph\n:vertical resize 112\n:echo\n15G^", "to bb.2"),
    ]:
        code.keys.type(keys)
        expect(screen).to_contain_text(shown)
    expect(screen).to_contain_text("15,5")
    screen.screenshot(path=picture)


PICTURES = {"source": take_source, "vscode": take_mir, "llvm-ir": take_ir, "neovim": take_neovim}

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as home,
        vscode(Path(home), package(Path(home)), SETTINGS, size=(1280, 720)) as code,
    ):
        code.keys.press("Control+b")
        for name in sys.argv[1:] or PICTURES:
            code.close_all()
            PICTURES[name](code, IMAGES / f"{name}.png")
