"""The editor's settings, validated once as they arrive. A bad one does not affect the others."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...passes.options import OptionError, Options
from ..configuration.config import RUN_LINE, parse_options
from ..errors import USER_ERRORS
from ..features.diagnostics import Hints
from ..features.source.jobs import SourceSettings
from ..toolchain.choice import LONGEST_TIMEOUT, Toolchain

INLAY_HINT_KINDS = ("outcome", "predicate", "probability", "form")


def parse_words(value: object, what: str) -> list[str]:
    """From a list of words or one string, in which a backslash is itself on Windows."""
    if isinstance(value, str):
        lexer = shlex.shlex(value, posix=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        lexer.escape = "" if sys.platform == "win32" else "\\"
        try:
            return list(lexer)
        except ValueError as error:
            raise OptionError(f"cannot read the {what}: {str(error).lower()}") from None
    if not isinstance(value, list) or not all(isinstance(word, str) for word in value):
        raise OptionError(f"{what} must be a list of strings")
    return value


def parse_llc_options(value: object) -> Options:
    arguments = parse_options(parse_words(value, "options"))
    for word in arguments.positional:
        raise OptionError(f"'{word}' is not an option")
    return arguments.options


class _Key(NamedTuple):
    default: Any
    expected: str
    accepts: Callable[[Any], bool]


def _switch(default: bool) -> _Key:
    return _Key(default, "true or false", lambda value: isinstance(value, bool))


_PATH = _Key("", "a path", lambda value: isinstance(value, str))
_WORDS = _Key([], "a list of strings", lambda value: parse_words(value, "value") is not None)
_KEYS = {
    "options": _WORDS,
    "hints": _Key(Hints.NEAR_MISSES, f"one of {', '.join(Hints)}", lambda value: value in list(Hints)),
    **{f"inlayHints.{kind}": _switch(True) for kind in INLAY_HINT_KINDS},
    "inlayHints.loop": _switch(False),
    "runLine": _Key(None, "an integer, counted from 1", lambda value: type(value) is int and value > 0),
    "tables": _PATH,
    "llc": _PATH,
    "clang": _PATH,
    "rustc": _PATH,
    "llcTimeout": _Key(
        Toolchain().timeout,
        f"a number of seconds, above 0 and at most {LONGEST_TIMEOUT}",
        lambda value: type(value) in (int, float) and 0 < value <= LONGEST_TIMEOUT,
    ),
    "verifyInHover": _switch(False),
    "trusted": _switch(True),
    "ir.edit": _switch(True)._replace(default=None),
    "ir.passes": _Key("", "a pipeline, as for opt -passes", lambda value: isinstance(value, str)),
    "source.compileCommands": _PATH,
    "source.profile": _PATH,
    "source.flags": _WORDS._replace(default=["-O2"]),
    "source.projectCompiler": _switch(False),
}
_GROUPS = {name.partition(".")[0] for name in _KEYS if "." in name}


@dataclass(frozen=True)
class Settings:
    values: Mapping[str, Any] = field(default_factory=lambda: {n: key.default for n, key in _KEYS.items()})
    llc_options: Options = field(default_factory=Options)

    @property
    def options(self) -> Options:
        run_line = self.values["runLine"]
        return (Options().with_value(RUN_LINE, run_line) if run_line else Options()) | self.llc_options

    @property
    def hints(self) -> Hints:
        return Hints(self.values["hints"])

    @property
    def verify_in_hover(self) -> bool:
        return bool(self.values["verifyInHover"])

    @property
    def ir_passes(self) -> str:
        return str(self.values["ir.passes"])

    @property
    def toolchain(self) -> Toolchain:
        values = self.values
        return Toolchain(values["llc"], values["clang"], values["llcTimeout"], values["rustc"])

    @property
    def source(self) -> SourceSettings:
        values = self.values
        return SourceSettings(
            self.toolchain,
            values["source.compileCommands"],
            tuple(parse_words(values["source.flags"], "flags")),
            values["source.projectCompiler"],
            values["trusted"],
            values["source.profile"],
        )

    def shows(self, inlay_hint_kind: str) -> bool:
        return bool(self.values.get(f"inlayHints.{inlay_hint_kind}", inlay_hint_kind != "loop"))


def section_of(raw: object) -> Mapping[str, object] | None:
    """Clients send the settings bare or under `mirls`. None for what says nothing of ours."""
    if not isinstance(raw, dict):
        return None
    if "mirls" in raw:
        return raw["mirls"] if isinstance(raw["mirls"], dict) else None
    return raw if raw.keys() & {*_KEYS, *_GROUPS} else None


def _raise(complaint: str) -> None:
    raise OptionError(complaint)


def read_settings(
    raw: Mapping[str, object], old: Settings | None = None, complain: Callable[[str], None] = _raise
) -> Settings:
    """A missing or null value is the default, and a bad one stays as it was in `old`.

    Unknown keys belong to a client or a later version.
    """
    old, given = old or Settings(), dict(raw)
    for group in sorted(_GROUPS):
        if isinstance(inner := raw.get(group) or {}, dict):
            given |= {f"{group}.{name}": value for name, value in inner.items()}
        else:
            members = {name: value for name, value in old.values.items() if name.startswith(f"{group}.")}
            complain(f"{group} must be an object, with keys such as {min(members).partition('.')[2]}")
            given |= members
    values = {}
    for name, key in _KEYS.items():
        value = given.get(name)
        if value is None or value == "":
            values[name] = key.default
        elif _accepts(key, value):
            values[name] = value
        else:
            complain(f"{name} must be {key.expected}")
            values[name] = old.values[name]
    words = parse_words(values["options"], "options")
    # First, since the other options may name the fork's CPUs.
    tables = [f"-tables={values['tables']}"] * bool(values["tables"])
    return Settings(values, _usable_options([*tables, *words], old, complain))


def _accepts(key: _Key, value: object) -> bool:
    try:
        return key.accepts(value)
    except OptionError:
        return False


def _usable_options(words: list[str], old: Settings, complain: Callable[[str], None]) -> Options:
    """The options that parse.

    If one does not, the user may be retyping it, so the old ones stay as defaults.
    """
    good: list[str] = []
    fallback = Options()
    for option in _each_option(words):
        try:
            parse_llc_options([*good, *option])
            good += option
        except USER_ERRORS as error:
            complain(f"{'tables' if option[0].startswith('-tables=') else 'options'}: {error}")
            fallback = old.llc_options
    return fallback | parse_llc_options(good)


def _each_option(words: list[str]) -> Iterator[list[str]]:
    """Groups the words by option, so that `-mcpu cortex-m4` stays together."""
    option: list[str] = []
    for word in words:
        takes_value = len(option) == 1 and "=" not in option[0]
        is_value = (
            not word.startswith("-") or word[1:].isdecimal() or option[-1:] in (["-mattr"], ["--mattr"])
        )
        if option and not (takes_value and is_value):
            yield option
            option = []
        option = [*option, word]
    if option:
        yield option
