"""Virtual registers along the control flow: definitions, kills and PHIs."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from ..model.function import Block, MachineFunction
from ..model.instr import PHI, MachineInstr
from ..model.operand import DEAD, KILL, Kind
from ..model.shape import operand_flaw
from ..problem import Flaw, Severity
from .defect import Defect


def _members(block: Block) -> Iterator[MachineInstr]:
    return (mi for bundle in block.instrs for mi in (bundle, *bundle.bundled) if not mi.is_debug)


def check_properties(function: MachineFunction) -> Iterator[Defect]:
    """What the keys claim of the body."""
    header = function.header
    defined: set[str] = set()
    no_phis, no_vregs = header.flag("noPhis"), header.flag("noVRegs")
    for mi in (mi for block in function for mi in _members(block)):
        # The key speaks of the text, not of what a pass adds.
        if no_phis and mi.has(PHI) and mi.line is not None:
            no_phis = False
            yield Defect(mi, Flaw(mi.opcode, "ssa", "a PHI, although 'noPhis' is true"))
        for index, op in enumerate(mi.operands):
            if op.is_virtual and no_vregs:
                no_vregs = False
                yield Defect(
                    mi, operand_flaw(mi, index, "ssa", "a virtual register, although 'noVRegs' is true")
                )
            if op.is_virtual and op.is_def and function.is_ssa and not mi.bundled:
                if op.reg in defined or op.subreg:
                    fault = "is defined in part" if op.subreg else "is defined twice"
                    yield Defect(
                        mi, operand_flaw(mi, index, "ssa", f"{op.reg} {fault}, although 'isSSA' is true")
                    )
                defined.add(op.reg)


def check_phis(function: MachineFunction) -> Iterator[Defect]:
    reachable, work = set[Block](), list(filter(None, [function.first]))
    while work:
        if (block := work.pop()) not in reachable:
            reachable.add(block)
            work += block.succs
    for block in function:
        yield from _phi_defects(block, block in reachable)
    if not function.tracks_liveness:
        yield from islice(_untracked_inputs(function, reachable), 1)


def _untracked_inputs(function: MachineFunction, reachable: set[Block]) -> Iterator[Defect]:
    """MachineVerifier::checkPHIOps wants each input live out of its block, even if it tracks no liveness."""
    for phi in (mi for block in function if block in reachable for mi in block.instrs if mi.has(PHI)):
        for value, source in zip(phi.operands[1::2], phi.operands[2::2], strict=False):
            if (
                value.reads_reg
                and source.kind is Kind.BLOCK
                and function.blocks.get(source.value) in reachable
            ):
                message = "a PHI needs 'tracksRegLiveness: true', or llc finds none of its inputs live"
                yield Defect(phi, Flaw(phi.opcode, "phi", message))


def _phi_defects(block: Block, reachable: bool) -> Iterator[Defect]:
    leading = True
    for mi in block.instrs:
        if not mi.has(PHI):
            leading = False
            continue
        if not leading:
            yield Defect(mi, Flaw(mi.opcode, "phi", "PHIs come before a block's other instructions"))
        values, sources = mi.operands[1::2], mi.operands[2::2]
        paired = len(values) == len(sources) and all(op.reg for op in values)
        if not paired or any(op.kind is not Kind.BLOCK for op in sources):
            yield Defect(mi, Flaw(mi.opcode, "phi", "a PHI takes pairs of a register and a block"))
            continue
        preds, listed = {pred.id for pred in block.preds}, Counter(op.value for op in sources)
        for index, op in enumerate(sources):
            if op.value not in preds:
                message = f"bb.{op.value} is not a predecessor of {block}"
                yield Defect(mi, operand_flaw(mi, 2 * index + 2, "phi", message))
        for pred in block.preds if reachable and preds.issuperset(listed) else ():
            if pred.id not in listed:
                yield Defect(mi, Flaw(mi.opcode, "phi", f"this PHI has no value for the predecessor {pred}"))


class _Flow:
    """One block's effect: the registers that it needs on entry, provides and ends."""

    def __init__(self, block: Block) -> None:
        self.needs: dict[str, tuple[MachineInstr, int]] = {}
        self.provides: set[str] = set()
        self.ends: set[str] = set()
        self.defects: list[Defect] = []
        for bundle in block.instrs:
            self.step([mi for mi in (bundle, *bundle.bundled) if not mi.is_debug])

    def step(self, members: list[MachineInstr]) -> None:
        operands = [(mi, i, op) for mi in members for i, op in enumerate(mi.operands) if op.is_virtual]
        for mi, index, op in operands:
            if op.reads_reg and not mi.has(PHI) and op.reg not in self.provides:
                if op.reg in self.ends:
                    message = f"{op.reg} was killed, or defined dead, earlier in this block"
                    self.defects.append(Defect(mi, operand_flaw(mi, index, "killed-register", message)))
                else:
                    self.needs.setdefault(op.reg, (mi, index))
        for _, _, op in operands:
            if op.flags & (KILL | DEAD) and (op.is_def or op.reads_reg):
                self.provides.discard(op.reg)
                if op.flags & KILL:
                    self.ends.add(op.reg)
        self.provides.update(op.reg for _, _, op in operands if op.is_def and not op.flags & DEAD)


def check_definitions(function: MachineFunction) -> Iterator[Defect]:
    """Every path to a use must pass a definition, and no kill after it."""
    flows = {block: _Flow(block) for block in function}
    defined = {op.reg for block in function for mi in _members(block) for op in mi.operands if op.is_def}
    uses: list[tuple[list[Block], Block | None, str, tuple[MachineInstr, int]]] = [
        (block.preds, block, reg, use) for block, flow in flows.items() for reg, use in flow.needs.items()
    ]
    for block in function:
        yield from flows[block].defects
        for phi in (mi for mi in block.instrs if mi.has(PHI)):
            for index in range(1, len(phi.operands) - 1, 2):
                value, source = phi.operands[index], function.blocks.get(phi.operands[index + 1].value)
                if source and value.is_virtual and value.reads_reg:
                    uses.append(([source], None, value.reg, (phi, index)))
    # Where a register is known to be live out, no later search need look again.
    cleared: dict[str, set[Block]] = {}
    for preds, start, reg, (mi, index) in uses:
        fault = None if reg in defined else "is never defined"
        if not fault and start is function.first:
            # llc's verifier overlooks this in the entry block.
            yield Defect(
                mi,
                operand_flaw(
                    mi, index, "undefined-register", f"{reg} is defined only later", Severity.WARNING
                ),
            )
            continue
        seen, work = cleared.setdefault(reg, set()), list(preds)
        while work and not fault:
            block = work.pop()
            if block in seen or reg in flows[block].provides:
                continue
            seen.add(block)
            if reg in flows[block].ends:
                fault = f"is killed in {block}, on the way here"
            elif block is function.first:
                fault = "is not defined on every path to here"
            work += block.preds
        if fault:
            code = "killed-register" if "killed" in fault else "undefined-register"
            yield Defect(mi, operand_flaw(mi, index, code, f"{reg} {fault}"))
