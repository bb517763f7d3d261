"""What generic passes ask of a target: mirls's counterpart of TargetInstrInfo."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from ...ir.model.function import Block, MachineFunction
from ...ir.model.instr import CFI, INLINE_ASM, LABEL, MachineInstr, make_instr
from ...ir.model.operand import DEF, IMPLICIT, Operand, register
from ...ir.target import mcid
from ...ir.target.instrs import InstrDesc
from ..decisions import BlockCost, Cost, Reason
from ..options import Option, Options
from .pipeline import Pipeline

_PIPELINE_KEYS = {"pipeline", "passes", "preview_passes"}


class Condition(NamedTuple):
    """What a conditional branch tests. Only the target looks inside."""

    operands: tuple[Operand, ...]
    opcode: str = ""
    line: int | None = None
    """The branch's source line, which a branch that is built from this condition inherits."""


class Branches(NamedTuple):
    """How a block ends. With neither block it falls through; without `other`, it does when not taken."""

    taken: Block | None = None
    other: Block | None = None
    condition: Condition | None = None

    def may_fall_into(self, following: Block | None) -> bool:
        """Given that the next block is a successor. A branch to it counts too."""
        taken, other, condition = self
        return taken is None or following is taken or following is other or bool(condition and not other)


class Latency(NamedTuple):
    cycles: int
    exact: bool = True


class Profit(NamedTuple):
    objection: Reason | None = None
    cost: Cost | None = None


def generic_rule(mi: MachineInstr, otherwise: str = "no-predicated-form") -> str:
    """The rule to name for an opcode that the tables do not mark as predicable."""
    rules = {INLINE_ASM: "inline-asm", CFI: "cfi", LABEL: "label", mcid.META: "meta"}
    return next((rule for properties, rule in rules.items() if mi.has(properties)), otherwise)


@cache
def _implicit_operands(desc: InstrDesc) -> tuple[Operand, ...]:
    defs = (register(reg, IMPLICIT | DEF) for reg in desc.implicit_defs)
    return (*defs, *(register(reg, IMPLICIT) for reg in desc.implicit_uses))


class TargetHooks(ABC):
    """The hooks for one function. They hold nothing that a pass could outdate."""

    pipeline: ClassVar[Pipeline] = Pipeline()
    passes: ClassVar[tuple[str, ...]] = ()
    """The pipeline's converting passes. A target may list these instead of declaring `pipeline`."""
    preview_passes: ClassVar[tuple[str, ...]] = ()
    """And its finishing ones."""
    options: ClassVar[tuple[Option[Any], ...]] = ()
    wording: ClassVar[Path | None] = None
    """A plug-in's TOML file of reasons, phrases and remedies."""
    unnamed_passes: ClassVar[dict[str, tuple[str, str]]] = {}
    """Passes that llc has no name for, each with the named ones before and after it."""
    unrecorded_reserved: ClassVar[tuple[str, ...]] = ()
    """Registers that a function may reserve without MIR saying so. To llc, reading one looks undefined."""
    tail_merge_size = 3
    folds_as_llc = False
    """Whether `analyze_branch` also cleans up as the target's does, which `branch-folder` relies on."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # Whichever of the two spellings the nearest class uses gives the other.
        declaring = next(vars(c) for c in cls.__mro__ if vars(c).keys() & _PIPELINE_KEYS)
        if "pipeline" not in declaring:
            cls.pipeline = cls.pipeline.with_passes(cls.passes, cls.preview_passes)
        if "pipeline" in vars(cls):
            cls.passes, cls.preview_passes = cls.pipeline.converting, cls.pipeline.finishing

    def __init__(self, function: MachineFunction, given: Options) -> None:
        assert function.subtarget
        self.function = function
        self.given = given
        self.subtarget = function.subtarget
        self.registers = function.subtarget.backend.registers

    def build(
        self, opcode: str, operands: Iterable[Operand], location: str | None = None, line: int | None = None
    ) -> MachineInstr:
        """A new instruction, with the implicit operands of its opcode."""
        desc = self.subtarget.backend.instr(opcode)
        assert desc, opcode
        mi = make_instr(desc, (*operands, *_implicit_operands(desc)), line=line)
        return mi.with_debug_location(location) if location else mi

    def rebuild(
        self, mi: MachineInstr, opcode: str, explicit: Iterable[Operand], implicit: Iterable[Operand] = ()
    ) -> MachineInstr:
        """The instruction under another opcode. It keeps its implicit operands, and gains `implicit`."""
        desc = self.subtarget.backend.instr(opcode)
        assert desc, opcode
        return mi.with_desc(desc, (*explicit, *(op for op in mi.operands if op.is_implicit), *implicit))

    def why_not_run(self, pass_name: str) -> Reason | None:
        """Why the pipeline would leave this function out of a pass."""
        return None

    def other_cpus(self) -> Sequence[str]:
        """A few CPUs that could run this function, for asking what they would decide."""
        return ()

    @cached_property
    def reserved(self) -> frozenset[str]:
        return self.registers.reserved

    @property
    def callee_saved(self) -> Iterable[str]:
        """The registers that the function's calling convention has it preserve."""
        return ()

    def with_super_regs(self, regs: Iterable[str]) -> frozenset[str]:
        return self.registers.with_super_regs(tuple(regs))

    @abstractmethod
    def analyze_branch(self, block: Block, modify: bool = False) -> Branches | None:
        """None where the ending is not understood. `modify` allows deleting dead terminators."""

    def why_unanalyzable(self, block: Block) -> Reason:
        """For a block that `analyze_branch` gives up on."""
        return Reason(
            "branch-unanalyzable", terminators=[mi for mi in block.terminators() if not mi.is_debug]
        )

    @abstractmethod
    def remove_branch(self, block: Block) -> int:
        """Remove the branches that `analyze_branch` understands, and count them."""

    @abstractmethod
    def insert_branch(self, block: Block, branches: Branches, location: str | None = None) -> None:
        """End a block that has no branches with these. Its edges are the caller's business."""

    @abstractmethod
    def reverse(self, condition: Condition) -> Condition | None: ...

    @abstractmethod
    def spell(self, condition: Condition) -> str:
        """The condition as the target's assembly names it, such as `eq`."""

    def is_predicated(self, mi: MachineInstr) -> bool:
        return False

    def rebuilds_as_is(self, block: Block) -> bool:
        """Whether removing the block's one branch, and inserting it again, is sure to change nothing."""
        return False

    def can_split_before(self, block: Block, index: int) -> bool:
        return True

    def can_fall_through(self, block: Block) -> bool:
        """As MachineBasicBlock::canFallThrough, for which a branch to the next block counts too."""
        if block.next not in block.succs:
            return False
        branches = self.analyze_branch(block)
        if branches is None:
            last = block.instrs[-1]
            return not last.has(mcid.BARRIER) or self.is_predicated(last)
        return branches.may_fall_into(block.next)


class PredicationHooks(TargetHooks):
    """What `if-converter` asks on top."""

    folds_as_llc = True
    duplication_limit = 0
    """How many instructions may be copied out of an arm that has other predecessors."""
    predicates_in_ssa = False
    """Whether these hooks also hold before register allocation, for `early-if-predicator`."""
    predicates_only_exits = False
    """Whether a shared return block is the shape to explain, since little else can convert."""

    @property
    def profitable_to_unpredicate(self) -> bool:
        """Whether a diamond's first arm may run unpredicated where the second overwrites its results."""
        return False

    @abstractmethod
    def why_unpredicable(self, mi: MachineInstr) -> str | None:
        """The name of the rule that forbids predicating the instruction, if one does."""

    def why_not_on(self, condition: Condition) -> Reason | None:
        """Why nothing can be predicated on this condition."""
        return None

    def why_irreversible(self, condition: Condition) -> Reason:
        """For a condition that `reverse` refuses."""
        return Reason("condition-irreversible")

    def why_not_under(self, mi: MachineInstr, condition: Condition) -> Reason | None:
        """Why an instruction that is predicable cannot be predicated on this condition."""
        return None

    @abstractmethod
    def predicate(self, mi: MachineInstr, condition: Condition) -> MachineInstr: ...

    def after_predicating(self, condition: Condition) -> None:
        """Changes that LLVM makes elsewhere in the function. The code must be right without them."""
        return

    def subsumes(self, wide: Condition, narrow: Condition) -> bool:
        """Whether `wide` is known to hold whenever `narrow` does."""
        return False

    @abstractmethod
    def clobbers_predicate(self, mi: MachineInstr, skip_dead: bool) -> bool: ...

    def latency(self, mi: MachineInstr) -> Latency:
        """By the CPU's model. A target whose operands bear on the latency overrides this."""
        model, index = self.subtarget.sched, mi.desc.sched_class
        if model.itineraries:
            return Latency(model.itineraries[index].stage_latency)
        if model.classes and model.classes[index].valid:
            return Latency(model.classes[index].latency, exact=not model.classes[index].variant)
        return Latency(1)

    def predication_cost(self, mi: MachineInstr) -> int:
        return 0

    @abstractmethod
    def weigh(self, head: Block, arms: Sequence[BlockCost], probability: int) -> Profit:
        """Whether predicating one arm, or a diamond's two, pays. `probability` is the first arm's."""

    def may_duplicate(self, count: int) -> bool:
        return count <= self.duplication_limit

    def size(self, mi: MachineInstr) -> int:
        return mi.desc.size

    def branch_size(self, block: Block, mi: MachineInstr) -> int:
        """The bytes that removing a branch is expected to save."""
        return self.size(mi)

    def predication_size(self, count: int) -> int:
        """The bytes that predicating so many instructions adds."""
        return 0
