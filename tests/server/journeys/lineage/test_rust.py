"""Conditions that pass through `Option`, whose tests rustc and the optimiser hand from one to the next."""

from pathlib import Path

import pytest

from mirls.server.cli.main import main
from mirls.server.journeys.report import journey_line
from tests.support.tools import require


@pytest.fixture
def traced(tracer):
    def run(signature, body, level):
        require("rustc")
        return tracer(
            f"#[no_mangle]\npub fn f{signature} {{\n    {body}\n}}\n", f"-Copt-level={level}", "a.rs"
        )

    return run


def journeys(tracer):
    (function,) = (f for f in tracer.journeys() if f.name == "f")
    return function.conditions


@pytest.mark.parametrize("level", "3z")
def test_unwrap_or_is_one_select_with_its_code(traced, level):
    tracer = traced("(o: Option<u32>, d: u32) -> u32", "o.unwrap_or(d)", level)
    (condition,) = journeys(tracer)
    assert journey_line(condition) == "branch → simplifycfg select"
    assert condition.instructions[-1].startswith(("cmov", "csel"))
    (quick,) = tracer.forms().functions[0].conditions
    assert (quick.key, quick.form) == (condition.key, "select")


def test_a_match_on_a_reference_is_one_condition(traced):
    (condition,) = journeys(traced("(o: Option<&u32>) -> u32", "match o { Some(x) => *x, None => 5 }", "3"))
    assert (condition.line, condition.form) == (3, "branch")


def test_a_bounds_check_that_steers_another_branch_is_not_gone(traced):
    found = journeys(traced("(v: &[u32], i: usize) -> u32", "v.get(i).copied().unwrap_or(7)", "z"))
    (check,) = (c for c in found if c.file.endswith("index.rs"))
    assert (check.form, check.joined_to) == ("chained", "branch")
    assert sorted(c.form for c in found) == ["branch", "chained", "gone"]


def test_a_hoisted_intrinsic_keeps_its_own_select(traced):
    body = "if a.is_ascii_digit() { a.saturating_add(b) } else { b }"
    found = journeys(traced("(a: u8, b: u8) -> u8", body, "z"))
    selects = [(Path(c.file).name, c.is_written) for c in found if c.form == "select"]
    assert sorted(selects) == [("a.rs", True), ("uint_macros.rs", False)]


def test_a_branch_that_becomes_an_assumption_is_gone(traced):
    found = journeys(traced("(s: &str) -> u32", "s.chars().next().map_or(0, |c| c as u32)", "3"))
    assert [c.form for c in found if c.form == "arithmetic"] == []
    assert any(journey_line(c) == "branch → simplifycfg gone" for c in found)


@pytest.mark.parametrize(
    "body", ["o.map(|x| *x + 1).unwrap_or(9)", "o.and_then(|x| x.checked_sub(1)).unwrap_or(9)"]
)
def test_a_level_that_keeps_the_jump_is_no_remedy(conditions, body):
    Path("a.rs").write_text(f"#[no_mangle]\npub fn f(o: Option<&u32>) -> u32 {{\n    {body}\n}}\n")
    jump, *_ = (c for c in conditions("a.rs", "--", "-Copt-level=3")["f"] if c["form"] == "branch")
    assert jump["what_if"] == []


def test_a_file_outside_the_working_folder_gets_its_remedies(tmp_path, monkeypatch, capsys):
    require("rustc")
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    (source := tmp_path / "far.rs").write_text(
        "#[inline(never)]\npub fn f(a: u32, b: u32, c: u32, d: &u32) -> u32 {\n"
        "    if a > b { *d } else { c }\n}"
    )
    assert main(["explain", str(source), "--", "-Copt-level=3", "--target=x86_64-unknown-linux-gnu"]) == 0
    assert "-x86-cmov-converter=false" in capsys.readouterr().out
