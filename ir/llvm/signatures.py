"""What a `define` or a `declare` says of a function."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ..caches import forgetful
from .names import name_of
from .parser import parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node


class IRParameter(NamedTuple):
    type: str
    name: str
    """Empty where the text gives none."""
    attributes: tuple[str, ...]


class IRSignature(NamedTuple):
    name: str
    return_type: str
    parameters: tuple[IRParameter, ...]
    before: tuple[str, ...]
    """The linkage, the calling convention and the result's attributes."""
    after: tuple[str, ...]
    """The function's attributes, its groups such as `#0`, and each word of `section "name"` and its like."""


def _texts(nodes: list[Node], kind: str) -> tuple[str, ...]:
    return tuple(text_of(node) for node in nodes if node.type == kind)


def signature_in(header: Node) -> IRSignature:
    """`header` is a `function_header` without errors."""
    parts = header.named_children
    split = next(index for index, node in enumerate(parts) if node.type == "parameters")
    before, after = parts[:split], parts[split + 1 :]
    parameters = (
        IRParameter(
            _texts(nodes, "type")[0], name_of("".join(_texts(nodes, "local"))[1:]), _texts(nodes, "attribute")
        )
        for nodes in (node.named_children for node in parts[split].named_children if not node.is_extra)
    )
    return IRSignature(
        name_of(_texts(before, "global")[0][1:]),
        _texts(before, "type")[0],
        tuple(parameters),
        _texts(before, "attribute"),
        _texts(after, "attribute"),
    )


@forgetful
@lru_cache(4096)
def parameters_in(text: str) -> tuple[IRParameter, ...]:
    """The parameters in `text`, which is their list with its parentheses. Empty after a syntax error."""
    root = parse(f"declare void @f{text}")
    return () if root.has_error else signature_in(root.children[0]).parameters
