"""What makes a machine instruction conditional. It goes by LLVM's naming habits, so that forks work too."""

import re

from ..model import Form

_SELECT = re.compile(
    r"G_SELECT|(?:CF)?CMOV|V?P?BLENDV|(?:t2)?F?CSEL|(?:t2)?CS(?:INC|INV|NEG)|VSEL|[IF]SEL|EVSEL|XXSEL|BSP"
    r"|(?:Pseudo(?:D_)?)?(?:SELECT|Select)|SEL(?:[_PG]|R|FHR|EQZ|NEZ)|Sel[BT]|LOC(?!AL|K)|tMOVCCr_pseudo"
    r"|CZERO_|VT_MASKC|TH_MV(?:EQ|NE)Z|MIPS_CCMOV|PseudoCC|QC_(?:SELECT|MV)|PseudoVF?MERGE|MASK(?:EQ|NE)Z"
    r"|MOV[NZTF]_[IDS]\d*(?:_|$)|(?:V9)?F?MOV\w?_?[IFX]CC|MOVR[ri][ri]|C2_v?mux|PS_[pvw]select|[SV]_C(?:NDMASK|SELECT)"
)
_PREDICATED = re.compile(
    r"STOC|CondStore|CondTrap|BCC?L(?:A|n)?$|BCC?CTRL"
    r"|[ALS]\d_p(?:load|store|add|sub|and|or|xor|as[lr]h|[sz]xt)|A2_tfrp?[tf](?:new)?$|C2_cmove|C2_ccombine"
    r"|S4_storeir[bhi][tf]|J2_callr?[tf]"
)
_RETURN = re.compile(
    r"(?!CATCH|CLEANUP|EH_)\w*(?:RET(?![A-Z])|RETURN|Return|TAILJMP)|B(?:CC?|D\w+)?LRn?8?$|MOVPCLR"
    r"|Call(?:BCR|BRCL|BR|JG)$|C\w+BCall|PS_(?:jmpret|tailcall)|L4_return|J2_jumpr?[tf]"
)
# ARM's predicate is an operand: a condition code other than 14, and the flags.
_ARM_PREDICATE = re.compile(r"[ ,](?:\d|1[0-3])(?: /\*[^*]*\*/)?, (?:[a-z]+ )*?(?<!implicit )\$cpsr\b")
_NOT_AN_OPERAND = re.compile(r"(?:implicit|def)(?:-def)? (?:[a-z]+ )*\$cpsr")
# CSET and CSETM only turn the flags into a number.
_FROM_ZEROS = re.compile(r"CSIN[CV]\w* (\$[wx]?zr), \1,")
CHAINING = re.compile(r"\b(?:F?CCM[PN]|CTEST)|\tf?ccm[pn]|\tctest")


def form_of(opcode: str, line: str) -> Form | None:
    """`EXIT` for any return or tail call that may be conditional: its block tells whether it is."""
    # PowerPC's return is AArch64's indirect call.
    if _RETURN.match(opcode) and not (opcode == "BLR" and "<regmask" in line):
        return Form.EXIT
    if _SELECT.match(opcode):
        return None if _FROM_ZEROS.search(line) else Form.SELECT
    return Form.PREDICATED if _PREDICATED.match(opcode) or has_arm_predicate(line) else None


def has_arm_predicate(line: str) -> bool:
    return "$cpsr" in line and bool(_ARM_PREDICATE.search(_NOT_AN_OPERAND.sub("_", line)))
