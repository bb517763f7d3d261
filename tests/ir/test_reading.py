import pytest

from mirls.ir.llvm.module import Module
from mirls.ir.model import memory, probability
from mirls.ir.model.operand import DEAD, DEF, IMPLICIT, KILL, Kind
from mirls.ir.syntax.parser import parse_line
from mirls.ir.syntax.statements import Label
from mirls.ir.text.run_lines import run_lines
from tests.support.mir import EXAMPLE, explain, snapshot_of


def only_function(body, keys=""):
    text = f"---\nname: f\n{keys}body: |\n" + "".join(f"  {line}\n" for line in body)
    (analysis,) = snapshot_of(text, "-mtriple=thumbv7").functions()
    assert not analysis.reading.problems
    return analysis.function


def test_an_instruction_keeps_all_its_parts():
    text = "$r0, dead $cpsr = nsw tADDi8 killed $r0, 1, 14 /* CC::al */, _, implicit $sp"
    text += ", debug-location !7 :: (load (s8))"
    line = parse_line(f"{text}  ; why")
    (instr,) = line.statements
    assert (instr.opcode, instr.flags, line.comment) == ("tADDi8", ("nsw",), "  ; why")
    assert (instr.attachments, instr.memory) == (("debug-location !7",), ("(load (s8))",))
    assert [op.flags for op in instr.operands] == [DEF, DEF | DEAD, KILL, 0, 0, 0, IMPLICIT]
    mi = only_function(["bb.0:", text]).first.instrs[0]
    assert str(mi.with_memory(())) == text.replace("_,", "$noreg,").partition(" ::")[0]


@pytest.mark.parametrize(
    ("text", "kind", "value"),
    [
        ("-0", Kind.IMMEDIATE, 0),
        ("%bb.3.if.then", Kind.BLOCK, 3),
        ("%fixed-stack.2", Kind.FRAME_INDEX, 2),
        ("target-flags(arm-lo16) @g - 8", Kind.GLOBAL_ADDRESS, -8),
        ("csr_aapcs", Kind.REGISTER_MASK, 0),
        ("i64 7", Kind.C_IMMEDIATE, 0),
        ("double 0x7FF0000000000000", Kind.FP_IMMEDIATE, 0),
        ("!DIExpression(DW_OP_plus_uconst, 4)", Kind.METADATA, 0),
    ],
)
def test_operand_kinds(text, kind, value):
    (operand,) = parse_line(f"OP {text}").statements[0].operands
    assert (operand.kind, operand.value, operand.spell()) == (kind, value, text)


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("bb.1.if.then (align 4, landing-pad):", Label(1, "if.then", ("align 4", "landing-pad"))),
        ("bb.2.ü:", Label(2, "ü", ())),
        ("bb.3.a (b), c: d:", Label(3, "a (b), c: d", ())),
        ("bb.4.x y (align 8):", Label(4, "x y", ("align 8",))),
    ],
)
def test_labels_as_llc_prints_them(text, label):
    assert parse_line(text).statements == (label,)


def test_omitted_successors_and_probabilities_are_implied():
    function = only_function(
        ["bb.5:", "t2Bcc %bb.1, 0, $cpsr", "bb.2:", "successors: %bb.1(3), %bb.5(1)", "bb.1:"]
    )
    first, second, _ = function
    assert ([succ.id for succ in first.succs], first.probs) == ([1, 2], [probability.ONE // 2] * 2)
    assert second.probs == [0x60000000, 0x20000000]
    assert [block.number for block in function] == [0, 1, 2]


def test_a_broken_line_leaves_the_other_functions_their_verdicts():
    found = explain(EXAMPLE.replace("$r1, 28,", "$r1, 28 (,"))
    assert [e.verdict for e in found] == ["converted", "unknown", "kept"]
    assert found[1].reasons[0].code == "broken-line"
    assert "28 (" in EXAMPLE.replace("$r1, 28,", "$r1, 28 (,").splitlines()[found[1].reasons[0].line]


def test_call_sites_as_llc_writes_them():
    keys = "callSites:\n  - { bb: 0, offset: 0, fwdArgRegs:\n"
    keys += "      - { arg: 0, reg: '$r0' }\n      - { arg: 1, reg: '$r1' } }\n"
    (site,) = only_function(["bb.0:"], keys).header.records("callSites")
    assert [argument["reg"] for argument in site["fwdArgRegs"]] == ["$r0", "$r1"]


def test_run_lines_are_joined_and_cut_at_the_pipe():
    lines = [
        "# RUN: opt %s",
        "# RUN: not --crash llc -march=arm \\",
        "# RUN:  -mattr='+a,-b' %s 2>&1 | llc -O0",
        "; RUN: llc-22 '",
    ]
    found = list(run_lines(enumerate(lines)))
    assert [(run.line, run.arguments[:2]) for run in found] == [
        (1, ("-march=arm", "-mattr=+a,-b")),
        (3, ("'",)),
    ]
    assert "-O0" not in found[0].arguments


def test_the_module_index():
    module = Module(
        [
            'target triple = "armv7"\n',
            'define ghccc { i32, i32 } @"a\\20b"(ptr byval({ i8 }) %p)\n  minsize #1 { ret void }\n',
            'attributes #1 = { memory(argmem: read) "target-cpu"="swift" }\n',
            '!1 = !DIFile(filename: "a.c", directory: "/")\n',
            '!2 = distinct !DISubprogram(name: "f", file: !1)\n',
            "!3 = !DILocation(line: 4, column: 9, scope: !2)\n",
        ]
    )
    function = module.function("a b")
    assert (module.triple, function.get("target-cpu")) == ("armv7", "swift")
    assert function.has_optsize and function.has("ghccc") and not function.has("read")
    assert module.source_location("!3") == ("a.c", 4, 9)
    assert module.source_location("!DILocation(line: 0, scope: !2)") is None


@pytest.mark.parametrize(
    ("text", "size", "alignment"),
    [
        ("(load (<4 x s16>) from %ir.p, align 2)", 8, 2),
        ("(volatile store (s32))", 4, 4),
        ("(load (p0))", None, 1),
    ],
)
def test_memory_operand_sizes(text, size, alignment):
    assert (memory.size_in_bytes(text), memory.alignment(text)) == (size, alignment)


@pytest.mark.parametrize(
    ("flags", "text", "triple", "cpu"),
    [
        (
            [],
            "# RUN: llc -mtriple=thumbv7m -mcpu=cortex-m3\n# RUN: llc -march=hexagon\n",
            "thumbv7m",
            "cortex-m3",
        ),
        (
            ["-run-line=2"],
            "# RUN: llc -mtriple=thumbv7m\n# RUN: llc -march thumb -mcpu swift\n",
            "thumb--",
            "swift",
        ),
        (["-mtriple=armv8"], "# RUN: llc -mtriple=thumbv7m -mcpu=cortex-m3\n", "armv8", "generic"),
        (
            ["-mcpu=cortex-a9"],
            '--- |\n  target triple = "armv7"\n  define void @f() "target-cpu"="swift" {}\n',
            "armv7",
            "swift",
        ),
        (
            ["-force-cpu=cortex-a9"],
            '--- |\n  target triple = "armv7"\n  define void @f() "target-cpu"="swift" {}\n',
            "armv7",
            "cortex-a9",
        ),
        ([], "", "thumbv7", "generic"),
    ],
)
def test_where_the_target_comes_from(flags, text, triple, cpu):
    (analysis,) = snapshot_of(
        f"{text}---\nname: f\nbody: |\n  bb.0:\n    t2B %bb.0, 14, $noreg\n", *flags
    ).functions()
    assert (analysis.inputs.subtarget.triple.text, analysis.inputs.subtarget.cpu) == (triple, cpu)
    assert analysis.inputs.assumed == (() if text else ("assumed-target",))


@pytest.mark.parametrize(
    ("line", "backend"),
    [
        ("$eax = MOV32ri 1", "X86"),
        ("%0:_(s64) = COPY $xzr", "AArch64"),
        ("S_ENDPGM 0", "AMDGPU"),
        ("%0:_(s8) = G_IMPLICIT_DEF", None),
    ],
)
def test_the_target_is_inferred_from_opcodes_and_registers(line, backend):
    (analysis,) = snapshot_of(f"name: f\nbody: |\n  bb.0:\n    {line}\n").functions()
    assert (analysis.inputs.subtarget and analysis.inputs.subtarget.backend.name) == backend
