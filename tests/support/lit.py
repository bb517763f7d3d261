"""Runs the `RUN:` lines of a test that a test has made, as lit would."""

import re
import subprocess
import tempfile
from pathlib import Path

from .llc import LLC

FILECHECK = "FileCheck-22"


def failure_of(text, llc=LLC):
    """What the first command to fail printed; empty if the test passes."""
    commands = re.findall(r"^# RUN: (.*)", text, re.MULTILINE)
    assert commands
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "test.mir")).write_text(text, newline="")
        for command in commands:
            line = (
                re.sub("^llc", llc, command.strip()).replace("FileCheck", FILECHECK).replace("%s", str(path))
            )
            run = subprocess.run(
                ["bash", "-o", "pipefail", "-c", line], capture_output=True, text=True, check=False
            )
            if run.returncode:
                return "".join(re.findall(r".*(?:error|Bad machine code).*", run.stderr)[:1]) or run.stderr
    return ""
