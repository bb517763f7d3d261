"""What a hover says of an opcode, as paragraphs of Markdown."""

from __future__ import annotations

from collections.abc import Iterator

from ....ir.model.instr import MachineInstr
from ....ir.model.operand import Kind
from ....ir.syntax.drafts import Instr
from ....ir.target import mcid
from ....ir.target.instrs import InstrDesc
from ....ir.target.subtarget import Subtarget
from ....ir.target.variants import resolve_class
from ....passes.analyses.target import target_hooks
from ....passes.hooks.target import Latency, PredicationHooks
from ...explain.wording.speaker import Speaker
from ...explain.wording.text import escape_markdown, markdown
from ...workspace.analysis import FunctionAnalysis
from .flow import is_well_formed
from .signature import signature_of

_FLAGS = {
    mcid.PRE_ISEL_OPCODE: "generic",
    mcid.PSEUDO: "pseudo",
    mcid.META: "emits no code",
    mcid.TERMINATOR: "terminator",
    mcid.BRANCH: "branch",
    mcid.INDIRECT_BRANCH: "indirect",
    mcid.CALL: "call",
    mcid.RETURN: "return",
    mcid.BARRIER: "barrier",
    mcid.TRAP: "trap",
    mcid.DELAY_SLOT: "has a delay slot",
    mcid.COMPARE: "compare",
    mcid.SELECT: "select",
    mcid.MOVE_IMM: "moves an immediate",
    mcid.MOVE_REG: "moves a register",
    mcid.MAY_LOAD: "may load",
    mcid.MAY_STORE: "may store",
    mcid.MAY_RAISE_FP_EXCEPTION: "may raise an FP exception",
    mcid.UNMODELED_SIDE_EFFECTS: "has side effects",
    mcid.NOT_DUPLICABLE: "not duplicable",
    mcid.CONVERGENT: "convergent",
    mcid.COMMUTABLE: "commutable",
    mcid.REMATERIALIZABLE: "rematerializable",
    mcid.CHEAP_AS_A_MOVE: "as cheap as a move",
}


def about_opcode(analysis: FunctionAnalysis, row: int, instr: Instr) -> Iterator[str]:
    subtarget = analysis.inputs.subtarget
    if not (subtarget and (desc := subtarget.backend.instr(instr.name))):
        return
    signature = signature_of(subtarget.backend, desc)
    yield f"```\n{signature.label}\n```"
    if signature.about:
        yield signature.about
    facts = [name for flag, name in _FLAGS.items() if desc.flags & flag]
    if facts := facts + [f"{desc.size} bytes"] * (desc.size > 1):
        yield f"Properties: {', '.join(facts)}."
    _, mi = analysis.instrs.get(row, (None, None))
    if mi and not (mi.desc is desc and is_well_formed(mi, subtarget.backend)):
        mi = None
    found = analysis.analyses.get(target_hooks)
    hooks = found if isinstance(found, PredicationHooks) else None
    if not desc.flags & mcid.PRE_ISEL_OPCODE:
        if hooks is None:
            yield _say_latency(_modelled_latency(desc, mi, subtarget), subtarget)
        elif mi:
            yield _say_latency(hooks.latency(mi), subtarget)
        yield _predicability(desc, mi, hooks)


def _modelled_latency(desc: InstrDesc, mi: MachineInstr | None, subtarget: Subtarget) -> Latency | None:
    model = subtarget.sched
    if not model.classes:
        # A target may adjust what its itineraries say.
        stages = model.itineraries[desc.sched_class].stage_latency if model.itineraries else 0
        return Latency(stages, exact=False) if stages else None
    sched_class, exact = model.classes[desc.sched_class], True
    if sched_class.variant:
        if mi is None:
            return None
        values = [op.value if op.kind is Kind.IMMEDIATE else op.reg or None for op in mi.operands]
        sched_class, exact = resolve_class(desc, values, subtarget)
    return Latency(sched_class.latency, exact) if sched_class.valid else None


def _say_latency(latency: Latency | None, subtarget: Subtarget) -> str:
    cpu = escape_markdown(subtarget.tune_cpu or subtarget.cpu or "generic")
    if latency is None:
        return f"Latency on {cpu}: not in mirls's tables."
    cycles = f"{'about ' * (not latency.exact)}{latency.cycles} cycle{'s' * (latency.cycles != 1)}"
    modelled = subtarget.sched.classes or subtarget.sched.itineraries
    return f"Latency on {cpu}: {cycles}{'' if modelled else ' (a default: LLVM has no model of this CPU)'}."


def _predicability(desc: InstrDesc, mi: MachineInstr | None, hooks: PredicationHooks | None) -> str:
    if not (hooks and mi):
        return f"The opcode is {'' if desc.flags & mcid.PREDICABLE else 'not '}marked as predicable."
    if hooks.is_predicated(mi):
        return "Already predicated."
    if mi.is_conditional_branch:
        return "Already conditional."
    if mi.is_debug:
        return "If-conversion passes over debug instructions."
    if rule := hooks.why_unpredicable(mi):
        return f"Not predicable: it {markdown(Speaker(0).phrase(rule))}."
    if hooks.clobbers_predicate(mi, skip_dead=True):
        return "Predicable, but it may overwrite the condition for what follows."
    return "Predicable."
