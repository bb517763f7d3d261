"""Neither a program nor a scratch folder outlives the process that started it."""

import asyncio
import os
import signal
import subprocess
import sys

import pytest

from tests.support.stand_ins import HANG, StandIn


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
async def test_nothing_outlives_mirls(tmp_path, how):
    (scratch := tmp_path / "scratch folders").mkdir()
    (scratch / "mirls-of-another").touch()
    (source := tmp_path / "a.c").write_text("int f(int a) { return a; }")
    clang = StandIn(tmp_path, HANG, "clang")
    words = [sys.executable, "-m", "mirls", "explain", f"--clang={clang.path}", source]
    with subprocess.Popen(words, env=os.environ | {"TMPDIR": str(scratch)}) as mirls:
        await clang.started()
        assert len(list(scratch.iterdir())) > 1
        mirls.send_signal(how)
    await clang.gone()
    async with asyncio.timeout(25 if how == signal.SIGKILL else 0):
        while [path.name for path in scratch.iterdir()] != ["mirls-of-another"]:
            await asyncio.sleep(0.02)
