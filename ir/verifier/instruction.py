"""What can be said of a well-shaped instruction by itself, wherever it stands."""

import re
from collections.abc import Iterator
from functools import cache

from ..model.instr import INLINE_ASM, MachineInstr
from ..model.operand import DEAD, DEF, IMPLICIT, KILL, NOREG, REGISTER_FLAGS, Kind, Operand, register
from ..model.shape import older_form, operand_flaw, outdated
from ..problem import Flaw, Severity, unknown
from ..syntax.keywords import INSTRUCTION_FLAGS
from ..target import mcid
from ..target.backend import Backend
from ..target.instrs import OperandInfo
from ..target.subtarget import Subtarget
from .memory_operands import access_flaws

_CFI_ARGUMENTS = {
    **dict.fromkeys(["same_value", "def_cfa_register", "restore", "undefined"], r"\$\w+"),
    **dict.fromkeys(["offset", "rel_offset", "def_cfa", "val_offset"], r"\$\w+, -?\d+"),
    **dict.fromkeys(["def_cfa_offset", "adjust_cfa_offset"], r"-?\d+"),
    **dict.fromkeys(["remember_state", "restore_state", "window_save"], ""),
    **dict.fromkeys(["negate_ra_sign_state", "negate_ra_sign_state_with_pc"], ""),
    "register": r"\$\w+, \$\w+",
    "escape": r"0x\w+(, 0x\w+)*",
    "llvm_def_aspace_cfa": r"\$\w+, -?\d+, \d+",
}
_CONTRADICTIONS = {DEF | KILL, DEF | KILL | DEAD, DEAD, DEAD | KILL}
_REPEATED_FLAG = re.compile(rf"(?<![-\w$%.@])({'|'.join(REGISTER_FLAGS)})(?: [a-z-]+)*? \1(?![-\w])")


def instruction_flaws(mi: MachineInstr, subtarget: Subtarget) -> Iterator[Flaw]:
    backend = subtarget.backend
    for flag in mi.flags:
        if flag not in INSTRUCTION_FLAGS:
            flaw = unknown(flag, "unknown-flag", "flag", INSTRUCTION_FLAGS)
            # It may be a flag of a later LLVM, unless it looks like a slip.
            yield flaw if flaw.replacement else flaw._replace(severity=Severity.WARNING)
    if repeated := _REPEATED_FLAG.search(mi.text or ""):
        yield Flaw(repeated[1], "register-flag", f"'{repeated[1]}' is given twice")
    for index, operand in enumerate(mi.operands):
        # Most operands have nothing that could be wrong, and this runs for every one of a file.
        is_plain = not (operand.text or operand.subreg) if operand.reg else operand.text[:1] != "%"
        if not is_plain or operand.target_flags or operand.flags & (DEF | DEAD | KILL) in _CONTRADICTIONS:
            yield from _operand_flaws(mi, index, operand, backend)
    if mi.opcode == "CFI_INSTRUCTION" and mi.operands and not mi.operands[0].text.isdecimal():
        yield from _cfi_flaws(mi.operands[0].text, backend)
    explicit = [index for index, operand in enumerate(mi.operands) if not operand.is_implicit]
    if not mi.has(INLINE_ASM):
        for place, (index, info) in enumerate(zip(explicit, mi.desc.operands, strict=False)):
            if misfit := _misfit(mi, place, mi.operands[index], info, subtarget):
                yield operand_flaw(mi, index, misfit[0], f"operand {place} of {mi.opcode} {misfit[1]}")
    yield from _implicit_flaws(mi, backend)
    yield from access_flaws(mi)
    if mi.opcode == "REG_SEQUENCE":
        parts = [operand.kind for operand in mi.operands[1:] if not operand.is_implicit]
        if parts != [Kind.REGISTER, Kind.IMMEDIATE] * (len(parts) // 2):
            yield Flaw(
                mi.opcode, "operand-count", "REG_SEQUENCE takes pairs of a register and a sub-register index"
            )
    if mi.opcode == "DBG_VALUE" and len(mi.operands) == 4 and not mi.debug_location:
        yield Flaw(mi.opcode, "operand-count", "DBG_VALUE needs a debug-location")


def _operand_flaws(mi: MachineInstr, index: int, operand: Operand, backend: Backend) -> Iterator[Flaw]:
    indices = backend.registers.sub_reg_indices
    if operand.flags & (DEF | KILL) == DEF | KILL:
        yield operand_flaw(
            mi, index, "register-flag", "a definition cannot be 'killed'; an unused one is 'dead'"
        )
    if operand.flags & (DEF | DEAD) == DEAD:
        yield operand_flaw(mi, index, "register-flag", "a use cannot be 'dead'; a last one is 'killed'")
    annotated = operand.text.startswith(":") or (operand.is_def and operand.text)
    if operand.is_physical and (operand.subreg or annotated):
        message = "only a virtual register takes a sub-register index, class or type"
        yield operand_flaw(mi, index, "operand-kind", message)
    elif name := operand.subreg or (operand.text.startswith("%subreg.") and operand.text[8:]):
        if name not in indices:
            yield unknown(f".{name}", "unknown-subregister", "sub-register index", (f".{i}" for i in indices))
    if operand.reg and (tie := re.search(r"\(tied-def(.*?)\)", operand.text)):
        place = int(tie[1][:9]) if tie[1].strip().isdecimal() else len(mi.operands)
        if operand.is_def or place >= len(mi.operands) or not mi.operands[place].is_def:
            yield Flaw(tie[0], "tied-operand", "'tied-def' goes on a use, with the index of a definition")
    known = (*backend.instrs.direct_flags, *backend.instrs.bitmask_flags)
    for flag in re.findall(r"[-\w]+", operand.target_flags)[1:]:
        if flag not in known and "<unknown" not in operand.target_flags:
            yield unknown(flag, "unknown-flag", "target flag", known)


def _cfi_flaws(text: str, backend: Backend) -> Iterator[Flaw]:
    directive, _, arguments = text.partition(" ")
    if directive not in _CFI_ARGUMENTS:
        yield unknown(directive, "unknown-flag", "CFI directive", _CFI_ARGUMENTS)
    elif "<" not in arguments and not re.fullmatch(_CFI_ARGUMENTS[directive], " ".join(arguments.split())):
        yield Flaw(directive, "operand-count", f"wrong arguments for the CFI directive '{directive}'")
    for reg in re.findall(r"\$\w+", arguments):
        if reg not in backend.registers.numbers:
            yield unknown(reg, "unknown-register", f"{backend.name} register", backend.registers.names)


def expected_class(info: OperandInfo, subtarget: Subtarget) -> str | None:
    """A class that depends on the hardware mode is known only for x86-64."""
    is_x86_64 = subtarget.triple.arch == "x86_64" and not subtarget.triple.has_part("gnux32", "muslx32")
    return info.reg_class or (info.mode_reg_class if is_x86_64 else None)


@cache
def _members(backend: Backend, name: str) -> frozenset[str]:
    return frozenset(backend.registers.classes[name].members)


def _misfit(
    mi: MachineInstr, place: int, operand: Operand, info: OperandInfo, subtarget: Subtarget
) -> tuple[str, str] | None:
    if not operand.reg and place >= mi.desc.num_defs and info.tied_to is None:
        return None
    is_optional = info.is_optional_def or mi.opcode == "PATCHPOINT"
    if place < mi.desc.num_defs and not operand.is_def and not is_optional:
        return "operand-kind", "is a result, and belongs before the '='"
    is_list = mi.has(mcid.VARIADIC) and place == len(mi.desc.operands) - 1
    if place >= mi.desc.num_defs and operand.is_def and not info.is_optional_def and not is_list:
        return "operand-kind", "is read, not defined"
    if info.tied_to is not None:
        tied = mi.operands[info.tied_to]
        if not operand.reg or (operand.is_physical and tied.is_physical and operand.reg != tied.reg):
            return "tied-operand", f"is tied to operand {info.tied_to}, and must be {tied.reg} too"
    name = expected_class(info, subtarget)
    if name and operand.is_physical and operand.reg not in _members(subtarget.backend, name):
        return "register-class", f"takes a register of class {name}, and {operand.reg} is not one"
    return None


def missing_implicit_operands(mi: MachineInstr) -> list[Operand]:
    """llc's parser asks for those of the opcode, unless it is a call or variadic."""
    if mi.desc.flags & (mcid.CALL | mcid.VARIADIC) or not (mi.desc.implicit_defs or mi.desc.implicit_uses):
        return []
    present = {(operand.reg, operand.is_def) for operand in mi.operands if operand.reg != NOREG}
    defs = [register(reg, IMPLICIT | DEF) for reg in mi.desc.implicit_defs if (reg, True) not in present]
    return defs + [register(reg, IMPLICIT) for reg in mi.desc.implicit_uses if (reg, False) not in present]


def _implicit_flaws(mi: MachineInstr, backend: Backend) -> Iterator[Flaw]:
    if not (missing := missing_implicit_operands(mi)):
        return
    listed = " and ".join(f"'{operand.spell()}'" for operand in missing)
    flaw = Flaw(mi.opcode, "missing-implicit", f"{mi.opcode} lacks {listed}")
    optional = mi.has(mcid.HAS_OPTIONAL_DEF) and mi.has(mcid.HAS_POST_ISEL_HOOK)
    is_tail_call = mi.is_branch and any(
        op.kind in (Kind.GLOBAL_ADDRESS, Kind.EXTERNAL_SYMBOL) for op in mi.operands
    )
    is_conditional_exit = backend.name == "PowerPC" and bool(
        re.fullmatch(r"B(?:CC?|DN?Z)(?:LR|CTR)8?n?", mi.opcode)
    )
    if is_conditional_exit or ((optional or is_tail_call) and all(operand.is_def for operand in missing)):
        # LLVM moves the definition to the optional operand, or changes an opcode without adding its operands.
        message = f"llc writes {mi.opcode} without {listed}, but cannot read it back so"
        yield flaw._replace(severity=Severity.HINT, message=message)
    else:
        yield outdated(flaw, older_form(mi, backend))
