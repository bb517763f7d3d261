"""What a memory operand, kept as its text, says about the access."""

import re

_QUOTED = re.compile(r'"[^"]*"|`[^`]*`')
_ORDERED = re.compile(r"(?<![\w.%-])(?:volatile|monotonic|acquire|release|acq_rel|seq_cst)(?![\w.-])")
_ALIGN = re.compile(r", align (\d+)")
_SIZE = re.compile(r"(?:load|store)[a-z_ ]* (?:\((?:<(\d+) x )?[sif](\d+)>?\)|(\d+))")
_CONSTANT = re.compile(r"from (?:constant-pool|got|jump-table|%const\.)")
_POINTER = re.compile(r' (?:from|into|on) ([%@](?:[\w.$-]|"[^"]*")+(?: [-+] \d+)?)')


def is_ordered(memory_operand: str) -> bool:
    return bool(_ORDERED.search(_QUOTED.sub("", memory_operand)))


def is_constant_load(memory_operand: str) -> bool:
    """Whether the load cannot fault and always gives the same value."""
    words = set(memory_operand[1:].partition(" (")[0].split())
    if "store" in words or is_ordered(memory_operand):
        return False
    return {"dereferenceable", "invariant"} <= words or bool(_CONSTANT.search(memory_operand))


def size_in_bytes(memory_operand: str) -> int | None:
    """None where it is unknown or a pointer's, which the text does not give."""
    match = _SIZE.search(memory_operand)
    if not match:
        return None
    lanes, bits, legacy_bytes = match.groups()
    return int(legacy_bytes) if legacy_bytes else (int(lanes or 1) * int(bits) + 7) // 8


def alignment(memory_operand: str) -> int:
    """llc leaves the alignment out where it equals the size."""
    if match := _ALIGN.search(memory_operand):
        return int(match[1])
    size = size_in_bytes(memory_operand)
    return 1 << (size - 1).bit_length() if size else 1


def is_store(memory_operand: str) -> bool:
    return "store" in memory_operand[1:].partition(" (")[0].split()


def pointer_of(memory_operand: str) -> str:
    """Such as `%ir.p + 4` or `%stack.2`. Empty where it is not known."""
    return match[1] if (match := _POINTER.search(memory_operand)) else ""


def ir_pointer_of(memory_operand: str) -> str:
    """The name of the IR value or the global that it is based on. Empty for any other."""
    base = pointer_of(memory_operand).partition(" ")[0]
    return base.removeprefix("%ir.").removeprefix("@").strip('"') if base.startswith(("%ir.", "@")) else ""
