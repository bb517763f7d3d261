"""Copies of a function in which `opt` shows what keeps a branch.

A *probe* marks one branch with metadata of our own, and may take hindrances out of its triangle or diamond.
If the mark is missing from opt's output, the branch is gone. The copy is the whole function, so that LLVM
knows all that it knew of each pointer and operand. The arms of two shapes never overlap, so one copy holds
a probe for each branch.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from .blocks import IRDefinition, IRInstruction
from .extract import extract
from .hammocks import (
    MOST_PHIS,
    Hammock,
    Hindrance,
    HindranceKind,
    body_of,
    hammock_at,
    hindrances,
    is_conditional,
)
from .module import Module
from .names import NAME, name_of
from .operations import split_instruction
from .speculate import addressed_blocks, bare_code
from .splices import Splice, local, renamed, spliced
from .types import result_type

_OPAQUE = "@mirls.opaque"
_MARK = re.compile(r"!mirls\.probe\.(\d+) ")
_ROW = "mirls.row"
_TEST = "mirls.test"
# What a copy leaves out. Debug information is most of a module's text, and no pass may depend on it. A
# `uselistorder` would be wrong after our edits.
_WITHOUT_BEARING = re.compile(
    r"^[ \t]*(?:#dbg_|uselistorder|(?:tail )?call void @llvm\.dbg\.).*\n"
    r'|,? !(?:dbg|DIAssignID|heapallocsite) (?:!\d+|!DI\w+\(.*\))|(?<=!llvm\.loop )(!\d+)|("[^"\n]*")',
    re.MULTILINE,
)
_LOOP = '!{!{}, !{!"llvm.loop.mustprogress"}}'
"""Replaces a loop's metadata, which refers to debug locations. SimplifyCFG only tests that it has some."""
_USE_ORDER = re.compile(r"^[ \t]*uselistorder.*\n", re.MULTILINE)
_COMDAT = re.compile(rf'\scomdat(?:\s*\(\s*\${NAME}\s*\))?(?![-\w])|("[^"]*")')
_GLOBAL = re.compile(rf"(define\b[^@]*|blockaddress\(\s*)@({NAME})")
# `Cost Model: Found an estimated cost of 1 for instruction:   %m = mul i32 %a, %b`
_COST = re.compile(r"^Cost Model: Found (?:an estimated cost|costs) of (\d+) for[^:]*: +(.*)", re.MULTILINE)
_MAY_BE_DROPPED = (HindranceKind.LOAD, HindranceKind.DIVISION)


class Probe(NamedTuple):
    number: int
    label: str
    """The block that ends in the branch or switch."""
    removed: Collection[Hindrance] = ()
    packs_cases: bool = False
    """Whether a switch's cases are renumbered from 0, without gaps."""


def probed(definition: IRDefinition, probes: Iterable[Probe], name: str) -> str:
    """A copy of the function with the probes applied. It is called `name`, so both fit in one module."""
    copy = _ProbedCopy(definition)
    for probe in probes:
        copy.add(probe)
    return _detached(copy.text(), definition.name, name)


def with_rows(definition: IRDefinition, label: str, name: str) -> str:
    """A copy that marks one branch as probe 0, and tags each instruction with its row in the file.

    A numbered test gets a name, so that it can be found in opt's output.
    """
    branch = definition.block_named[label].terminator
    assert branch
    splices = [
        _replacing(i, _attached(i, f"!{_ROW} !{{i32 {i.row}}}" + ", !mirls.probe.0 !{}" * (i is branch)))
        for i in definition.instructions()
    ]
    text = renamed(
        spliced(definition.text, splices), dict.fromkeys(_numbered_test(definition, branch), _TEST)
    )
    return _detached(text, definition.name, name)


def isolated(definition: IRDefinition, hammock: Hammock) -> tuple[IRDefinition, list[str]]:
    """A copy in which the shape can become selects only by speculation, and the names of its loads there.

    The branch gets an opaque test, so that no other branch implies it or makes selects on it. The arms lose
    the metadata and attributes that speculating them would drop.
    """
    test, start = "%mirls.own", definition.blocks[0].instructions[0].offset
    true, false = map(local, hammock.branch.operation.labels)
    splices = [
        Splice(start, start, f"  {test} = call i1 {_OPAQUE}()\n"),
        _replacing(hammock.branch, f"  br i1 {test}, label {true}, label {false}"),
        *(_replacing(i, f"  {bare_code(i)}") for i in hammock.work),
    ]
    loads = {i.result: f"mirls.load.{n}" for n, i in enumerate(hammock.work) if i.opcode == "load"}
    return IRDefinition(renamed(spliced(definition.text, splices), loads)), list(loads.values())


def _numbered_test(definition: IRDefinition, branch: IRInstruction) -> list[str]:
    """The branch's test, if it is a numbered value. Passes renumber those, so the copy has to name it."""
    return [use for use in branch.operation.uses if use.isdecimal() and use in definition.values]


def selects_made(before: IRDefinition, label: str, after: IRDefinition) -> int:
    """How many selects on the branch's test opt has added. `after` is opt's result for `with_rows`."""
    branch = before.block_named[label].terminator
    assert branch

    def count(definition: IRDefinition, test: Sequence[str]) -> int:
        selects = (i.operation.operands[:1] for i in definition.instructions_with("select"))
        return sum(o.is_local and o.name in test for operands in selects for o in operands)

    test = branch.operation.uses
    return count(after, [_TEST] if _numbered_test(before, branch) else test) - count(before, test)


def are_selects_ambiguous(before: IRDefinition, label: str, after: IRDefinition) -> bool:
    """Whether `selects_made` may be wrong: another branch has the same test, or opt replaced the test."""
    branch = before.block_named[label].terminator
    assert branch
    test = branch.operation.uses
    if selects_made(before, label, after) > 0:
        others = (b.terminator for b in before.blocks if b.name != label)
        return any(end and is_conditional(end) and end.operation.uses == test for end in others)
    names = [_TEST] if _numbered_test(before, branch) else test
    old, new = (len(list(definition.instructions_with("select"))) for definition in (before, after))
    return new > old and any(name not in after.local_names for name in names)


def loses_addresses(definition: IRDefinition, module_text: str) -> bool:
    """Whether a copy would lose a `blockaddress` of the function, and so be simplified differently."""
    kept = {*addressed_blocks(definition, definition.text), *_indirect_targets(definition)}
    return kept != addressed_blocks(definition, module_text)


def _indirect_targets(definition: IRDefinition) -> list[str]:
    jumps = definition.instructions_with("indirectbr")
    return list(dict.fromkeys(label for jump in jumps for label in jump.operation.labels))


def with_jump_table(copy: str) -> str:
    """The copy, with a global that takes the address of each `indirectbr` target.

    LLVM drops a target whose address is not taken, and the module's own table names only the original.
    """
    if "indirectbr" not in copy:
        return copy
    definition = IRDefinition(copy)
    function = local(definition.name)[1:]
    entries = [f"ptr blockaddress(@{function}, {local(label)})" for label in _indirect_targets(definition)]
    name = local(f"{definition.name}.targets")[1:]
    return f"@{name} = global [{len(entries)} x ptr] [{', '.join(entries)}]\n{copy}"


def original_row(module: Module, instruction: IRInstruction) -> int | None:
    """The row that `with_rows` tagged the instruction with. None if opt has made or moved it."""
    operands = module.metadata.operands(instruction.attachments.get(_ROW, ""))
    return int(operands[0]) if operands else None


def probed_labels(definition: IRDefinition) -> list[str]:
    """The blocks that still end in a probed branch."""
    return [b.name for b in definition.blocks if b.terminator and _MARK.search(b.terminator.text)]


def surviving_probes(output: str) -> set[int]:
    return set(map(int, _MARK.findall(output)))


def printed_costs(errors: str) -> dict[str, int]:
    """The cost of each value, by name, from the output of `print<cost-model>`."""
    named = ((re.match(rf"%({NAME}) =", text), cost) for cost, text in _COST.findall(errors))
    return {name_of(result[1]): int(cost) for result, cost in named if result}


def surroundings(module: Module, copies: Iterable[str]) -> str:
    """The target, types, declarations and metadata that the copies need."""
    text = _USE_ORDER.sub("", extract(module, (), "\n".join(copies)))
    return text if f"{_OPAQUE}(" in text else f"{text}\ndeclare void {_OPAQUE}()\n"


def standalone(module: Module, copy: str) -> str:
    """A module that holds one copy."""
    return surroundings(module, [copy]) + with_jump_table(copy)


def _detached(text: str, old: str, new: str) -> str:
    text = _WITHOUT_BEARING.sub(lambda found: _LOOP if found[1] else found[2] or "", f"{text}\n")
    text = _GLOBAL.sub(lambda found: f"{found[1]}@{new}" if name_of(found[2]) == old else found[0], text)
    end = IRDefinition(text).attribute_span[1]
    return _COMDAT.sub(lambda found: found[1] or "", text[:end]) + text[end:]


def _replacing(instruction: IRInstruction, text: str) -> Splice:
    return Splice(instruction.offset, instruction.offset + len(instruction.text), text)


def _attached(instruction: IRInstruction, attachment: str) -> str:
    code, attachments, _ = split_instruction(instruction.text)
    return f"  {code}{attachments.rstrip()}, {attachment}"


class _ProbedCopy:
    def __init__(self, definition: IRDefinition) -> None:
        self._definition = definition
        self._texts: dict[IRInstruction, str] = {}
        self._incoming: dict[IRInstruction, list[tuple[str, str]]] = {}
        """For each PHI that changes, its values and blocks. Several shapes may share a tail."""
        self._stand_ins: dict[str, str] = {}
        """The results of removed instructions, with their types.

        An opaque call at the entry now makes each.
        """

    def add(self, probe: Probe) -> None:
        branch = self._definition.block_named[probe.label].terminator
        assert branch
        mark = f"!mirls.probe.{probe.number} !{{}}"
        if probe.removed and (hammock := hammock_at(self._definition, probe.label)):
            self._remove(hammock, probe.removed, mark, f"mirls.join.{probe.number}")
        elif probe.packs_cases:
            operation = branch.operation
            kind, test = operation.operands[0].type, operation.operands[0].text
            cases = " ".join(f"{kind} {n}, label {local(to)}" for n, (_, to) in enumerate(operation.cases))
            self._texts[branch] = (
                f"  switch {kind} {test}, label {local(operation.labels[0])} [ {cases} ], {mark}"
            )
        else:
            self._texts[branch] = _attached(branch, mark)

    def _remove(self, hammock: Hammock, removed: Collection[Hindrance], mark: str, join: str) -> None:
        kinds = {found.kind for found in removed}
        left = [found for found in hindrances(hammock) if found.instruction and found not in removed]
        phis = hammock.choices
        if HindranceKind.PHIS in kinds or (HindranceKind.BOOLEAN in kinds and len(phis) == MOST_PHIS):
            phis = _most_telling(hammock, left)[: MOST_PHIS - (HindranceKind.BOOLEAN in kinds)]
        self._thin_arms(hammock, phis, removed, left)
        for phi in (phi for phi in hammock.choices if phi not in phis):
            self._stand_ins[name := f"{join}.{len(self._stand_ins)}"] = phi.operation.type
            self._reroute(phi, hammock.sides, [(local(name), side) for side in hammock.sides])
        # SimplifyCFG's limits on PHIs are lifted by giving the shape a new tail of its own, which has only
        # some of the PHIs.
        joins = HindranceKind.SHARED_TAIL in kinds or (
            not hammock.is_tail_shared and bool(kinds & {HindranceKind.PHIS, HindranceKind.BOOLEAN})
        )
        tail = hammock.tail.name
        true, false = (local(join if joins and to == tail else to) for to in hammock.branch.operation.labels)
        hints = ("unpredictable",) if HindranceKind.ODDS in kinds else ("unpredictable", "prof")
        kept = "".join(f", !{k} {node}" for k, node in hammock.branch.attachments.items() if k in hints)
        text = (
            f"  br i1 {hammock.branch.operation.operands[0].text}, label {true}, label {false}{kept}, {mark}"
        )
        if joins:
            text += self._join(hammock, join, phis, HindranceKind.BOOLEAN in kinds)
        self._texts[hammock.branch] = text

    def _thin_arms(
        self,
        hammock: Hammock,
        phis: Sequence[IRInstruction],
        removed: Collection[Hindrance],
        left: Sequence[Hindrance],
    ) -> None:
        """Deletes the removed instructions and those that only they used, since dead code keeps a branch."""
        gone = {found.instruction for found in removed}
        staying = {found.instruction for found in left if found.kind not in _MAY_BE_DROPPED}
        needed = {name for phi in phis for name in phi.operation.uses}
        for instruction in reversed(hammock.work):
            is_needed = instruction.result in needed
            if instruction not in gone and (is_needed or instruction in staying):
                needed.update(instruction.operation.uses)
                continue
            self._texts[instruction] = ""
            if is_needed:
                self._stand_ins[instruction.result] = result_type(instruction.operation)

    def _join(self, hammock: Hammock, join: str, phis: Sequence[IRInstruction], hides_boolean: bool) -> str:
        true, false = map(local, hammock.sides)
        lines = ["", f"{join}:"]
        # SimplifyCFG tests only the first PHI for being a boolean, so an `i8` in front hides one.
        lines += [f"  %{join}.first = phi i8 [ 0, {true} ], [ 1, {false} ]"] * hides_boolean
        for index, phi in enumerate(hammock.phis):
            value = next(v for v, to in self._entries(phi) if to in hammock.sides)
            if phi in phis:
                one, other = hammock.values(phi)
                value = f"%{join}.phi.{index}"
                lines.append(f"  {value} = phi {phi.operation.type} [ {one}, {true} ], [ {other}, {false} ]")
            self._reroute(phi, hammock.sides, [(value, join)])
        for arm in hammock.arms:
            self._texts[arm.instructions[-1]] = f"  br label %{join}"
        # The call keeps SimplifyCFG from folding the block into the tail again.
        return "\n".join([*lines, f"  call void {_OPAQUE}()", f"  br label {local(hammock.tail.name)}"])

    def _entries(self, phi: IRInstruction) -> list[tuple[str, str]]:
        return self._incoming.get(phi) or [(value.text, label) for value, label in phi.operation.incoming]

    def _reroute(self, phi: IRInstruction, sides: Collection[str], entries: list[tuple[str, str]]) -> None:
        self._incoming[phi] = [entry for entry in self._entries(phi) if entry[1] not in sides] + entries

    def text(self) -> str:
        for phi, entries in self._incoming.items():
            listed = ", ".join(f"[ {value}, {local(label)} ]" for value, label in entries)
            self._texts[phi] = f"  {local(phi.result)} = phi {phi.operation.type} {listed}"
        start = self._definition.blocks[0].instructions[0].offset
        made = "".join(
            f"  {local(name)} = call {kind} {_OPAQUE}()\n" for name, kind in self._stand_ins.items()
        )
        splices = [Splice(start, start, made), *(_replacing(i, text) for i, text in self._texts.items())]
        # Numbered values must be defined in order.
        names: Mapping[str, str] = {name: f"mirls.{name}" for name in self._stand_ins if name.isdecimal()}
        return renamed(spliced(self._definition.text, splices), names)


def _most_telling(hammock: Hammock, left: Sequence[Hindrance]) -> list[IRInstruction]:
    """The PHIs that need a select, first those fed by a hindrance that is left in for opt to judge."""
    fed = {found.instruction.result for found in left if found.instruction}
    for instruction in (i for arm in hammock.arms for i in body_of(arm)):
        fed |= {instruction.result} if fed.intersection(instruction.operation.uses) else set()
    return sorted(hammock.choices, key=lambda phi: fed.isdisjoint(phi.operation.uses))
