"""Puts the modules of one build into a single text, so that it can be read like one module.

This is no linker: nothing is inlined, internalised or type-checked. The numbers of each module's metadata and
attribute groups are moved past those of the modules before it, and of what several modules declare or define,
the first definition stands. Functions with local linkage must have distinct names already.
"""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from .module import Module
from .names import GLOBAL_HEAD, NAME, name_of

# `@name`. Strings are matched too, so that nothing inside one is taken for a name or a number.
_GLOBAL = re.compile(rf'"[^"\n]*"|@({NAME})')
_NUMBER = re.compile(r'"[^"\n]*"|(?<![\w"])([!#])(\d+)\b')
_DEFINED_NUMBER = re.compile(r"^(?:!|attributes #)(\d+) = ", re.MULTILINE)
# define internal fastcc i32 @f(i32 %x) #0 !dbg !12 {
_FUNCTION = re.compile(rf'^define ((?:[^@;"\n]|"[^"\n]*")*)@({NAME})(.*)', re.MULTILINE)
_DECLARATION = re.compile(rf"^(?=declare){GLOBAL_HEAD}", re.MULTILINE)
_LINKAGE = re.compile(r"internal|private|available_externally|(?:linkonce|weak)(?:_odr)?")
_LOCAL_VARIABLE = re.compile(rf"^@({NAME}) = (?:private|internal) ", re.MULTILINE)
_HEAD = re.compile(GLOBAL_HEAD)
_ONCE = re.compile(rf"source_filename|target \w+|[%$]{NAME}|!llvm\.module\.flags")
_ELSEWHERE = re.compile(
    rf"declare |define available_externally |@{NAME} = (?:external|available_externally) "
)
_SUMMARY = re.compile(r"^\^\d+ = .*\n", re.MULTILINE)
_LAST_COMMENTS = re.compile(r"(?:\n;.*)+\n\Z")
_PLAIN = re.compile(r"[-A-Za-z_.$][-\w.$]*|\d+", re.ASCII)
_EMBEDDED = re.compile(r"--- \|\n(.*?\n)\.\.\.\n", re.DOTALL)


class DefinedFunction(NamedTuple):
    name: str
    linkage: str
    subprogram: str

    @property
    def is_local(self) -> bool:
        return self.linkage in ("internal", "private")

    @property
    def is_imported(self) -> bool:
        """Whether it is a copy from another module, which serves only for inlining and gets no code."""
        return self.linkage == "available_externally"


def functions_defined(text: str) -> Iterator[DefinedFunction]:
    for before, name, after in _FUNCTION.findall(text):
        linkage, debug = _LINKAGE.match(before), re.search(r"!dbg (!\d+)", after)
        yield DefinedFunction(name_of(name), linkage[0] if linkage else "external", debug[1] if debug else "")


def functions_declared(text: str) -> list[str]:
    names = (name_of(head[2]) for head in _DECLARATION.finditer(text))
    return [name for name in names if not name.startswith("llvm.")]


def unit_file(module: Module, subprogram: str) -> str:
    """The source file whose compile a function came from."""
    fields = module.metadata.fields
    return fields(fields(fields(subprogram).get("unit", "")).get("file", "")).get("filename", "")


def renamed(text: str, rename: Callable[[str], str]) -> str:
    """Changes the names of globals, wherever IR or MIR mentions them."""

    @cache
    def respelled(spelled: str) -> str:
        if (new := rename(name := name_of(spelled))) == name:
            return spelled
        return new if _PLAIN.fullmatch(new) else '"' + new.replace("\\", "\\5C").replace('"', "\\22") + '"'

    return _GLOBAL.sub(lambda match: f"@{respelled(match[1])}" if match[1] else match[0], text)


def _shifted(text: str, by: int, sigils: str = "!#") -> str:
    def shift(match: re.Match[str]) -> str:
        return f"{match[1]}{int(match[2]) + by}" if match[1] and match[1] in sigils else match[0]

    return _NUMBER.sub(shift, text) if by else text


def _offsets(modules: Sequence[str]) -> Iterator[int]:
    offset = 0
    for text in modules:
        yield offset
        offset += 1 + max(map(int, _DEFINED_NUMBER.findall(text)), default=0)


def _own_variables(module: str, index: int) -> Callable[[str], str]:
    """A renaming that keeps this module's local variables, such as `@.str`, apart from other modules'."""
    local = set(map(name_of, _LOCAL_VARIABLE.findall(module))) if index else set()
    return lambda name: f"{name}.module{index}" if name in local else name


def _entities(module: str) -> Iterator[tuple[str, str]]:
    """The module's top-level entities, each with the comments before it. rustc names a function there."""
    comments = ""
    for text in Module(module).entities():
        end = _LAST_COMMENTS.search(text)
        yield text[: end.start() + 1] if end else text, comments
        comments = end[0] if end else ""


def merged_modules(modules: Sequence[str]) -> str:
    if len(modules) == 1:
        return _SUMMARY.sub("", modules[0])
    entities: dict[object, tuple[str, str]] = {}
    for index, (text, offset) in enumerate(zip(modules, _offsets(modules), strict=True)):
        text = _shifted(renamed(_SUMMARY.sub("", text), _own_variables(text, index)), offset)
        for entity, comments in _entities(text):
            if head := _HEAD.match(entity):
                key: object = "@" + name_of(head[2] or head[3])
            else:
                key = once[0] if (once := _ONCE.match(entity)) else len(entities)
            if key not in entities or (_ELSEWHERE.match(entities[key][0]) and not _ELSEWHERE.match(entity)):
                entities[key] = entity, comments
    # LLVM wants the target and the types before their uses, and the rest in any order.
    ordered = sorted(entities.values(), key=lambda pair: not _ONCE.match(pair[0]) or pair[0][0] == "!")
    return "".join(comments + entity for entity, comments in ordered)


def merged_mir(files: Sequence[str]) -> str:
    """Merges MIR files into one. Each must start with its IR module."""
    heads = [head for file in files if (head := _EMBEDDED.match(file))]
    if len(heads) < 2:
        return "".join(files)
    modules = [textwrap.dedent(head[1]) for head in heads]
    bodies = (
        _shifted(renamed(head.string[head.end() :], _own_variables(module, index)), offset, "!")
        for index, (head, module, offset) in enumerate(zip(heads, modules, _offsets(modules), strict=True))
    )
    return f"--- |\n{textwrap.indent(merged_modules(modules), '  ')}...\n{''.join(bodies)}"
