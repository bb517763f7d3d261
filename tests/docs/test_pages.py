"""The manual's links, its table of contents and its map of LLVM's pipeline."""

import re
import subprocess
from functools import cache

import pytest

from mirls.passes.framework.registry import PASSES
from tests.support.mir import ROOT
from tests.support.tools import require

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").rglob("*.md"))


@cache
def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(text):
    return re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", text))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in (README, *PAGES):
        for path, anchor in links(prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    rows = re.findall(r"^\|.*", prose(README).partition("\n## Manual\n")[2], re.MULTILINE)
    assert {ROOT / path for path, _ in links("\n".join(rows))} == set(PAGES)


def pipeline_map():
    """Triples of a pass, its back ends and whether it is called modelled."""
    table = prose(ROOT / "docs" / "concepts.md").partition("\n## The pipeline\n")[2]
    rows = re.findall(r"^\|[^|]*\| (\**)`([\w-]+)`\** \| ([^|]*) \|", table, re.MULTILINE)
    return [(name, back_ends.split(", "), bool(bold)) for bold, name, back_ends in rows]


def test_the_map_marks_the_passes_that_are_modelled():
    modelled = {name for name, _, is_modelled in pipeline_map() if is_modelled}
    assert modelled == set(PASSES.names()) - {"early-if-predicator", "ipra", "predicate-regions"}


TRIPLES = {
    "ARM": "thumbv7em-none-eabi",
    "AArch64": "aarch64",
    "Hexagon": "hexagon",
    "PowerPC": "powerpc64le",
    "SystemZ": "s390x",
    "X86": "x86_64",
}


@pytest.mark.parametrize("back_end", TRIPLES)
def test_the_map_has_llvms_order(back_end):
    def run(*options):
        words = [require("clang-22"), f"--target={TRIPLES[back_end]}", "-O3", "-S", "-o-", "-xc", "-"]
        source = "int f(int a, int *p) { if (a > 1) *p = a; return a; }"
        words += (word for option in options for word in ("-mllvm", option))
        return subprocess.run(words, input=source, capture_output=True, text=True, check=True)

    real = re.split(r"[,()<>]", run("-print-pipeline-passes").stdout)
    # Each option leaves out some passes that the other prints.
    banners = run("-print-after-all", "-print-changed").stderr
    banners = banners.replace("IT blocks insertion pass ()", "pass (thumb2-it)")
    real += re.findall(r"IR Dump After .* \(([\w-]+)\) ", banners)
    listed = [name for name, _, _ in pipeline_map()]
    expected = [name for name, back_ends, _ in pipeline_map() if {"all", back_end} & set(back_ends)]
    assert list(dict.fromkeys(name for name in real if name in listed)) == expected
