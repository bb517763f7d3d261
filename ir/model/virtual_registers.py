"""The classes of virtual registers. The text gives one after the register, in `registers:`, or in both."""

import re

from .header import Header
from .operand import Operand

_CLASS = re.compile(r"\s*:\s*([\w.]+)")


def spelled_class(op: Operand) -> str | None:
    match = _CLASS.match(op.text) if op.text and op.is_virtual else None
    return match[1] if match else None


def with_class(op: Operand, name: str) -> Operand:
    match = _CLASS.match(op.text)
    return op._replace(text=f":{name}{op.text[match.end() if match else 0 :]}")


def declared_classes(header: Header) -> dict[str, str]:
    """What `registers:` says, by names such as `%5`."""
    return {f"%{entry.get('id')}": str(entry.get("class")) for entry in header.records("registers")}
