"""Machine instructions. A pass never changes one: it puts a changed copy in its place."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..target import mcid
from ..target.instrs import InstrDesc
from . import memory
from .operand import DEF, IMPLICIT, Kind, Operand

# Properties that LLVM reads off the opcode, continuing the MCID flags.
DEBUG = 1 << 48
CFI = 1 << 49
LABEL = 1 << 50
INLINE_ASM = 1 << 51
PHI = 1 << 52
PSEUDO_PROBE = 1 << 53
TRANSIENT = 1 << 54

_GENERIC_PROPERTIES = {
    **dict.fromkeys(["DBG_VALUE", "DBG_VALUE_LIST", "DBG_INSTR_REF", "DBG_PHI", "DBG_LABEL"], DEBUG),
    **dict.fromkeys(["EH_LABEL", "GC_LABEL", "ANNOTATION_LABEL"], LABEL),
    **dict.fromkeys(["INLINEASM", "INLINEASM_BR"], INLINE_ASM),
    **dict.fromkeys(["PHI", "G_PHI"], PHI | TRANSIENT),
    **dict.fromkeys(["COPY", "COPY_LANEMASK", "INSERT_SUBREG", "SUBREG_TO_REG", "REG_SEQUENCE"], TRANSIENT),
    "CFI_INSTRUCTION": CFI,
    "PSEUDO_PROBE": PSEUDO_PROBE,
}
_ASM_EXTRA_INFO = {1: mcid.UNMODELED_SIDE_EFFECTS, 8: mcid.MAY_LOAD, 16: mcid.MAY_STORE, 32: mcid.CONVERGENT}
_SYMBOLS = ("pre-instr-symbol", "post-instr-symbol")
_IDENTIFYING = (*_SYMBOLS, "cfi-type", "deactivation-symbol")
_UNNAMED_SYMBOL = "<mcsymbol >"
_BLOCK, _MC_SYMBOL = Kind.BLOCK, Kind.MC_SYMBOL
_DEBUG_LOCATION = "debug-location "
_BRANCH_KIND = mcid.BRANCH | mcid.BARRIER | mcid.INDIRECT_BRANCH
# A bundle has the properties of its members, but for these.
_OWN_PROPERTIES = mcid.PREDICABLE | mcid.META | ~(DEBUG - 1)


@dataclass(slots=True, eq=False)
class MachineInstr:
    desc: InstrDesc
    opcode: str
    operands: tuple[Operand, ...]
    properties: int
    """MCID flags and those above, as they hold for this instance and its bundle."""
    flags: tuple[str, ...] = ()
    memory: tuple[str, ...] = ()
    attachments: tuple[str, ...] = ()
    """What follows the operands, such as `debug-location !12`."""
    line: int | None = None
    """The source line that it stems from, counted from the start of its function's section."""
    text: str | None = None
    """Its source spelling, until a pass changes it."""
    bundled: tuple[MachineInstr, ...] = ()
    """The rest of the bundle that it heads."""

    def __str__(self) -> str:
        if self.text is not None:
            return self.text
        defs = 0
        while defs < len(self.operands) and self.operands[defs].flags & (DEF | IMPLICIT) == DEF:
            defs += 1
        text = " ".join([*self.flags, self.opcode])
        if defs:
            text = ", ".join(op.spell(before_equals=True) for op in self.operands[:defs]) + f" = {text}"
        if rest := [*(op.spell() for op in self.operands[defs:]), *self.attachments]:
            text += " " + ", ".join(rest)
        return f"{text} :: {', '.join(self.memory)}" if self.memory else text

    def has(self, properties: int) -> bool:
        return bool(self.properties & properties)

    @property
    def is_debug(self) -> bool:
        return bool(self.properties & DEBUG)

    @property
    def is_terminator(self) -> bool:
        return bool(self.properties & mcid.TERMINATOR)

    @property
    def is_branch(self) -> bool:
        return bool(self.properties & mcid.BRANCH)

    @property
    def is_conditional_branch(self) -> bool:
        return self.properties & _BRANCH_KIND == mcid.BRANCH

    @property
    def is_unconditional_branch(self) -> bool:
        return self.properties & _BRANCH_KIND == mcid.BRANCH | mcid.BARRIER

    @property
    def is_call(self) -> bool:
        return bool(self.properties & mcid.CALL)

    @property
    def is_return(self) -> bool:
        return bool(self.properties & mcid.RETURN)

    @property
    def is_transient(self) -> bool:
        return self.has(TRANSIENT | mcid.META)

    @property
    def is_safe_to_speculate(self) -> bool:
        """MachineInstr::isSafeToMove, given that it moves past stores."""
        pinned = mcid.MAY_STORE | mcid.CALL | mcid.TERMINATOR | PHI | LABEL | CFI | DEBUG | INLINE_ASM
        if self.has(pinned | mcid.MAY_RAISE_FP_EXCEPTION | mcid.UNMODELED_SIDE_EFFECTS):
            return False
        if self.has(mcid.MAY_LOAD):
            return bool(self.memory) and all(map(memory.is_constant_load, self.memory))
        return True

    @property
    def debug_location(self) -> str | None:
        for attachment in self.attachments:
            if attachment.startswith(_DEBUG_LOCATION):
                return attachment.removeprefix(_DEBUG_LOCATION)
        return None

    def bundle_operands(self) -> Iterable[Operand]:
        if not self.bundled:
            return self.operands
        return [op for mi in (self, *self.bundled) if not mi.is_debug for op in mi.operands]

    def block_ids(self) -> list[int]:
        return [op.value for op in self.bundle_operands() if op.kind is _BLOCK]

    @property
    def names_a_block(self) -> bool:
        return bool((self.operands and self.operands[0].kind is _BLOCK) or self.block_ids())

    def is_identical_to(self, other: MachineInstr) -> bool:
        """As in LLVM: liveness flags, instruction flags and memory operands do not count."""
        if self.opcode != other.opcode or len(self.operands) != len(other.operands):
            return False
        if self.operands != other.operands:
            for a, b in zip(self.operands, other.operands, strict=True):
                if a is not b and a.identity() != b.identity():
                    return False
        if self.properties & DEBUG:
            locations = {self.debug_location, other.debug_location}
            return None in locations or len(locations) == 1
        if self.attachments != other.attachments:
            if self._identifying_attachments() != other._identifying_attachments():
                return False
        if self.line != other.line and self._has_unnamed_symbol():
            return False
        return len(self.bundled) == len(other.bundled) and all(
            map(MachineInstr.is_identical_to, self.bundled, other.bundled)
        )

    def _has_unnamed_symbol(self) -> bool:
        """llc prints all of them alike, though each is one of its own, such as a landing pad's label."""
        if self.text is not None and _UNNAMED_SYMBOL not in self.text:
            return False
        named = (op.text for op in self.operands if op.kind is _MC_SYMBOL)
        return any(_UNNAMED_SYMBOL in text for text in (*named, *self.attachments))

    def _identifying_attachments(self) -> list[str]:
        return [a for a in self.attachments if a.startswith(_IDENTIFYING)]

    def with_operands(self, operands: Iterable[Operand]) -> MachineInstr:
        operands = tuple(operands)
        if operands == self.operands:
            return self
        rest = self.properties, self.flags, self.memory, self.attachments, self.line, None, self.bundled
        return MachineInstr(self.desc, self.opcode, operands, *rest)

    def with_desc(self, desc: InstrDesc, operands: Iterable[Operand]) -> MachineInstr:
        return make_instr(desc, tuple(operands), self.flags, self.memory, self.attachments, self.line)

    def with_memory(self, memory_operands: tuple[str, ...]) -> MachineInstr:
        return self if memory_operands == self.memory else replace(self, memory=memory_operands, text=None)

    def with_debug_location(self, location: str | None) -> MachineInstr:
        if location == self.debug_location:
            return self
        others = [a for a in self.attachments if not a.startswith(_DEBUG_LOCATION)]
        attachments = (*others, _DEBUG_LOCATION + location) if location else tuple(others)
        return replace(self, attachments=attachments, text=None)

    def with_bundled(self, bundled: Iterable[MachineInstr]) -> MachineInstr:
        bundled = tuple(bundled)
        properties = self.properties
        for mi in bundled:
            properties |= mi.properties & ~_OWN_PROPERTIES
        return replace(self, bundled=bundled, properties=properties)


def make_instr(
    desc: InstrDesc,
    operands: tuple[Operand, ...],
    flags: tuple[str, ...] = (),
    memory_operands: tuple[str, ...] = (),
    attachments: tuple[str, ...] = (),
    line: int | None = None,
    text: str | None = None,
) -> MachineInstr:
    properties = desc.flags | _GENERIC_PROPERTIES.get(desc.name, 0)
    if properties & INLINE_ASM and len(operands) > 1:
        properties |= sum(flag for bit, flag in _ASM_EXTRA_INFO.items() if operands[1].value & bit)
    if "nofpexcept" in flags:
        properties &= ~mcid.MAY_RAISE_FP_EXCEPTION
    if "noconvergent" in flags:
        properties &= ~mcid.CONVERGENT
    if attachments and attachments[0].startswith(_SYMBOLS):
        properties |= mcid.NOT_DUPLICABLE
    return MachineInstr(
        desc, desc.name, operands, properties, flags, memory_operands, attachments, line, text
    )
