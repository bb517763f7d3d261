"""What a conversion does to the code. A reduced test must keep that, as well as the verdict.

The verdict alone survives the loss of everything that it was about: a triangle with an empty arm and no PHI
still "converts", but its checks would hold whatever the pass did to real code.
"""

from __future__ import annotations

from collections import Counter

from ...ir.model.instr import MachineInstr
from ...ir.model.ssa import phis
from ...passes.framework.findings import Finding
from ..workspace.analysis import FunctionAnalysis


def _is_code(mi: MachineInstr) -> bool:
    return not (mi.is_debug or mi.is_branch or mi.opcode in ("COPY", "IMPLICIT_DEF"))


def effect_of(analysis: FunctionAnalysis, finding: Finding) -> Counter[str]:
    """Counts the arms whose code is moved, predicated or selected, and names the kinds of select."""
    effect, result = Counter[str](), analysis.run.result
    if not (finding.conversion and finding.attempt and result):
        return effect
    blocks, predicated = analysis.function.blocks, dict(finding.conversion.predicates)
    arms = [blocks[arm.id] for arm in finding.attempt.arms if arm.id in blocks]
    after = {mi.line: mi for block in result for mi in block.instrs if _is_code(mi)}
    merges = [phi for arm in arms for tail in arm.succs for phi in phis(tail)]
    merged = {op.reg for phi in merges for op in phi.operands[1:] if op.is_virtual}
    for arm in arms:
        code = [mi for mi in arm.instrs if mi.line in after and _is_code(mi)]
        effect["moved"] += bool(code)
        effect["predicated"] += any(mi.line in predicated for mi in code)
        effect["merged"] += any(op.is_def and op.reg in merged for mi in code for op in mi.operands)
    # A select reads what a PHI took from an arm or the head, and stands on no line of its own.
    own_lines = {line for line, (_, mi) in analysis.instrs.items() if mi not in merges}
    head = next((b for b in result if b.id == finding.conversion.head.id), None)
    for mi in head.instrs if head else ():
        if (
            mi.line not in own_lines
            and _is_code(mi)
            and any(op.reads_reg and op.reg in merged for op in mi.operands)
        ):
            effect[mi.opcode] = 1
    return +effect
