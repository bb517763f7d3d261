import json
from pathlib import Path

import pytest

from mirls.server.cli.main import main


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file of a project, whose folder is the working folder."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")

    def write(name, text=""):
        (path := Path(name).absolute()).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if isinstance(text, str) else json.dumps(text))
        return path

    return write


@pytest.fixture
def mirls(capsys):
    """The status, the JSON object of each line, and standard error."""

    def run(command, *words):
        status = main([command, "--json", "--no-what-if", *words])
        output, errors = capsys.readouterr()
        return status, [json.loads(line) for line in output.splitlines()], errors

    return run
