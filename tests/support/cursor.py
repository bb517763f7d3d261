"""A cursor in a text, and the texts that the language features are tested on."""

from mirls.ir.text.document import Position
from tests.support.mir import ROOT, snapshot_of

NAMED = (ROOT / "tests/server/features/language/named.mir").read_text()
# Every kind of line, broken off.
HALF_TYPED = (
    NAMED.replace("%bb.3, 4, implicit $eflags ; skips %bb.7", "%bb.3, ")
    .replace("%10:gr32 = PHI %2, %bb.0, %sum, %bb.7.then", "%10:gr32 = PHI %2, %bb.0, %sum, %bb.")
    .replace("$noreg, %0 :: (store (s32) into %ir.slot)", "$noreg, %0 :: (store (s32) into %ir.slot")
    .replace("$eax = COPY %10", "$eax = ")
    .replace("  bb.7.then:", "  bb.7.then (align")
    .replace("{ id: 1, size: 4, alignment: 4 }", "{ id: 1, size: '")
)
DUMP = """\
# *** IR Dump Before If Converter (if-converter) ***:
# Machine code for function gate: NoPHIs, TracksLiveness
Function Live Ins: $r0

0B\tbb.0 (%ir-block.2):
\t  successors: %bb.4(0x80000000); %bb.4(100.00%)
\t  liveins: $r0, $r4
16B\t  tBL 14, $noreg, @ping, <regmask $lr $r4 and 35 more...>, implicit-def dead $lr, implicit $sp

32B\tbb.4:
48B\t  tBX_RET 14, $noreg, implicit $r0, implicit $r4

# End machine code for function gate.

# *** IR Dump After If Converter (if-converter) ***:
# Machine code for function gate: NoPHIs, TracksLiveness

bb.0 (%ir-block.2):
  tBX_RET 14, $noreg

# End machine code for function gate.
"""


def function(body, triple="thumbv7em-none-eabi", cpu=""):
    lines = "".join(f"  {line.strip()}\n" for line in body.strip("\n").split("\n"))
    cpu = cpu and f" -mcpu={cpu}"
    return (
        f"# RUN: llc -mtriple={triple}{cpu} %s\n---\nname: f\ntracksRegLiveness: true\nbody: |\n{lines}...\n"
    )


def at(text, marked=None):
    """The snapshot and the position of `‸`, in the text or in a piece of it."""
    if marked is None:
        text, offset = text.replace("‸", ""), text.index("‸")
    else:
        offset = text.index(marked.replace("‸", "")) + marked.index("‸")
    line = text.count("\n", 0, offset)
    return snapshot_of(text), Position(line, offset - text.rfind("\n", 0, offset) - 1)


def shown(snapshot, ranges):
    """Each range's line, with the range in «»."""
    result = []
    for start, end in ranges:
        line = snapshot.document.line(start.line)
        result.append(
            f"{line[: start.column]}«{line[start.column : end.column]}»{line[end.column :]}".strip()
        )
    return result
