"""What mirls asks the YAML library, about a few lines at a time, so that a broken key hurts no other."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import yaml

# The base loader leaves scalars as strings, as LLVM's YAML does.
LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# The library speaks YAML 1.1, in which the first three end a line. The others it would refuse wholesale.
_FOREIGN = re.compile("[\x85\u2028\u2029\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_KEY = re.compile(r"[A-Za-z_][-\w]*")
_DEEPEST = 32


class Unreadable(NamedTuple):
    row: int
    cause: str


def _source(text: str) -> str:
    return _FOREIGN.sub("?", text.lstrip("\ufeff").expandtabs(2))


def _events(text: str) -> Iterator[Any]:
    return iter(yaml.parse(_source(text), LOADER))


@lru_cache(maxsize=1024)
def key_of(line: str) -> str | None:
    """The key that a line starts, if it could be one of MIR's."""
    with suppress(yaml.YAMLError):
        match list(islice(_events(line), 2, 4)):
            case [yaml.MappingStartEvent(flow_style=False), yaml.ScalarEvent(value=key)]:
                return str(key) if _KEY.fullmatch(key) else None
    return None


@lru_cache(maxsize=64)
def block_scalar_depth(text: str) -> int | None:
    """If the text ends with the `|` of a block scalar: 0 for a whole document, and 1 for a key's value."""
    with suppress(yaml.YAMLError):
        events = list(_events(text))[2:-2]
        depth = len(events) // 3
        if len(events) in (1, 4) and getattr(events[2 * depth], "style", None) in ("|", ">"):
            return depth
    return None


def last_row_of_value(text: str) -> int:
    """Where the brackets that the first key opens are closed; 0 if they never are."""
    depth = 0
    with suppress(yaml.YAMLError):
        for event in islice(_events(text), 4, None):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if not 0 < depth < _DEEPEST:
                return int(event.end_mark.line) * (depth == 0)
    return 0


def value_of(text: str) -> Any:
    """Of the one key that the text holds, as strings, lists and dicts, or else why it is unreadable.

    It is put together from events, since LLVM's YAML knows no aliases, and since that is five times as fast.
    """
    items: list[Any] = []
    outer: list[list[Any]] = []
    try:
        for event in _events(text):
            kind = type(event)
            if kind is yaml.ScalarEvent:
                items.append(event.value)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                outer.append(items)
                items = []
                if len(outer) > _DEEPEST:
                    return Unreadable(event.start_mark.line, "it is nested too deeply")
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                value = (
                    items
                    if kind is yaml.SequenceEndEvent
                    else dict(zip(items[::2], items[1::2], strict=True))
                )
                if kind is yaml.MappingEndEvent and 2 * len(value) < len(items):
                    return Unreadable(event.start_mark.line, "a key is given twice")
                items = outer.pop()
                items.append(value)
            elif kind is yaml.AliasEvent:
                return Unreadable(event.start_mark.line, f"llc reads no aliases, such as '*{event.anchor}'")
        ((value,),) = (document.values() for document in items)
    except (yaml.YAMLError, ValueError, TypeError, AttributeError) as error:
        mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
        return Unreadable(mark.line if mark else 0, getattr(error, "problem", None) or "unreadable value")
    return value
