"""What a trace finds. All of it is frozen and pickles. Source lines and columns count from 1."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from ...ir.dumps.banners import FRONT_END as FRONT_END
from ...ir.dumps.banners import UNKNOWN_PASS as UNKNOWN_PASS
from ...ir.llvm.locations import SourceLocation


class Form(StrEnum):
    """A condition with copies in several forms has the first of them."""

    BRANCH = "branch"
    EXIT = "exit"
    """A conditional return or tail call."""
    PREDICATED = "predicated"
    SELECT = "select"
    UNKNOWN = "unknown"
    CHAINED = "chained"
    """Joined to another test."""
    ARITHMETIC = "arithmetic"
    GONE = "gone"

    @property
    def jumps(self) -> bool:
        return self in (Form.BRANCH, Form.EXIT)


class FormChange(StrEnum):
    FORM = "form"
    MADE = "made"
    """The compiler made a condition where the source has none."""
    INLINED = "inlined"
    COPIED = "copied"


class Basis(StrEnum):
    OBSERVED = "observed"
    MODELLED = "modelled"
    EXPERIMENT = "experiment"
    INFERRED = "inferred"
    """Read from the code, and not confirmed."""


class Neighbourhood(NamedTuple):
    """The blocks around a condition in one dump, without metadata numbers."""

    language: str
    """`llvm` or `mir`."""
    text: str
    marks: tuple[int, ...]
    """The lines of `text` that are the condition, from 0."""
    row: int
    """Of the first mark, or else of the region, in the whole stream of dumps, from 0."""


@dataclass(frozen=True, slots=True)
class Event:
    pass_name: str
    change: FormChange
    form: Form
    """After the pass."""
    before: Neighbourhood
    after: Neighbourhood
    old_opcode: str = ""
    opcode: str = ""

    @property
    def is_step(self) -> bool:
        return self.change in (FormChange.FORM, FormChange.MADE)

    @property
    def is_machine(self) -> bool:
        """Whether the pass started from MIR."""
        return self.before.language == "mir"


class Margin(NamedTuple):
    """A limit of LLVM's that keeps a branch."""

    option: str
    limit: int
    needed: int
    """The least value that removes the branch."""


class Cause(NamedTuple):
    pass_name: str
    code: str
    basis: Basis
    message: str
    margin: Margin | None = None


class Edit(NamedTuple):
    file: Path
    line: int
    text: str | None
    """The whole new line or lines, without the last one's end. None deletes the line."""


@dataclass(frozen=True, slots=True)
class Trial:
    """One change, and the form that compiling with it gave."""

    message: str
    form: Form
    flags: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    side_effects: str = ""
    """What else it changes in the function, as a sentence."""
    assumes: tuple[str, ...] = ()
    """What must be true of the program for the edits to keep its meaning."""
    instructions: int | None = None
    """How many the function gains. None where the edit was only compiled together with others."""
    bytes: int | None = None
    builds: tuple[str, ...] = ()
    """Where several builds were given, those in which it works."""


class BranchCost(NamedTuple):
    """What is known of how much a condition matters."""

    loop_depth: int = 0
    runs: int | None = None
    odds: float | None = None
    """The probability of the branch's likelier side, from the compiler's profile."""
    mispredictions: int | None = None
    is_measured: bool = False
    """Whether the mispredictions were counted, and not worked out from the odds."""
    shared_by: int = 1
    """How many conditions jump on its line, which is all that a measurement tells apart."""


class MachinePlace(NamedTuple):
    """A condition's instruction, just before a machine pass."""

    pass_name: str
    block: str
    opcode: str
    earlier: int
    """How many with this opcode come before it in the block."""


class Key(NamedTuple):
    """Names a condition within its function, in any build of the same source."""

    chain: tuple[SourceLocation, ...]
    ordinal: int
    """Among those at one place, as in a macro."""


class Clues(NamedTuple):
    """What the IR shows of a condition, for choosing experiments."""

    anchor: SourceLocation | None = None
    """Where the front end put its branch or select, which may differ from its test."""
    test: str = ""
    """The front end's comparison, such as `icmp ne i16`."""
    selected_type: str = ""
    """Of a select in the optimised IR."""
    odds: float | None = None
    """Of its likelier side, where the IR has weights."""
    is_unpredictable: bool = False
    user: SourceLocation | None = None
    """Where the mask that it was made from is used. The compiler and the quick tier put it there."""


NO_CLUES = Clues()


@dataclass(frozen=True, slots=True)
class SourceCondition:
    file: str
    """As the compiler names it: absolute, or relative to the build's folder."""
    line: int
    """0 where the compiler kept no location."""
    column: int
    inlined_at: tuple[SourceLocation, ...]
    """The calls that brought it here, innermost first."""
    ordinal: int
    function: str
    """The symbol of the function that it was written in."""
    is_written: bool
    """Whether the front end had a branch or select for it. The others come from arithmetic."""
    start: Form
    form: Form
    decided_by: str
    """Empty in the quick tier, which has no events or reasons either."""
    events: tuple[Event, ...] = ()
    reasons: tuple[Cause, ...] = ()
    """The most telling first."""
    instructions: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()
    """Of the instructions in the function's `assembly`, from 0. For a dump file, all its rows there."""
    jumps: tuple[int, ...] = ()
    """The index in the final MIR of each jump that it steers, alone or with other tests."""
    mnemonic: str = ""
    """The target's word for a select or a predicate, such as `cmov` or `it`."""
    copies: tuple[Form, ...] = ()
    """The form of each jump, select or predicated run in the final code."""
    joined_to: Form | None = None
    """For a chained condition, the form of the test that it is part of."""
    routine: str = ""
    """`loop`, `call` or `check` for a branch that surprises nobody."""
    machine_places: tuple[MachinePlace, ...] = ()
    """For each machine pass that changed or weighed it."""
    clues: Clues = NO_CLUES
    remedies: tuple[Trial, ...] = ()
    """Those that flipped it, the least intrusive first."""
    no_effect: tuple[Trial, ...] = ()
    withheld: tuple[str, ...] = ()
    """For each edit that gave another form and is not offered, a sentence on why."""
    cost: BranchCost | None = None
    is_tried: bool = False
    """Whether its experiments have all been run."""

    @property
    def chain(self) -> tuple[SourceLocation, ...]:
        return SourceLocation(self.file, self.line, self.column), *self.inlined_at

    @property
    def key(self) -> Key:
        return Key((self.clues.user or self.chain[0], *self.inlined_at), self.ordinal)

    @property
    def places(self) -> tuple[SourceLocation, ...]:
        """Wherever a person may ask about it."""
        return (*self.chain, *filter(None, [self.clues.user]))

    @property
    def steps(self) -> tuple[Event, ...]:
        return tuple(event for event in self.events if event.is_step)

    @property
    def is_branchless(self) -> bool | None:
        """None where the trail is lost. A test that is joined to a branch still steers a jump."""
        form = self.joined_to or self.form
        return None if form is Form.UNKNOWN else not form.jumps


@dataclass(frozen=True, slots=True)
class Function:
    """One that has code of its own in the assembly."""

    name: str
    """The symbol."""
    display_name: str
    file: str
    line: int
    last_line: int
    """The last that has code."""
    conditions: tuple[SourceCondition, ...]
    """In the order of the source, with inlined ones at their call."""
    assembly: str = ""
    inlined: tuple[str, ...] = ()
    """The symbols of the functions whose code it holds."""


@dataclass(frozen=True, slots=True)
class Trace:
    compiler: str
    """Such as `clang 22.1.8`."""
    triple: str
    level: str
    """Such as `-O2`."""
    notes: tuple[str, ...]
    functions: tuple[Function, ...]
    inputs: tuple[Path, ...]
    """Every file that the compiler read."""
    names: Mapping[str, tuple[str, str]]
    """For each symbol, inlined ones too: its demangled name, and its name without scope or parameters."""
    left_out: tuple[str, ...] = ()
    """The symbols of functions that have code, and are past the limit on inlining."""
