"""Whether each block's ending agrees with its edges."""

from collections import Counter
from collections.abc import Iterator

from ..model import Block, MachineFunction
from ..target import mcid
from .finding import Finding


def check_cfg(function: MachineFunction) -> Iterator[Finding]:
    for block in function:
        yield from _code_after_terminator(block)
        for succ, count in Counter(block.succs).items():
            if count > 1:
                yield Finding(block, "", "duplicate-successor", f"{succ} is a successor of {block} twice")


def _code_after_terminator(block: Block) -> Iterator[Finding]:
    terminator = None
    for mi in block.instrs:
        if mi.is_terminator:
            terminator = terminator or mi
        elif terminator and not mi.is_debug and terminator.opcode != "G_INVOKE_REGION_START":
            message = f"{mi.opcode} comes after the terminator {terminator.opcode}"
            yield Finding(mi, mi.opcode, "code-after-terminator", message)
            return


def stranded_edges(function: MachineFunction) -> Iterator[tuple[Block, Block]]:
    """Edges that no instruction and no fall-through accounts for. llc's verifier misses some of them."""
    for block in function:
        if not any(mi.has(mcid.INDIRECT_BRANCH) for mi in block.terminators()):
            reached = {*block.implied_successors(), block.next and block.next.id}
            yield from (
                (block, succ) for succ in block.succs if succ.id not in reached and not succ.is_eh_pad
            )
