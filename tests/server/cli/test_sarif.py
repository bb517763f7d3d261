"""`check --format=sarif`, as a code-scanning service needs it."""

import json
from pathlib import Path

import pytest

from tests.support.mir import EXAMPLE

BAD = EXAMPLE.replace("t2CMPri", "t2CMPxx", 1)


def run_of(mirls, *names):
    status, out, _ = mirls("check", "--format=sarif", *names)
    return status, json.loads(out)["runs"][0]


def uri_of(entry):
    return entry["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]


@pytest.mark.parametrize("name", ["build/../src/a b.mir", "./src//a b.mir", "link/../src/a b.mir"])
def test_a_uri_is_the_plain_path_from_the_working_folder(mirls, name):
    Path("src").mkdir(), Path("build").mkdir(), Path("link").symlink_to("build")
    Path("src/a b.mir").write_text(BAD)
    assert uri_of(run_of(mirls, name)[1]["results"][0]) == "src/a%20b.mir"


def test_a_file_outside_the_working_folder_has_an_absolute_uri(mirls, tmp_path, monkeypatch):
    Path("bad.mir").write_text(BAD), Path("build").mkdir()
    monkeypatch.chdir("build")
    assert uri_of(run_of(mirls, "../bad.mir")[1]["results"][0]) == (tmp_path / "bad.mir").as_uri()


def test_rules_have_the_descriptions_that_github_requires(mirls):
    Path("bad.mir").write_text(BAD)
    (rule,) = run_of(mirls, "bad.mir")[1]["tool"]["driver"]["rules"]
    texts = {rule[key]["text"] for key in ("shortDescription", "fullDescription", "help")}
    assert len(texts) == 3 and all(texts) and "t2CMPxx" not in str(texts)


def test_what_was_not_checked_is_in_the_log(mirls):
    Path("plain.c").write_text("int f(void);\n")
    status, run = run_of(mirls, "plain.c", "absent.mir", "steer.mir")
    (invocation,) = run["invocations"]
    notes = [(uri_of(note), note["level"]) for note in invocation["toolExecutionNotifications"]]
    assert notes == [("plain.c", "note"), ("absent.mir", "error")]
    assert status == 2 and not invocation["executionSuccessful"]
