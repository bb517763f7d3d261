import shutil
import subprocess

import pytest

from tests.support.mir import ROOT
from tests.support.tools import require


def copy_of_grammar(tmp_path, folder="syntax"):
    return shutil.copytree(ROOT / "ir" / folder / "grammar", tmp_path / "grammar")


def test_the_corpus_parses_as_recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("TREE_SITTER_LIBDIR", str(tmp_path))
    command = [require("tree-sitter"), "test"]
    run = subprocess.run(command, cwd=copy_of_grammar(tmp_path), capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("folder", ["syntax", "llvm"])
def test_the_generated_parser_is_current(tmp_path, folder):
    copy = copy_of_grammar(tmp_path, folder)
    subprocess.run([require("tree-sitter"), "generate", "--js-runtime", "native"], cwd=copy, check=True)
    for name in ("parser.c", "grammar.json", "node-types.json"):
        assert (copy / "src" / name).read_text() == (
            ROOT / "ir" / folder / "grammar/src" / name
        ).read_text(), "run `make grammar`"
