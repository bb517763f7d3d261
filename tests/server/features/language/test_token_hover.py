import pytest

from mirls.server.features.token_hover import token_hover
from tests.support.cursor import HALF_TYPED, NAMED, at, function


def hover(text, marked=None):
    found = token_hover(*at(text, marked))
    return found and found.markdown


def on_arm(line):
    return hover(function(f"bb.0:\n{line}", cpu="cortex-m4"))


def test_an_opcode():
    text = on_arm("$r0 = t2LD‸Ri12 $r0, 0, 14, $noreg")
    assert "def:gpr = t2LDRi12 address:gpr, address, condition" in text
    assert "may load" in text and "Latency on cortex-m4: 2 cycles." in text and text.endswith("Predicable.")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("INLINE‸ASM &dmb, 1", "Not predicable: it is inline assembly"),
        ("$r0 = t2M‸OVi 1, 0, $cpsr, $noreg", "Already predicated."),
        ("t2C‸MPri $r0, 0, 14, $noreg, implicit-def $cpsr", "may overwrite the condition"),
        ("$r0 = t2M‸OVi 1, ", "The opcode is marked as predicable."),
    ],
)
def test_predicability(line, expected):
    assert expected in on_arm(line)


def test_latency_comes_from_the_cpus_model():
    assert "Latency on skylake: 5 cycles." in hover(HALF_TYPED, "MOV‸32rm")
    assert "Latency on generic: not in mirls's tables." in hover(
        function("bb.0:\n$x1 = AD‸D $x1, $x2", "riscv64")
    )


@pytest.mark.parametrize("text", [NAMED, HALF_TYPED], ids=["whole", "half"])
def test_a_physical_register(text):
    line = text.count("\n", 0, text.index("$al = MOV8ri")) + 1
    said = hover(text, "implicit-def $e‸ax")
    assert "Contains: `$ax`, `$al`, `$ah`" in said and "Part of: `$rax`" in said
    assert f"Live after this instruction: line {line + 2} reads it." in said
    said = hover(text, "$noreg, $e‸ax ::")
    assert f"comes from lines {line - 1}, {line}." in said and "No instruction reads" in said


def test_a_predicated_write_keeps_a_register_live():
    body = """
        bb.0:
        $‸r0 = t2MOVi 1, 14, $noreg, $noreg
        $r0 = t2MOVi 2, {}, $noreg
        tBX_RET 14, $noreg, implicit $r0"""
    assert "Live after" in hover(function(body.format("0, $cpsr")))
    assert "No instruction reads" in hover(function(body.format("14, $noreg")))


def test_a_virtual_register():
    assert "virtual register in `gr64_nosp`" in hover(HALF_TYPED, "%‸1 = COPY")
    assert "Never used." in hover(NAMED, "%‸9:gr64")
    assert "of type `s32`" in hover(function("bb.0:\n%0:_(s32) = G_IMPLICIT_DEF\n$w0 = COPY %‸0", "aarch64"))


def test_a_phi_reads_only_on_its_own_edge():
    assert "Live after" in hover(NAMED, "4, $noreg, %s‸um")
    assert "Dead after" in hover(NAMED, "ADD32rr %‸2")


@pytest.mark.parametrize(
    ("triple", "line", "expected"),
    [
        (
            "thumbv7",
            "t2Bcc %bb.0, 1‸3 /* CC::le */, $cpsr",
            "signed less or equal\n\nHolds when Z = 1 or N ≠ V. Its opposite is `gt`.",
        ),
        ("thumbv7", "t2Bcc %bb.0, 0 /* CC::‸ne */", "**`eq`** (condition code 0)"),
        ("aarch64", "Bcc ‸8, ", "unsigned higher"),
        ("x86_64", "JCC_1 %bb.0, ‸2", "unsigned below\n\nHolds when CF = 1. Its opposite is `ae`."),
        ("riscv64", "%1:_(s1) = G_FCMP floatpred(u‸lt", "unordered or less"),
    ],
)
def test_a_condition_code(triple, line, expected):
    assert expected in hover(function(f"bb.0:\n{line}", triple))


@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        (
            "%bb.1(0x30‸000000), %bb.2(0x50000000)",
            "**37.5%** to `bb.1`\n\n0x30000000 out of 0x80000000.\n\nOtherwise 62.5% to `bb.2`.",
        ),
        ("%bb.1(1), %bb.2(‸3", "**75%** to `bb.2`\n\nThe weights add up to 0x4"),
        ("%bb.‸1, %bb.2, %bb.", "**50%** to `bb.1`\n\nNo probabilities are given"),
    ],
)
def test_a_probability(edges, expected):
    assert hover(function(f"bb.0:\nsuccessors: {edges}")).startswith(expected)


@pytest.mark.parametrize(
    "line", ["$r0 = t2MOVi ‸1, 14", "t2NO‸PE", "t2B %bb.0, 14, $no‸reg", "$r‸99 = COPY", "; t2‸B"]
)
def test_there_is_nothing_to_say(line):
    assert on_arm(line) is None
