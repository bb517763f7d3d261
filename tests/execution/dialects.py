"""How Hexagon, PowerPC and SystemZ spell the random functions of dialect_graphs.py.

Each function is `long f(long a, long b, long *memory, long fuel, long (*ext)(long))`. In a template,
{d} {a} {b} are data registers, {n} is a number, {p} a condition register, and {to} a block.
"""

from typing import NamedTuple


class Dialect(NamedTuple):
    data: tuple[str, ...]
    """The two arguments, then a scratch register."""
    others: tuple[str, ...]
    """The other three arguments."""
    condition_registers: dict[str, tuple[str, ...]]
    """Each with its parts."""
    zero: str
    instructions: dict[str, float]
    """By weight."""
    comparisons: tuple[str, ...]
    branches: tuple[tuple[str, str], ...]
    """Pairs of opposites."""
    spend_fuel: tuple[str, ...]
    jump: str
    exits: dict[str, float]
    conditional_exit: str
    unrunnable: dict[str, float]
    """Instructions for functions that are only compared with llc's result."""
    counted_loop: tuple[str, str] | None = None
    """What sets up the loop that the hardware counts, and what ends it."""
    indirect_exit: tuple[str, str] | None = None
    """What prepares for leaving through the register of that loop, and what leaves."""
    chains_branches: bool = True
    """Whether a block may end in several conditional branches."""


_PC = "implicit-def dead $pc"
HEXAGON = Dialect(
    data=("r0", "r1", "r6"),
    others=("r2", "r3", "r4"),
    condition_registers={"p0": ("p0",), "p1": ("p1",)},
    zero="{d} = A2_tfrsi 0",
    instructions={
        "{d} = A2_tfrsi {n}": 6,
        "{d} = A2_addi {a}, {n}": 8,
        "{d} = A2_xor {a}, {b}": 4,
        "{d} = L2_loadri_io $r2, {offset}": 3,
        "S2_storeri_io $r2, {offset}, {a}": 5,
        "S4_storeiri_io $r2, {offset}, {n}": 1,
        "$d0 = A2_combinew {a}, {b}": 1,
        "{d} = M2_mpyi {a}, {b}": 1,
        "{d} = C2_mux {p}, {a}, {b}": 0.5,
        "{d} = A2_paddit {p}, {a}, {n}, implicit {d}": 0.5,
        "{p} = C2_cmpeqi {a}, {n}": 0.5,
    },
    comparisons=("{p} = C2_cmpeqi {a}, {n}", "{p} = C2_cmpgti {a}, {n}"),
    branches=(
        (f"J2_jumpt {{p}}, {{to}}, {_PC}", f"J2_jumpf {{p}}, {{to}}, {_PC}"),
        (f"J2_jumptpt {{p}}, {{to}}, {_PC}", f"J2_jumpfpt {{p}}, {{to}}, {_PC}"),
    ),
    spend_fuel=("$r3 = A2_addi $r3, -1", "$p0 = C2_cmpgti $r3, 0", f"J2_jumpt $p0, {{to}}, {_PC}"),
    jump=f"J2_jump {{to}}, {_PC}",
    exits={f"PS_jmpret $r31, {_PC}, implicit $r0": 6, f"J2_jumpr $r4, {_PC}, implicit $r0": 1},
    conditional_exit=f"PS_jmprett {{p}}, $r31, {_PC}, implicit $r0",
    unrunnable={
        f"J2_call &ext, hexagoncsr, {_PC}, implicit-def dead $r31, implicit $r29, implicit $r0, "
        "implicit-def $r29, implicit-def $r0": 4
    },
    counted_loop=(
        "J2_loop0r {to}, $r3, implicit-def $lc0, implicit-def $sa0, implicit-def $usr",
        "ENDLOOP0 {to}, implicit-def $pc, implicit-def $lc0, implicit $sa0, implicit $lc0",
    ),
)

POWERPC = Dialect(
    data=("x3", "x4", "x8"),
    others=("x5", "x6", "x7"),
    condition_registers={f"cr{n}": tuple(f"cr{n}{bit}" for bit in ("lt", "gt", "eq", "un")) for n in (0, 1)},
    zero="{d} = LI8 0",
    instructions={"{d} = LI8 {n}": 2, "{d} = ADDI8 {a}, {n}": 4, "STD {a}, {offset}, $x5": 4},
    comparisons=("{p} = CMPDI {a}, {n}",),
    branches=(
        *((f"BCC {a}, {{p}}, {{to}}", f"BCC {b}, {{p}}, {{to}}") for a, b in [(12, 4), (44, 36), (76, 68)]),
        ("BCC 78, {p}, {to}", "BCC 71, {p}, {to}"),
        ("BC {p}eq, {to}", "BCn {p}eq, {to}"),
    ),
    spend_fuel=("$x6 = ADDI8 $x6, -1", "$cr0 = CMPDI $x6, 0", "BCC 44, $cr0, {to}"),
    jump="B {to}",
    exits={"BLR8 implicit $lr8, implicit $rm, implicit $x3": 6},
    conditional_exit="BCCLR 76, {p}, implicit $lr, implicit $rm, implicit $x3",
    unrunnable={
        "BCTRL8 csr_ppc64_altivec, implicit-def dead $lr8, implicit $ctr8, implicit $rm, implicit $x3, "
        "implicit-def $x3": 8
    },
    counted_loop=(
        "MTCTR8loop $x6, implicit-def $ctr8",
        "BDNZ8 {to}, implicit-def $ctr8, implicit $ctr8",
    ),
    indirect_exit=("MTCTR8 $x7, implicit-def $ctr8", "BCTR8 implicit $ctr8, implicit $x3"),
)

SYSTEMZ = Dialect(
    data=("r2d", "r3d", "r0d"),
    others=("r4d", "r5d", "r6d"),
    condition_registers={"cc": ("cc",)},
    zero="{d} = LGHI 0",
    instructions={
        "{d} = LGHI {n}": 2,
        "{d} = AGHI {d}, {n}, implicit-def $cc": 4,
        "STG {a}, $r4d, {offset}, $noreg": 4,
    },
    comparisons=("CGHI {a}, {n}, implicit-def $cc",),
    branches=tuple(
        tuple(f"BRC 14, {mask}, {{to}}, implicit $cc" for mask in (bit, 14 ^ bit)) for bit in (8, 4, 2)
    ),
    spend_fuel=("$r5d = AGHI $r5d, -1, implicit-def $cc", "BRC 14, 2, {to}, implicit $cc"),
    jump="J {to}",
    exits={
        "Return implicit $r2d": 6,
        "CallJG &ext, csr_systemz_elf, implicit $r2d": 1,
        "CallBR $r6d, csr_systemz_elf, implicit $r2d": 1,
    },
    conditional_exit="CondReturn 14, 8, implicit $cc, implicit $r2d",
    unrunnable={"Trap": 8},
    # llc drops one of two branches to the same block, and mirls does not.
    chains_branches=False,
)
