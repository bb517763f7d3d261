"""The instructions that `mutants` makes functions of, for each target, and how unicorn runs them.

In a template, `d` is the register that is written, `a` and `b` are read, `c` is a condition code, `p` is
ARM's predicate, and any other letter is one of NUMBERS.
"""

from typing import NamedTuple

import unicorn
from unicorn import arm64_const as a64
from unicorn import arm_const as a32
from unicorn import riscv_const as rv
from unicorn import x86_const as x86

NUMBERS = {
    "i": (0, 1, 2, 3, 7, 8, 127, 255),
    "j": (0, 1, -1, 2, -2, 7, 127, -128),
    "s": (1, 2, 3, 7, 8, 15, 31),
    "k": (0, 1, 2, 3),
    "o": (0, 4, 8, 12),
    "n": range(16),
    # A kind of shift with its amount, as ARM and AArch64 encode them.
    "h": (1 << 3 | 2, 4 << 3 | 3, 31 << 3 | 1, 8 << 3 | 4),
    "g": (0, 1, 64 | 4, 128 | 31),
    # ARM's addressing modes 2 and 3, with an index register and with an offset.
    "u": (0, 1 << 12, 2 << 13 | 2, 3 << 13 | 1 << 12 | 28, 1 << 13 | 31),
    "z": (0, 4, 1 << 12 | 4, 1 << 12 | 8),
    "w": (0, 1 << 8),
    "v": (0, 4, 12, 1 << 8 | 4),
    # AArch64's extensions, and its logical immediates.
    "e": (0, 8 | 1, 16 | 2, 32, 40 | 3, 48 | 2),
    "m": (0, 7, 30, 1856, 1984, 60),
}


class Dialect(NamedTuple):
    arguments: list
    data: tuple
    """The registers that a function computes with and returns. The one after them is a temporary."""
    conditions: tuple
    plain: list
    """They may stand in an arm."""
    others: list
    compares: list
    branch: str
    jump: str
    copy: str
    select: str
    """Of `a` into `d`. Empty where arms are predicated."""
    leave: str
    machine: tuple
    registers: dict
    """Unicorn's number and the width of each register, by the names that a witness may use."""
    pointer: str
    stack_pointer: int
    program_counter: int
    link: int = 0


def _lines(text):
    return [line.strip() for line in text.strip().splitlines()]


def _arm(thumb):
    t, shifted = ("t2", "rs") if thumb else ("", "rsi")
    binary = ("ADD", "SUB", "AND", "ORR", "EOR", "BIC", "ADC", "SBC", "RSB")
    forms = (("ri", "{i}"), ("rr", "$r{b}"), (shifted, "$r{b}, {h}"))
    data = [f"$r{{d}} = {t}{name}{form} $r{{a}}, {rest}, {{p}}, " for name in binary for form, rest in forms]
    data += [
        f"$r{{d}} = {t}{name} {source}, {{p}}, "
        for name, source in (("MOVi", "{i}"), ("MVNi", "{i}"), ("MOVr", "$r{a}"), ("MVNr", "$r{a}"))
    ]
    data += [
        f"$r{{d}} = t2{name}{form} $r{{a}}, {by}, {{p}}, "
        for name in ("LSL", "LSR", "ASR", "ROR")
        for form, by in (("ri", "{s}"), ("rr", "$r{b}"))
        if thumb
    ]
    carry = [", implicit $cpsr" * ("ADC" in line or "SBC" in line) for line in data]
    carry = [rest and rest + ", implicit-def dead $cpsr" for rest in carry]
    plain = [f"{line}$noreg{rest}" for line, rest in zip(data, carry, strict=True)]
    plain += _lines(f"""
        $r{{d}} = {t}MOVTi16 $r{{d}}, {{i}}, {{p}}
        $r{{d}} = {t}UXTB $r{{a}}, {{k}}, {{p}}
        $r{{d}} = {t}SXTH $r{{a}}, {{k}}, {{p}}
        $r{{d}} = {t}UBFX $r{{a}}, {{k}}, {{k}}, {{p}}
        $r{{d}} = {t}SBFX $r{{a}}, {{k}}, {{k}}, {{p}}
        $r{{d}} = {t}CLZ $r{{a}}, {{p}}
        $r{{d}} = {t}LDRi12 $r5, {{o}}, {{p}}
        $r{{d}} = {t}LDRBi12 $r5, {{k}}, {{p}}
        {t}STRi12 $r{{a}}, $r5, {{o}}, {{p}}
        {t}STRBi12 $r{{a}}, $r5, {{k}}, {{p}}
    """)
    others = [f"{line}def $cpsr{rest}" for line, rest in zip(data, carry, strict=True)]
    if thumb:
        plain += _lines("""
            $r{d} = t2MUL $r{a}, $r{b}, {p}
            $r{d} = t2ORNrr $r{a}, $r{b}, {p}, $noreg
            $r{d} = t2LDRSHi12 $r5, {o}, {p}
            $r{d} = t2LDRs $r5, $r{a}, {k}, {p}
            $r{d} = tLDRi $r5, {k}, {p}
            tSTRHi $r{a}, $r5, {k}, {p}
            $r{d}, $r5 = t2LDRSB_PRE $r5, {j}, {p}
            $r{d}, $r5 = t2LDR_POST $r5, {o}, {p}
            $r5 = t2STRH_PRE $r{a}, $r5, {o}, {p}
            $r5 = t2STRB_POST $r{a}, $r5, {j}, {p}
        """)
        others += _lines("""
            $r{d}, $cpsr = tMOVi8 {i}, {p}
            $r{d}, $cpsr = tLSLri $r{a}, {s}, {p}
            $r{d}, $cpsr = tADDrr $r{a}, $r{b}, {p}
            $r{d}, $cpsr = tSUBi8 $r{d}, {i}, {p}
            $r{d}, $cpsr = tEOR $r{d}, $r{b}, {p}
            $r{d}, $cpsr = tRSB $r{a}, {p}
        """)
    else:
        plain += _lines("""
            $r{d} = LDRBrs $r5, $r{a}, {u}, {p}
            $r{d} = LDRSH $r5, $noreg, {v}, {p}
            STRH $r{a}, $r5, $noreg, {v}, {p}
            $r{d} = LDRH $r5, $r{a}, {w}, {p}
            $r{d}, $r5 = LDR_PRE_IMM $r5, {o}, {p}
            $r{d}, $r5 = LDRB_POST_IMM $r5, $noreg, {z}, {p}
            $r{d}, $r5 = LDRSB_POST $r5, $noreg, {v}, {p}
            $r5 = STRB_PRE_REG $r{a}, $r5, $r{b}, {u}, {p}
            $r5 = STRH_PRE $r{a}, $r5, $noreg, {v}, {p}
        """)
    compares = [
        f"{t}{name} $r{{a}}, {other}, {{p}}, implicit-def $cpsr"
        for name, other in (
            ("CMPri", "{i}"),
            ("CMPrr", "$r{b}"),
            ("CMNri", "{i}"),
            ("TSTri", "{i}"),
            ("TEQrr", "$r{b}"),
        )
    ]
    compares.append(
        "nofpexcept VCMPS $s{k}, $s0, 14, $noreg, implicit-def $fpscr_nzcv, implicit $fpscr_rm; "
        "FMSTAT 14, $noreg, implicit-def $cpsr, implicit $fpscr_nzcv"
    )
    return Dialect(
        [f"-mtriple={'thumb' if thumb else 'arm'}v7a-none-eabihf"],
        (0, 1, 2, 3, 4),
        tuple(range(14)),
        plain,
        others,
        compares,
        f"{t}Bcc %bb.{{to}}, {{c}}, $cpsr",
        "t2B %bb.{to}, 14, $noreg" if thumb else "B %bb.{to}",
        "",
        "",
        f"{'t' * thumb}BX_RET 14, $noreg, implicit $r0, implicit $r1, implicit $r2, implicit $r3",
        (unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB if thumb else unicorn.UC_MODE_ARM),
        {f"$r{n}": (getattr(a32, f"UC_ARM_REG_R{n}"), 32) for n in range(6)}
        | {f"$s{n}": (getattr(a32, f"UC_ARM_REG_S{n}"), 32) for n in range(4)},
        "$r5",
        a32.UC_ARM_REG_SP,
        a32.UC_ARM_REG_PC,
        a32.UC_ARM_REG_LR,
    )


def _aarch64():
    plain, others, compares = [], [], []
    for w, size in (("w", "W"), ("x", "X")):
        d, a, b = (f"${w}{{{letter}}}" for letter in "dab")
        sums = (("ri", "{i}, 0"), ("rs", f"{b}, {{g}}"), ("rx", "$w{b}, {e}"))
        logical = (("ri", "{m}"), ("rs", f"{b}, {{g}}"))
        for names, forms in (
            (("ADD", "SUB"), sums),
            (("AND", "ORR", "EOR"), logical),
            (("BIC", "ORN", "EON"), logical[1:]),
        ):
            plain += [f"{d} = {name}{size}{form} {a}, {rest}" for name in names for form, rest in forms]
            setting = [name for name in names if name in ("ADD", "SUB", "AND", "BIC")]
            others += [
                f"{d} = {name}S{size}{form} {a}, {rest}, implicit-def $nzcv"
                for name in setting
                for form, rest in forms
            ]
        plain += [f"{d} = {name}V{size}r {a}, {b}" for name in ("LSL", "LSR", "ASR", "ROR")]
        plain += [f"{d} = {name}{size}ri {a}, {{s}}, {{n}}" for name in ("UBFM", "SBFM")]
        plain += [f"{d} = {name}{size}ri {a}, 0, {{s}}" for name in ("UBFM", "SBFM")]
        plain += [f"{d} = UBFM{size}ri {a}, {rest}" for rest in ("8, 7", "31, 30")]
        plain += [f"{d} = {name}{size}i {{i}}, 16" for name in ("MOVZ", "MOVN")]
        plain += [
            f"{d} = MOVK{size}i {d}, {{i}}, 16",
            f"{d} = CLZ{size}r {a}",
            f"{d} = LDR{size}ui $x5, {{k}}",
        ]
        plain += [f"{d} = LDRSB{size}ui $x5, {{k}}", f"{d} = LDR{size}roW $x5, $w{{a}}, 1, 1"]
        others += [f"STR{size}ui {a}, $x5, {{k}}", f"STUR{size}i {a}, $x5, {{o}}"]
        others += [
            f"{d} = CS{name}{size}r {a}, {b}, {{c}}, implicit $nzcv" for name in ("EL", "INC", "INV", "NEG")
        ]
        others += [
            f"CCM{name}{size}{form} {a}, {other}, {{n}}, {{c}}, implicit-def $nzcv, implicit $nzcv"
            for name in "PN"
            for form, other in (("r", b), ("i", "{k}"))
        ]
        compares += [
            f"${w}zr = {name}{size}{rest}, implicit-def $nzcv"
            for name, rest in (
                ("SUBS", f"ri {a}, {{i}}, 0"),
                ("SUBS", f"rs {a}, {b}, 0"),
                ("ANDS", f"ri {a}, {{m}}"),
            )
        ]
    plain += ["$w{d} = MADDWrrr $w{a}, $w{b}, $w{d}", "$x{d} = LDRSWui $x5, {k}", "$w{d} = LDRHHui $x5, {k}"]
    others.append("STRBBui $w{a}, $x5, {k}")
    compares += [
        f"nofpexcept FCMP{r.upper()}rr ${r}{{k}}, ${r}0, implicit-def $nzcv, implicit $fpcr" for r in "sd"
    ]
    return Dialect(
        ["-mtriple=aarch64"],
        (0, 1, 2, 3, 4),
        tuple(range(14)),
        plain,
        others,
        compares,
        "Bcc {c}, %bb.{to}, implicit $nzcv",
        "B %bb.{to}",
        "$x{d} = ORRXrs $xzr, $x{a}, 0",
        "$x{d} = CSELXr $x{a}, $x{d}, {c}, implicit $nzcv",
        "RET $lr, implicit $x0, implicit $x1, implicit $x2, implicit $x3",
        (unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM),
        {f"${w}{n}": (getattr(a64, f"UC_ARM64_REG_X{n}"), 64) for n in range(6) for w in "xw"}
        | {f"${w}{n}": (getattr(a64, f"UC_ARM64_REG_D{n}"), 64) for n in range(4) for w in "ds"},
        "$x5",
        a64.UC_ARM64_REG_SP,
        a64.UC_ARM64_REG_PC,
        a64.UC_ARM64_REG_LR,
    )


def _x86():
    plain, others, compares = [], [], []
    flags, cell = ", implicit-def $eflags", "$rsi, 1, $noreg, {o}, $noreg"
    for bits, w, wide in ((8, "b", ""), (16, "w", ""), (32, "d", ""), (64, "", "32")):
        d, a, b = (f"$r{{{letter}}}{w}" for letter in "dab")
        for name in ("ADD", "SUB", "AND", "OR", "XOR", "ADC", "SBB"):
            rest = flags + ", implicit $eflags" * (name in ("ADC", "SBB"))
            forms = (("rr", b), (f"ri{wide}", "{j}"), ("rm", cell))
            (others if "implicit $" in rest else plain).extend(
                f"{d} = {name}{bits}{form} {d}, {other}{rest}" for form, other in forms
            )
        plain += [
            f"{d} = {name}{bits}r {d}{flags * (name != 'NOT')}" for name in ("INC", "DEC", "NEG", "NOT")
        ]
        plain += [f"{d} = {name}{bits}ri {d}, {{s}}{flags}" for name in ("SHL", "SHR", "SAR", "ROL")]
        plain += [f"{d} = SHL{bits}rCL {d}{flags}, implicit $cl"]
        plain += [f"{d} = MOV{bits}rr {a}", f"{d} = MOV{bits}ri{wide} {{j}}", f"{d} = MOV{bits}rm {cell}"]
        others += [
            f"MOV{bits}mr {cell}, {a}",
            f"MOV{bits}mi{wide} {cell}, {{j}}",
            f"INC{bits}m {cell}{flags}",
        ]
        others += [f"SUB{bits}mr {cell}, {a}{flags}", f"{d} = INC{bits}r {d}{flags}"]
        others += [
            f"{d} = CMOV{bits}{form} {d}, {other}, {{c}}, implicit $eflags"
            for form, other in (("rr", a), ("rm", cell))
            if bits > 8
        ]
        compares += [
            f"{name}{bits}{rest}{flags}"
            for name in ("CMP", "TEST")
            for rest in (f"rr {a}, {b}", f"ri{wide} {a}, {{j}}", f"mr {cell}, {a}")
        ]
    plain += _lines("""
        $r{d}d = MOVZX32rr8 $r{a}b
        $r{d} = MOVSX64rr32 $r{a}d
        $r{d}d = MOVSX32rm16 $rsi, 1, $noreg, {o}, $noreg
        $r{d}d = MOV32rm $rsi, 4, $r{a}, {o}, $noreg
        $r{d} = LEA64r $r{a}, 4, $r{b}, {j}, $noreg
        $r{d}d = LEA64_32r $r{a}, 2, $r{b}, {j}, $noreg
        $r{d}d = IMUL32rri $r{a}d, {j}, implicit-def $eflags
        $r{d}d = BSWAP32r $r{d}d
    """)
    others.append("$r{d}b = SETCCr {c}, implicit $eflags")
    compares += [f"nofpexcept UCOMIS{r}rr $xmm{{k}}, $xmm0{flags}, implicit $mxcsr" for r in "SD"]
    numbers = {f"$r{n}{w}": f"R{n}" for n in range(8, 12) for w in ("", "d", "w", "b")}
    numbers |= {"$rsi": "RSI", "$cl": "RCX"} | {f"$xmm{n}": f"XMM{n}" for n in range(4)}
    return Dialect(
        ["-mtriple=x86_64-linux-gnu"],
        (8, 9, 10, 11),
        tuple(range(16)),
        plain,
        others,
        compares,
        "JCC_1 %bb.{to}, {c}, implicit $eflags",
        "JMP_1 %bb.{to}",
        "$r{d} = MOV64rr $r{a}",
        "$r{d} = CMOV64rr $r{d}, $r{a}, {c}, implicit $eflags",
        "RET64 implicit $r8, implicit $r9, implicit $r10",
        (unicorn.UC_ARCH_X86, unicorn.UC_MODE_64),
        {name: (getattr(x86, f"UC_X86_REG_{number}"), 64) for name, number in numbers.items()},
        "$rsi",
        x86.UC_X86_REG_RSP,
        x86.UC_X86_REG_RIP,
    )


def _riscv(bits):
    names = "ADD SUB AND OR XOR SLL SRL SRA SLT SLTU MUL MULHU" + " ADDW SUBW SLLW SRLW SRAW MULW" * (
        bits == 64
    )
    plain = [f"$x{{d}} = {name} $x{{a}}, $x{{b}}" for name in names.split()]
    plain += [
        f"$x{{d}} = {name} $x{{a}}, {{j}}"
        for name in ("ADDI ANDI ORI XORI SLTI SLTIU" + " ADDIW" * (bits == 64)).split()
    ]
    plain += [
        f"$x{{d}} = {name} $x{{a}}, {{s}}"
        for name in ("SLLI SRLI SRAI" + " SLLIW SRLIW SRAIW" * (bits == 64)).split()
    ]
    plain += [
        f"$x{{d}} = {name} $x15, {{o}}" for name in ("LB LBU LH LHU LW" + " LWU" * (bits == 64)).split()
    ]
    plain += ["$x{d} = ADDI $x0, {j}", "$x{d} = LUI 524288", "$x{d} = LW $x{a}, {o}"]
    others = [f"{name} $x{{a}}, $x15, {{o}}" for name in ("SB", "SH", "SW")]
    others += [
        f"$x{{d}} = PseudoCC{name} $x{{a}}, $x{{b}}, {{c}}, $x{{d}}, $x{{b}}, {other}"
        for name, other in (("SUB", "$x{a}"), ("XORI", "{j}"))
    ]
    return Dialect(
        [f"-mtriple=riscv{bits}", "-mattr=+m,+short-forward-branch-ialu"],
        (10, 11, 12, 13, 14),
        tuple(range(6)),
        plain,
        others,
        [],
        "B{name} $x{x}, $x{y}, %bb.{to}",
        "PseudoBR %bb.{to}",
        "$x{d} = ADDI $x{a}, 0",
        "$x{d} = PseudoCCMOVGPR $x{x}, $x{y}, {c}, $x{d}, $x{a}",
        "PseudoRET implicit $x10, implicit $x11, implicit $x12, implicit $x13",
        (unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV64 if bits == 64 else unicorn.UC_MODE_RISCV32),
        {f"$x{n}": (getattr(rv, f"UC_RISCV_REG_X{n}"), bits) for n in range(10, 16)},
        "$x15",
        rv.UC_RISCV_REG_SP,
        rv.UC_RISCV_REG_PC,
        rv.UC_RISCV_REG_RA,
    )


DIALECTS = {
    "thumb": _arm(True),
    "arm": _arm(False),
    "aarch64": _aarch64(),
    "x86": _x86(),
    "riscv64": _riscv(64),
    "riscv32": _riscv(32),
}
