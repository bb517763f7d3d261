import codecs
import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.mir import EXAMPLE, MIRLS, ROOT, line_of

DIAMOND = line_of(EXAMPLE, "t2Bcc", 1) + 1


def verdicts(result):
    return [
        (b["line"], b["verdict"], b["reasons"])
        for f in json.loads(result.out)["functions"]
        for b in f["branches"]
    ]


def test_explain_reads_like_a_compiler_message(mirls):
    out = mirls("explain", "steer.mir").out
    assert f"\nsteer.mir:{DIAMOND}:5: Diamond kept" in out
    assert (
        " [unprofitable]\n"
        f" {DIAMOND} |     t2Bcc %bb.2, 11 /* CC::lt */, killed $cpsr\n"
        "    |     ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~\n"
    ) in out
    assert "would convert: on cortex-m55" in out and "\x1b" not in out


def test_colour_only_on_a_terminal():
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    with subprocess.Popen([*MIRLS, "explain", ROOT / "examples/steer.mir"], stdout=theirs, env=environment):
        assert os.read(ours, 100).startswith(b"\x1b[1m")
        os.close(ours)
    os.close(theirs)


def test_explain_json_has_a_line_for_each_file(mirls):
    first, second = map(json.loads, mirls("explain", "--json", "steer.mir", "steer.mir").out.splitlines())
    assert first == second and first["file"] == "steer.mir"
    (branch,) = first["functions"][1]["branches"]
    expected = {
        "pass": "if-converter",
        "block": "bb.0",
        "line": DIAMOND,
        "verdict": "kept",
        "shape": "diamond",
    }
    assert expected.items() <= branch.items()
    assert [(reason["code"], reason["line"]) for reason in branch["reasons"]] == [("unprofitable", DIAMOND)]
    assert branch["what_if"][0]["edits"] == [{"line": line_of(EXAMPLE, "$r1, 20") + 1, "text": None}]
    assert branch["what_if"][1]["flags"] == ["-mcpu=cortex-m55"]
    assert '"what_if": [{' not in mirls("explain", "--json", "--no-what-if", "steer.mir").out


def test_explain_one_function(mirls):
    first, second, _ = json.loads(mirls("explain", "--json", "steer.mir").out)["functions"]
    chosen = f"--function={second['name']}"
    assert json.loads(mirls("explain", "--json", chosen, "steer.mir").out)["functions"] == [second]
    text = mirls("explain", chosen, "steer.mir").out
    assert f"in function '{second['name']}'" in text and f"in function '{first['name']}'" not in text
    status, _, err = mirls("explain", f"{chosen}x", "steer.mir")
    assert status == 2 and f"did you mean '{second['name']}'" in err


def test_summary_ranks_over_files(mirls):
    Path("again.mir").write_text(EXAMPLE)
    status, out, err = mirls("explain", "--summary", "steer.mir", "again.mir", "absent.mir")
    assert out.startswith("6 conditional branches in 2 files: 2 converted, 4 kept")
    assert f"again.mir:{DIAMOND}: in 'steer': Diamond kept" in out and "0.5 cycles" in out
    assert (status, err) == (2, "mirls: error: absent.mir: No such file or directory\n")
    reasons = json.loads(mirls("explain", "--summary", "--json", "steer.mir").out)["reasons"]
    assert [(reason["code"], reason["count"]) for reason in reasons] == [
        ("not-predicable", 1),
        ("unprofitable", 1),
    ]


def test_explain_prints_the_manual(mirls):
    assert (
        mirls("explain", "--code", "self-loop").out
        == "self-loop\n\n*no-shape.* The head is its own successor.\n"
    )


def test_check(mirls):
    assert mirls("check", "steer.mir") == (0, "", "")
    Path("bad.mir").write_text(EXAMPLE.replace("t2MOVi 1", "t2MOVii 1"))
    line = line_of(EXAMPLE, "t2MOVi 1") + 1
    expected = f"bad.mir:{line}:11: error: unknown ARM opcode 't2MOVii'; did you mean 't2MOVi'?\n"
    assert mirls("check", "bad.mir", "steer.mir") == (1, expected, "")
    (found,) = json.loads(mirls("check", "--json", "bad.mir").out)["diagnostics"]
    assert (found["line"], found["column"], found["code"]) == (line, 11, "unknown-opcode")


def test_cfg_and_passes(mirls):
    assert mirls("cfg", "steer.mir").out.count("digraph") == 3
    assert mirls("cfg", "--function", "steer", "steer.mir").out.count("->") == 4
    listed = mirls("passes").out
    assert "thumb2-it: Thumb IT blocks insertion pass (block pass" in listed and "-ifcvt-limit=N" in listed
    assert "-mtriple=TRIPLE" in mirls("opt", "--help").out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("explain absent.mir", "absent.mir: No such file or directory"),
        ("check .", ".: Is a directory"),
        ("explain binary.mir", "a binary file"),
        ("check rust.mir", "not LLVM Machine IR"),
        ("explain", "no input file"),
        ("explian steer.mir", "did you mean 'explain'?"),
        ("explain --jsno steer.mir", "unknown option '--jsno'"),
        ("explain --code self-lop", "did you mean 'self-loop'?"),
        ("explain -ifcvt-limit=many steer.mir", "takes an integer, not 'many'"),
        ("explain steer.mir -mcpu", "needs a value"),
        ("explain -mtriple=z80 steer.mir", "unknown target triple 'z80'"),
        ("check -mcpu=cortex-m44 steer.mir", "unknown ARM CPU 'cortex-m44'"),
        ("check -run-line=2 steer.mir", "no llc RUN line 2"),
        ("opt steer.mir", "name the passes"),
        ("opt -run-pass=if-convert steer.mir", "did you mean 'if-converter'?"),
        ("opt -run-pass=if-converter -mtriple=riscv32 steer.mir", "steer.mir:"),
        ("opt -run-pass=none steer.mir -o absent/out.mir", "No such file or directory"),
        ("cfg --function stear steer.mir", "did you mean 'steer'?"),
    ],
)
def test_bad_input_gets_one_clear_line(mirls, words, message):
    Path("binary.mir").write_bytes(b"\x7fELF\0\0")
    Path("rust.mir").write_text(
        "// MIR for `main`\nfn main() -> () {\n    bb0: {\n        return;\n    }\n}\n"
    )
    status, out, err = mirls(*words.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("mirls: error: ") and message in err


RESAVED = {
    "crlf": EXAMPLE.replace("\n", "\r\n").encode(),
    "cr": EXAMPLE.replace("\n", "\r").encode(),
    "bom": codecs.BOM_UTF8 + EXAMPLE.encode(),
    "utf-16": EXAMPLE.encode("utf-16"),
    "latin-1": EXAMPLE.replace("bb.1:", "bb.1: ; côté").replace("# void", "# é").encode("latin-1"),
    "tabs": EXAMPLE.replace("    ", "\t\t").replace("  bb", "\tbb").replace(", ", ",\t").encode(),
    "trailing spaces": EXAMPLE.replace("\n", " \t\n").encode(),
    "no final newline": EXAMPLE.rstrip().encode(),
    "no final marker": EXAMPLE.removesuffix("...\n").encode(),
}


@pytest.mark.parametrize("name", RESAVED)
def test_files_as_people_save_them(mirls, name):
    Path("saved.mir").write_bytes(RESAVED[name])
    assert verdicts(mirls("explain", "--json", "saved.mir")) == verdicts(
        mirls("explain", "--json", "steer.mir")
    )
    assert mirls("check", "saved.mir").status == 0
    assert mirls("opt", "-run-pass=none", "saved.mir", "-o", "out.mir").status == 0
    assert Path("out.mir").read_bytes() == RESAVED[name]
    mirls("opt", "-run-pass=if-converter", "saved.mir", "-o", "out.mir")
    assert [verdict for _, verdict, _ in verdicts(mirls("explain", "--json", "out.mir"))] == ["kept", "kept"]


def test_output_is_replaced_at_one_stroke(mirls, monkeypatch):
    Path("steer.mir").chmod(0o640)
    with Path("steer.mir").open() as reader:
        assert mirls("opt", "-run-pass=if-converter", "steer.mir", "-o", "steer.mir").status == 0
        assert reader.read() == EXAMPLE
    converted = Path("steer.mir").read_text()
    assert converted.count("t2Bcc") == 2 and Path("steer.mir").stat().st_mode & 0o777 == 0o640

    def full_disk(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    assert "No space left" in mirls("opt", "-run-pass=none", "steer.mir", "-o", "steer.mir").err
    assert [path.read_text() for path in Path().iterdir()] == [converted]


def test_standard_streams_and_a_closed_pipe():
    command = [*MIRLS, "opt", "--run-pass", "none", "-", "-o", "-"]
    assert (
        subprocess.run(command, input=EXAMPLE, capture_output=True, text=True, check=True).stdout == EXAMPLE
    )
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    process.stdin.write(EXAMPLE.encode())
    process.stdin.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_ctrl_c_gives_no_traceback():
    # A suite that runs in the background inherits an ignored SIGINT.
    command = ["env", "--default-signal=INT", *MIRLS, "check", "absent.mir", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)


def test_the_command_line_does_not_import_pygls():
    script = "import sys, mirls.server.cli.main as m; m.main(sys.argv[1:]); sys.exit('pygls' in sys.modules)"
    command = [sys.executable, "-c", script, "explain", ROOT / "examples/steer.mir"]
    assert subprocess.run(command, capture_output=True, check=False).returncode == 0
