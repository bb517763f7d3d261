"""A real VS Code (code-server in Chromium) with the built .vsix installed, driven by Playwright."""

import contextlib
import fcntl
import json
import os
import re
import signal
import subprocess
from pathlib import Path

from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect, sync_playwright

from tests.editors.common import PATIENCE, ROOT, environment, find_program, until
from tests.support.archives import build_archives
from tests.support.tools import require

EXTENSION = ROOT / "editors" / "vscode"
_SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": {"other": "off"},
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "git.enabled": False,
    "security.workspace.trust.startupPrompt": "never",
}
_QUIET_SERVER = "--auth none --disable-telemetry --disable-update-check --disable-proxy".split()
_QUIET_BROWSER = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
).split()


def _run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def npm(*arguments, **variables):
    """Installs the dependencies first where needed. Test workers share the folder, so they take turns."""
    program, lock = require("npm"), EXTENSION / "package-lock.json"
    installed = EXTENSION / "node_modules" / ".package-lock.json"
    with lock.open() as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if not installed.exists() or installed.stat().st_mtime < lock.stat().st_mtime:
            _run(program, "ci", cwd=EXTENSION)
        _run(program, *arguments, cwd=EXTENSION, env=os.environ | variables)


def package(folder, with_server=False):
    find_program("code-server"), find_program("chromium")
    archives = str(build_archives(folder)) if with_server else ""
    npm("run", "package", "--", "--out", str(folder / "mirls.vsix"), MIRLS_ARCHIVES=archives)
    return folder / "mirls.vsix"


class VSCode:
    def __init__(self, page, workspace):
        self.page, self.workspace, self.keys = page, workspace, page.keyboard
        self.source = page.locator(".editor-group-container").first
        self.diff = page.locator(".monaco-diff-editor")
        self.preview = page.locator(".monaco-diff-editor .editor.modified .view-lines:not(.line-delete)")
        self.preview_tab = page.locator(".editor-group-container").last.locator(".tab.active")
        self.graph = page.frame_locator("iframe.webview").frame_locator("#active-frame")
        self.hover = page.locator(".monaco-hover:not(.workbench-hover):visible")
        self.notifications = page.locator(".notifications-toasts")
        self.status = page.locator(".statusbar")
        self.input = page.locator(".quick-input-box input")
        self.choices = page.locator(".quick-input-list .monaco-list-row:visible")

    def _quick_open(self, text):
        self.keys.press("F1")
        self.input.fill(text)

    def choose(self, label):
        self.choices.filter(has=self.page.get_by_text(label, exact=True)).first.click()

    def command(self, title):
        """A command that is not there yet, or not in this context, does not appear in an open palette."""

        def offered():
            self._quick_open(f">{title}")
            # An editor that opens meanwhile takes the focus, and that closes the palette.
            with contextlib.suppress(AssertionError, PlaywrightTimeout):
                row = self.choices.filter(has=self.page.get_by_text(title, exact=True)).first
                expect(row).to_be_visible(timeout=2000)
                row.click(timeout=15000)
                return True
            self.keys.press("Escape")
            return False

        until(offered, lambda: f"no command {title!r}")

    def answer(self, prompt, text):
        expect(self.page.locator(".quick-input-widget")).to_contain_text(prompt)
        self.input.fill(text)
        self.keys.press("Enter")

    def configure(self, **settings):
        """Replaces the workspace's settings."""
        (self.workspace / ".vscode").mkdir(exist_ok=True)
        text = json.dumps({f"mirls.{key}": value for key, value in settings.items()})
        (self.workspace / ".vscode" / "settings.json").write_text(text)

    def open(self, name, text):
        path = self.workspace / name
        path.write_text(text)
        self._quick_open(str(path))
        name = path.name
        self.choose(name)
        expect(self.source.locator(f'.monaco-editor[data-uri$="/{name}"] .view-line').first).to_be_visible()

    def rename(self, old, new):
        """In the explorer, and back to the editor."""
        self.page.get_by_role("treeitem", name=old, exact=True).click()
        self.keys.press("F2")
        self.page.locator(".explorer-folders-view input").fill(new)
        self.keys.press("Enter")
        self.page.locator(".tab", has_text=new).first.click()

    def go(self, line, column=5):
        self._quick_open(f":{line}:{column}")
        expect(self.choices.first).to_contain_text(f"line {line}")
        self.keys.press("Enter")
        expect(self.status).to_contain_text(f"Ln {line},")

    def act(self, title):
        """Chooses a code action at the cursor."""
        row = self.page.locator(".action-widget .monaco-list-row", has_text=title).first

        def offered():
            # The light bulb's own request may cancel ours.
            self.keys.press("Control+.")
            with contextlib.suppress(AssertionError):
                expect(row).to_be_visible(timeout=5000)
                return True
            self.keys.press("Escape")
            return False

        until(offered, lambda: f"no action {title!r}")
        # An invisible sheet keeps clicks from the list until the mouse has moved.
        while "focused" not in row.get_attribute("class"):
            self.keys.press("ArrowDown")
        self.keys.press("Enter")

    def hover_shows(self, *texts):
        """Opens the hover at the cursor until each of the texts is in sight without scrolling."""

        def shows():
            # A hover closes when a code lens moves its line, and gains the remedies only when reopened.
            self.keys.press("Escape")
            self.command("Show or Focus Hover")
            with contextlib.suppress(AssertionError):
                for text in texts:
                    paragraph = self.hover.locator("p, li", has_text=text).first
                    expect(paragraph).to_be_in_viewport(ratio=0.99, timeout=5000)
                return True
            return False

        until(shows, lambda: f"the hover has {self.hover.all_inner_texts()}")

    def line(self, text):
        return self.source.locator(".view-line", has_text=text).first

    def close_all(self):
        self.keys.press("Escape")
        self.command("Notifications: Clear All Notifications")
        while count := self.page.locator(".tab").count():
            self.command("View: Revert and Close Editor")
            # A preview closes with its file.
            expect(self.page.locator(".tab")).not_to_have_count(count)


@contextlib.contextmanager
def _code_server(home, vsix, settings, trusted, variables):
    program = Path(find_program("code-server"))
    # VSCODE_CLI keeps this PATH, which a login shell's would otherwise replace.
    env = environment(home) | {"EXTENSIONS_GALLERY": "{}", "VSCODE_CLI": "1"} | variables
    # conda's launcher takes node from PATH, and on an older one extensions silently never start.
    if (program.parent / "node").exists():
        env["PATH"] = f"{program.parent}{os.pathsep}{env['PATH']}"
    user = home / "user" / "User"
    user.mkdir(parents=True)
    (user / "settings.json").write_text(json.dumps(_SETTINGS | settings))
    command = [program, "--user-data-dir", user.parent, "--extensions-dir", home / "extensions"]
    _run(*command, "--install-extension", vsix, env=env)
    command += ["--bind-addr", "127.0.0.1:0", *_QUIET_SERVER, *["--disable-workspace-trust"] * trusted]
    log = home / "code-server.log"
    with log.open("w") as output:
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output, start_new_session=True)
    try:
        yield until(lambda: re.search(r"http://127\.0\.0\.1:\d+", log.read_text()), log.read_text)[0]
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def vscode(home, vsix, settings=None, trusted=True, size=(1600, 1000), **variables):
    """On the folder `home/workspace`."""
    workspace = home / "workspace"
    workspace.mkdir(exist_ok=True)
    expect.set_options(timeout=PATIENCE * 1000)
    with _code_server(home, vsix, settings or {}, trusted, variables) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"), args=_QUIET_BROWSER)
        page = browser.new_page(viewport={"width": size[0], "height": size[1]})
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(f"{url}/?folder={workspace}")
        page.locator(".explorer-folders-view").wait_for(timeout=300_000)
        yield VSCode(page, workspace)
