"""Pairs that only an exact model of registers, flags and memory tells apart, or shows to be the same."""

import subprocess
import sys

import pytest

from mirls.server.explain.validation import validate_files
from tests.passes.validation.test_validate import AL, RETURN, function, judge
from tests.support.llc import LLC, llc
from tests.support.mir import ROOT, snapshot_of
from tests.support.tools import require

CALL = "BL &g, csr_aarch64_aapcs, implicit-def $lr, implicit $sp"
LEAVE = "RET_ReallyLR implicit $w0"
FLAGS = "implicit-def $eflags"
X86_LEAVE = "RET64 implicit $eax"
TABLE = "jumpTable:\n  kind: block-address\n  entries:\n    - {id: 0, blocks: ['%bb.2']}"


def status(before, after, triple, keys=""):
    found = judge(f"bb.0:; {before}", f"bb.0:; {after}", triple, (keys, keys))
    assert (found.witness is not None) == (found.status == "differs")
    return found.status


@pytest.mark.parametrize(("kind", "expected"), [("Q", "differs"), ("D", "equivalent")])
def test_a_mask_may_keep_only_part_of_a_register(kind, expected):
    fill, store = "$q8 = MOVIv2d_ns 255", f"STR{kind}ui ${kind.lower()}8, $x19, 0; RET_ReallyLR"
    assert status(f"{CALL}; {fill}; {store}", f"{fill}; {CALL}; {store}", "aarch64") == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("$al = MOV8ri 1", "$eax = MOV32ri 1", "differs"),
        ("$eax = MOV32rr $edi; $al = MOV8rr $dil", "$eax = MOV32rr $edi", "equivalent"),
        ("$eax = MOV32rr $edi; $ah = MOV8ri 0", "$eax = MOV32rr $edi; $al = MOV8ri 0", "differs"),
        ("$eax = MOV32rr $edi", "$rax = MOV64rr $rdi", "differs"),
    ],
)
def test_a_write_to_a_sub_register_keeps_or_clears_the_rest(first, second, expected):
    assert status(*(f"{code}; RET64 implicit $rax" for code in (first, second)), "x86_64") == expected


@pytest.mark.parametrize(
    ("between", "condition", "expected"),
    [
        (f"$edx = INC32r $edx, {FLAGS}", 2, "differs"),
        (f"$edx = INC32r $edx, {FLAGS}", 4, "equivalent"),
        (f"$edx = ADD32ri $edx, 1, {FLAGS}", 2, "equivalent"),
        (f"$edx = ROL32ri $edx, 3, {FLAGS}", 4, "unknown"),
    ],
)
def test_a_flag_that_an_instruction_leaves_alone_still_counts(between, condition, expected):
    rest = f"{between}; $eax = CMOV32rr $eax, $ecx, {condition}, implicit $eflags; {X86_LEAVE}"
    assert status(*(f"CMP32ri $edi, {n}, {FLAGS}; {rest}" for n in (5, 9)), "x86_64") == expected


@pytest.mark.parametrize(("less", "greater", "expected"), [(4, 12, "equivalent"), (11, 12, "differs")])
def test_a_comparison_of_floats_may_be_unordered(less, greater, expected):
    def body(sources, condition):
        compare = f"nofpexcept FCMPSrr {sources}, implicit-def $nzcv, implicit $fpcr"
        return f"{compare}; $w0 = CSELWr $w1, $w0, {condition}, implicit $nzcv; {LEAVE}"

    assert status(body("$s0, $s1", less), body("$s1, $s0", greater), "aarch64") == expected


def test_an_instruction_past_the_end_of_its_it_block_always_runs():
    compare = f"t2CMPri $r0, 0, {AL}, implicit-def $cpsr"
    first, second = (f"$r0 = t2MOVi {code + 1}, {code}, $cpsr, $noreg" for code in (0, 1))
    before = f"{compare}; {first}; {second}; {RETURN}"
    for mask, expected in ((8, "differs"), (12, "equivalent"), (4, "differs")):
        after = f"{compare}; t2IT 0, {mask}, implicit-def $itstate; {first}; {second}; {RETURN}"
        assert status(before, after, "thumbv7m") == expected


@pytest.mark.parametrize(
    ("load", "expected"),
    [
        ("$noreg, 8, $rdi, %jump-table.0, $noreg :: (load (s64) from jump-table)", "differs"),
        ("$rsp, 8, $rdi, 0, $noreg :: (load (s64) from stack)", "differs"),
        ("$rsp, 1, $noreg, 8, $noreg :: (load (s64) from stack)", "equivalent"),
    ],
)
def test_an_indexed_load_is_safe_only_behind_its_check(load, expected):
    check, load = (
        f"CMP64ri32 $rdi, 1, {FLAGS}; JCC_1 %bb.2, 7, implicit $eflags; bb.1:",
        f"$rcx = MOV64rm {load}",
    )
    rest = f"$eax = MOV32rr $ecx; bb.2:; {X86_LEAVE}"
    assert status(f"{check}; {load}; {rest}", f"{load}; {check}; {rest}", "x86_64", TABLE) == expected


@pytest.mark.parametrize(("base", "expected"), [("$x1", "equivalent"), ("$x4", "differs")])
def test_a_word_that_was_just_stored_can_be_loaded(base, expected):
    store = f"STRWui $w3, {base}, 0"
    before = f"{store}; CBZW $w2, %bb.2; bb.1:; $w0 = LDRWui $x1, 0; bb.2:; {LEAVE}"
    select = "$wzr = SUBSWri $w2, 0, 0, implicit-def $nzcv; $w0 = CSELWr $w0, $w8, 0, implicit $nzcv"
    assert status(before, f"{store}; $w8 = LDRWui $x1, 0; {select}; {LEAVE}", "aarch64") == expected


@pytest.mark.parametrize(
    ("save", "restore", "expected"),
    [("KILL", "KILL", "equivalent"), ("frame-setup STRXui $x19, $sp, 0", "$x19 = LDRXui $sp, 0", "differs")],
)
def test_callee_saved_registers_count_once_there_is_a_prologue(save, restore, expected):
    copy, branch = "$x19 = COPY $x0", "CBZW $w1, %bb.2; bb.1:"
    rest = f"STRXui $x19, $x2, 0; {restore}; bb.2:; RET_ReallyLR"
    assert (
        status(f"{save}; {copy}; {branch}; {rest}", f"{save}; {branch}; {copy}; {rest}", "aarch64")
        == expected
    )


MODULE = """--- |
  declare void @fill(ptr captures(none))
  declare void @keep(ptr)
  define void @f(ptr noalias %own, ptr %p, ptr %q) {
    %local = alloca [2 x i32]
    %kept = alloca [2 x i32]
    %stored = alloca i32
    %second = getelementptr i32, ptr %kept, i64 1
    call void @fill(ptr %local)
    call void @keep(ptr %second)
    store ptr %stored, ptr %q
    %loaded = load ptr, ptr %p
    ret void
  }
  !0 = !{!"root"}
  !1 = !{!"char", !0, i64 0}
  !2 = !{!"int", !1, i64 0}
  !3 = !{!"float", !1, i64 0}
  !4 = !{!"pair", !2, i64 0, !2, i64 4}
  !10 = !{!1, !1, i64 0}
  !11 = !{!2, !2, i64 0}
  !12 = !{!3, !3, i64 0}
  !13 = !{!4, !2, i64 0}
  !14 = !{!4, !2, i64 4}
...
---
"""


@pytest.mark.parametrize(
    ("stored", "loaded", "are_apart"),
    [
        ("%ir.p", "%ir.q", False),
        ("%ir.p", "%ir.p + 4", True),
        ("%ir.p", "%ir.p + 2", False),
        ("%ir.own", "%ir.q", True),
        ("%ir.local", "%ir.loaded", True),
        ("%ir.kept", "%ir.loaded", False),
        ("%ir.stored", "%ir.loaded", False),
        ("%ir.p, !tbaa !11", "%ir.q, !tbaa !12", True),
        ("%ir.p, !tbaa !11", "%ir.q, !tbaa !10", False),
        ("%ir.p, !tbaa !11", "%ir.q, !tbaa !14", False),
        ("%ir.p, !tbaa !13", "%ir.q, !tbaa !14", True),
        ("%ir.p, !tbaa !14", "%ir.q, !tbaa !14", False),
        ("%ir.p, !tbaa !11", "%ir.q, !tbaa !99", False),
    ],
)
def test_a_load_may_pass_a_store_only_where_the_memory_operands_say_so(stored, loaded, are_apart):
    accesses = [
        f"STRWui $w3, $x1, 0 :: (store (s32) into {stored})",
        f"$w0 = LDRWui $x2, 0 :: (load (s32) from {loaded})",
    ]
    texts = (
        function(f"bb.0:; {'; '.join(order)}; {LEAVE}", "aarch64") for order in (accesses, accesses[::-1])
    )
    (result,) = validate_files(*(snapshot_of(text.replace("---\n", MODULE)) for text in texts))
    assert result.validation.status == ("equivalent" if are_apart else "unknown")
    assert are_apart or "whether two addresses overlap" in result.validation.message


def test_a_load_that_passes_a_store_to_its_own_address_differs():
    store, load = "STRWui $w3, $x1, 1", "$w0 = LDRHHui $x1, 3"
    assert status(f"{store}; {load}; {LEAVE}", f"{load}; {store}; {LEAVE}", "aarch64") == "differs"


def test_a_store_that_tail_merging_strips_of_its_volatile_operand_is_the_same_store():
    store = "STRWui $w3, $x1, 0"
    arms = f"bb.1:; {store} :: (volatile store (s32)); {LEAVE}; bb.2:; {store} :: (store (s32)); {LEAVE}"
    before = f"$wzr = SUBSWri $w2, 0, 0, implicit-def $nzcv; Bcc 0, %bb.2, implicit $nzcv; {arms}"
    assert status(before, f"{store}; {LEAVE}", "aarch64") == "equivalent"


@pytest.mark.parametrize(
    "select",
    [
        "$x10 = Select_GPR_Using_CC_GPR $x12, $x0, 1, $x11, $x10",
        "$x10 = PseudoCCMOVGPR $x12, $x0, 1, $x10, $x11",
        "$x13 = CZERO_EQZ $x11, $x12; $x10 = CZERO_NEZ $x10, $x12; $x10 = OR $x10, $x13",
        "$x10 = TH_MVNEZ $x10, $x11, $x12",
        "$x13 = SLTIU $x12, 1; $x13 = ADDI $x13, -1; $x11 = XOR $x11, $x10; "
        "$x11 = AND $x11, $x13; $x10 = XOR $x10, $x11",
    ],
)
def test_each_form_of_a_riscv_select_is_its_branch(select):
    leave = "PseudoRET implicit $x10"
    for branch, expected in (("BEQ", "equivalent"), ("BNE", "differs")):
        triangle = f"{branch} $x12, $x0, %bb.2; bb.1:; $x10 = COPY $x11; bb.2:; {leave}"
        assert status(triangle, f"{select}; {leave}", "riscv64") == expected


@pytest.mark.parametrize(
    ("triple", "copy", "leave"),
    [
        ("aarch64", "$x0 = ORRXrs $xzr, undef $x{0}, 0, implicit $w{0}", LEAVE),
        ("x86_64", "$eax = MOV32rr undef $r1{0}d, implicit $r1{0}b", "RET64 implicit $al"),
        ("armv7", f"$d0 = VMOVD undef $d{{0}}, {AL}, implicit $s{{1}}", f"BX_RET {AL}, implicit $s0"),
    ],
)
def test_an_undef_register_keeps_the_part_that_another_operand_reads(triple, copy, leave):
    first, second = (f"{copy.format(number, 2 * number)}; {leave}" for number in (1, 2))
    assert status(first, second, triple) == "differs"
    assert status(first, f"{copy.format(2, 4)}; {first}", triple) == "equivalent"


@pytest.mark.parametrize(
    ("triple", "code", "valid", "wrapped"),
    [
        ("thumbv7m", f"$r0 = t2MOVi 1, {{}}, $noreg, $noreg; {RETURN}", 14, 15),
        ("thumbv7m", f"$r0 = t2MOVi 1, {{}}, $cpsr, $noreg; {RETURN}", 1, 17),
        ("aarch64", f"$w0 = CSELWr $w1, $w0, {{}}, implicit $nzcv; {LEAVE}", 1, 17),
        ("x86_64", f"$eax = CMOV32rr $eax, $ecx, {{}}, implicit $eflags; {X86_LEAVE}", 0, 16),
    ],
)
def test_a_number_that_is_no_condition_code_has_no_meaning(triple, code, valid, wrapped):
    assert status(code.format(valid), code.format(wrapped), triple) == "unknown"


@pytest.mark.parametrize(("flag", "expected"), [("nofpexcept", "equivalent"), ("", "unknown")])
def test_only_strict_code_minds_a_callee_that_may_change_the_rounding_mode(flag, expected):
    divide, leave = f"$s8 = {flag} FDIVSrr $s8, $s9, implicit $fpcr", "STRSui $s8, $x19, 0; RET_ReallyLR"
    assert status(f"{divide}; {CALL}; {leave}", f"{CALL}; {divide}; {leave}", "aarch64") == expected


@pytest.mark.parametrize(("between", "expected"), [("KILL", "equivalent"), (CALL, "differs")])
def test_a_load_may_sink_past_a_join_but_not_past_a_call(between, expected):
    load, add = "$w19 = LDRWui $x20, 0", "$w21 = ADDWri $w21, 1, 0"
    middle = f"CBZW $w22, %bb.2; bb.1:; {add}; bb.2:; CBZW $w23, %bb.4; bb.3:; {between}; {add}; bb.4:"
    leave = f"$w0 = ADDWrs $w19, $w21, 0; {LEAVE}"
    assert status(f"{load}; {middle}; {leave}", f"{middle}; {load}; {leave}", "aarch64") == expected


@pytest.mark.parametrize(
    ("pseudo", "real", "expected"),
    [
        ("t2STR_preidx $r1, $r0, -4", "t2STR_PRE $r1, $r0, -4", "equivalent"),
        ("t2STR_preidx $r1, $r0, -4", "t2STR_POST $r1, $r0, -4", "differs"),
        ("STRi_preidx $r1, $r0, $noreg, 4100", "STR_PRE_IMM $r1, $r0, -4", "equivalent"),
        ("STRi_preidx $r1, $r0, $noreg, 4100", "STR_PRE_IMM $r1, $r0, 4", "differs"),
        ("STRH_preidx $r1, $r0, $r2, 256", "STRH_PRE $r1, $r0, $r2, 256", "equivalent"),
    ],
)
def test_finalize_isel_turns_a_pre_indexed_pseudo_into_its_store(pseudo, real, expected):
    assert status(*(f"$r0 = {store}, {AL}; {RETURN}" for store in (pseudo, real)), "armv7") == expected


def test_a_scheduler_may_move_a_store_past_predicated_ones():
    first = f"STRi12 $r1, $r0, 0, {AL}"
    guarded = "; ".join(
        f"CMPri $r{n}, 0, {AL}, implicit-def $cpsr; STRi12 $r{n}, $r0, {4 * n}, 1, $cpsr" for n in (1, 2, 3)
    )
    assert status(f"{first}; {guarded}; {RETURN}", f"{guarded}; {first}; {RETURN}", "armv7") == "equivalent"


@pytest.mark.parametrize(
    ("sources", "expected"),
    [("undef $xmm1, undef $xmm1", "equivalent"), ("undef $xmm0, undef $xmm1", "unknown")],
)
def test_an_undef_register_that_is_read_twice_has_one_value(sources, expected):
    zero, leave = "$xmm0 = XORPSrr undef $xmm0, undef $xmm0", "RET64 implicit $xmm0"
    other = f"$xmm1 = XORPSrr {sources}; $xmm0 = COPY $xmm1"
    assert status(f"{zero}; {leave}", f"{other}; {leave}", "x86_64") == expected


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("CLZXr $x1", "unknown"),
        ("MOVZXi 57, 0", "unknown"),
        ("ORRXrs $xzr, $x1, 0", "differs"),
        ("ADRP target-flags(aarch64-page) &g", "differs"),
    ],
)
def test_a_witness_must_not_make_the_input_trap_first(address, expected):
    def body(number):
        return f"$x2 = {address}; $w1 = LDRWui $x2, 0; $w0 = MOVZWi {number}, 0; {LEAVE}, implicit $w1"

    assert status(body(1), body(2), "aarch64") == expected


def test_outlined_code_does_not_differ():
    outlined = CALL.replace("&g", "@OUTLINED_FUNCTION_0")
    assert status(f"$w0 = MOVZWi 1, 0; {CALL}; {LEAVE}", f"{outlined}; {LEAVE}", "aarch64") == "unknown"


def test_no_witness_breaks_the_promise_of_signext():
    require(LLC)
    ir = """define signext i32 @f(i32 signext %a, i32 signext %b, i1 %c) nounwind {
      br i1 %c, label %then, label %join
    then:
      call void @g()
      br label %join
    join:
      %p = phi i32 [%a, %0], [%b, %then]
      %x = xor i32 %p, 5
      %f = freeze i32 %x
      ret i32 %f
    }
    declare void @g()"""
    stops = (f"-stop-{when}=riscv-opt-w-instrs" for when in ("before", "after"))
    before, after = (llc(ir, ["-mtriple=riscv64", stop], "ir") for stop in stops)
    assert "ADDIW" in before and "ADDIW" not in after
    for output, expected in ((after, "unknown"), (after.replace(", 5\n", ", 6\n"), "differs")):
        (result,) = validate_files(snapshot_of(before), snapshot_of(output))
        assert result.validation.status == expected


def test_the_solver_is_loaded_only_when_the_walk_does_not_settle_it():
    program = """
import sys
from tests.passes.validation.test_validate import STORE, judge, straight, triangle
for code in (1, 0):
    judge(triangle(STORE), straight(f"t2STRi12 $r1, $r2, 0, {code}, $cpsr"))
    print("z3" in sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True, cwd=ROOT
    )
    assert done.stdout.split() == ["False", "True"]
