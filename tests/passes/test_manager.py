import json
import lzma
import re
import shutil
from functools import partial

from mirls.api import FunctionPass, LoopPass, ModulePass, dominators, loops, target_hooks
from mirls.ir.target.tables import DATA, SUFFIX
from mirls.passes.framework.manager import PassManager
from mirls.passes.options import Options
from tests.support.mir import EXAMPLE, ROOT, snapshot_of
from tests.support.plugins import install, mirls_with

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
    group, entry = re.search(r'entry-points\."(.*)"\]\n(.*)', page).groups()
    install(tmp_path, f"[{group}]\n{entry}\n".replace('"', ""))
    mirls = partial(mirls_with, tmp_path, LOOPS)

    assert "drop-kills: Drop KILL instructions (block pass" in mirls("passes").stdout
    assert "KILL" not in mirls("opt", "-run-pass=drop-kills", "-").stdout
    result = mirls("opt", "-run-pass=drop-kills", "-keep-kills-in-loops", "-stats", "-debug", "-")
    assert re.findall("KILL.*", result.stdout) == ["KILL $r1"]
    assert "bb.0: 1 removed" in result.stderr and "1 drop-kills - Number of KILL" in result.stderr


TOY_HOOKS = """
from mirls.api import Branches, TargetHooks

class Toy(TargetHooks):
    reserved = frozenset(["$g5"])
    analyze_branch = lambda self, block, modify=False: Branches()
    remove_branch = insert_branch = reverse = spell = None
"""


def test_a_back_end_that_llc_lacks_joins_through_entry_points(tmp_path):
    """Its tables are Sparc's under another name."""
    (package := tmp_path / "toy").mkdir()
    (package / "__init__.py").write_text(TOY_HOOKS)
    for kind in ("instrs", "registers", "cpus"):
        shutil.copy(DATA / f"Sparc.{kind}{SUFFIX}", package / f"Toy.{kind}{SUFFIX}")
    index = {"arches": {"toy": ["toy", "Toy", 32, ""]}, "marches": {"toy": "toy"}}
    (package / f"index{SUFFIX}").write_bytes(lzma.compress(json.dumps(index).encode()))
    install(tmp_path, "[mirls.tables]\nToy = toy\n[mirls.targets]\nToy = toy:Toy\n")

    text = "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    $o0 = ADDrr $g5, $o1\n    NOPE\n"
    assert mirls_with(tmp_path, text, "check", "-march=toy", "-").stdout.splitlines() == [
        "-:6:5: error: unknown Toy opcode 'NOPE'; did you mean 'NOP'?"
    ]
    found = mirls_with(tmp_path, text.replace("NOPE", "NOP"), "check", "-mtriple=toy-none-elf", "-").stdout
    assert found == "-:5:22: error: $o1 is neither live into bb.0 nor defined in it before this\n"
