"""Small pairs of functions, each of which must be equivalent, differ or stay unknown."""

import pytest

from mirls.passes.validation import validate
from mirls.passes.validation.semantics.arm import _PLAIN_FORMS
from mirls.server.explain.validation import validate_files
from tests.support.mir import snapshot_of

AL = "14, $noreg"
RETURN = f"tBX_RET {AL}, implicit $r0"
STORE = f"t2STRi12 $r1, $r2, 0, {AL}"


def function(body, triple, keys=""):
    lines = "".join(
        f"  {'  ' * (not line.strip().startswith('bb.'))}{line.strip()}\n" for line in body.split(";")
    )
    return f"# RUN: llc -mtriple={triple}\n---\nname: f\n{keys}\nbody: |\n{lines}...\n"


def judge(before, after, triple="thumbv7m", keys=("", "")):
    texts = (function(body, triple, key) for body, key in zip((before, after), keys, strict=True))
    (found,) = (result.validation for result in validate_files(*map(snapshot_of, texts)))
    return found


def compare(register, number):
    return f"t2CMPri {register}, {number}, {AL}, implicit-def $cpsr"


def move(number, predicate=AL):
    return f"$r0 = t2MOVi {number}, {predicate}, $noreg"


def triangle(arm):
    return f"bb.0:; {compare('$r0', 1)}; t2Bcc %bb.2, 0, $cpsr; bb.1:; {arm}; bb.2:; {RETURN}"


def straight(*instrs):
    return f"bb.0:; {compare('$r0', 1)}; {'; '.join(instrs)}; {RETURN}"


LOAD = "$r3 = t2LDRi12 $r2, 0, {} :: ({}load (s32))"
USE = "$r0 = t2ADDrr $r0, $r3, {}, $noreg"
CALL = "tBL {}, @g, csr_aapcs, implicit-def $lr, implicit $sp, implicit $r1, implicit-def $r0"


@pytest.mark.parametrize(
    ("arm", "converted", "status", "words"),
    [
        (STORE, ["t2STRi12 $r1, $r2, 0, 1, $cpsr"], "equivalent", ""),
        (STORE, ["t2STRi12 $r1, $r2, 0, 0, $cpsr"], "differs", "t2STRi12"),
        (
            STORE,
            [STORE],
            "differs",
            "With $r0 = 1, the output stores the initial $r1 with t2STRi12 on line 8, and the input does not",
        ),
        (STORE, ["t2STRi12 $r1, $r2, 4, 1, $cpsr"], "differs", "With $r0 ≠ 1,"),
        (STORE, ["t2STRi12 $r3, $r2, 0, 1, $cpsr"], "differs", "where the output stores the initial $r3"),
        (move(5), [move(5, "1, $cpsr")], "equivalent", ""),
        (
            move(5),
            [move(5)],
            "differs",
            "with the initial $r0 in $r0, and the output returns on line 9 with 5",
        ),
        # Where the arm is skipped, $r0 is 1 already.
        (move(1), [move(1)], "equivalent", ""),
        (move(5), [move(5, "1, $cpsr"), "$r4 = tMOVr $r1, 0, $cpsr"], "differs", "in $r4"),
        (move(5), [move(5, "1, $cpsr"), "$lr = tMOVr $r1, 0, $cpsr"], "differs", "in $lr"),
        # The input does not keep $r4 either, so a prologue is yet to save it.
        (f"$r4 = tMOVr $r1, {AL}", ["$r4 = tMOVr $r1, 0, $cpsr"], "equivalent", ""),
        (f"$r3 = tMOVr $r1, {AL}", ["$r3 = tMOVr $r1, 0, $cpsr"], "equivalent", ""),
        (CALL.format(AL), [CALL.format("1, $cpsr") + ", implicit $r0"], "equivalent", ""),
        (CALL.format(AL), [f"$r1 = tMOVr $r2, {AL}", CALL.format("1, $cpsr")], "differs", "calls @g"),
        (
            f"{LOAD.format(AL, '')}; {USE.format(AL)}",
            [LOAD.format(AL, ""), USE.format("1, $cpsr")],
            "differs",
            "With $r0 = 1, the output runs t2LDRi12 on line 8, a load that may trap",
        ),
        (
            f"{LOAD.format(AL, 'dereferenceable ')}; {USE.format(AL)}",
            [LOAD.format(AL, "dereferenceable "), USE.format("1, $cpsr")],
            "equivalent",
            "",
        ),
        (LOAD.format(AL, "volatile "), ["KILL"], "differs", "the input runs t2LDRi12"),
        (f"$r0 = t2MUL $r1, $r2, {AL}", ["$r0 = t2MUL $r2, $r1, 1, $cpsr"], "equivalent", ""),
        (move(0), ["$r0 = t2EORrr $r0, $r0, 1, $cpsr, $noreg"], "equivalent", ""),
        (f"$r0 = t2CLZ $r1, {AL}", ["$r0 = t2CLZ $r2, 1, $cpsr"], "unknown", "rests on t2CLZ"),
        (
            f"{STORE}; t2STRi12 $r1, $r2, 4, {AL}",
            ["t2STRi12 $r1, $r2, 4, 1, $cpsr", "t2STRi12 $r1, $r2, 0, 1, $cpsr"],
            "equivalent",
            "",
        ),
        (
            f"{STORE}; t2STRi12 $r3, $r4, 0, {AL}",
            ["t2STRi12 $r3, $r4, 0, 1, $cpsr", "t2STRi12 $r1, $r2, 0, 1, $cpsr"],
            "unknown",
            "rests on whether two addresses overlap",
        ),
        # Outside an IT block the narrow move sets the flags, which the store then tests.
        (STORE, [f"$r3, $noreg = tMOVi8 1, {AL}", "t2STRi12 $r1, $r2, 0, 1, $cpsr"], "differs", ""),
        (f"$s1 = VMOVSR $r1, {AL}; VSTRD $d0, $r2, 0, {AL}", ["VSTRD $d0, $r2, 0, 1, $cpsr"], "differs", ""),
        (f"t2STRi12 undef $r1, $r2, 0, {AL}", ["t2STRi12 $r3, $r2, 0, 1, $cpsr"], "equivalent", ""),
        (STORE, ["t2STRi12 undef $r1, $r2, 0, 1, $cpsr"], "unknown", "rests on an undefined value"),
        (STORE, ["t2FORK $r1"], "unknown", "line 8 of the output is broken"),
    ],
)
def test_a_predicated_arm(arm, converted, status, words):
    found = judge(triangle(arm), straight(*converted))
    assert (found.status, bool(found.path)) == (status, status == "differs"), found.message
    assert words in found.message


@pytest.mark.parametrize(
    ("prelude", "inner", "status"),
    [
        (compare("$r0", 5), compare("$r0", 5), "differs"),
        (compare("$r0", 5), compare("$r1", 7), "differs"),
        (compare("$r0", 5), compare("$r0", 7), "equivalent"),
        (compare("$r0", 5), f"$r3 = t2ADDri $r0, 2, {AL}, $noreg; {compare('$r3', 7)}", "differs"),
        (compare("$r0", 5), f"$r3 = t2ADDri $r0, 1, {AL}, $noreg; {compare('$r3', 7)}", "equivalent"),
        (compare("$r0", 5), f"$r3 = t2ANDri $r1, 1, {AL}, $noreg; {compare('$r3', 2)}", "equivalent"),
        (compare("$r0", 5), f"{move(3)}; $r3 = t2LSLri $r0, 1, {AL}, $noreg; {compare('$r3', 6)}", "differs"),
        (
            compare("$r0", 5),
            f"{move(3)}; $r3 = t2LSLri $r0, 1, {AL}, $noreg; {compare('$r3', 7)}",
            "equivalent",
        ),
        (compare("$r0", 5), f"{move(3)}; $r3 = t2CLZ $r0, {AL}; {compare('$r3', 7)}", "unknown"),
        (f"{move(4)}; {compare('$r0', 5)}", compare("$r1", 7), "equivalent"),
    ],
)
def test_a_difference_needs_a_path_that_can_be_taken(prelude, inner, status):
    def guarded(number):
        skip = "t2Bcc %bb.3, 1, $cpsr"
        return f"bb.0:; {prelude}; {skip}; bb.1:; {inner}; {skip}; bb.2:; {move(number)}; bb.3:; {RETURN}"

    assert judge(guarded(40), guarded(41)).status == status


def test_a_branch_on_a_commuted_product_is_not_a_difference():
    def body(factors):
        return f"bb.0:; $r0 = t2MUL {factors}, {AL}; " + triangle(STORE).removeprefix("bb.0:;")

    assert judge(body("$r1, $r2"), body("$r2, $r1")).status == "equivalent"


def counted_loop(body, end):
    step = f"$r3 = t2ADDri $r3, 1, {AL}, $noreg; {compare('$r3', 50)}; t2Bcc %bb.1, 1, $cpsr"
    return f"bb.0:; $r3 = t2MOVi 0, {AL}, $noreg; bb.1:; {body}; {step}; bb.4:; {end}; {RETURN}"


def test_a_path_goes_round_a_loop_as_often_as_it_must():
    branching = f"{compare('$r1', 0)}; t2Bcc %bb.3, 0, $cpsr; bb.2:; {STORE}; bb.3:"
    predicated = f"{compare('$r1', 0)}; t2STRi12 $r1, $r2, 0, 1, $cpsr"
    assert judge(counted_loop(branching, move(1)), counted_loop(predicated, move(1))).status == "equivalent"
    found = judge(counted_loop(branching, move(1)), counted_loop(predicated, move(2)))
    assert [visit.block for visit in found.path if visit.side == "after"].count("bb.1") == 50


def test_a_loop_that_never_ends_differs_from_a_return():
    for loop in ("", f"$r0 = t2MUL $r1, $r1, {AL};"):
        found = judge(f"bb.0:; {RETURN}", f"bb.0:; bb.1:; {loop} t2B %bb.1, {AL}")
        assert found.status == "differs" and "loops for ever in bb.1" in found.message


def test_a_loop_on_flags_that_never_change_may_spin_in_both():
    def body(ending):
        return f"bb.0:; bb.1:; {ending}; bb.2:; {RETURN}"

    spinning = body("t2Bcc %bb.1, 1, $cpsr")
    assert judge(spinning, body(f"t2Bcc %bb.2, 0, $cpsr; t2B %bb.1, {AL}")).status == "equivalent"
    assert judge(spinning, body("t2Bcc %bb.1, 0, $cpsr")).status == "differs"


def test_hundreds_of_conversions_in_a_row_do_not_multiply_the_paths():
    def link(n, branch, predicate):
        return f"{compare('$r0', n % 200)}; {branch} $r2 = t2ADDri $r2, 1, {predicate}, $noreg"

    def status(count, wrong=None):
        end = f"{RETURN}, implicit $r2"
        links = (link(n, f"t2Bcc %bb.{2 * n + 2}, 12, $cpsr; bb.{2 * n + 1}:;", AL) for n in range(count))
        before = "".join(f"bb.{2 * n}:; {text}; " for n, text in enumerate(links)) + f"bb.{2 * count}:; {end}"
        after = (link(n, "", f"{12 if n == wrong else 13}, $cpsr") for n in range(count))
        return judge(before, f"bb.0:; {'; '.join(after)}; {end}").status

    assert status(300) == "equivalent"
    assert status(30, wrong=25) == "differs"


def test_each_entry_of_a_jump_table_is_followed():
    def table(*blocks):
        return (
            f"jumpTable:\n  kind: inline\n  entries:\n    - {{id: 0, blocks: {[f'%bb.{b}' for b in blocks]}}}"
        )

    def body(first, second):
        head = "bb.0:; successors: %bb.1, %bb.2; t2BR_JT $r1, $r2, %jump-table.0"
        return f"{head}; bb.1:; {move(first)}; {RETURN}; bb.2:; {move(second)}; {RETURN}"

    assert judge(body(7, 8), body(8, 7), keys=(table(1, 2, 1), table(2, 1, 2))).status == "equivalent"
    found = judge(body(7, 8), body(7, 8), keys=(table(1, 2, 1), table(1, 2, 2)))
    assert found.status == "differs" and found.path[0].outcomes[0].outcome == "takes entry 2 of %jump-table.0"
    assert "not known how bb.0 leads to" in judge(body(7, 8), body(7, 9)).message


def test_a_landing_pad_is_followed():
    def body(number):
        label = "EH_LABEL <mcsymbol >"
        invoke = f"bb.0:; successors: %bb.1, %bb.2; {label}; {CALL.format(AL)}; {label}"
        return f"{invoke}; bb.1:; {RETURN}; bb.2 (landing-pad):; {label}; {move(number)}; {RETURN}"

    found = judge(body(1), body(2))
    assert found.status == "differs" and found.path[0].outcomes[0].outcome == "unwinds"


def test_an_invoke_that_does_not_return_does_not_fall_into_its_landing_pad():
    label = "EH_LABEL <mcsymbol >"
    head = f"bb.0:; {compare('$r0', 1)}; t2Bcc %bb.3, 0, $cpsr"
    invoke = f"bb.1:; successors: %bb.2; {label}; {CALL.format(AL)}; {label}"
    pad, rest = f"bb.2 (landing-pad):; {label}; {move(1)}; {RETURN}", f"bb.3:; {move(2)}; {RETURN}"
    assert (
        judge(f"{head}; {invoke}; {pad}; {rest}", f"{head}; {invoke}; {rest}; {pad}").status == "equivalent"
    )


def test_an_it_block_must_agree_with_its_predicates():
    def bundled(code):
        return straight(
            f"BUNDLE {{; t2IT {code}, 8, implicit-def $itstate", "t2STRi12 $r1, $r2, 0, 1, $cpsr; }"
        )

    assert judge(triangle(STORE), bundled(1)).status == "equivalent"
    assert judge(triangle(STORE), bundled(0)).status == "differs"
    assert "disagrees with the IT" in judge(bundled(0), bundled(1)).message
    assert "disagrees with the IT" in judge(bundled(1), straight("t2STRi12 $r1, $r2, 0, 1, $cpsr")).message


def test_a_select_is_known_by_its_values_and_not_by_their_numbers():
    head = "bb.0:; %0:gpr32 = COPY $w0; %1:gpr32 = COPY $w1"
    tail = "$w0 = COPY %{}; RET_ReallyLR implicit $w0"
    arm = "bb.1:; %2:gpr32 = ADDWri %1, 1, 0"
    before = f"{head}; TBZW %0, 3, %bb.2; {arm}; bb.2:; %3:gpr32 = PHI %0, %bb.0, %2, %bb.1; {tail.format(3)}"

    def after(mask, select):
        test = f"$wzr = ANDSWri %0, {mask}, implicit-def $nzcv"
        return f"{head}; {test}; %9:gpr32 = {select}, implicit $nzcv; {tail.format(9)}"

    assert judge(before, after(1856, "CSINCWr %0, %1, 0"), "aarch64").status == "equivalent"
    for wrong in (
        after(1792, "CSINCWr %0, %1, 0"),
        after(1856, "CSINCWr %1, %0, 0"),
        after(1856, "CSELWr %0, %1, 0"),
    ):
        found = judge(before, wrong, "aarch64")
        assert found.status == "differs" and "$w0 & 8 " in found.message


def test_a_branch_on_a_value_that_lost_its_definition_is_suspected():
    def body(definition):
        ways = "bb.1:; RET_ReallyLR; bb.2:; BRK 1"
        return f"bb.0:; %0:gpr32 = COPY $w0; %1:gpr32 = {definition}; CBZW %1, %bb.2; {ways}"

    found = judge(body("COPY %0"), body("IMPLICIT_DEF"), "aarch64")
    assert found.status == "unknown" and "rests on an undefined value" in found.message


def test_a_partial_definition_keeps_the_rest_of_its_register_alive():
    def body(source):
        first = f"bb.0:; undef %0.sub_8bit:gr32_abcd = MOV8rm {source}, 1, $noreg, 0, $noreg"
        second = "%0.sub_8bit_hi:gr32_abcd = MOV8rm $rdx, 1, $noreg, 0, $noreg"
        loads = "$cl = MOV8rm $rdi, 1, $noreg, 0, $noreg; $cl = MOV8rm $rsi, 1, $noreg, 0, $noreg"
        branch = "JCC_1 %bb.2, 4, implicit $eflags; bb.1:; bb.2:; $cl = MOV8rm $r8, 1, $noreg, 0, $noreg"
        return f"{first}; {loads}; {branch}; {second}; $eax = COPY %0; RET 0, $eax"

    assert judge(body("$rdi"), body("$rsi"), "x86_64").status == "differs"


def test_an_unknown_opcode_is_unknown():
    texts = (function(f"bb.0:; {mi}; {RETURN}", "thumbv7m") for mi in ("t2FORK $r1", "t2FORK $r2"))
    found = validate(*(next(snapshot_of(text).functions()).function for text in texts))
    assert found.message == "Not decided: the opcode t2FORK is not known."


def test_a_target_without_semantics_is_unknown_unless_nothing_changed():
    def body(number):
        return f"bb.0:; $r4 = ADDI_W $r0, {number}; PseudoRET implicit $r4"

    assert judge(body(1), body(1), "loongarch64").status == "equivalent"
    assert "the conditions of LoongArch are not modelled" in judge(body(1), body(2), "loongarch64").message


def test_the_link_register_does_not_matter_to_a_return_that_pops_its_address():
    keys = "stack:\n  - {id: 0, type: spill-slot, size: 4, callee-saved-register: '$lr'}"
    leave = f"tPOP_RET {AL}, def $r4, def $pc"
    assert (
        judge(f"bb.0:; {leave}", f"bb.0:; $lr = IMPLICIT_DEF; {leave}", keys=(keys, keys)).status
        == "equivalent"
    )


@pytest.mark.parametrize("broken", ["COPY 0, $r1", "IMPLICIT_DEF 0", "PHI 0, $r1, %bb.0"])
def test_a_copy_into_no_register_is_unknown(broken):
    texts = (function(f"bb.0:; bb.1:; {mi}; {RETURN}", "thumbv7m") for mi in (move(1), broken))
    found = validate(*(next(snapshot_of(text).functions()).function for text in texts))
    assert found.message.endswith("in bb.1 defines no register.")


def test_tables_without_the_plain_form_of_a_predicated_opcode_give_unknown(monkeypatch):
    monkeypatch.setitem(_PLAIN_FORMS, "t2CLZ", "t2GONE")
    assert judge(straight(f"$r0 = t2CLZ $r1, {AL}"), straight(move(2))).message.endswith(
        "the opcode t2GONE is not known."
    )


@pytest.mark.parametrize("last", [f"$r0 = t2EORrr $r3, $r2, {AL}, $noreg", f"t2STRi12 $r3, $r2, 0, {AL}"])
def test_a_difference_is_traced_through_like_instructions_to_its_root(last):
    def body(source):
        return straight(f"$r3 = t2MUL {source}, $r2, {AL}", last)

    found = judge(body("$r1"), body("$r4"))
    assert found.message.endswith(
        "The first stems from the initial $r1, and the second from the initial $r4."
    )


def test_volatile_stores_are_compared_on_a_target_without_flags():
    def body(value):
        return f"bb.0:; SW {value}, $x12, 0 :: (volatile store (s32)); PseudoRET"

    assert judge(body("$x10"), body("$x11"), "riscv64").status == "differs"
