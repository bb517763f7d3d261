"""Explaining a whole function in SSA form takes a bounded number of runs."""

import pytest

from mirls.passes.transforms.early_ifcvt import EarlyIfConverter
from mirls.server.cli.main import main
from mirls.server.explain.report import finding_json
from mirls.server.explain.what_if import search
from tests.support.mir import explain


def stores_in_arms(count):
    """Each arm has a store in the way, and converts without it."""
    blocks = ["bb.0:\n    %p:gpr64common = COPY $x0\n    %v0:gpr32 = COPY $w1"]
    for n in range(count):
        blocks[-1] += f"\n    CBZW %v{n}, %bb.{2 * n + 2}"
        blocks += [
            f"bb.{2 * n + 1}:\n    STRWui %v{n}, %p, 0\n    %a{n}:gpr32 = ADDWrr %v{n}, %v{n}",
            f"bb.{2 * n + 2}:\n    %v{n + 1}:gpr32 = PHI %v{n}, %bb.{2 * n}, %a{n}, %bb.{2 * n + 1}",
        ]
    return "---\nname: f\nbody: |\n  " + "\n  ".join(blocks) + "\n    RET_ReallyLR\n...\n"


@pytest.mark.parametrize("count", [8, 24])
def test_only_the_nearest_misses_get_edits_in_bulk(count, monkeypatch):
    monkeypatch.setattr(search, "_LONG_SSA_FUNCTION", 10)
    monkeypatch.setattr(search, "_MOST_EDITED", 3)
    runs, run = [], EarlyIfConverter.run
    monkeypatch.setattr(EarlyIfConverter, "run", lambda *args: runs.append(1) or run(*args))
    found = explain(stores_in_arms(count), "-mtriple=aarch64", "-stress-early-ifcvt")
    reports = [finding_json(e, with_what_ifs=True) for e in found]
    assert [bool(r["what_if"]) for r in reports] == [not r["what_if_limited"] for r in reports]
    assert sum(bool(r["what_if"]) for r in reports) == 3 and len(runs) == 4
    assert reports[-1]["what_if_limited"] and search.what_ifs(found[-1])


def test_the_text_report_has_the_same_limit(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(search, "_LONG_SSA_FUNCTION", 10)
    monkeypatch.setattr(search, "_MOST_EDITED", 3)
    (path := tmp_path / "stores.mir").write_text(stores_in_arms(8))
    assert main(["explain", str(path), "-mtriple=aarch64", "-stress-early-ifcvt"]) == 0
    printed = capsys.readouterr().out
    assert (printed.count("would convert"), printed.count("No edit was tried")) == (3, 5)
