"""The extension's sources, and a VS Code that is not ready for it."""

import json

import pytest
from playwright.sync_api import expect

from tests.editors.common import C_SOURCE, STEER, path_without_mirls, script
from tests.editors.vscode import EXTENSION, npm, package, vscode


@pytest.mark.parametrize("task", ["check", "lint"])
def test_sources(task):
    npm("run", task)


def test_the_lock_file_names_no_registry():
    packages = json.loads((EXTENSION / "package-lock.json").read_text())["packages"]
    assert [name for name, entry in packages.items() if "resolved" in entry] == []


def test_a_missing_server_and_an_untrusted_workspace(tmp_path):
    workspace, ran, server = tmp_path / "workspace", tmp_path / "ran", tmp_path / "mirls"
    (workspace / ".vscode").mkdir(parents=True)

    theirs = script(workspace / "tool", f"touch {ran}")
    settings = {f"mirls.{key}": theirs for key in ("serverPath", "llc", "clang")} | {
        "mirls.source.enable": True
    }
    (workspace / ".vscode" / "settings.json").write_text(json.dumps(settings))

    with vscode(tmp_path, package(tmp_path), {"mirls.serverPath": str(server)}, trusted=False) as code:
        expect(code.status).to_contain_text("Restricted Mode")
        code.open("steer.mir", STEER.read_text())
        expect(code.notifications).to_contain_text("was not found. Correct mirls.serverPath")
        script(server, "echo 'No module named mirls' >&2")
        code.notifications.get_by_role("button", name="Retry").click()
        expect(code.notifications).to_contain_text("exited with status 0: No module named mirls")
        expect(code.status).to_contain_text("mirls is not running")
        code.notifications.get_by_role("button", name="Open Settings").click()
        expect(
            code.page.locator(".settings-editor .setting-item-label", has_text="Server Path")
        ).to_be_visible()
        code.keys.press("Escape")
        code.open("steer.mir", STEER.read_text())
        code.status.get_by_text("mirls is not running").click()
        expect(code.notifications).to_contain_text("exited with status 0")
        script(server, 'exec mirls "$@"')
        code.notifications.get_by_role("button", name="Retry").click()
        expect(code.status).to_contain_text("cortex-m4")

        code.command("mirls: Cross-Check with llc")
        expect(code.notifications).to_contain_text("clamp: ")
        code.open("clamp.c", C_SOURCE)
        code.keys.press("F1")
        code.input.fill(">mirls: ")
        expect(code.choices.filter(has_text="mirls: Restart Server")).to_be_visible()
        for title in ("Compile to MIR", "Explain Branches", "Show the Condition"):
            expect(code.choices.filter(has_text=f"mirls: {title}")).to_have_count(0)
    assert not ran.exists()


def test_the_offer_installs_the_server(tmp_path):
    """pip fetches the server's libraries from the index that this machine uses."""
    storage = tmp_path / "user/User/globalStorage/mirls.mirls"
    offline = tmp_path / "config/pip/pip.conf"
    offline.parent.mkdir(parents=True)
    offline.write_text("[global]\nno-index = true\n")
    vsix = package(tmp_path, with_server=True)

    with vscode(tmp_path, vsix, PATH=path_without_mirls(tmp_path)) as code:

        def click(label):
            code.notifications.get_by_role("button", name=label, exact=True).click()

        code.open("steer.mir", STEER.read_text())
        expect(code.notifications).to_contain_text("This extension can install it")
        assert not list(storage.glob("*"))
        click("Install")
        expect(code.notifications).to_contain_text("pip could not get the libraries")
        assert not list(storage.glob("*"))

        offline.unlink()
        click("Try Again")
        expect(code.status).to_contain_text("cortex-m4")
        (environment,) = storage.glob("server-*")
        (origin,) = environment.glob("lib/*/site-packages/mirls-*/direct_url.json")
        assert json.loads(origin.read_text())["url"].endswith(".whl")

        # As after an upgrade: the next window finds the server, and that it is not the one to have.
        (sdist,) = tmp_path.glob("extensions/mirls*/dist/server/*.tar.gz")
        sdist.write_bytes(sdist.read_bytes() + bytes(1))
        code.page.reload()
        code.page.get_by_role("treeitem", name="steer.mir").first.click()
        expect(code.notifications.get_by_role("button", name="Update")).to_be_visible()
        expect(code.status).to_contain_text("cortex-m4")
