"""The conditions in a function of LLVM IR.

A trace reads millions of lines, so this skims for the few kinds that matter and builds no instructions.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ....ir.llvm.blocks import IRDefinition
from ....ir.llvm.locations import SourceLocation
from ....ir.llvm.module import Module
from ....ir.llvm.names import NAME, name_of
from ..model import Form
from .state import DumpedBlock, Level, Location, Site, State, commented_location

_FLAGS = "(?: [a-z]++(?= ))*+"
_BOOL = r"(?:i1|<(?:vscale x )?\d+ x i1>)"
_CHOICES = "[su]m(?:ax|in)|abs"
HIDING = {
    "ctlz",
    "cttz",
    *(sign + name for sign in "su" for name in ("add.sat", "sub.sat", "shl.sat", "cmp")),
}
"""Intrinsics that hold a condition, which a target without the instruction has to spell out."""
_INTRINSICS = "|".join((_CHOICES, *map(re.escape, HIDING), r"expect(?=\.i1\()"))
_LINE = re.compile(
    rf"\n(?:(?P<label>{NAME}):|[ \t]++(?:(?P<jump>br|switch|invoke|indirectbr|callbr)\b"
    rf"|%(?P<result>{NAME}) = (?:(?P<test>[if]cmp|trunc(?=.* to i1\b))|(?P<select>select)"
    rf"|(?P<invoke>invoke|callbr)|(?P<logic>and|or|xor|freeze|phi|[sz]ext|[su]itofp){_FLAGS} {_BOOL} "
    rf"|(?:tail )?call [^@\n]*+@llvm\.(?P<intrinsic>{_INTRINSICS})\.)))(?P<rest>.*)"
)
_SELECT = re.compile(rf"{_FLAGS} {_BOOL} (?:%({NAME})|[^,]*), ({_BOOL} )?(.*)")
_VALUE = re.compile(rf"%({NAME})")
_INCOMING = re.compile(rf"\[ %({NAME}),")
_LABEL = re.compile(rf"label %({NAME})")
_CONSTANT_ARM = re.compile(r"(?:^|i1>? )(?:true|false|zeroinitializer|splat \(i1 true\))")
_DISCRIMINANT = re.compile(r"i64 [01], i64 [01]\b")
_END_OF_CASES = re.compile(r"\n\s*\].*")
_CALL = re.compile(
    rf"\n[ \t]++(?:%{NAME} = )?(?:\w+ )?(call|invoke) [^@\n]*+@({NAME})\(.*(?:\n\s+to label.*)?"
)
_DEBUG = re.compile(r"!dbg (!\d+)")
_PLAIN_NODE = re.compile(
    r"!DILocation\(line: (\d+)(?:, column: (\d+))?, scope: (!\d+)(?:, inlinedAt: (!\d+))?"
)
_MASKING = ("add", "sub", "ashr", "sext", "xor")
# How clang widens a `bool` to store it. One that is an argument or a call's result is no test.
_KEPT_BOOL = ("storedv", "frombool")
# An arm of 0 is the weakest sign, since some targets have a select for just that.
_MASKABLE = tuple(map(re.compile, (r", i\d+ 0\b", r", i\d+ -1\b", r", i\d+ -?\d+, i\d+ -?\d")))
_MOST_TESTS = 16
_IS_CHOICE = re.compile(_CHOICES)


class Locator:
    """Locations from a module's metadata, for IR that has no comments to tell them."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self._chains: dict[str, Location] = {}
        self._files: dict[str, str] = {}

    def __call__(self, line: str) -> Location:
        chain = self._chain(match[1]) if (match := _DEBUG.search(line)) else ()
        return chain if chain and chain[0].line else ()

    def all_in(self, text: str) -> Iterator[Location]:
        return filter(None, map(self, {match[0] for match in _DEBUG.finditer(text)}))

    def _chain(self, node: str) -> Location:
        if node not in self._chains:
            metadata, self._chains[node] = self._module.metadata, ()
            if plain := _PLAIN_NODE.match(metadata.text(node)):
                line, column, scope, caller = plain.groups()
                if scope not in self._files:
                    file = metadata.fields(scope).get("file", "")
                    self._files[scope] = metadata.fields(file).get("filename", "")
                place = SourceLocation(self._files[scope], int(line), int(column or 0))
                self._chains[node] = (place, *(self._chain(caller) if caller else ()))
        return self._chains[node]


@lru_cache(maxsize=1 << 14)
def _plain(name: str) -> str:
    return name_of(name)


class _User(NamedTuple):
    """An instruction that depends on the boolean `value`."""

    form: Form
    opcode: str
    offset: int
    label: str
    value: str
    rest: str
    result: str = ""
    targets: Sequence[str] = ()


def _is_discriminant(user: _User, narrowing: str) -> bool:
    return f" %{user.result} to i1" in narrowing and bool(_DISCRIMINANT.search(user.rest))


def read_ir(text: str, locate: Callable[[str], Location] = commented_location, row: int = 0) -> State:
    """`text` starts with the `define` line."""
    blocks: dict[str, DumpedBlock] = {}
    tests: dict[str, str] = {}
    logic: dict[str, list[str]] = {}
    joins: dict[str, tuple[int, str, str]] = {}
    users: list[_User] = []
    label, start, successors = "", 0, list[str]()

    for match in _LINE.finditer(text):
        new_label, jump, result, test, select, invoke, operation, intrinsic, rest = match.groups()
        offset = match.start() + 1
        if new_label:
            if label:
                blocks[label] = DumpedBlock(start, offset - 1, label, successors)
            elif _has_entry_code(text, offset):
                label = IRDefinition(text).entry_number
                blocks[label] = DumpedBlock(start, offset - 1, label, successors)
            label, start, successors = _plain(new_label), offset, []
            continue
        label = label or IRDefinition(text).entry_number
        if test:
            tests[result] = rest
            # rustc tells `Some` from a null `None` with a select of 0 or 1, which it narrows again at once.
            if test == "trunc" and users and _is_discriminant(users[-1], rest):
                logic[result] = [users.pop().value]
        elif jump or invoke:
            if jump == "switch" and "]" not in rest and (end := _END_OF_CASES.search(text, match.end())):
                rest += text[match.end() : end.end()]
            elif jump not in ("br", "switch", "indirectbr"):
                rest += text[match.end() : text.find("\n", match.end() + 1)]
            successors = [_plain(name) for name in _LABEL.findall(rest)]
            if jump == "switch" or (jump == "br" and rest.startswith(" i1 ")):
                value = _VALUE.search(rest, 0, rest.find(","))
                tested = value[1] if value else ""
                users.append(_User(Form.BRANCH, jump, offset, label, tested, rest, targets=successors))
        elif select and (parts := _SELECT.match(rest)):
            if parts[2] and _CONSTANT_ARM.search(parts[3]):
                logic[result], joins[result] = _VALUE.findall(rest), (offset, label, rest)
            else:
                users.append(_User(Form.SELECT, "select", offset, label, parts[1] or "", rest, result))
        elif intrinsic == "expect":
            logic[result] = _VALUE.findall(rest)[:1]
        elif intrinsic:
            form = Form.SELECT if _IS_CHOICE.fullmatch(intrinsic) else Form.ARITHMETIC
            users.append(_User(form, intrinsic, offset, label, result, rest))
        elif operation == "phi":
            # How clang writes the value of `a && b`.
            if len(incoming := _INCOMING.findall(rest)) == 1:
                logic[result] = incoming
        elif operation in ("and", "or", "xor", "freeze"):
            logic[result] = _VALUE.findall(rest)
            if len(logic[result]) > 1:
                joins[result] = offset, label, rest
        elif operation and (value := _VALUE.match(rest)):
            if value[1] in tests or value[1] in logic or not result.startswith(_KEPT_BOOL):
                users.append(_User(Form.ARITHMETIC, operation, offset, label, value[1], rest))
    label = label or IRDefinition(text).entry_number
    blocks[label] = DumpedBlock(start, len(text), label, successors)

    reached: set[str] = set()

    def leaves(value: str) -> list[str]:
        if value not in logic:
            return [value]
        found: dict[str, None] = {}
        pending, seen = [value], set()
        while pending and len(found) < _MOST_TESTS:
            if (value := pending.pop()) not in seen:
                seen.add(value)
                pending += logic.get(value, ())[::-1]
                found |= {} if logic.get(value) else {value: None}
        reached.update(seen)
        return list(found) or [""]

    sites: list[Site] = []

    def add(user: _User) -> None:
        form, opcode, offset, label, value, rest, result, to = user
        at, targets, result = locate(rest), tuple(sorted(to)), "" if result.isdecimal() else result
        for leaf in leaves(value):
            test_at = locate(tests[leaf]) if leaf in tests else ()
            name = "" if leaf.isdecimal() else leaf
            site = Site(form, opcode, offset, label, label, at, offset, test_at, name, targets, result)
            if opcode == "select":
                site.maskability = sum(1 << n for n, arms in enumerate(_MASKABLE) if arms.search(rest))
            sites.append(site)

    for user in users:
        add(user)
    # Tests that are joined into a value, and decide nothing here.
    for joined, (offset, label, rest) in reversed(joins.items()):
        if joined not in reached:
            add(_User(Form.ARITHMETIC, "and", offset, label, joined, rest))
    is_located = any(site.at or site.test_at for site in sites) or any(map(locate, text.split("\n")[1:]))
    return State(Level.IR, text, sites, blocks, locate, is_located, row)


def _has_entry_code(text: str, first_label: int) -> bool:
    return bool(text[:first_label].partition("\n")[2].strip())


def calls_in(state: State) -> Iterator[tuple[str, Location]]:
    for match in _CALL.finditer(state.text):
        if not match[2].startswith("llvm."):
            yield _plain(match[2]), state.locate(match[0])


def tested_at(state: State) -> set[Location]:
    return {state.locate(match["rest"]) for match in _LINE.finditer(state.text) if match["test"]} - {()}


def mask_behind(old: State, new: State, at: Location) -> Location:
    """Where a select takes the place of a mask's user, the place where the mask was made."""
    values = IRDefinition(old.text).values
    for user in (instruction for instruction in values.values() if old.locate(instruction.text) == at):
        for operand in filter(None, map(values.get, user.operation.uses)):
            made = old.locate(operand.text)
            if operand.opcode in _MASKING and made and made[1:] == at[1:] and made not in new.locations:
                return made if made[0][:2] != at[0][:2] else ()
    return ()


def comparison_of(state: State, site: Site) -> str:
    """Such as `icmp ne i16`."""
    found = site.name and re.search(rf"%{re.escape(site.name)} = ([if]cmp (?:\w+ )+)", state.text)
    return found[1].rstrip() if found else ""
