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


def stranded_successors(function: MachineFunction, block: Block, falls: bool = True) -> list[Block]:
    """Those that no instruction accounts for, nor the fall-through, if the block `falls`."""
    if not block.succs or any(mi.has(mcid.INDIRECT_BRANCH) for mi in block.terminators()):
        return []
    reached = {*block.implied_successors(), block.next.id if falls and block.next else None}
    return [
        succ
        for succ in block.succs
        if succ.id not in reached
        and not (succ.is_eh_pad or succ.is_asm_goto_target or succ.has_address_taken)
        and not any(succ.id in table for table in function.jump_tables.values())
    ]


def stranded_edges(function: MachineFunction) -> Iterator[tuple[Block, Block]]:
    return ((block, succ) for block in function for succ in stranded_successors(function, block))
