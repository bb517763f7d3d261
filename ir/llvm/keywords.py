"""The words of LLVM IR, in releases 19 to 22."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TERMINATORS = _words(
    "ret br switch indirectbr invoke callbr resume unreachable catchswitch catchret cleanupret"
)
INTEGER_OPERATORS = _words("add sub mul udiv sdiv urem srem shl lshr ashr and or xor")
FLOAT_OPERATORS = _words("fadd fsub fmul fdiv frem fneg")
CASTS = _words(
    """trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr bitcast
    addrspacecast"""
)
OPCODES = (
    TERMINATORS
    | INTEGER_OPERATORS
    | FLOAT_OPERATORS
    | CASTS
    | _words(
        """icmp fcmp select phi freeze call va_arg alloca load store getelementptr fence cmpxchg atomicrmw
        extractelement insertelement shufflevector extractvalue insertvalue landingpad catchpad cleanuppad"""
    )
)
