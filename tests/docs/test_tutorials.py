"""Follows the tutorials in an empty folder, with only the programs that they name on PATH.

A `sh` block is run, and the `text` block after it is all that it prints. There, `...` after a space stands
for the rest of a line, and alone for any lines.
"""

import re
import shlex
import subprocess

import pytest

from tests.support.client import URI, Client
from tests.support.mir import MIRLS, ROOT
from tests.support.tools import require

TUTORIALS = ROOT / "docs" / "tutorials"
BREAK = "--- next step ---"


def steps_of(page):
    """Pairs of commands and their output."""
    steps = []
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```$", page, re.DOTALL | re.MULTILINE):
        assert language in ("sh", "text"), "a block that no test holds"
        if language == "sh":
            steps.append([text, ""])
        else:
            steps[-1][1] += text
    assert steps
    return steps


def shows(shown, printed):
    shown, printed = (re.sub(r"\b(clang|llc) \d+\.\d+\.\d+", r"\1", text) for text in (shown, printed))
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else re.sub(r"(?<= )(\\\.){3}$", ".*", re.escape(line)) + "\n"
        for line in shown.splitlines()
    )
    return bool(re.fullmatch(pattern + "\n*", printed))


def follow(steps, home, programs=()):
    """What each step prints. One shell runs them all, as a reader's would."""
    programs_folder, folder = home / "bin", home / "empty"
    programs_folder.mkdir()
    folder.mkdir()
    for name in ("cat", "grep", "sed", *programs):
        (programs_folder / name).symlink_to(require(name))
    (programs_folder / "mirls").write_text(f'#!/bin/sh\nexec {shlex.join(MIRLS)} "$@"\n')
    (programs_folder / "mirls").chmod(0o755)
    script = shlex.join(["export", f"PATH={programs_folder}", f"XDG_CACHE_HOME={home / 'cache'}"])
    script += "\nexec 2>&1\n" + f"echo '{BREAK}'\n".join(commands for commands, _ in steps)
    result = subprocess.run(["sh", "-c", script], cwd=folder, capture_output=True, text=True, check=False)
    return result.stdout.split(f"{BREAK}\n")


def page_of(name, without=""):
    """`without` is the heading of a last part, which needs further programs."""
    page = (TUTORIALS / name).read_text()
    return page[: page.index(f"\n## {without}\n")] if without else page


RUNS = [
    ("mir.md", "", ()),
    ("source.md", "3. Make it hold under LTO", ("clang-19",)),
    ("source.md", "", ("clang-22", "ld.lld-22", "rustc")),
    ("miscompile.md", "Confirm the real fix", ("llc-19",)),
    ("miscompile.md", "", ("llc-19", "llc-22", "FileCheck-22")),
]


@pytest.mark.parametrize(("name", "without", "programs"), RUNS, ids=["-".join((n, *p)) for n, _, p in RUNS])
def test_a_tutorial_goes_as_it_says(tmp_path, name, without, programs):
    steps = steps_of(page_of(name, without))
    for (commands, shown), printed in zip(steps, follow(steps, tmp_path, programs), strict=True):
        assert shows(shown, printed), f"{commands}\nprinted:\n{printed}"


def test_every_tutorial_is_followed_to_its_end():
    assert {page.name for page in TUTORIALS.iterdir()} == {name for name, without, _ in RUNS if not without}


def test_the_readme_shows_what_the_demo_prints():
    shown = re.search(r"```text\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    words = re.search(r"^demo:.*\n\t\S*mirls (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)[1].split()
    printed = subprocess.run([*MIRLS, *words], cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert shows(shown, printed), printed


@pytest.mark.parametrize(
    ("shown", "holds"),
    [
        ("one 1\ntwo 2\n", True),
        ("one ...\n...\n", True),
        ("one 1\ntwo 3\n", False),
        ("one 1\n", False),
        ("one ...\n", False),
        ("...\ntwo 2\none 1\n", False),
        ("", False),
    ],
)
def test_only_dots_excuse_a_difference(shown, holds):
    assert shows(shown, "one 1\ntwo 2\n") is holds


def test_the_editor_shows_what_the_mir_tutorial_quotes():
    page = page_of("mir.md")
    lines = re.search(r"<<'END'\n(.*?)^END", page, re.DOTALL | re.MULTILINE)[1].splitlines(keepends=True)
    lean = lines[:15] + lines[16:]
    paragraphs = re.findall(r"\*\*In the editor,\*\*.*?\n\n", page, re.DOTALL)
    for paragraph, text in zip(paragraphs, (lines, lean, lean), strict=True):
        assert set(re.findall(r"`(.*?)`", " ".join(paragraph.split()))) <= labels("".join(text), line=11)


def labels(text, line):
    """Those of the file's diagnostics, hints and lenses, and of the line's actions."""

    def between(first, last):
        return {"start": {"line": first, "character": 0}, "end": {"line": last, "character": 0}}

    def ask(method, **params):
        return client.request(f"textDocument/{method}", {"textDocument": {"uri": URI}, **params})

    with Client() as client:
        client.open(text)
        return {
            *(found["message"] for found in client.settle()[-1]["params"]["diagnostics"]),
            *(hint["label"] for hint in ask("inlayHint", range=between(0, text.count("\n")))),
            *(lens["command"]["title"] for lens in ask("codeLens")),
            *(a["title"] for a in ask("codeAction", range=between(line, line), context={"diagnostics": []})),
        }
