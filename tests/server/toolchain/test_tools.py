"""Finding llc."""

import os

import pytest

from mirls.server.toolchain.process import ToolError
from mirls.server.toolchain.tools import find
from tests.support.stand_ins import StandIn


@pytest.mark.parametrize(
    ("installed", "expected"),
    [
        ({"llc": "23.0.0git", "llc-22": "22.1.0"}, "llc 23.0.0git"),
        ({"llc": "14.0.6", "llc-22": "22.1.0"}, "llc 22.1.0"),
        ({"llc": "14.0.6", "llc-19": "19.1.0"}, "llc 14.0.6"),
        ({"llc-23": "23.1.0", "llc-22": "22.1.0"}, "llc 22.1.0"),
        ({"llc-9": "9.0.1", "llc-19": "19.1.0"}, "llc 19.1.0"),
    ],
)
async def test_search_on_path(tmp_path, monkeypatch, installed, expected):
    for name, version in installed.items():
        StandIn(tmp_path, "", name, version)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert str(await find("llc", "", 60)) == expected


async def test_a_rebuilt_llc_is_asked_again(tmp_path):
    first = await find("llc", StandIn(tmp_path, "").path, 60)
    assert await find("llc", first.path, 60) is first
    os.utime(StandIn(tmp_path, "", version="23.0.0").path, (1, 1))
    assert str(await find("llc", first.path, 60)) == "llc 23.0.0"


async def test_absence_is_a_message(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ToolError, match="no llc on PATH"):
        await find("llc", "", 60)
    with pytest.raises(ToolError, match="it is a folder"):
        await find("llc", str(tmp_path), 60)
    (tmp_path / "llc").write_text("not a program")
    (tmp_path / "llc").chmod(0o755)
    with pytest.raises(ToolError, match="cannot run llc: Exec format error"):
        await find("llc", "", 60)
