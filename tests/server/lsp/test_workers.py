"""The workers: a failure costs at most one answer, and what is reused equals what is found anew."""

import asyncio
import os
import random
import signal
import subprocess
import time
from functools import partial

import pytest

from mirls.ir.text.document import Position
from mirls.server.errors import InputError
from mirls.server.features.answers import hovered
from mirls.server.workers import scheduler as scheduling
from tests.support.client import URI, Client
from tests.support.mir import EXAMPLE, MIRLS, line_of, snapshot_of

BRANCH = line_of(EXAMPLE, "t2Bcc")
AT = {"textDocument": {"uri": URI}, "position": {"line": BRANCH, "character": 4}}
HOVER = partial(hovered, Position(BRANCH, 4), "", False)


def is_verdict(hover):
    return hover["contents"]["value"].startswith("**Triangle converted")


def signal_all(client, number):
    workers = client.workers()
    assert workers
    for pid in workers:
        os.kill(pid, number)


def test_a_worker_that_is_killed_in_the_middle_of_a_request_is_replaced():
    with Client() as client:
        client.open(EXAMPLE)
        client.at("hover", BRANCH, 4), client.settle()
        # Stopped, it is sure to hold the request still when it is killed.
        signal_all(client, signal.SIGSTOP)
        asked = client.ask("textDocument/hover", AT)
        assert client.at("definition", BRANCH, 12)
        signal_all(client, signal.SIGKILL)
        answer = client.response()
        assert answer["id"] == asked and is_verdict(answer["result"])
        client.replace(0, 0, 0, "\n")
        assert is_verdict(client.at("hover", BRANCH + 1, 4))
        assert len(client.settle()[-1]["params"]["diagnostics"]) == 3


def test_a_stuck_worker_holds_up_neither_typing_aids_nor_other_functions():
    with Client() as client:
        client.open(EXAMPLE)
        client.at("hover", BRANCH, 4), client.settle()
        stuck = client.workers()
        signal_all(client, signal.SIGSTOP)
        try:
            client.ask("textDocument/hover", AT)
            assert client.at("completion", BRANCH, 11)["items"]
            assert "Diamond kept" in client.at("hover", 37, 4)["contents"]["value"]
        finally:
            for pid in stuck:
                os.kill(pid, signal.SIGCONT)
        assert is_verdict(client.response()["result"])


def test_a_hover_passes_a_command_about_the_whole_file():
    explain = {"command": "mirls.explain", "arguments": [{"uri": URI}]}
    with Client() as client:
        client.open(EXAMPLE)
        client.settle()
        main = set(client.workers())
        explained = client.request("workspace/executeCommand", explain)
        (spare,) = set(client.workers()) - main
        os.kill(spare, signal.SIGSTOP)
        try:
            client.ask("workspace/executeCommand", explain)
            assert is_verdict(client.at("hover", BRANCH, 4))
        finally:
            os.kill(spare, signal.SIGCONT)
        assert client.response()["result"] == explained


@pytest.mark.parametrize(
    ("job", "message"),
    [(partial(os._exit, 1), "worker process died"), (partial(time.sleep, 3600), "gave up after")],
    ids=["dies", "hangs"],
)
async def test_a_job_that_always_fails_costs_one_answer(job, message):
    scheduler = scheduling.Scheduler()
    try:
        await scheduler.ask(URI, snapshot_of(EXAMPLE), BRANCH, BRANCH, HOVER)
        await scheduler.main.enter()
        with pytest.raises(InputError, match=message):
            await scheduler.main.run(lambda _: job, 0.2 if "gave" in message else None)
        assert (await scheduler.ask(URI, snapshot_of(EXAMPLE), BRANCH, BRANCH, HOVER)).hover
    finally:
        await asyncio.to_thread(scheduler.dismiss)


def test_workers_end_with_a_server_that_is_killed():
    with Client(stderr=subprocess.PIPE) as client:
        client.open(EXAMPLE)
        client.at("hover", BRANCH, 4), client.settle()
        assert len(client.workers()) == 1
        client.process.kill()
        # They hold its standard error open for as long as they live.
        client.process.stdin.close()
        assert client.process.stderr.read() == b""


def test_a_worker_imports_nothing_from_the_project(tmp_path):
    for name in ("multiprocessing", "signal", "pickle"):
        (tmp_path / f"{name}.py").write_text("open('RAN', 'w')")
    with Client(cwd=tmp_path, command=[MIRLS[0], "-P", *MIRLS[1:]]) as client:
        client.open(EXAMPLE)
        assert is_verdict(client.at("hover", BRANCH, 4))
    assert not (tmp_path / "RAN").exists()


def test_results_after_edits_are_those_of_the_text_opened_afresh():
    rng, lines = random.Random(1), EXAMPLE.split("\n")
    swaps = [("clamp", "steer"), ("cortex-m4", "cortex-m55"), ("$r1", "$r9"), ("%bb.2", "%bb.7"), ("---", "")]

    def results(client):
        whole = {"start": {"line": 0, "character": 0}, "end": {"line": 999, "character": 0}}
        document = {"textDocument": {"uri": URI}}
        return (
            client.settle()[-1]["params"]["diagnostics"],
            client.request("textDocument/inlayHint", {**document, "range": whole}),
            client.request("textDocument/codeLens", document),
            [client.at("hover", row, 4) for row, line in enumerate(lines) if "t2Bcc" in line],
        )

    with Client(settings={"hints": "all"}) as edited, Client(settings={"hints": "all"}) as fresh:
        edited.open(EXAMPLE)
        seen = [results(edited)]
        for step in range(15):
            if step % 3 == 0:
                old, new = swaps[step // 3]
                row = next(
                    row
                    for row, line in enumerate(lines)
                    if old in line and (old != "clamp" or "name" in line)
                )
                text = lines[row].replace(old, new)
            else:
                row = rng.randrange(len(lines))
                text = rng.choice([f"\n{lines[row]}", f"{lines[row]}\n{lines[row]}"])
            edited.replace(row, 0, 1000, text)
            lines[row : row + 1] = text.split("\n")
            fresh.version = edited.version
            fresh.open("\n".join(lines))
            seen.append(results(fresh))
            assert results(edited) == seen[-1]
        assert len({str(found) for found in seen}) > 10
