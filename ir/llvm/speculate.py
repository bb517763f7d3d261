"""Rewrites a triangle or diamond to selects, as SimplifyCFG's foldTwoEntryPHINode does.

The arms' instructions move in front of the branch, which then goes straight to the tail. The tail keeps
its label, so nothing outside the shape changes. The caller has to know that the arms are safe to run.

Flags such as `nsw`, and metadata such as `!range`, stay. Where they do not hold they give poison, and a
select ignores the side that it does not choose. What makes a broken promise undefined behaviour goes, as in
Instruction::dropUBImplyingAttrsAndMetadata.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count

from .blocks import BasicBlock, IRDefinition, IRInstruction
from .hammocks import Hammock, body_of
from .names import NAME, name_of, split_comment
from .operations import split_instruction
from .splices import Splice, local, renamed, spliced
from .types import result_type

_ONLY_POISON = ("range", "nonnull", "align", "fpmath", "annotation")
_UNDEFINING = re.compile(r'("[^"]*")|(?<![%@\w.$-])(?:noundef|dereferenceable(?:_or_null)?\(\d+\)) ')
_LABEL = re.compile(rf"[ \t]*{NAME}:")
_PREDECESSORS = re.compile(r"; preds = .*?(?=\r?$)", re.MULTILINE)


def can_rewrite(definition: IRDefinition, hammock: Hammock, module_text: str) -> bool:
    """Whether the rewrite can be done on this text. Whether the arms are safe to run is not judged here."""
    last = definition.rows[-1]
    moved = [hammock.branch, *hammock.phis, *(i for arm in hammock.arms for i in arm.instructions)]
    if not all(i.operation.is_valid and not _LABEL.match(i.text) and i.row < last for i in moved):
        return False
    if addressed_blocks(definition, module_text).intersection(arm.name for arm in hammock.arms):
        return False
    is_complete = all(set(hammock.sides) <= set(phi.operation.labels) for phi in hammock.phis)
    return is_complete and "uselistorder" not in definition.text and not _has_unwritten_numbers(definition)


def addressed_blocks(definition: IRDefinition, text: str) -> set[str]:
    """The function's blocks that a `blockaddress` of this text names."""
    taken = re.findall(rf"blockaddress\(\s*@({NAME})\s*,\s*%({NAME})", text)
    return {name_of(block) for owner, block in taken if name_of(owner) == definition.name}


def _has_unwritten_numbers(definition: IRDefinition) -> bool:
    """Whether a value or block is numbered implicitly, so that moving code would change its number."""
    if not all(block.name for block in definition.blocks):
        return True
    unnamed = (i for i in definition.instructions() if not i.result)
    is_numbered = any(name.isdecimal() for name in definition.local_names)
    return is_numbered and any(result_type(i.operation) != "void" for i in unnamed)


def bare_code(instruction: IRInstruction) -> str:
    """The instruction without metadata, and without call attributes that may hold only on its own path."""
    code = split_instruction(instruction.text)[0]
    return _UNDEFINING.sub(lambda found: found[1] or "", code) if instruction.opcode == "call" else code


def speculated(definition: IRDefinition, hammock: Hammock) -> str:
    """The function's new text."""
    return _Rewrite(definition, hammock).text()


class _Rewrite:
    def __init__(self, definition: IRDefinition, hammock: Hammock) -> None:
        self._definition, self._hammock = definition, hammock
        self._arms = sorted(hammock.arms, key=lambda arm: arm.span)
        self._taken = set(definition.local_names)
        branch = hammock.branch.text
        self._indent = branch[: len(branch) - len(branch.lstrip())]
        self._location = _attachments(hammock.branch, "dbg")

    def text(self) -> str:
        hammock, splices = self._hammock, list[Splice]()
        lines = [line for arm in self._arms for line in self._hoisted(arm)]
        for phi in hammock.phis:
            if not hammock.is_tail_shared:
                splices.append(_replacing_code(phi, self._select(phi.result, phi)))
                continue
            value = hammock.values(phi)[0]
            if phi in hammock.choices:
                value = local(name := self._fresh(f"{'v' * phi.result.isdecimal()}{phi.result}.sel"))
                lines.append(self._select(name, phi))
            splices.append(_replacing_code(phi, self._with_one_entry(phi, value)))
        jumps = (hammock.branch, *(arm.instructions[-1] for arm in self._arms))
        loop = next(filter(None, (_attachments(jump, "llvm.loop") for jump in jumps)), "")
        lines.append(f"{self._indent}br label {local(hammock.tail.name)}{self._location}{loop}")
        splices += [_replacing_code(hammock.branch, "\n".join(lines)), *map(self._removal, self._arms)]
        return renamed(spliced(self._definition.text, [*splices, *self._predecessors()]), self._new_names())

    def _hoisted(self, arm: BasicBlock) -> Iterator[str]:
        """An arm's lines as they will stand in the head.

        Comments move too. Debug records are dropped, since they would describe the other path as well.
        """
        text, start = self._definition.text, arm.span[0]
        work = body_of(arm)
        for instruction in arm.instructions:
            between = text[start : instruction.offset].split("\n")
            yield from (line for line in between if line.lstrip().startswith(";"))
            start = instruction.offset + len(instruction.text)
            if instruction in work:
                code, comment = bare_code(instruction), split_instruction(instruction.text)[2]
                # Take the branch's location, so that a debugger does not seem to enter an arm that is not
                # taken.
                location = (self._location or _attachments(instruction, "dbg")) * (
                    "dbg" in instruction.attachments
                )
                attachments = location + _attachments(instruction, *_ONLY_POISON)
                yield f"{self._indent}{code}{attachments}" + f" ;{comment}" * bool(comment)

    def _select(self, name: str, phi: IRInstruction) -> str:
        branch, kind = self._hammock.branch, phi.operation.type
        true, false = self._hammock.values(phi)
        words = " ".join(["select", *phi.operation.flags, "i1", branch.operation.operands[0].text])
        attachments = (_attachments(phi, "dbg") or self._location) + _attachments(
            branch, "prof", "unpredictable"
        )
        return f"{self._indent}{local(name)} = {words}, {kind} {true}, {kind} {false}{attachments}"

    def _with_one_entry(self, phi: IRInstruction, value: str) -> str:
        hammock, operation = self._hammock, phi.operation
        entries = [(v.text, label) for v, label in operation.incoming if label not in hammock.sides]
        first = min(map(operation.labels.index, hammock.sides))
        entries.insert(first, (value, hammock.head.name))
        listed = ", ".join(f"[ {text}, {local(label)} ]" for text, label in entries)
        words = " ".join(["phi", *operation.flags, operation.type])
        return (
            f"{self._indent}{local(phi.result)} = {words} {listed}{split_instruction(phi.text)[1].rstrip()}"
        )

    def _removal(self, arm: BasicBlock) -> Splice:
        """The splice that deletes an arm, with the blank lines in front of it."""
        text, last = self._definition.text, arm.instructions[-1]
        start = text.index("\n", len(text[: arm.span[0]].rstrip()))
        end = last.offset + len(last.text)
        return Splice(start, end, "")

    def _predecessors(self) -> Iterator[Splice]:
        hammock, text = self._hammock, self._definition.text
        start = hammock.tail.span[0]
        if comment := _PREDECESSORS.search(text, start, text.index("\n", start)):
            labels = self._definition.predecessors[hammock.tail.name]
            names = [*(label for label in labels if label not in hammock.sides), hammock.head.name]
            yield Splice(*comment.span(), f"; preds = {', '.join(map(local, names))}")

    def _fresh(self, name: str) -> str:
        found = next(n for n in (f"{name}{i or ''}" for i in count()) if n not in self._taken)
        self._taken.add(found)
        return found

    def _new_names(self) -> dict[str, str]:
        """Names for numbered values that move past another block, since numbers must be defined in order."""
        blocks = self._definition.blocks
        start = blocks.index(self._hammock.head) + 1
        if blocks[start : start + len(self._arms)] == self._arms:
            return {}
        return {i.result: self._fresh(f"v{i.result}") for i in self._hammock.work if i.result.isdecimal()}


def _attachments(instruction: IRInstruction, *kinds: str) -> str:
    return "".join(f", !{kind} {node}" for kind, node in instruction.attachments.items() if kind in kinds)


def _replacing_code(instruction: IRInstruction, code: str) -> Splice:
    """The splice that replaces an instruction's code, and keeps the comment on its last line."""
    earlier, line_end, last = instruction.text.rpartition("\n")
    length = len(earlier + line_end + split_comment(last)[0].rstrip())
    return Splice(instruction.offset, instruction.offset + length, code)
