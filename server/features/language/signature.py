"""Signature help: the role of each operand of an opcode."""

from __future__ import annotations

from typing import NamedTuple

from ....ir.syntax.drafts import draft_of
from ....ir.target import mcid
from ....ir.target.backend import Backend
from ....ir.target.instrs import InstrDesc
from ....ir.target.roles import ADDRESS_PARTS, class_of, mode_name, role_of, type_index
from ....ir.text.document import Position
from ...workspace.snapshot import Snapshot
from .flow import backend_of

_ABOUT = {
    "def": "A result",
    "optional-def": "A result that may be `$noreg`",
    "use": "A register that is read",
    "condition": "A condition code",
    "predicate": "Part of the predicate",
    "address": "Part of a memory address",
    "target": "A block or symbol to go to",
    "imm": "An immediate or a symbol",
    "operand": "An operand of no fixed kind",
    **{part: f"The {part} of a memory address" for part in ADDRESS_PARTS},
}


class Parameter(NamedTuple):
    start: int
    end: int
    """Columns in the signature's label."""
    about: str


class Signature(NamedTuple):
    label: str
    parameters: list[Parameter]
    about: str
    """The implicit operands."""
    active: int | None = None


def _describe(backend: Backend, desc: InstrDesc, index: int) -> tuple[str, str]:
    """An operand's label, and a sentence on it."""
    info, role = desc.operands[index], role_of(backend, desc, index)
    label, about = role, _ABOUT[role]
    if reg_class := class_of(info):
        mode = f" in {name} mode" if (name := mode_name(backend)) else " or its like in this hardware mode"
        label, about = f"{role}:{reg_class}", f"{about}, of class `{reg_class}`{mode * (not info.reg_class)}"
    elif (number := type_index(info)) is not None:
        label, about = f"{role}:type{number}", f"{about}, of the same type as any other `type{number}`"
    if info.tied_to is not None:
        label, about = f"{label}(tied-def {info.tied_to})", f"{about}, tied to operand {info.tied_to}"
    if info.early_clobber:
        label, about = f"early-clobber {label}", f"{about}, written before the inputs are read"
    return label, f"Operand {index}. {about}."


def signature_of(backend: Backend, desc: InstrDesc) -> Signature:
    described = [_describe(backend, desc, index) for index in range(len(desc.operands))]
    if desc.flags & mcid.VARIADIC:
        described.append(("...", "Any number of further operands."))
    label, parameters = "" if desc.num_defs else desc.name, []
    for index, (text, about) in enumerate(described):
        label += " " if index == desc.num_defs else ", " if index else ""
        parameters.append(Parameter(len(label), len(label) + len(text), about))
        label += text + f" = {desc.name}" * (index == desc.num_defs - 1)
    implicit = (("writes", desc.implicit_defs), ("reads", desc.implicit_uses))
    about = " ".join(
        f"Implicitly {verb} {', '.join(f'`{reg}`' for reg in regs)}." for verb, regs in implicit if regs
    )
    return Signature(label, parameters, about)


def signature_help(snapshot: Snapshot, position: Position) -> Signature | None:
    analysis = snapshot.function_at(position.line)
    if analysis is None or position.line - snapshot.start_of(analysis) not in analysis.section.body_rows:
        return None
    backend = backend_of(analysis)
    instr = draft_of(snapshot.document.line(position.line)).instr_at(position.column)
    if not (backend and instr and (desc := backend.instr(instr.name))):
        return None
    signature, index = signature_of(backend, desc), instr.index_at(position.column, desc)
    if index is not None and index >= len(desc.operands):
        index = len(desc.operands) if desc.flags & mcid.VARIADIC else None
    return signature._replace(active=index)
