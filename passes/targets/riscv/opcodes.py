"""RISC-V's ways of selecting a value, by opcode."""

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import register
from ...hooks.target import Condition

ZERO = "$x0"
TESTS = ("EQ", "NE", "LT", "GE", "LTU", "GEU")
"""By the value of a pseudo's condition code. A test and its opposite differ in bit 0."""

INTEGER_SELECT = "Select_GPR_Using_CC_GPR"
FLOAT_SELECTS = frozenset(f"Select_FPR{bits}_Using_CC_GPR" for bits in (16, 32, 64))
_BRANCHES = {
    **dict.fromkeys([INTEGER_SELECT, *FLOAT_SELECTS], "B{}"),
    **{f"Select_FPR{kind}_Using_CC_GPR": "B{}" for kind in ("16INX", "32INX", "64INX", "64IN32X")},
    "Select_GPR_Using_CC_Imm5_Zibi": "B{}I",
    "Select_GPR_Using_CC_SImm5_CV": "CV_B{}IMM",
    "Select_GPR_Using_CC_UImm7_NDS": "NDS_B{}C",
    "Select_GPR_Using_CC_UImmLog2XLen_NDS": "NDS_B{}",
    **{f"Select_GPRNoX0_Using_CC_{sign}Imm5NonZero_QC": "QC_B{}I" for sign in "SU"},
    **{f"Select_GPRNoX0_Using_CC_{sign}Imm16NonZero_QC": "QC_E_B{}I" for sign in "SU"},
}
_BIT_TESTS = {"NDS_BEQ": "NDS_BBC", "NDS_BNE": "NDS_BBS"}
SELECTS = frozenset(_BRANCHES)
"""`result = (lhs, rhs, code) ? true : false`. `finalize-isel` makes each a branch."""

CONDITIONAL_MOVES = frozenset(["PseudoCCMOVGPR", "PseudoCCMOVGPRNoX0"])
_FUSED = """ADD ADDI ADDIW ADDW AND ANDI ANDN LB LBU LD LH LHU LUI LW LWU MAX MAXU MIN MINU MUL NDS_BFOS
    NDS_BFOZ OR ORI ORN QC_E_LB QC_E_LBU QC_E_LH QC_E_LHU QC_E_LI QC_E_LW QC_LI SLL SLLI SLLIW SLLW SRA SRAI
    SRAIW SRAW SRL SRLI SRLIW SRLW SUB SUBW XNOR XOR XORI"""
SHORT_BRANCHES = CONDITIONAL_MOVES | {f"PseudoCC{name}" for name in _FUSED.split()}
"""`result = (lhs, rhs, code) ? operation : false`. `riscv-expand-pseudo` makes each a branch."""

CONDITIONAL_ZEROS = frozenset(["CZERO_EQZ", "CZERO_NEZ", "VT_MASKC", "VT_MASKCN"])
VENDOR_MOVES = frozenset(
    ["TH_MVEQZ", "TH_MVNEZ", "MIPS_CCMOV"]
    + [f"QC_{kind}{test}{i}" for kind in ("MV", "LI") for test in TESTS for i in ("", "I")]
    + [f"QC_SELECT{form.format(test)}" for form in ("{}I", "I{}", "I{}I", "II{}") for test in TESTS[:2]]
)


def code_of(pseudo: MachineInstr) -> int:
    return pseudo.operands[3].value


def branch_on(pseudo: MachineInstr, opposite: bool = False) -> Condition:
    """The branch that is taken when the pseudo's condition holds. Its operands lose their kill flags."""
    opcode = _BRANCHES.get(pseudo.opcode, "B{}").format(TESTS[code_of(pseudo) ^ opposite])
    compared = (register(op.reg)._replace(subreg=op.subreg) if op.reg else op for op in pseudo.operands[1:3])
    return Condition(tuple(compared), _BIT_TESTS.get(opcode, opcode))
