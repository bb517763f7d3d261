import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from mirls.server.cli.dispatch import COMMANDS
from tests.support.tools import require


def offered(folder, line):
    """What bash gets for a Tab at the end of the line, through the script that mirls prints."""
    script = f"""
        eval "$(mirls completion bash)"
        COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)} COMP_TYPE=9
        handler=$(complete -p mirls | sed 's/.*-F //; s/ .*//')
        $handler mirls
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    command = [require("bash"), "--norc", "-c", script]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    return set(done.stdout.split())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("mirls ", set(COMMANDS)),
        ("mirls tables -", {"-h", "--help", "--llvm-config", "-o"}),
        ("mirls explain -ifcvt-fn", {"-ifcvt-fn-start", "-ifcvt-fn-stop"}),
        ("mirls explain --code unprofitab", {"unprofitable"}),
        ("mirls explain a.mir -O2 -print-changed=diff --json b.mir st", {"steer.mir"}),
        ("mirls opt -run-pass if-converter,t", {"if-converter,thumb2-it"}),
        ("mirls opt -march=systemz --mcpu z1", {f"z1{n}" for n in (0, 3, 4, 5, 6, 7, 96)}),
        ("mirls check --format s", {"sarif"}),
    ],
)
def test_bash_completes(tmp_path, line, expected):
    (tmp_path / "steer.mir").touch()
    assert offered(tmp_path, line) == expected


def test_other_commands_do_not_load_the_library():
    script = (
        "import sys, mirls.server.cli.main as m; m.main(['passes']); sys.exit('argcomplete' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


@pytest.mark.parametrize(("words", "message"), [((), "which shell?"), (("csh",), "unknown shell 'csh'")])
def test_a_shell_must_be_named(mirls, words, message):
    status, out, err = mirls("completion", *words)
    assert (status, out) == (2, "") and message in err
