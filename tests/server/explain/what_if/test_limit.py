"""Explaining a whole function takes a bounded number of long runs."""

import pytest

from mirls.passes import decisions
from mirls.passes.transforms.early_ifcvt import EarlyIfConverter
from mirls.server.cli.main import main
from mirls.server.explain.report import finding_json
from mirls.server.explain.what_if import limits, search
from mirls.server.explain.wording.text import plain
from tests.support.mir import explain
from tests.support.stress import stress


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
    monkeypatch.setattr(limits, "_LONG_SSA_FUNCTION", 10)
    monkeypatch.setattr(limits, "_MOST_EDITED", 3)
    runs, run = [], EarlyIfConverter.run
    monkeypatch.setattr(EarlyIfConverter, "run", lambda *args: runs.append(1) or run(*args))
    found = explain(stores_in_arms(count), "-mtriple=aarch64", "-stress-early-ifcvt")
    reports = [finding_json(e, with_what_ifs=True) for e in found]
    assert [bool(r["what_if"]) for r in reports] == [not r["what_if_limited"] for r in reports]
    assert sum(bool(r["what_if"]) for r in reports) == 3 and len(runs) == 4
    assert reports[-1]["what_if_limited"] and search.what_ifs(found[-1])


def test_the_text_report_has_the_same_limit(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(limits, "_LONG_SSA_FUNCTION", 10)
    monkeypatch.setattr(limits, "_MOST_EDITED", 3)
    (path := tmp_path / "stores.mir").write_text(stores_in_arms(8))
    assert main(["explain", str(path), "-mtriple=aarch64", "-stress-early-ifcvt"]) == 0
    printed = capsys.readouterr().out
    assert (printed.count("would convert"), printed.count("No edit was tried")) == (3, 5)


def test_edits_stop_once_a_function_has_had_its_long_runs(monkeypatch):
    monkeypatch.setattr(limits, "_MOST_LONG_RUNS", 3)
    found = explain(stress("early_returns", 55))
    reports = [finding_json(e, with_what_ifs=True) for e in found]
    limited = [report["what_if_limited"] for report in reports]
    assert limited == sorted(limited) and 1 <= limited.count(False) < 10
    assert all(not any(w["edits"] for w in report["what_if"]) for report in reports[limited.index(True) :])
    assert any(what_if.edits for what_if in search.what_ifs(found[-1]))
    assert [finding_json(e, with_what_ifs=True) for e in found] == reports


def test_a_crowd_of_predecessors_is_worded_as_their_list_would_be(monkeypatch):
    def said():
        found = explain(stress("common_exit", 20))
        reasons = (reason for e in found for tried in e.finding.attempts for reason in tried.reasons)
        return [plain(found[0].speaker.message(reason)) for reason in reasons if "others" in reason.facts]

    counted = said()
    monkeypatch.setattr(decisions, "_CROWD", 1000)
    assert counted == said() and "more" in counted[0]
