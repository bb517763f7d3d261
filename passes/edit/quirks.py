"""Where LLVM's result depends on an accident: a stale cache, an order of iteration, a slip in a sum.

The passes give llc's results, so they have each accident too. It is named here and can be switched off
alone, and tests/passes/fixtures/quirks has a function that then comes out otherwise than from llc.
"""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

from ..options import Option


@dataclass(frozen=True, slots=True)
class Quirks:
    # What the if-converter believes.
    blockers_stick: bool = True
    """A block that could not be predicated once is never scanned again, whatever becomes of its code."""
    looking_respells_fork: bool = True
    """A forked diamond's arm that tests the opposite condition gains a jump, even if nothing converts."""

    # The code that it writes.
    moved_code_is_unseen: bool = True
    """What an arm writes without getting a new predicate does not count as live for the code after it."""
    shared_code_keeps_claims: bool = True
    """Code that both arms share keeps one arm's `dead`, `killed` and `undef`, which the other may deny."""
    first_arm_runs_bare: bool = True
    """Code that the second arm overwrites gets no predicate, even if it then sets the flags."""

    # The edges that it leaves.
    copied_exits_lose_odds: bool = True
    """The exits of a copied simple arm share its probability evenly, and may repeat an edge."""
    exit_odds_go_by_layout: bool = True
    """A triangle with an exit gives the tail's probability to the next block. The sum can pass 100%."""
    rejoining_share_is_spread: bool = True
    """The probability of arms that rejoin is not passed to their tail, but spread over all other edges."""
    fork_loses_fall_through: bool = True
    """An arm of a forked diamond adds nothing to the probability of the block that it falls into."""
    impossible_arm_counts_fully: bool = True
    """The exits of an arm with probability zero count as if the arm always ran."""

    # Branch folding.
    debug_values_multiply: bool = True
    """An empty block that has to stay gives its neighbours its debug values again in every sweep."""
    lone_jump_is_rebuilt: bool = True
    """A block with only a jump loses its debug values even where it cannot be bypassed."""
    bypass_reverses_predecessors: bool = True
    """The predecessors of an empty block reach its successor in reverse order."""
    comparing_respells_branches: bool = True
    """The branches to a join are written anew after its predecessors were compared, merged or not."""
    hash_orders_merges: bool = True
    """Tails are merged in the order of a hash of opcode and register numbers."""

    # Trace metrics.
    trace_ignores_predecessor: bool = True
    """Of several predecessors, the one with the least code above it is chosen, however long it is itself."""
    resumed_depths_forget_registers: bool = True
    """Code that is measured after the blocks above it waits for no physical register that they write."""
    resumed_heights_forget_live_ins: bool = True
    """A value that passes through a block to code that was measured earlier is not on its critical path."""

    # The targets' own passes.
    chained_test_keeps_its_place: bool = True
    """aarch64-ccmp spells the head's branches while the emptied block still follows it."""
    mux_count_reads_first_inputs: bool = True
    """hexagon-early-if prices a mux by the first two inputs of its PHI, whichever blocks they come from."""
    bypassing_branch_loses_odds: bool = True
    """A branch that stays after hexagon-early-if has flattened its one arm becomes an even chance."""
    short_arm_misses_live_ins: bool = True
    """The arm that riscv-expand-pseudo makes lists only the registers that it reads itself as live-in."""

    def without(self, *names: str) -> Quirks:
        return replace(self, **dict.fromkeys(names, False))


NAMES = tuple(field.name for field in fields(Quirks))
LLVM = Quirks()
HARMLESS = LLVM.without("shared_code_keeps_claims", "first_arm_runs_bare", "short_arm_misses_live_ins")
"""For an edit of a whole function: it converts what llc would, and the code is right."""
SOUND = HARMLESS.without(
    "copied_exits_lose_odds",
    "exit_odds_go_by_layout",
    "rejoining_share_is_spread",
    "fork_loses_fall_through",
    "impossible_arm_counts_fully",
)
"""For an edit of chosen branches: the probabilities are right too."""

QUIRKS = Option(
    "without-quirks",
    LLVM,
    "set by tests: leave out these accidents of LLVM's",
    lambda text: LLVM.without(*text.split(",")),
    "NAME,...",
)
