"""How each back end's assembly spells what is conditional. What names a block is so by default."""

import re
from collections.abc import Callable
from typing import NamedTuple


class Dialect(NamedTuple):
    """Patterns that match from the start of an instruction, whose white space is single blanks."""

    always: str = r"(?:b|ba|br|bra|bu|j|jmp|jump|rjmp|goto|la|lea\w*|adr\w*|lui|addi\w*) "
    """It names a block, and is no conditional jump."""
    select: str = r"(?:\w*cmov|\w*sel)[\w.]* "
    exit: str = ""
    predicated: str = ""
    indirect: str = ""
    compare: str = r"(?:f?c(?:mp|mn)|test|tst)\S* "
    jump: str = ""
    """A conditional jump that names no block."""


_ARM_CODE = "(?:eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"
# Outside an IT block only the stem tells `lsls` from a predicated `ls`.
_ARM_STEM = (
    "(?:mov[wt]?|mvn|ad[dcr]|s[ub][bc]|rs[bc]|and|or[rn]|eor|bic|ls[lr]|asr|r[or][rx]|mul|ml[as]|[su]m[ul][la]l"
    r"|ldr(?:s?[bh]|d)?|str[bhd]?|(?:ld|st)m(?:[id][ab])?|push|pop|cm[pn]|tst|teq|[su]xta?[bh]|[su]bfx|bf[ic]|clz"
    "|rbit|rev|[su]div|[su]sat|blx?|v(?:mov|add|sub|n?mul|div|neg|abs|ldr|str|cvt|cmpe?|mrs|sqrt|f?n?m[ls]?[as]))"
)
_Z_CODE = "(?:n?(?:e|h|l|he|le|lh|o))"

_DIALECTS = {
    "X86": Dialect(
        always=r"(?:jmp|lea|mov|push|xbegin)\w* ",
        select=r"(?:c?f?cmov|v?p?blendv)\w* ",
        exit=r"j(?!mp)\w+ ",
        indirect=r"(?:notrack )?jmp\w* (?:\*|[re]\w\w?$|[dq]word)",
        compare=r"(?:c?cmp|c?test|v?u?comis|bt[wlq]?\b|fu?com)\w* ",
    ),
    "AArch64": Dialect(
        always=r"(?:b|adrp?|add|mov\w?) ",
        select=r"(?:f?csel|csinc|csinv|csneg|cinc|cinv|cneg|bsl|bi[tf]|sel)[ .]",
        indirect=r"br ",
        compare=r"(?:f?c?cm[pn]|tst) ",
    ),
    "ARM": Dialect(
        always=r"(?:b|bl|adr|mov\w?|ldr)(?:\.[nw])? |\.",
        select=r"(?:vsel\w*|csel|csinc|csinv|csneg|cinc|cinv|cneg|vbsl|vbi[tf]|vpsel)[ .]",
        exit=rf"bx?{_ARM_CODE}(?:\.w)? |(?:pop|ldm\w*?){_ARM_CODE}(?:\.w)? .*pc|mov{_ARM_CODE} pc",
        predicated=rf"{_ARM_STEM}s?{_ARM_CODE}[ .]",
        indirect=r"tb[bh] |(?:mov|add|ldr) pc, (?!lr)",
        compare=r"(?:v?cm[pn]|tst|teq)\S* ",
    ),
    "RISCV": Dialect(
        always=r"(?:j|c\.j|jump|lla|la|auipc|lui|addi) ",
        select=r"(?:czero\.|vt\.maskc|th\.mv|mips\.ccmov|vf?merge|qc\.(?:select|mv))",
        indirect=r"jr (?!t1)",
        compare=r"(?:slt|f(?:eq|lt|le)|s(?:eq|ne)z)\S* ",
    ),
    "PowerPC": Dialect(
        always=r"(?:b|bl|bcl|addis?|li|lis) ",
        select=r"(?:isel|fsel|xxsel|vsel)\w* ",
        exit=r"b(?!lr)(?!cl )\w+lr[+-]?(?: |$)",
        predicated=r"b(?:c|eq|ne|lt|le|gt|ge)(?:ctr)?l[+-]? ",
        indirect=r"bctr$",
        compare=r"(?:f|xs)?cmp\S* ",
        jump=r"b\w+[+-]? .*[.$]\+8$",
    ),
    "Mips": Dialect(
        always=r"(?:b|bc|b16|bc16|bal|balc|j|lui|d?addiu) ",
        select=r"(?:mov[nztf]|sel(?:eqz|nez)?)(?:\.[sd])? ",
        indirect=r"jrc? \$(?!ra|25)",
        compare=r"(?:slt\w*|c\.\S+|cmp\.\S+) ",
    ),
    "SystemZ": Dialect(
        always=r"(?:j|jg|larl) ",
        select=r"(?:loc|sel|vsel)\w* ",
        exit=rf"b{_Z_CODE}r |jg{_Z_CODE} |cl?g?[ri]b{_Z_CODE} ",
        predicated=r"stoc\w* ",
        indirect=r"br %r(?!14)",
        compare=r"(?:c[lghirfdey]\w*|tm\w*|lt\w*) ",
    ),
    "Hexagon": Dialect(
        always=r"jump |loop[01]\(|\w+ = (?!.*\bif \()",
        select=r"\S+ = v?mux\(",
        exit=r"(?:.*; )?if \(.*\) (?:jumpr?\b|(?:\S+ = )?dealloc_return)",
        predicated=r"if \(",
        indirect=r"jumpr r(?!31)",
        compare=r"p\d = ",
        jump=r"\}.*:endloop",
    ),
    "Sparc": Dialect(
        select=r"f?mov[sdq]?r?(?:n?[ez]|[lg]e?[uz]?|c[cs]|u?[lg]e?) ", indirect=r"jmp %[goli][0-6]$"
    ),
    "LoongArch": Dialect(select=r"(?:mask(?:eq|ne)z|fsel) ", indirect=r"jr ", compare=r"(?:slt|fcmp)\S* "),
    "WebAssembly": Dialect(select=r"\w+\.select", jump=r"br_(?:if|table) "),
    "AMDGPU": Dialect(always=r"s_(?:branch|add\w*) ", select=r"[sv]_c(?:ndmask|select)"),
    "AVR": Dialect(compare=r"cp[ci]? ", jump=r"(?:sb[ri][cs]|cpse) ", indirect=r"ijmp"),
    "VE": Dialect(always=r"br\.l(?:\.n?t)? [^,]*$"),
    "NVPTX": Dialect(always=r"bra(?:\.uni)? ", compare=r"setp"),
}


_FIELD_OF_BIT = re.compile(r"(?:isel (?:\w+, ){3}|bc(?:lr|ctr)?l?[+-]? \d+, )(\d+)\b")
_FIELD = re.compile(r".*\bcr(\d)\b|\w*cmp\S* (\d), \S+, |b(?!c)\w+[+-]? (\d)\b")


def _condition_field(code: str) -> list[str]:
    """PowerPC has eight of four bits each, and the first need not be named."""
    if bit := _FIELD_OF_BIT.match(code):
        return [str(int(bit[1]) // 4)]
    return [field[field.lastindex or 0] if (field := _FIELD.match(code)) else "0"]


_TESTS_ITS_LAST = re.compile(r"czero|vt\.maskc|th\.mv|mov[nz]|(?:sel|mask)(?:eq|ne)z|fsel")


def _registers(pattern: str) -> Callable[[str], list[str]]:
    """Where any register may hold a comparison's result, a select's arms may too."""
    find = re.compile(pattern).findall
    return lambda code: find(code)[-1:] if _TESTS_ITS_LAST.match(code) else find(code)


# The others have one set of flags.
_FLAGS: dict[str, Callable[[str], list[str]]] = {
    "PowerPC": _condition_field,
    "Hexagon": re.compile(r"\bp[0-3]\b").findall,
    "RISCV": _registers(r"(?<= )[ast]\d+\b"),
    "Mips": _registers(r"^(?=c\.|bc1|mov[tf])|\$\w+"),
    "LoongArch": _registers(r"\$\w+"),
    "NVPTX": re.compile(r"%p\d+").findall,
}


class Patterns:
    def __init__(self, backend: str) -> None:
        dialect = _DIALECTS.get(backend, Dialect())
        self.always, self.select, self.exit, self.predicated, self.indirect, self.compare, self.jump = (
            re.compile(pattern or "(?!)").match for pattern in dialect
        )
        self.flags = _FLAGS.get(backend, lambda _: [""])
        """The places in which an instruction may find a comparison's result. A comparison's own is first."""
