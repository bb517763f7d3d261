"""Options in llc's spelling. Each is declared once, for the command line, `RUN:` lines and settings."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class OptionError(ValueError):
    """The message is one line, fit for the user."""


@dataclass(frozen=True)
class Option(Generic[T]):
    name: str
    default: T
    help: str
    parse: Callable[[str], T]
    """Raises ValueError with what it expected."""
    placeholder: str = ""
    """Stands for the value in help. An option without one may be given bare."""


def _boolean(text: str) -> bool:
    if text.lower() not in ("", *_BOOLEANS):
        raise ValueError("true or false")
    return _BOOLEANS.get(text.lower(), True)


def _integer(text: str) -> int:
    try:
        return int(text, 0)
    except ValueError:
        raise ValueError("an integer") from None


def flag(name: str, help: str, default: bool = False) -> Option[bool]:
    return Option(name, default, help, _boolean)


def optional_flag(name: str, help: str) -> Option[bool | None]:
    return Option(name, None, help, _boolean)


def integer(name: str, default: int, help: str) -> Option[int]:
    return Option(name, default, help, _integer, "N")


def string(name: str, placeholder: str, help: str) -> Option[str]:
    return Option(name, "", help, str, placeholder)


def names(name: str, placeholder: str, help: str) -> Option[tuple[str, ...]]:
    """A list with commas. Giving the option again adds to it."""
    return Option(name, (), help, lambda text: tuple(filter(None, text.split(","))), placeholder)


ANNOTATE = flag("annotate", "set by previews: explain encoded operands in comments")
FOR_EDIT = flag(
    "for-edit", "set by editor actions: depart from llc where it breaks code or cannot read it back"
)
KNOWN_PREDECESSORS = flag(
    "known-predecessors", "set when reading dumps: predecessors stand in the order that llc had"
)
REVERSED_PREDECESSORS = flag(
    "reversed-predecessors", "set by explanations: break each tie between predecessors the other way"
)


@dataclass(frozen=True)
class Options:
    """The values that were given. It is hashable, so that results can be cached by it."""

    given: tuple[tuple[str, Any], ...] = ()

    @cached_property
    def _values(self) -> dict[str, Any]:
        return dict(self.given)

    def __getitem__(self, option: Option[T]) -> T:
        value: T = self._values.get(option.name, option.default)
        return value

    def get(self, option: Option[T], fallback: T) -> T:
        """With another default than the option's own."""
        value: T = self._values.get(option.name, fallback)
        return value

    def __contains__(self, option: Option[Any]) -> bool:
        return option.name in self._values

    def __or__(self, other: Options) -> Options:
        return Options(tuple(sorted(dict((*self.given, *other.given)).items())))

    def with_value(self, option: Option[T], value: T) -> Options:
        return self | Options(((option.name, value),))

    def without(self, *options: Option[Any]) -> Options:
        dropped = {option.name for option in options}
        return Options(tuple(pair for pair in self.given if pair[0] not in dropped))


class Arguments(NamedTuple):
    options: Options
    positional: list[str]
    unknown: list[str]


def parse_arguments(
    words: Iterable[str], lookup: Callable[[str], Option[Any] | None], lenient: bool = False
) -> Arguments:
    """Read `-name`, `-name=value` and `-name value`, with one dash or two. `lenient` skips bad values."""
    options, positional, unknown = Options(), [], []
    rest = iter(words)
    for word in rest:
        if word == "-" or not word.startswith("-"):
            positional.append(word)
            continue
        name, equals, text = word.removeprefix("-").removeprefix("-").partition("=")
        if name[:1] == "O" and name[1:].isdecimal():
            name, equals, text = "O", "=", name[1:]
        if (option := lookup(name)) is None:
            unknown.append(word)
            continue
        try:
            value = _value(option, text if equals or not option.placeholder else next(rest, None))
        except OptionError:
            if lenient:
                continue
            raise
        options = options.with_value(option, options[option] + value if isinstance(value, tuple) else value)
    return Arguments(options, positional, unknown)


def _value(option: Option[T], text: str | None) -> T:
    if text is None:
        raise OptionError(f"option '-{option.name}' needs a value: -{option.name}={option.placeholder}")
    try:
        return option.parse(text)
    except ValueError as expected:
        raise OptionError(f"option '-{option.name}' takes {expected}, not '{text}'") from None
