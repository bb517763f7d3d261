"""The command as a process: its streams, its workers and Ctrl-C."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from mirls.passes.options import Options
from mirls.server.cli.files import read_input, write_output
from mirls.server.errors import InputError
from tests.support.mir import EXAMPLE, MIRLS, ROOT
from tests.support.stress import stress

STEER = ROOT / "examples/steer.mir"
WRITERS = [["explain", STEER], ["opt", "-run-pass=none", STEER], ["check", "--json", STEER], ["--version"]]


def run(words, redirect="", before=None, stdout=subprocess.PIPE, **variables):
    command = ["sh", "-c", f'exec "$@" {redirect}', "sh", *MIRLS, *words]
    return subprocess.run(
        command,
        stdout=stdout,
        stderr=subprocess.PIPE,
        env=os.environ | variables,
        preexec_fn=before,
        check=False,
    )


def script(text, *words):
    return subprocess.run([sys.executable, "-c", text, *words], capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_output_is_utf8_whatever_the_locale(encoding):
    done = run(["explain", STEER], PYTHONIOENCODING=encoding)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "− 1 for the dropped branch" in done.stdout.decode()


@pytest.mark.parametrize("words", WRITERS, ids=lambda words: words[0])
@pytest.mark.parametrize(
    ("redirect", "cause"), [(">/dev/full", "No space left on device"), (">&-", "it is closed")]
)
def test_output_that_cannot_be_written_gets_one_line(words, redirect, cause):
    done = run(words, redirect)
    assert (done.returncode, done.stderr.decode()) == (2, f"mirls: error: standard output: {cause}\n")


def test_a_closed_stream_matters_only_when_it_is_used(tmp_path):
    assert run(["opt", "-run-pass=none", STEER, "-o", tmp_path / "out.mir"], ">&- <&- 2>&-").returncode == 0
    assert (tmp_path / "out.mir").read_text() == EXAMPLE
    assert run(["check", "-"], "<&-").stderr == b"mirls: error: -: standard input is closed\n"


@pytest.mark.parametrize("redirect", ["2>&-", "2>/dev/full"])
def test_an_error_keeps_its_status_where_it_cannot_be_told(redirect):
    done = run(["check", "absent.mir"], redirect)
    assert (done.returncode, done.stdout) == (2, b"")


def test_a_short_write_is_an_error(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    with (tmp_path / "out").open("wb") as out:
        done = run(WRITERS[1], before=limit, stdout=out, PYTHONUNBUFFERED="1", PYTHONDONTWRITEBYTECODE="1")
    assert (done.returncode, done.stderr) == (2, b"mirls: error: standard output: File too large\n")


def test_a_read_only_file_is_not_replaced(mirls):
    Path("steer.mir").chmod(0o444)
    status, _, err = mirls("opt", "-run-pass=if-converter", "steer.mir", "-o", "steer.mir")
    assert (status, err) == (2, "mirls: error: steer.mir: the file is read-only\n")
    assert Path("steer.mir").read_text() == EXAMPLE


def test_ctrl_c_during_start_up_is_quiet():
    done = script("""
import sys
def interrupt(event, details):
    if event == "import" and details[0].startswith("mirls.ir"):
        raise KeyboardInterrupt
sys.addaudithook(interrupt)
from mirls.server.cli.main import main
sys.exit(main(["passes"]))
""")
    assert (done.returncode, done.stderr) == (130, "")


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_busy_workers_end_with_the_command(tmp_path, sent, status):
    os.mkfifo(endless := tmp_path / "endless.mir")
    command = ["env", "--default-signal=INT", *MIRLS, "explain", "--summary", endless, STEER]
    # Opening it waits for the worker, which then waits for text. Its standard error closes as it ends.
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process, endless.open("w"):
        process.send_signal(sent)
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"", status)


@pytest.mark.parametrize("words", [["opt", "-run-pass=if-converter"], ["check"], ["explain", "--json"]])
def test_spawned_workers_give_the_same_result(tmp_path, words):
    (path := tmp_path / "many.mir").write_text(stress("functions", 12))
    program = """
import multiprocessing, sys
from mirls.server.cli.main import main
from mirls.server.workers import sections
multiprocessing.set_start_method("spawn")
sections.cores, sections._LINES_A_PROCESS = lambda: int(sys.argv[1]), 10
print(main(sys.argv[2:]), "multiprocessing.popen_spawn_posix" in sys.modules)
"""
    alone, shared = (script(program, cores, *words, path) for cores in "12")
    assert alone.stdout.endswith("0 False\n")
    assert (shared.stdout, shared.stderr) == (alone.stdout.replace("0 False\n", "0 True\n"), "")


@pytest.mark.parametrize("saved", [EXAMPLE.replace("steer", "veer").encode(), b"\0"], ids=["text", "binary"])
def test_an_input_that_was_saved_meanwhile_is_not_overwritten(tmp_path, saved):
    (path := tmp_path / "f.mir").write_text(EXAMPLE)
    file = read_input(str(path), Options())
    path.write_bytes(saved)
    with pytest.raises(InputError, match="changed"):
        write_output(str(path), b"result", file)
    assert path.read_bytes() == saved
    path.write_text(EXAMPLE)
    write_output(str(path), b"result", file)
    assert path.read_bytes() == b"result"
