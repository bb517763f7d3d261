"""Reads the `mirls:` comments of a source file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ....ir.problem import did_you_mean, nearest
from ...toolchain.choice import Language
from ..model import Form
from .coverage import SourceCode

_DIRECTIVE = re.compile(r"\b(?P<tool>\w{4,6})\b(?P<colon> *:)? *(?=(?P<verb>[\w-]*)(?P<rest>[^\r\n]*))")
_REMARK = re.compile(r"\s+-(?!>)|[(:;]|\.(?!\w)|\*/|//")
_SECRET = re.compile(r"(\*?)\s*([^\W\d]\w*(?:(?:->|\.)\w+)*)")
_FORMS = [form.value for form in Form if form is not Form.UNKNOWN]


class Verb(StrEnum):
    BRANCHLESS = "branchless"
    EXPECT = "expect"
    SECRET = "secret"
    PUBLIC = "public"


_VERBS = [verb.value for verb in Verb]


class SecretName(NamedTuple):
    text: str
    """Such as `key`, `*state` or `ctx->key`."""
    parameter: str
    members: tuple[str, ...]
    is_pointee: bool


@dataclass(frozen=True, slots=True)
class Comment:
    verb: Verb
    forms: frozenset[Form] = frozenset()
    """Those that `expect` allows."""
    secrets: tuple[SecretName, ...] = ()
    mistake: str = ""
    file: Path = Path()
    line: int = 0
    """Lines and columns count from 1."""
    column: int = 0
    offset: int = 0
    """Of the whole comment's start, in bytes."""
    lines: frozenset[int] = frozenset()
    """Of the code that it is about."""
    heads: range = range(0)
    """If it is about whole functions: the lines before the first body."""
    is_conditional: bool = False
    """Whether it stands inside an `#if`."""

    def __str__(self) -> str:
        return " or ".join(form for form in Form if form in self.forms) or self.verb

    @property
    def allows_jumps(self) -> bool:
        return self.verb is Verb.PUBLIC or any(form.jumps for form in self.forms)


def comments_in(data: bytes, language: Language, file: Path = Path()) -> list[Comment]:
    code, found = SourceCode(data, language), list[Comment]()
    for start, end in code.comments:
        text = data[start:end].decode(errors="surrogateescape")
        for at, comment in _directives(text):
            offset = start + len(text[:at].encode(errors="surrogateescape"))
            (line, column), (lines, heads, mistake) = code.position(offset), code.coverage(offset)
            if comment.verb is Verb.PUBLIC and heads and line not in lines:
                mistake = mistake or "`public` allows one jump, and belongs on its line"
            comment = replace(
                comment, file=file, offset=start, line=line, column=column, mistake=comment.mistake or mistake
            )
            is_conditional = code.is_conditional(offset)
            found.append(replace(comment, lines=frozenset(lines), heads=heads, is_conditional=is_conditional))
    # Where several lines of one statement have a comment, each keeps its own.
    trailing = {c.line for c in found if c.line in c.lines and not c.heads}
    return [c if c.heads else replace(c, lines=c.lines - (trailing - {c.line}) or c.lines) for c in found]


def _directives(comment: str) -> Iterator[tuple[int, Comment]]:
    """The directives in a comment. A misspelt one is an error, or its code would go unchecked."""
    for found in _DIRECTIVE.finditer(comment):
        if not _is_like_mirls(found["tool"]):
            continue
        leads = not re.search(r"\w", comment[: found.start()].rpartition("\n")[2])
        is_exact = found["tool"] == "mirls" and found["colon"]
        if (leads and is_exact) or (nearest(found["verb"], _VERBS) and (leads or found["colon"])):
            meant = _meaning(found["verb"], _REMARK.split(found["rest"])[0].strip())
            yield found.start(), meant if is_exact else _mistaken("such a comment starts with `mirls:`")


@lru_cache(maxsize=4096)
def _is_like_mirls(word: str) -> bool:
    return bool(nearest(word, ["mirls"]))


def _mistaken(mistake: str) -> Comment:
    return Comment(Verb.BRANCHLESS, mistake=mistake)


def _meaning(verb: str, rest: str) -> Comment:
    if verb not in _VERBS:
        hint = did_you_mean(verb, _VERBS) or "; write `secret NAME`, `public`, `branchless` or `expect FORM`"
        return _mistaken(f"unknown comment '{verb}'{hint}")
    if (verb, rest) == (Verb.EXPECT, Verb.BRANCHLESS):
        return Comment(Verb.BRANCHLESS)
    if verb in (Verb.BRANCHLESS, Verb.PUBLIC):
        is_bare = not rest or rest[0] == ","
        return (
            Comment(Verb(verb))
            if is_bare
            else _mistaken(f"'{rest}' follows `{verb}`; put a remark in parentheses")
        )
    if verb == Verb.SECRET:
        secrets = []
        for word in map(str.strip, rest.split(",")):
            if not (name := _SECRET.fullmatch(word)):
                return _mistaken("`secret` takes parameters, as in `secret key, *state, ctx->key`")
            parameter, *members = re.split(r"->|\.", name[2])
            secrets.append(SecretName(name[1] + name[2], parameter, tuple(members), bool(name[1])))
        return Comment(Verb.SECRET, secrets=tuple(secrets))
    words = re.split(r"\s*(?:\||,|\bor\b)\s*", rest)
    for word in (word for word in words if word not in _FORMS):
        hint = did_you_mean(word, _FORMS) or f"; the forms are {', '.join(_FORMS)}"
        return _mistaken(f"unknown form '{word}'{hint}")
    return Comment(Verb.EXPECT, frozenset(map(Form, words)))
