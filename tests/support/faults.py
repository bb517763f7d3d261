"""Seeds one fault in a converted function, of the kinds that a wrong conversion has."""

import re
from collections import Counter
from dataclasses import replace

from mirls.ir.model.instr import CFI, LABEL, PHI, make_instr
from mirls.ir.model.operand import NOREG, block_ref, immediate, register
from mirls.ir.target import mcid
from mirls.ir.target.hexagon_maps import inverted_opcode, predicated_opcode

# Opcodes by pattern: where the condition code is, and the two values that a select chooses from.
_CODES = {
    "AArch64": {r"Bcc": 0, r"F?CS(EL|INC|INV|NEG).*|F?CCM[PN].*": 3},
    "X86": {r"JCC_1": 1, r"CMOV\d+rr": 3},
    "PowerPC": {r"BCC(LR)?": 0},
    "RISCV": {r"Select_.*|PseudoCC.*": 3},
    "SystemZ": {r"BRC|CondReturn|CondTrap|CallBRCL": 1, r"(SEL|LOC)G?R(Mux)?": 4},
}
_CHOICES = {r"F?CSEL.*|CMOV\d+rr|ISEL8?|(SEL|LOC)G?R(Mux)?": 1, r"C2_mux|PS_pselect": 2}


def _find(table, opcode):
    return next((value for pattern, value in table.items() if re.fullmatch(pattern, opcode)), None)


def _with(mi, index, *operands):
    return mi.with_operands((*mi.operands[:index], *operands, *mi.operands[index + len(operands) :]))


def _arm_predicate(mi):
    index = mi.desc.predicate_index
    return index if index is not None and mi.operands[index + 1].reg == "$cpsr" else None


def _reversed(mi, backend):
    is_arm = backend.name == "ARM"
    index = _arm_predicate(mi) if is_arm else _find(_CODES.get(backend.name, {}), mi.opcode)
    if index is not None:
        flip = mi.operands[index - 1].value if backend.name == "SystemZ" else 8 if "BCC" in mi.opcode else 1
        return [_with(mi, index, immediate(mi.operands[index].value ^ flip))]
    opposite = {"BEQ": "BNE", "BNE": "BEQ", "BLT": "BGE", "BGE": "BLT"}.get(mi.opcode[:3])
    opposite = opposite and backend.name == "RISCV" and opposite + mi.opcode[3:]
    opposite = inverted_opcode(backend, mi.opcode) if backend.name == "Hexagon" else opposite or None
    return opposite and [mi.with_desc(backend.instr(opposite), mi.operands)]


def _unpredicated(mi, backend):
    if mi.is_branch:
        return None
    if backend.name == "ARM" and (index := _arm_predicate(mi)) is not None:
        return [_with(mi, index, immediate(14), register(NOREG))]
    if backend.name == "Hexagon" and inverted_opcode(backend, mi.opcode):
        forms = (mi.opcode, inverted_opcode(backend, mi.opcode))
        plain = next(
            (name for name in backend.opcodes if predicated_opcode(backend, name, if_false=False) in forms),
            None,
        )
        index = mi.desc.num_defs
        return plain and [mi.with_desc(backend.instr(plain), mi.operands[:index] + mi.operands[index + 1 :])]
    plain = {"BCCLR": "BLR8", "CondReturn": "Return"}.get(mi.opcode)
    return plain and [mi.with_desc(backend.instr(plain), mi.operands[2:])]


def _swapped(mi, _):
    index = _find(_CHOICES, mi.opcode)
    return index and [_with(mi, index, mi.operands[index + 1], mi.operands[index])]


def _dropped(mi, _):
    return None if mi.has(mcid.TERMINATOR | mcid.META | CFI | LABEL | PHI) else []


_EDITS = {"reversed": _reversed, "unpredicated": _unpredicated, "swapped": _swapped, "dropped": _dropped}
KINDS = (*_EDITS, "fall-through")


def _spelling(mi):
    return mi.opcode, *(
        op.identity() for op in mi.operands if not op.is_implicit and not op.text.startswith("%bb")
    )


def _changed(before, after):
    """The instructions that the pass made or altered, with their blocks."""
    old = Counter(_spelling(mi) for block in before for mi in block.instrs)
    new = Counter(_spelling(mi) for block in after for mi in block.instrs) - old
    return [(b, mi) for b in after for mi in b.instrs if _spelling(mi) in new and not mi.is_debug]


def _misled(function, block, random):
    """Loses the jump at the block's end, or has it fall into a block that was not meant."""
    last = block.last_non_debug()
    if last and last.is_unconditional_branch and block.next and block.next.id not in last.block_ids():
        block.instrs.remove(last)
        return f"{block} loses `{last}`"
    jump = next(
        (mi for b in function for mi in b.instrs if mi.is_unconditional_branch and mi.block_ids()), None
    )
    others = [b for b in function if b not in (block, block.next, function.first) and not b.is_eh_pad]
    if not (jump and others and block.next in block.succs) or (last and last.is_unconditional_branch):
        return None
    wrong = random.choice(others)
    block.instrs.append(make_instr(jump.desc, _with(jump, 0, block_ref(wrong.id)).operands))
    return f"{block} goes on to {wrong} in place of {block.next}"


def seed(before, after, random, kinds=KINDS):
    """One fault in the code that the pass changed: its kind, an account of it, and the faulty function."""
    function = after.clone()
    backend = function.subtarget.backend
    places = _changed(before, function) or [(b, mi) for b in function for mi in b.instrs]
    for kind in random.sample(kinds, len(kinds)):
        for block, mi in random.sample(places, len(places)):
            if kind == "fall-through":
                if account := _misled(function, block, random):
                    return kind, account, function
            elif (new := _EDITS[kind](mi, backend)) is not None:
                index = block.instrs.index(mi)
                block.instrs[index : index + 1] = [replace(other, text=None) for other in new]
                return kind, f"{kind} in {block}: `{mi}`", function
    return None
