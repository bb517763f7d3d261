"""Programs that take llc's place, and misbehave."""

import asyncio
import fcntl
import json
import sys

_PRELUDE = """
import fcntl, json, os, signal, sys, time
if sys.argv[1:] == ["--version"]:
    sys.exit(print("LLVM version {version}"))
text = sys.stdin.read()
with open(sys.argv[0] + ".log", "a") as log:
    print(json.dumps([sys.argv[1:], text]), file=log)
"""
# It converts nothing, and so disagrees wherever mirls does convert.
IDLE = "print(text)"
CRASH = "print('Assertion `Fork` failed.', file=sys.stderr, flush=True); os.kill(os.getpid(), signal.SIGSEGV)"
REFUSE = "sys.exit('error: <stdin>:3:1: no such luck')"
SILENT = ""
BABBLE = r"sys.stdout.buffer.write(b'\xff\x00\x1b[2J')"
# It and its child hold a lock for as long as either lives.
HANG = """
lock = open(sys.argv[0] + ".lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
if os.fork():
    open(sys.argv[0] + ".started", "w").close()
time.sleep(120)
"""


class StandIn:
    def __init__(self, folder, behaviour, name="llc", version="22.9.9"):
        self.file = folder / name
        self.file.write_text(f"#!{sys.executable} -IS{_PRELUDE.format(version=version)}{behaviour}\n")
        self.file.chmod(0o755)
        self.path = str(self.file)

    @property
    def runs(self):
        """The arguments and the input of each."""
        log = self.file.with_suffix(".log")
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    async def started(self):
        await _until(self.file.with_suffix(".started").exists)

    async def gone(self):
        def is_unlocked():
            with self.file.with_suffix(".lock").open("a") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    return False
                return True

        await _until(is_unlocked)


async def _until(holds):
    async with asyncio.timeout(25):
        while not holds():
            await asyncio.sleep(0.02)
