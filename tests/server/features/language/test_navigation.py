import pytest

from mirls.server.features.language.navigation import definition, highlights, references
from tests.support.cursor import DUMP, HALF_TYPED, NAMED, at, function, shown


def defined(text, marked=None):
    snapshot, position = at(text, marked)
    return shown(snapshot, definition(snapshot, position))


@pytest.mark.parametrize(
    "text", [NAMED, HALF_TYPED, NAMED.replace("x86_64", "nonesuch")], ids=["whole", "half", "no-target"]
)
@pytest.mark.parametrize(
    ("cursor", "expected"),
    [
        ("JCC_1 %bb‸.3", "«bb.3».done"),
        ("'%bb.7‸'", "«bb.7».then"),
        ('"%bb.3.do‸ne"', "«bb.3».done"),
        ("  bb.7.th‸en", "«then»:"),
        ("TEST32rr %‸0", "«%0» = COPY"),
        ("virtual-reg: '‸%0'", "«%0» = COPY"),
        ("{ id: ‸1, class", "«%1» = COPY"),
        ("%bb.0, %s‸um", "«%sum»:gr32"),
        ("%stack.0.sl‸ot", "id: «0», name: slot"),
        ("name: s‸lot", "«%slot» = alloca"),
        ("%fixed‸-stack.0", "id: «0», offset"),
        ("%jump‸-table.0", "- id: «0»"),
        ("%con‸st.0", "id: «0», value"),
        ("into %ir.s‸lot", "«%slot» = alloca"),
        ('%ir."odd‸ name"', '«%"odd name"» = getelementptr'),
        ("into %ir.o‸ut", "@caller(i32, ptr «%out»)"),
        ("(%ir-block.‸1)", "define void «@caller»"),
        ("(@pick, %ir-block.d‸one)", "«done»:"),
        ("(@pick, %d‸one)", "«done»:"),
        ("CALL64pcrel32 @p‸ick", "name: «pick»"),
        ("name: p‸ick", "define i32 «@pick»"),
        ("[ptr @s‸ink]", "declare void «@sink»"),
        ("!nontemporal !‸0", "«!0» = !{"),
    ],
)
def test_definition(text, cursor, expected):
    (found,) = defined(text, cursor)
    assert expected in found


@pytest.mark.parametrize("cursor", ["# CHECK: bb.‸7", "; skips %bb.‸7", "MOV‸8ri", "gep %struct‸.pair"])
def test_nothing_is_defined_for(cursor):
    assert defined(NAMED.replace("getelementptr", "gep"), cursor) == []


def test_references_cover_keys_and_leave_out_comments():
    snapshot, position = at(NAMED, "  bb.‸7.then:")
    assert shown(snapshot, references(snapshot, position)) == [
        """blocks: [ '«%bb.7»', "%bb.3.done" ]""",
        "successors: «%bb.7»(0x60000000), %bb.3(0x20000000)",
        "«bb.7».then:",
        "%10:gr32 = PHI %2, %bb.0, %sum, «%bb.7».then",
    ]
    assert len(references(snapshot, position, with_definitions=False)) == 3


def test_an_ir_name_belongs_to_its_function():
    snapshot, position = at(NAMED, "i32 %n, ptr %o‸ut")
    found = shown(snapshot, references(snapshot, position))
    assert len(found) == 2 and "@pick(" in found[0] and "getelementptr" in found[1]


def test_highlights_tell_writes_from_reads_and_include_aliases():
    snapshot, position = at(HALF_TYPED, "$a‸l = MOV8ri")
    found = highlights(snapshot, position)
    names = [line.partition("«")[2].partition("»")[0] for line in shown(snapshot, [h.range for h in found])]
    assert list(zip(names, (h.writes for h in found), strict=True)) == [
        ("$eax", True),
        ("$al", True),
        ("$eax", False),
    ]
    assert [h.writes for h in highlights(*at(HALF_TYPED, "%s‸um:gr32"))] == [True, False, False]


def test_a_partial_write_lets_the_rest_through():
    call, byte = defined(NAMED, "$noreg, $e‸ax ::")
    assert call.endswith("implicit-def «$eax»") and byte == "«$al» = MOV8ri 1"


def test_a_mask_defines_what_it_does_not_preserve():
    assert "«csr_64»" in defined(NAMED, "undef $r‸si")[0]
    assert defined(NAMED, "MOV32mr $r‸bx") == ["liveins: $edi, $rsi, «$rbx»"]


def test_a_mask_may_preserve_half_a_register():
    body = "bb.0:\n$q8 = MOVIv2d_ns 0\nBL &g, csr_aarch64_aapcs\nRET_ReallyLR implicit $‸REG"
    assert len(defined(function(body.replace("REG", "q8"), "aarch64"))) == 2
    assert defined(function(body.replace("REG", "d8"), "aarch64")) == ["«$q8» = MOVIv2d_ns 0"]


def test_a_predicated_definition_hides_nothing():
    body = """
        bb.0:
        $r0 = t2MOVi 1, 14, $noreg, $noreg
        $r0 = t2MOVi 2, 14, $noreg, $noreg
        $r0 = t2MOVi 3, 0, $cpsr, $noreg
        tBX_RET 14, $noreg, implicit $‸r0"""
    assert [line[:16] for line in defined(function(body))] == ["«$r0» = t2MOVi 2", "«$r0» = t2MOVi 3"]


def test_definitions_reach_round_a_loop_and_along_implied_edges():
    body = """
        bb.0:
        liveins: $r0
        bb.1:
        t2CMPri $‸r0, 0, 14, $noreg, implicit-def $cpsr
        t2Bcc %bb.3, 0, $cpsr
        bb.2:
        $r0 = t2AD
        t2B %bb.1, 14, $noreg
        bb.3:
        $r0 = t2MOVi 3, 14, $noreg, $noreg
        tBX_RET 14, $noreg
        bb.4:
        successors: %bb.3"""
    assert defined(function(body)) == ["liveins: «$r0»", "«$r0» = t2AD"]


@pytest.mark.parametrize(("flag", "value"), [("", 1), ("internal", 2)])
def test_only_an_internal_read_sees_its_own_bundle(flag, value):
    body = f"""
        bb.0:
        $r0 = A2_tfrsi 1
        BUNDLE implicit-def $r0, implicit-def $r1 {{
        $r0 = A2_tfrsi 2
        $r1 = A2_tfr {flag} $‸r0
        }}"""
    assert defined(function(body, "hexagon")) == [f"«$r0» = A2_tfrsi {value}"]


def test_a_register_of_an_unknown_target_is_followed_by_name():
    assert defined(function("bb.0:\n$a = li 1\n$a = li 2\nret $‸a", "nonesuch")) == ["«$a» = li 2"]


def test_a_dump_is_navigated_within_itself():
    assert defined(DUMP, "successors: %bb.‸4") == ["32B\t«bb.4»:"]
    assert defined(DUMP, "implicit $r‸4") == ["liveins: $r0, «$r4»"]
    # The mask is cut short, so the register may survive it or not.
    assert len(defined(DUMP, "implicit $r‸0")) == 2
