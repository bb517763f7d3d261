"""`mirls check` and `mirls cfg` on a `.ll` file."""

import json
import os
import subprocess

import pytest

from tests.support.mir import MIRLS, ROOT
from tests.support.tools import require

CLAMP = (ROOT / "examples/clamp.ll").read_text()
# Mistakes that only opt finds. The same instruction is right in one function and wrong in the other.
FOR_OPT = """\
declare void @llvm.assume(i1)
define void @right(ptr %p) personality ptr @right {
  resume i32 0
}
define void @wrong(ptr %p) {
  resume i32 0
}
define void @both() noinline alwaysinline {
  store atomic i32 0, ptr null acquire, align 4
  ret void
}
"""


def mirls(tmp_path, text, *words, encoding="utf-8", **variables):
    (tmp_path / "a.ll").write_bytes(text.encode(encoding))
    command = [*MIRLS, *words, "a.ll"]
    return subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, env=os.environ | variables)


def checked(tmp_path, text, **options):
    done = mirls(tmp_path, text, "check", "--json", **options)
    report = json.loads(done.stdout)
    return done.returncode, [(d["line"], d["code"]) for d in report["diagnostics"]], report["unchecked"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sound_file_as_people_save_it(tmp_path, encoding):
    require("opt-22")
    assert checked(tmp_path, CLAMP.replace("\n", "\r\n"), encoding=encoding) == (0, [], None)


def test_without_llvm(tmp_path):
    status, found, note = checked(tmp_path, CLAMP, PATH=str(tmp_path))
    assert (status, found) == (0, []) and "no opt" in note
    broken = CLAMP.replace("ret i32 %result", "ret i32 %below")
    assert checked(tmp_path, broken, PATH=str(tmp_path))[:2] == (1, [(22, "dominance")])


def test_opts_errors_are_on_their_lines(tmp_path):
    require("opt-22")
    assert checked(tmp_path, FOR_OPT)[:2] == (1, [(9, "opt-verifier")])
    parsable = FOR_OPT.replace("acquire", "release")
    assert checked(tmp_path, parsable)[:2] == (1, [(6, "opt-verifier"), (8, "opt-verifier")])
    with_debug_info = parsable + '!llvm.module.flags = !{!0}\n!0 = !{i32 2, !"Debug Info Version", i32 3}\n'
    assert checked(tmp_path, with_debug_info)[:2] == checked(tmp_path, parsable)[:2]


def test_the_graph(tmp_path):
    weighted = CLAMP.replace("label %done\n", 'label %done, !prof !{!"branch_weights", i32 1, i32 3}\n', 1)
    graph = mirls(tmp_path, weighted, "cfg", "--function", "clamp").stdout
    assert graph.count("digraph") == 1 and 'bb0 -> bb2 [label=" false 75%"]' in graph
