from typing import NamedTuple

import pytest

from mirls.server.cli.main import main
from tests.support.mir import EXAMPLE


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def mirls(capsys, tmp_path, monkeypatch):
    """Runs the command in a folder that holds steer.mir."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "steer.mir").write_text(EXAMPLE)

    def run(*words):
        return Result(main(words), *capsys.readouterr())

    return run
