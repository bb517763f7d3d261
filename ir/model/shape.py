"""Whether an instruction names things that exist, and has the operands of its opcode. Passes rely on this."""

from collections.abc import Iterator

from ..problem import Flaw, Severity, unknown
from ..target import mcid
from ..target.backend import Backend
from ..target.instrs import OPERAND_IMMEDIATE, OPERAND_PCREL, OPERAND_REGISTER, OperandInfo
from ..target.older import last_release
from .instr import INLINE_ASM, MachineInstr
from .operand import IMPLICIT, Kind, Operand

_FREE_EXTRAS = (Kind.REGISTER_MASK, Kind.METADATA, Kind.MC_SYMBOL)
_MAX_FORMS = 20_000
_sound_forms: set[tuple[object, ...]] = set()


def operand_flaw(
    mi: MachineInstr, index: int, code: str, message: str, severity: Severity = Severity.ERROR
) -> Flaw:
    tokens = [
        op.reg or (op.text.partition(" ")[0] if op.kind is Kind.IMMEDIATE else op.text) for op in mi.operands
    ]
    return Flaw(tokens[index], code, message, severity, nth=tokens[:index].count(tokens[index]))


def outdated(flaw: Flaw, release: int | None) -> Flaw:
    """What an earlier LLVM accepted is no error, although the present one refuses it."""
    if release is None:
        return flaw
    return flaw._replace(
        severity=Severity.WARNING, message=f"{flaw.message} (LLVM {release} had it, 22 does not)"
    )


def unknown_opcode(opcode: str, backend: Backend) -> Flaw:
    flaw = unknown(opcode, "unknown-opcode", f"{backend.name} opcode", backend.opcodes)
    return outdated(flaw, last_release(backend, "opcodes", opcode))


def unknown_register(reg: str, backend: Backend) -> Flaw:
    flaw = unknown(reg, "unknown-register", f"{backend.name} register", backend.registers.names)
    return outdated(flaw, last_release(backend, "registers", reg))


def older_form(mi: MachineInstr, backend: Backend) -> int | None:
    """The last release whose opcode had as many operands as this instruction."""
    implicit = sum(operand.is_implicit for operand in mi.operands)
    forms = (f"{mi.opcode} {len(mi.operands) - implicit} {count}" for count in range(min(implicit, 16) + 1))
    return max(filter(None, (last_release(backend, "forms", form) for form in forms)), default=None)


def _expected(mi: MachineInstr, operand: Operand, info: OperandInfo) -> str | None:
    """What should stand where the operand does, if it does not fit."""
    if info.type == OPERAND_REGISTER and operand.kind not in (Kind.REGISTER, Kind.FRAME_INDEX):
        return "a register"
    if info.type == OPERAND_IMMEDIATE and operand.reg:
        return "an immediate, not a register"
    if info.type == OPERAND_PCREL and mi.is_branch and operand.kind in (Kind.REGISTER, Kind.IMMEDIATE):
        return "a block"
    if info.is_predicate and not info.reg_class and operand.kind is Kind.BLOCK:
        return "a predicate"
    return None


def shape_flaws(mi: MachineInstr, backend: Backend) -> tuple[Flaw, ...]:
    """Few instructions differ in their form, or name anything new, so only those are looked into."""
    registers, operands = backend.registers.numbers, mi.operands
    # Any register that exists will do for another.
    marks = [
        op.flags & IMPLICIT
        if op.reg in registers
        else (op.kind, op.flags & IMPLICIT, op.reg[:1] == "$" and op.reg)
        for op in operands
    ]
    if (form := (mi.desc, *marks)) in _sound_forms:
        return ()
    flaws = (*_name_flaws(mi, backend), *_form_flaws(mi, backend))
    if (
        not flaws
        and len(_sound_forms) < _MAX_FORMS
        and all(op.kind is not Kind.REGISTER_MASK for op in operands)
    ):
        _sound_forms.add(form)
    return flaws


def _name_flaws(mi: MachineInstr, backend: Backend) -> Iterator[Flaw]:
    registers = backend.registers
    for operand in mi.operands:
        if operand.is_physical and operand.reg not in registers.numbers:
            yield unknown_register(operand.reg, backend)
        elif operand.kind is Kind.CFI_INDEX and mi.opcode != "CFI_INSTRUCTION":
            yield Flaw(operand.text, "syntax", f"'{operand.text}' is no machine operand")
        elif operand.kind is Kind.REGISTER_MASK and "(" not in operand.text:
            if registers.preserved(operand.text) is None:
                yield unknown(operand.text, "unknown-register-mask", "register mask", registers.mask_names)


def _form_flaws(mi: MachineInstr, backend: Backend) -> Iterator[Flaw]:
    needed = 2 if mi.has(INLINE_ASM) else len(mi.desc.operands)
    explicit = [index for index, operand in enumerate(mi.operands) if not operand.is_implicit]
    variadic = mi.has(mcid.VARIADIC)
    # A variadic opcode's last operand stands for the list, which implicit operands may fill.
    if len(mi.operands) < needed or len(explicit) < needed - variadic:
        message = f"too few operands: {mi.opcode} takes {needed}, but has {len(explicit)}"
        yield outdated(Flaw(mi.opcode, "operand-count", message), older_form(mi, backend))
        return
    surplus = [index for index in explicit[needed:] if mi.operands[index].kind not in _FREE_EXTRAS]
    if surplus and not variadic:
        message = f"too many operands: {mi.opcode} takes {needed}, but has {len(explicit)}"
        yield outdated(operand_flaw(mi, surplus[0], "operand-count", message), older_form(mi, backend))
        return
    for place, (index, info) in enumerate(zip(explicit[: needed - variadic], mi.desc.operands, strict=False)):
        if expected := _expected(mi, mi.operands[index], info):
            yield operand_flaw(
                mi, index, "operand-kind", f"operand {place} of {mi.opcode} must be {expected}"
            )
