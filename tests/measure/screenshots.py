"""Takes the README's pictures from the real editors: `python -m tests.measure.screenshots`."""

import shlex
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.editors.common import ROOT, STEER, find_program, line_of, until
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


def take_source(code):
    path = cmake_project(code.workspace / "keys")
    code.open(path, path.read_text())
    code.keys.press("Control+b")
    code.go(BRANCH + 1, 12)
    code.command("MIR: Show the Condition's Timeline")
    code.page.get_by_role("treeitem").filter(has_text="decided here").click()
    expect(code.preview).to_contain_text("JCC_1")
    code.keys.press("Control+1")
    _drag(code.page, code.page.locator(".monaco-sash.horizontal:not(.disabled)").last, 0, 75)
    _drag(code.page, code.page.locator(".part.editor .monaco-sash.vertical:not(.disabled)").first, 130, 0)

    def has_remedies():
        code.keys.press("Escape")
        code.command("Show or Focus Hover")
        expect(code.hover).to_contain_text("made by x86-cmov-conversion")
        return "Tried" in code.hover.inner_text()

    until(has_remedies)
    _drag(
        code.page, code.page.locator(".monaco-resizable-hover .monaco-sash.horizontal:not(.disabled)"), 0, 75
    )
    _shoot(code, "source.png")
    code.keys.press("Escape")
    code.command("View: Toggle Panel Visibility")
    code.close_all()


def _shoot(code, name):
    top, (width, height) = code.source.bounding_box()["y"], code.page.viewport_size.values()
    clip = {"x": 0, "y": top, "width": width, "height": height - top}
    code.page.screenshot(path=IMAGES / name, clip=clip, animations="disabled")
    assert code.hover.count(), "the hover closed too early"


def take_vscode(code):
    code.open("steer.mir", STEER.read_text())
    code.command("MIR: Show Control-Flow Graph")
    code.go(DIAMOND, len("    t2Bcc %") + 1)
    expect(code.graph.locator(".node.near-miss")).to_be_visible()
    _drag(code.page, code.page.locator(".part.editor .monaco-sash.vertical:not(.disabled)").first, 240, 0)
    code.command("Show or Focus Hover")
    expect(code.hover).to_contain_text("cortex-m55")
    _drag(
        code.page, code.page.locator(".monaco-resizable-hover .monaco-sash.horizontal:not(.disabled)"), 0, -45
    )
    _shoot(code, "vscode.png")


def _drag(page, handle, right, down):
    box = handle.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + right, y + down, steps=4)
    page.mouse.up()


def take_neovim(code):
    """In VS Code's terminal, as that is at hand."""
    code.close_all()
    code.command("Terminal: Create New Terminal in Editor Area")
    screen = code.page.locator(".xterm-screen:visible")
    expect(screen).to_contain_text("workspace")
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
    screen.screenshot(path=IMAGES / "neovim.png")


if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as home,
        vscode(Path(home), package(Path(home)), SETTINGS, size=(1280, 760)) as code,
    ):
        take_source(code)
        take_vscode(code)
        take_neovim(code)
