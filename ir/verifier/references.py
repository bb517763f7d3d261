"""Whether the stack objects, constants, globals, IR values and metadata that a body names exist."""

import re
import sys
from functools import cached_property

from ..caches import forgettable
from ..llvm.module import Module
from ..llvm.names import NAME, name_of
from ..model.function import MachineFunction
from ..problem import Flaw, Problem, Severity, unknown
from ..text.section import Section
from .key_references import key_reference_problems, metadata_ids

_REFERENCE = re.compile(
    r"(?=[bi<`/;&@%!\"])(?:"
    rf"intrinsic\([^)]*\)|<mcsymbol [^>]*>|`[^`]*`|/\*.*?\*/|;.*|&{NAME}"
    rf"|(blockaddress\([^)]*\)|(?:@|%ir\.|%ir-block\.){NAME}|%(?:stack|fixed-stack|const|jump-table|bb)\.\d+[-\w.$]*|!\d+)"
    r'|"[^"]*")'
)
_INDEXED = re.compile(r"%(stack|fixed-stack|const|jump-table|bb)\.(\d{1,9})\.?(.*)")
_PLAIN_BLOCK_NAME = re.compile(r"[-\w.$]*", re.ASCII)
_BLOCK_ADDRESS = re.compile(rf"blockaddress\( *(@{NAME}) *, *(%ir-block\.{NAME}) *\)")
_ATTRIBUTES = {
    **dict.fromkeys(
        """landing-pad machine-block-address-taken address-taken inlineasm-br-indirect-target ehfunclet-entry
        ehscope-entry""".split(),
        ("nothing", ""),
    ),
    "align": ("a power of 2", r"\d{1,19}"),
    "bb_id": ("a number", r"\d+(?: +\d+)?"),
    "bbsections": ("a number, 'Exception' or 'Cold'", r"\d+|Exception|Cold"),
    "call-frame-size": ("a number", r"\d+"),
    "ir-block-address-taken": ("an IR block", r"%ir-block\..+"),
}
_KEYS = {
    "stack": ("stack",),
    "fixed-stack": ("fixedStack",),
    "const": ("constants",),
    "jump-table": ("jumpTable", "entries"),
}
_MAX_CACHED_LINES = 100_000
_tokens: dict[str, tuple[str, ...]] = forgettable({})


def _references(line: str) -> tuple[str, ...]:
    if len(_tokens) > _MAX_CACHED_LINES:
        _tokens.clear()
    written = () if line.lstrip().startswith("#") else _REFERENCE.findall(line)
    _tokens[line] = found = tuple(map(sys.intern, filter(None, written)))
    return found


class _Scope:
    def __init__(self, section: Section, function: MachineFunction, module: Module) -> None:
        self.section, self.function, self.module = section, function, module
        # Without a module, llc makes up a function with one block.
        self.definition = module.definition(function.name)
        self.locals = self.definition.local_names if self.definition else frozenset({"entry"})
        self.locals_known = module.defines(function.name) or not module.is_present

    @cached_property
    def last_number(self) -> int:
        return self.definition.last_number if self.definition else -1

    def check(self, token: str) -> Flaw | None:
        if token[0] == "!":
            known = token in self.own_metadata or token in self.module.metadata.ids
            return None if known else Flaw(token, "unknown-name", f"the module has no metadata {token}")
        if token[0] == "b":
            return self.check_block_address(token)
        if indexed := _INDEXED.fullmatch(token):
            return self.check_indexed(token, indexed[1], int(indexed[2]), indexed[3])
        prefix, _, name = ("@", "", token[1:]) if token[0] == "@" else token.partition(".")
        name = name_of(name)
        if prefix == "@":
            if name in self.module.global_names:
                return None
            return unknown(
                token, "unknown-name", "global", (f"@{known}" for known in self.module.global_names)
            )
        return self.check_local(token, f"{prefix}.", name)

    @cached_property
    def own_metadata(self) -> list[str]:
        return metadata_ids(self.section)

    def check_block_address(self, token: str) -> Flaw | None:
        if not (address := _BLOCK_ADDRESS.fullmatch(token)):
            return Flaw(token, "syntax", "expected 'blockaddress(@function, %ir-block.name)'")
        owner, name = self.module.definition(name_of(address[1][1:])), name_of(address[2].partition(".")[2])
        if owner and name not in owner.local_names and not name.isdecimal():
            return unknown(
                address[2], "unknown-name", "IR block", (f"%ir-block.{b.name}" for b in owner.blocks)
            )
        return self.check(address[1])

    def check_local(self, token: str, prefix: str, name: str) -> Flaw | None:
        if name in self.locals or not self.locals_known:
            return None
        # Hand-written IR leaves the numbers of parameters and blocks unsaid.
        if name.isdecimal() and int(name[:9]) <= self.last_number:
            return None
        return unknown(token, "unknown-name", "IR name", (prefix + known for known in self.locals))

    def check_indexed(self, token: str, kind: str, index: int, name: str) -> Flaw | None:
        if kind == "bb":
            block = self.function.blocks.get(index)
            actual = block.name if block else name
        elif record := next(
            (r for r in self.section.header.records(*_KEYS[kind]) if r.get("id") == str(index)), None
        ):
            actual = str(record.get("name", ""))
        else:
            return Flaw(token, "unknown-name", f"'{_KEYS[kind][0]}:' has no entry with id {index}")
        if (name and not actual.startswith(name)) or (
            name != actual and name and _PLAIN_BLOCK_NAME.fullmatch(actual)
        ):
            right = f"%{kind}.{index}" + f".{actual}" * bool(actual)
            return Flaw(token, "unknown-name", f"%{kind}.{index} is not named '{name}'", replacement=right)
        return None


def _attribute_flaw(attribute: str) -> Flaw | None:
    word, _, value = " ".join(attribute.split()).partition(" ")
    if word not in _ATTRIBUTES:
        return unknown(word, "unknown-flag", "block attribute", _ATTRIBUTES)
    description, pattern = _ATTRIBUTES[word]
    fits = re.fullmatch(pattern, value) and (word != "align" or int(value).bit_count() == 1)
    return None if fits else Flaw(attribute, "bad-value", f"'{word}' takes {description}")


def reference_problems(section: Section, function: MachineFunction, module: Module) -> list[Problem]:
    scope = _Scope(section, function, module)
    verdicts: dict[str, Flaw | None] = {}
    found = list(key_reference_problems(section, function, scope.check))
    for row in section.body_rows:
        line = section.lines[row]
        for token in (
            (_tokens.get(line) or _references(line)) if "%" in line or "@" in line or "!" in line else ()
        ):
            if token not in verdicts:
                verdicts[token] = scope.check(token)
            if flaw := verdicts[token]:
                found.append(flaw.on(row, line))
    for block in function:
        flaws = [scope.check_local(f".{block.name}", ".", block.name)] if block.name else []
        if not _PLAIN_BLOCK_NAME.fullmatch(block.name) and not any(flaws):
            message = "llc writes this block's name, but cannot read it back"
            flaws.append(Flaw(f".{block.name}", "unreadable", message, Severity.HINT, ""))
        flaws += (_attribute_flaw(attribute) for attribute in block.attributes if attribute[0] != "%")
        found += (flaw.on(block.line or 0, section.lines[block.line or 0]) for flaw in flaws if flaw)
    return found
