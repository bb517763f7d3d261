"""Modules cut down to what some functions need. Names and metadata keep their numbers."""

from __future__ import annotations

import re
from collections.abc import Collection
from weakref import WeakKeyDictionary

from .blocks import IRDefinition
from .module import Module
from .names import GLOBAL_HEAD, NAME, name_of, references, split_comment

_HEAD = re.compile(rf"{GLOBAL_HEAD}|\s*(?:attributes +)?([%!$#])({NAME})")
_DEFINE = re.compile(
    r"(\s*)define\s+"
    r"(?:(private|internal)\s+|(?:available_externally|external|weak(?:_odr)?|linkonce(?:_odr)?)\s+)?"
    r"(dso_local\s+)?"
)
_ALIAS = re.compile(rf"(\s*@{NAME}\s*=\s*)([\w\s]*?)\b(?:alias|ifunc)\s")
_COMDAT = re.compile(r'("[^"]*")|\scomdat(?:\s*\([^)]*\))?(?![-\w])')
_OF_A_BODY = re.compile(r'("[^"]*")|\s(?:personality|prefix|prologue|![a-z]).*', re.DOTALL)
_DEBUG = re.compile(r"\s!dbg !\d+")
# Most of a module's entities are debug locations.
_PLAIN_NODE = re.compile(r"![0-9]+ = (?:distinct )?!DILocation\([\w:!, ]*+\)\n", re.ASCII)
_NODE = re.compile(r"!(?:0|[1-9][0-9]*)(?=[ ,)])")
_Index = tuple[list[tuple[str, str]], dict[str, str]]
_indices: WeakKeyDictionary[Module, _Index] = WeakKeyDictionary()
_BLOCK_ADDRESS = re.compile(rf"blockaddress\(\s*@({NAME})")


def _key(entity: str) -> str:
    """The name with its sigil; empty for the triple and its like."""
    if node := _NODE.match(entity):
        return node[0]
    if not (head := _HEAD.match(entity)):
        return ""
    return head[4] + name_of(head[5]) if head[4] else "@" + name_of(head[2] or head[3])


def _without_comments(entity: str) -> str:
    if _PLAIN_NODE.fullmatch(entity):
        return entity
    lines = (split_comment(line)[0].rstrip() for line in entity.split("\n"))
    return "".join(f"{line}\n" for line in lines if line and not line.startswith("..."))


def _relinked(definition: IRDefinition, keywords: str) -> tuple[str, str, str]:
    """The signature with another linkage, the attributes without a comdat, and the body."""
    text, (start, end) = definition.text, definition.attribute_span
    define = _DEFINE.match(text)
    if not define:
        return text[:start], text[start:end], text[end:]
    signature = (
        f"{define[1]}{keywords} {'dso_local ' * bool(define[2] or define[3])}{text[define.end() : start]}"
    )
    return signature, _COMDAT.sub(r"\1", text[start:end]), text[end:]


def _unreachable(definition: IRDefinition) -> str:
    indent = definition.text[: len(definition.text) - len(definition.text.lstrip())]
    return f"{{\n{indent}  unreachable\n{indent}}}\n"


def _without_alias(entity: str) -> str:
    """An alias needs a definition to point to."""
    if not (alias := _ALIAS.match(entity)):
        return entity
    local = re.search(r"\b(private|internal|hidden|dso_local)\b", alias[2])
    return f"{alias[1]}external {'dso_local ' * bool(local)}global i8\n"


def stubbed(module: Module, name: str) -> str:
    """Everything stays, but the other functions become stubs that llc generates no code for."""
    entities = list(module.entities())
    with_labels = {name_of(found) for entity in entities for found in _BLOCK_ADDRESS.findall(entity)}
    parts = []
    for entity in entities:
        key = _key(entity)
        definition = module.definition(key[1:]) if key[:1] == "@" and key[1:] != name else None
        if definition:
            signature, attributes, body = _relinked(definition, "define available_externally")
            body = f"{body}\n" if definition.name in with_labels else _unreachable(definition)
            entity = signature + attributes + body
        parts.append(_without_alias(entity))
    return re.sub(r"\n\.\.\.(?:\s.*)?\Z", "\n", "".join(parts), flags=re.DOTALL)


def _index(module: Module) -> _Index:
    """Kept while the module lives, since a trace cuts it once for each function."""
    if module not in _indices:
        entities = [(_key(entity), entity) for entity in module.entities()]
        _indices[module] = entities, dict(reversed(entities))
    return _indices[module]


def extract(module: Module, names: Collection[str], used_by: str = "", bodies: bool = True) -> str:
    """These functions and only what they or `used_by`, a machine function's text, refer to.

    Other functions become declarations. Without `bodies`, the named ones keep just their attributes and
    entry counts. The module's flags stay where debug information or a profile does, or the bodies.
    """
    entities, text_of = _index(module)
    kept: dict[str, str] = {}
    whole = set(names) if bodies else set()

    def reach(text: str) -> None:
        texts = [text]
        while texts:
            text = texts.pop()
            is_plain = _PLAIN_NODE.fullmatch(text)
            for owner in () if is_plain else set(map(name_of, _BLOCK_ADDRESS.findall(text))) - whole:
                whole.add(owner)
                kept.pop(f"@{owner}", None)
            for key in _NODE.findall(text) if is_plain else references(text):
                if key in text_of and key not in kept:
                    keep(key)
                    texts.append(kept[key])

    def keep(key: str) -> None:
        definition = module.definition(key[1:]) if key[0] == "@" else None
        if definition is None or definition.name in whole:
            text = _without_alias(text_of[key])
        elif definition.name in names:
            text = _DEBUG.sub("", definition.text[: definition.attribute_span[1]]) + _unreachable(definition)
        else:
            signature, attributes, _ = _relinked(definition, "declare")
            text = signature + _OF_A_BODY.sub(r"\1", attributes)
        kept[key] = _without_comments(text)
        # A bare `comdat` is the one of the same name.
        if key[0] == "@" and f"${key[1:]}" in text_of and _COMDAT.sub(r"\1", kept[key]) != kept[key]:
            keep(f"${key[1:]}")

    def root(key: str) -> None:
        if key in text_of:
            keep(key)
            reach(kept[key])

    for name in names:
        root(f"@{name}")
    reach(used_by)
    has_debug_info = any(unit in kept for unit in module.metadata.operands("!llvm.dbg.cu"))
    if has_debug_info:
        root("!llvm.dbg.cu")
    if has_debug_info or bodies or module.profile_summary:
        root("!llvm.module.flags")
    parts = (
        kept.pop(key, "") if key else _without_comments(text) * text.lstrip().startswith("target")
        for key, text in entities
    )
    return "".join(parts)
