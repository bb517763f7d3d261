import os
import re
import subprocess

from mirls.api import FunctionPass, LoopPass, ModulePass, dominators, loops, target_hooks
from mirls.passes.manager import PassManager
from mirls.passes.options import Options
from tests.support.mir import EXAMPLE, MIRLS, ROOT, snapshot_of

LOOPS = """\
# RUN: llc -mtriple=thumbv7
---
name: f
body: |
  bb.0:
    KILL $r0
  bb.1:
    KILL $r1
  bb.2:
    t2Bcc %bb.2, 0, $cpsr
  bb.3:
    t2B %bb.1, 14, $noreg
"""


def run(text, *passes):
    manager = PassManager(Options())
    manager.run(
        passes, [manager.context(analysis.function.clone()) for analysis in snapshot_of(text).functions()]
    )


class Named:
    name = title = debug_type = "test"


def test_analyses_are_cached_until_a_change_outdates_them():
    seen = []

    class Look(Named, FunctionPass):
        preserves = (loops,)

        def __init__(self, changes):
            self.changes = changes

        def run(self, function, context):
            seen.append([context.analyses.get(analysis) for analysis in (dominators, loops, target_hooks)])
            return self.changes

    run(LOOPS, Look(changes=False), Look(changes=True), Look(changes=False))
    assert [a is b for a, b in zip(seen[0], seen[1], strict=True)] == [True, True, True]
    assert [a is b for a, b in zip(seen[1], seen[2], strict=True)] == [False, True, True]


def test_each_scope_sees_its_units_in_order():
    seen = []

    class EachLoop(Named, LoopPass):
        def run_on_loop(self, loop, context):
            seen.append(loop.header.id)

    class EachFunction(Named, FunctionPass):
        def run(self, function, context):
            seen.append(function.name)

    class Whole(Named, ModulePass):
        def run_on_module(self, contexts):
            seen.append(len(contexts))

    run(LOOPS, EachLoop())
    run(EXAMPLE, EachFunction(), EachFunction(), Whole())
    assert seen == [2, 1, "clamp", "clamp", "steer", "steer", "publish", "publish", 3]


def test_the_manuals_pass_joins_through_its_entry_point(tmp_path):
    page = (ROOT / "docs/writing-a-pass.md").read_text()
    (tmp_path / "my_package.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    metadata = tmp_path / "my_package-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: my-package\nVersion: 1\n")
    group, entry = re.search(r'entry-points\."(.*)"\]\n(.*)', page).groups()
    (metadata / "entry_points.txt").write_text(f"[{group}]\n{entry}\n".replace('"', ""))

    def mirls(*words):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
        return subprocess.run(
            [*MIRLS, *words], input=LOOPS, env=environment, capture_output=True, text=True, check=True
        )

    assert "drop-kills: Drop KILL instructions (block pass" in mirls("passes").stdout
    assert "KILL" not in mirls("opt", "-run-pass=drop-kills", "-").stdout
    result = mirls("opt", "-run-pass=drop-kills", "-keep-kills-in-loops", "-stats", "-debug", "-")
    assert re.findall("KILL.*", result.stdout) == ["KILL $r1"]
    assert "bb.0: 1 removed" in result.stderr and "1 drop-kills - Number of KILL" in result.stderr
