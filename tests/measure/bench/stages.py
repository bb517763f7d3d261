"""Prints the seconds of each stage before the first verdict in a file's longest function."""

import gc
import json
import sys
import time
from pathlib import Path

from mirls.ir.syntax.parser import SyntaxTree
from tests.support.mir import snapshot_of

gc.disable()
snapshot = snapshot_of(Path(sys.argv[1]).read_text())
analysis = max(snapshot.functions(), key=lambda analysis: len(analysis.section.lines))
stages = {
    "parse its lines": lambda: analysis.section.body,
    "build the function": lambda: analysis.reading,
    "run the pass": lambda: analysis.run,
    "(tree-sitter alone, for a whole tree)": lambda: SyntaxTree(analysis.section.lines).root,
}
seconds = {}
for name, stage in stages.items():
    started = time.perf_counter()
    stage()
    seconds[name] = time.perf_counter() - started
print(json.dumps(seconds))
