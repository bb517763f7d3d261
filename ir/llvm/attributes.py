"""What the IR says of a function that its machine code depends on."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from .parser import parse, text_of
from .profile import ProfileSummary

_CPU = re.compile(r' ?"(?:target|tune)-cpu"\s*=\s*"[^"]*"')


@dataclass(frozen=True)
class IRFunction:
    attributes: tuple[tuple[str, str], ...] = ()
    """Keyword attributes, such as `optsize`, and the calling convention have an empty value."""
    entry_count: int | None = None
    profile: ProfileSummary | None = None
    """The module's."""
    is_exact: bool = True
    """Whether no other definition can take its place, as one can a `weak` function's."""

    def has(self, name: str) -> bool:
        return self.get(name) is not None

    def get(self, name: str) -> str | None:
        return self._values.get(name)

    @cached_property
    def _values(self) -> dict[str, str]:
        return dict(self.attributes)

    def with_attribute(self, name: str, value: str | None) -> IRFunction:
        """A copy with the attribute set or, given None, removed."""
        others = tuple(pair for pair in self.attributes if pair[0] != name)
        return replace(self, attributes=others if value is None else (*others, (name, value)))

    @cached_property
    def has_minsize(self) -> bool:
        return self.has("minsize")

    @cached_property
    def has_optsize(self) -> bool:
        return self.has("optsize") or self.has_minsize


@lru_cache(1024)
def _written(text: str) -> list[str]:
    """The attributes in the text. After a syntax error, those that the grammar can still make out."""
    found, pending = [], [parse(f"define void @f() {text}\n{{")]
    while pending:
        if (node := pending.pop()).type == "attribute":
            found.append(text_of(node))
        else:
            pending += node.named_children[::-1]
    return list(filter(None, found))


def attributes_in(text: str, group: Callable[[str], str] = lambda _: "") -> list[tuple[str, str]]:
    """`group` gives the text that `#0` stands for."""
    pairs: list[tuple[str, str]] = []
    for written in _written(text):
        if written[0] == "#":
            pairs += attributes_in(group(written))
        elif written[0] == '"':
            pairs.append((written.split('"')[1], "".join(written.split('"')[3:4])))
        else:
            pairs.append((re.split(r"\W", written)[0], ""))
    return pairs


def with_value(text: str, name: str, value: str) -> str:
    """Change a string attribute, wherever the text has it."""
    return re.sub(rf'("{re.escape(name)}" *= *")[^"]*', lambda match: match[1] + value, text)


def without_keyword(text: str, name: str) -> str:
    # A quoted string is matched only to step over it.
    return re.sub(rf'("[^"]*")| {name}(?![-\w(])', lambda match: match[1] or "", text)


def without_cpu(text: str) -> str:
    """Drop the attributes that would beat `-mcpu`."""
    return _CPU.sub("", text)
