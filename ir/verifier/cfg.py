"""Whether each block's ending agrees with its edges, as far as that can be told without a target's hooks."""

from collections import Counter
from collections.abc import Iterator

from ..model import probability
from ..model.function import Block, MachineFunction
from ..problem import Flaw, Problem, Severity
from ..syntax.statements import Successors
from ..target import mcid
from ..text.section import Section
from .defect import Defect


def check_block(block: Block) -> Iterator[Defect]:
    terminator = None
    for mi in block.instrs:
        if mi.properties & mcid.TERMINATOR:
            terminator = terminator or mi
        elif terminator and terminator.opcode != "G_INVOKE_REGION_START":
            message = f"{mi.opcode} comes after the terminator {terminator.opcode}"
            yield Defect(mi, Flaw(mi.opcode, "code-after-terminator", message))
            break
    for succ, count in Counter(block.succs).items() if len(set(block.succs)) < len(block.succs) else ():
        if count > 1:
            message = f"{succ} is a successor of {block} twice"
            yield Defect(block, Flaw(f"%{succ}", "duplicate-successor", message, nth=1))


def probability_problems(section: Section) -> Iterator[Problem]:
    """llc scales any weights to a sum of one, but hexadecimal ones are meant to have that sum already."""
    for row, line in zip(section.body_rows, section.body, strict=True):
        for statement in line.statements:
            if type(statement) is Successors and (flaw := _odd_weights(statement, section.lines[row])):
                yield flaw.on(row, section.lines[row])


def _odd_weights(statement: Successors, text: str) -> Flaw | None:
    weights = [weight for _, weight in statement.edges if weight is not None]
    if any(not 0 <= weight < 2**32 for weight in weights):
        return Flaw("", "bad-probability", "a probability must fit in 32 bits; 0x80000000 is 100%")
    if 0 < len(weights) < len(statement.edges):
        message = "llc takes a successor without a probability as never reached, since another has one"
        return Flaw("", "bad-probability", message, Severity.WARNING)
    total = sum(weights) / probability.ONE
    if len(weights) > 1 and "(0x" in text and abs(total - 1) > 0.001:
        message = f"these probabilities add up to {total:.1%}; llc scales them to 100%"
        return Flaw("", "bad-probability", message, Severity.WARNING)
    return None


def stranded_edges(function: MachineFunction) -> Iterator[tuple[Block, Block]]:
    """Edges that no instruction and no fall-through accounts for. llc's verifier misses some of them."""
    for block in function:
        if not any(mi.has(mcid.INDIRECT_BRANCH) for mi in block.terminators()):
            reached = {*block.implied_successors(), block.next and block.next.id}
            yield from ((block, s) for s in block.succs if s.id not in reached and not s.is_eh_pad)
