"""The classes and types of virtual registers, against what each operand asks for."""

from collections.abc import Iterator
from functools import cache

from ..model.function import MachineFunction
from ..model.instr import MachineInstr
from ..model.operand import Operand
from ..model.shape import operand_flaw, outdated
from ..problem import Flaw, unknown
from ..target import mcid
from ..target.instrs import OPERAND_FIRST_GENERIC, OPERAND_LAST_GENERIC, OperandInfo
from ..target.older import last_release
from ..target.registers import RegisterInfo
from ..target.subtarget import Subtarget
from .defect import Defect
from .generic import parse_type, type_complaint
from .instruction import expected_class
from .spelling import class_and_type

_LAST_GENERIC_OPCODE = "G_UBFX"


@cache
def _sizes(registers: RegisterInfo, reg: str) -> frozenset[int]:
    return frozenset(rc.size for rc in registers.classes.values() if reg in rc.members)


class _Declarations:
    """What the text says of each register, wherever it says it."""

    def __init__(self, function: MachineFunction, subtarget: Subtarget) -> None:
        self.subtarget, self.registers = subtarget, subtarget.backend.registers
        self.header = function.header
        self.classes = {f"%{r.get('id')}": str(r.get("class")) for r in self.header.records("registers")}
        self.types: dict[str, str] = {}
        self.checked: set[str] = set()
        last = subtarget.backend.instr(_LAST_GENERIC_OPCODE)
        self.last_generic = last.number if last else 0

    def collect(self, mi: MachineInstr) -> Iterator[Flaw]:
        for index, operand in enumerate(mi.operands):
            if not operand.is_virtual:
                continue
            stated = class_and_type(operand.text)
            for value, table in zip(stated, (self.classes, self.types), strict=True):
                if value and table.setdefault(operand.reg, value) != value:
                    message = f"{operand.reg} is '{table[operand.reg]}' elsewhere, but '{value}' here"
                    yield operand_flaw(mi, index, "register-class", message)
            is_generic = self.classes.get(operand.reg) in ("_", *self.registers.banks)
            if (
                operand.is_def
                and is_generic
                and not stated[1]
                and self.classes[operand.reg] not in self.registers.classes
            ):
                yield operand_flaw(
                    mi, index, "register-type", f"the definition of {operand.reg} needs its type"
                )

    def first_mention(self, mi: MachineInstr, index: int, reg: str) -> Iterator[Flaw]:
        self.checked.add(reg)
        name, classes = self.classes.get(reg, "_"), self.registers.classes
        if name in classes:
            if not classes[name].allocatable:
                yield operand_flaw(
                    mi, index, "register-class", f"no virtual register can have the class {name}"
                )
        elif name != "_" and name not in self.registers.banks:
            flaw = unknown(name, "unknown-class", "register class", (*classes, *self.registers.banks))
            yield outdated(flaw, last_release(self.subtarget.backend, "classes", name))
        elif reg not in self.classes:
            yield operand_flaw(
                mi, index, "register-class", f"nothing gives {reg} a register class, a bank or ':_'"
            )
        elif reg not in self.types:
            yield operand_flaw(mi, index, "register-class", f"{reg} has neither a register class nor a type")
        elif self.header.flag("selected") and not self.header.flag("failedISel"):
            yield operand_flaw(mi, index, "register-class", f"{reg} needs a class, since 'selected' is true")
        elif name == "_" and self.header.flag("regBankSelected") and not self.header.flag("failedISel"):
            yield operand_flaw(
                mi, index, "register-class", f"{reg} needs a bank, since 'regBankSelected' is true"
            )

    def check(self, mi: MachineInstr) -> Iterator[Flaw]:
        for index, operand in enumerate(mi.operands):
            if operand.is_virtual:
                if operand.reg not in self.checked:
                    yield from self.first_mention(mi, index, operand.reg)
                info = (
                    mi.desc.operands[index]
                    if index < len(mi.desc.operands) and not operand.is_implicit
                    else None
                )
                if misfit := self.class_misfit(operand, info):
                    yield operand_flaw(
                        mi, index, "register-class", f"operand {index} of {mi.opcode} {misfit}"
                    )
        if mi.has(mcid.PRE_ISEL_OPCODE) and mi.desc.number <= self.last_generic:
            yield from self.check_generic(mi)
        elif mi.opcode == "COPY" and (complaint := self.copy_complaint(*mi.operands[:2])):
            yield Flaw(mi.opcode, "register-type", complaint)

    def class_misfit(self, operand: Operand, info: OperandInfo | None) -> str | None:
        classes = self.registers.classes
        actual, wanted = (
            classes.get(self.classes.get(operand.reg, "")),
            info and expected_class(info, self.subtarget),
        )
        if actual is None:
            generic = operand.reg in self.types
            return f"takes class {wanted}, but {operand.reg} has only a type" if wanted and generic else None
        if operand.subreg:
            known = operand.subreg in self.registers.sub_reg_indices and actual.members
            lacks = known and not self.registers.sub_reg(actual.members[0], operand.subreg)
            return f"names the part '{operand.subreg}', which class {actual.name} lacks" if lacks else None
        if wanted and actual.name not in classes[wanted].sub_classes:
            return f"takes class {wanted}, but {operand.reg} is {actual.name}"
        return None

    def check_generic(self, mi: MachineInstr) -> Iterator[Flaw]:
        bound: dict[int, str] = {}
        for index, (operand, info) in enumerate(zip(mi.operands, mi.desc.operands, strict=False)):
            if not OPERAND_FIRST_GENERIC <= info.type <= OPERAND_LAST_GENERIC:
                continue
            what, type_ = f"operand {index} of {mi.opcode}", self.types.get(operand.reg)
            if type_ is None and (
                not operand.is_virtual or self.classes.get(operand.reg) in self.registers.classes
            ):
                yield operand_flaw(
                    mi, index, "register-type", f"{what} must be a virtual register with a type"
                )
            elif type_ and bound.setdefault(info.type, type_) != type_:
                message = f"{what} must be {bound[info.type]} too, but {operand.reg} is {type_}"
                yield operand_flaw(mi, index, "register-type", message)
        if complaint := type_complaint(mi, self.types):
            yield Flaw(mi.opcode, "register-type", complaint)

    def copy_complaint(self, result: Operand, source: Operand) -> str | None:
        first, second = self.types.get(result.reg), self.types.get(source.reg)
        if first and second:
            return None if first == second else f"COPY cannot change a type, here from {second} to {first}"
        typed, other = (result, source) if first else (source, result)
        parsed = parse_type(self.types.get(typed.reg, ""))
        if not (parsed and parsed.bits and other.is_physical) or typed.subreg:
            return None
        sizes = _sizes(self.registers, other.reg)
        # The tables give the sizes of one hardware mode, and a scalable register has no one size.
        if not sizes or parsed.bits in sizes or self.subtarget.backend.name not in ("ARM", "AArch64", "X86"):
            return None
        return f"{other.reg} does not hold {parsed.bits} bits, as {typed.reg} does"


def check_classes(function: MachineFunction, subtarget: Subtarget, complete: bool) -> Iterator[Defect]:
    """`complete` says that every line was read, so that a missing declaration is really missing."""
    declarations = _Declarations(function, subtarget)
    instrs = [mi for block in function for bundle in block.instrs for mi in (bundle, *bundle.bundled)]
    for mi in instrs:
        yield from (Defect(mi, flaw) for flaw in declarations.collect(mi))
    for mi in instrs if complete else ():
        yield from (Defect(mi, flaw) for flaw in declarations.check(mi))
