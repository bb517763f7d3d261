"""The ways to make a draft smaller, the boldest first. Whether one is kept is for the reducer to say."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ...ir.model.function import Block, MachineFunction
from ...ir.model.instr import MachineInstr
from ...ir.model.operand import DEAD, KILL, RENAMABLE, Kind
from ...ir.verifier.instruction import missing_implicit_operands
from ...passes.analyses import Analyses
from ...passes.analyses.registers import users
from ...passes.analyses.target import target_hooks
from ...passes.edit.live_regs import LiveRegs
from ...passes.hooks.target import TargetHooks
from . import surgery
from .draft import ReducedFunction

_KEPT_KEYS = ("name", "tracksRegLiveness", "isSSA")
_KEPT_FIELDS = ("id", "size", "value", "class", "reg")
_TO_IR = re.compile(
    r' (?:from|into|on) (?:%ir\.(?:"[^"]*"|[-\w.$]+)|`[^`]*`|@(?:"[^"]*"|[-\w.$]+))(?: [-+] \d+)?'
    r"|, ![\w.]+ (?:!\d+|<0x\w+>)|, basealign \d+|(?<=%stack\.\d)\.[-\w.$]+|(?<=%stack\.\d\d)\.[-\w.$]+"
)
_RADII = ((0, 2), (0, 3), (1, 3), (1, 4), (2, 5), (3, 7), (6, 12))


class Move(NamedTuple):
    parts: Callable[[ReducedFunction], Sequence[Any]]
    without: Callable[[ReducedFunction, Sequence[Any]], ReducedFunction | None]
    """The draft without some of those parts."""
    at_once: bool = True
    """Whether to try many parts in one go."""


def _once(change: Callable[[ReducedFunction], ReducedFunction]) -> Move:
    return Move(lambda _: [None], lambda draft, _: change(draft))


def _cutting(
    cut: Callable[[MachineFunction, TargetHooks, Sequence[Any]], object],
) -> Callable[..., ReducedFunction | None]:
    """`cut` changes a clone, and gives False where it does not apply."""

    def without(draft: ReducedFunction, parts: Sequence[Any]) -> ReducedFunction | None:
        function = draft.function.clone()
        if not (hooks := Analyses(function).get(target_hooks)) or cut(function, hooks, parts) is False:
            return None
        surgery.mend(function, draft.function)
        return replace(draft, function=function)

    return without


def _respelt(
    draft: ReducedFunction, change: Callable[[MachineInstr], MachineInstr | None], rows: Sequence[int] = ()
) -> ReducedFunction:
    """With each instruction changed or dropped; or only those on these rows."""
    function, chosen = draft.function.clone(), set(rows)
    for block in function:
        instrs = (change(mi) if not chosen or mi.line in chosen else mi for mi in block.instrs)
        block.instrs = list(filter(None, instrs))
    surgery.mend(function, draft.function)
    return replace(draft, function=function)


def _head(draft: ReducedFunction) -> Block | None:
    return next((b for b in draft.function for mi in b.instrs if mi.line == draft.marks[0]), None)


def _surroundings(draft: ReducedFunction) -> list[tuple[int, int]]:
    """Blocks above the branch to start from, each with how far to go from there."""
    head = _head(draft)
    above = surgery.distances(head, backwards=True) if head and len(draft.function.blocks) > 4 else {}
    return [(block.id, depth) for up, depth in _RADII for block in [b for b in above if above[b] == up][:3]]


def _focus(function: MachineFunction, hooks: TargetHooks, parts: Sequence[tuple[int, int]]) -> bool:
    ((start, depth),) = parts
    near, count = surgery.distances(function.blocks[start]), len(function.blocks)
    surgery.end_at(function, [block for block in near if near[block] == depth], keep_code=False)
    surgery.enter_at(function, function.blocks[start], hooks)
    return sum(distance <= depth for distance in near.values()) + 1 < count


def _far_from_an_end(draft: ReducedFunction) -> list[int]:
    """A jump to a block that returns stays, so that arms keep their tail."""
    return [b.id for b in draft.function if len(b.succs) > 1 or any(succ.succs for succ in b.succs)][::-1]


def _end(function: MachineFunction, _: TargetHooks, ids: Sequence[int]) -> None:
    surgery.end_at(function, map(function.blocks.__getitem__, ids), keep_code=True)


def _edges(draft: ReducedFunction) -> list[tuple[int, int]]:
    return [(block.id, succ.id) for block in draft.function if len(block.succs) > 1 for succ in block.succs]


def _keep_edge(function: MachineFunction, hooks: TargetHooks, edges: Sequence[tuple[int, int]]) -> None:
    ((block, succ),) = edges
    surgery.keep_edge(function.blocks[block], function.blocks[succ], hooks)


def _drop_case(function: MachineFunction, _: TargetHooks, edges: Sequence[tuple[int, int]]) -> bool:
    ((block, succ),) = edges
    function.blocks[block].remove_successor(function.blocks[succ])
    return len(function.blocks[block].succs) > 1


def _dissolve(function: MachineFunction, hooks: TargetHooks, ids: Sequence[int]) -> bool:
    return surgery.dissolve(function, function.blocks[ids[0]], hooks)


def _removable(draft: ReducedFunction) -> list[int | None]:
    used = users(Analyses(draft.function))
    return [
        mi.line
        for block in draft.function
        for mi in block.instrs
        if not (mi.is_terminator or mi.line in draft.marks)
        and not (block is draft.function.first and surgery.is_argument(mi) and mi.operands[0].reg in used)
    ][::-1]


def _rows(draft: ReducedFunction, wanted: Callable[[MachineInstr], object]) -> list[int | None]:
    return [mi.line for block in draft.function for mi in block.instrs if wanted(mi)]


def _tidying(change: Callable[[MachineInstr], MachineInstr]) -> Move:
    return Move(
        partial(_rows, wanted=lambda mi: change(mi) is not mi), lambda d, rows: _respelt(d, change, rows)
    )


def _without_debug_info(mi: MachineInstr) -> MachineInstr | None:
    attachments = tuple(a for a in mi.attachments if not a.startswith("debug-"))
    members = tuple(filter(None, map(_without_debug_info, mi.bundled)))
    return None if mi.is_debug else replace(mi, attachments=attachments, bundled=members, text=None)


def _without_ir(mi: MachineInstr) -> MachineInstr:
    operands = (
        op._replace(text=_TO_IR.sub("", op.text)) if op.kind is Kind.FRAME_INDEX else op
        for op in mi.operands
        if op.kind is not Kind.METADATA
    )
    memory, members = tuple(_TO_IR.sub("", text) for text in mi.memory), tuple(map(_without_ir, mi.bundled))
    attachments = tuple(a for a in mi.attachments if "!" not in a)
    return replace(
        mi, operands=tuple(operands), memory=memory, attachments=attachments, bundled=members, text=None
    )


def _detached(draft: ReducedFunction) -> ReducedFunction:
    draft = _respelt(draft, _without_ir)
    for block in draft.function:
        kept = (a for a in block.attributes if not a.startswith("%ir-block."))
        block.name = ""
        block.attributes = tuple(
            re.sub("^ir-block-address-taken.*", "machine-block-address-taken", a) for a in kept
        )
    keys = {key: _without_defaults(value) for key, value in draft.keys.items()}
    return replace(
        draft, ir="", keys={k: v for k, v in keys.items() if k in _KEPT_KEYS or not _is_default(v)}
    )


def _is_default(value: Any) -> bool:
    return not value or value in ("false", "0", "default")


def _without_defaults(value: Any) -> Any:
    """And without what names a block or a part of the IR. llc cannot read a constant of the target's own."""
    if isinstance(value, list):
        return list(map(_without_defaults, value))
    if not isinstance(value, dict):
        return value
    if "isTargetSpecific" in value:
        return {"id": value.get("id"), "value": f"i32 {value.get('id')}"}
    return {
        key: _without_defaults(inner)
        for key, inner in value.items()
        if key in _KEPT_FIELDS
        or (key, inner) == ("callee-saved-restored", "false")
        or not (
            _is_default(inner) or re.match("name$|debug-info-|(save|restore)Point|callee-saved-restored", key)
        )
    }


def _without_flags(mi: MachineInstr, flags: int) -> MachineInstr:
    return mi.with_operands(op.with_flag(flags, False) for op in mi.operands)


def _without_extras(mi: MachineInstr) -> MachineInstr:
    needed = (*mi.desc.implicit_uses, *mi.desc.implicit_defs)
    return mi.with_operands(op for op in mi.operands if mi.bundled or not op.is_implicit or op.reg in needed)


def _completed(mi: MachineInstr) -> MachineInstr:
    """llc leaves out some implicit operands that it asks for when it reads."""
    return mi.with_operands((*mi.operands, *missing_implicit_operands(mi)))


def _entries(draft: ReducedFunction) -> list[tuple[str, Any]]:
    return [
        (key, part)
        for key, value in draft.keys.items()
        if key not in _KEPT_KEYS
        for part in (value if isinstance(value, list | dict) else [value])
    ]


def _without_entries(draft: ReducedFunction, entries: Sequence[tuple[str, Any]]) -> ReducedFunction:
    def rest(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: inner for name, inner in value.items() if (key, name) not in entries}
        if isinstance(value, list):
            return [entry for entry in value if (key, entry) not in entries]
        return None if (key, value) in entries else value

    return replace(draft, keys={key: left for key, value in draft.keys.items() if (left := rest(key, value))})


def _words(field: str) -> Move:
    def without(draft: ReducedFunction, words: Sequence[str]) -> ReducedFunction:
        kept: dict[str, Any] = {field: tuple(word for word in getattr(draft, field) if word not in words)}
        return replace(draft, **kept)

    # The last pass is the one that the test is about.
    return Move(lambda draft: getattr(draft, field)[: -1 if field == "passes" else None], without)


def _unused_results(draft: ReducedFunction) -> list[tuple[int, str]]:
    """The registers that are written and never read, each with its block."""
    function = draft.function
    hooks, used = Analyses(function).get(target_hooks), users(Analyses(function))
    if not hooks:
        return []
    found = []
    for block in function:
        live = LiveRegs.out_of(block, hooks)
        for mi in reversed(block.instrs):
            for op in (op for op in mi.operands if op.is_def and not (op.is_implicit or op.flags & DEAD)):
                if op.reg not in used if op.is_virtual else op.is_physical and live.is_free(op.reg):
                    found += [(block.id, op.reg)] * (not mi.is_terminator)
            live.step_backward([mi])
    return found


def _use_result(function: MachineFunction, _: TargetHooks, results: Sequence[tuple[int, str]]) -> bool:
    ((block, reg),) = results
    return surgery.return_with(function, function.blocks[block], reg)


FIRST_MOVES = (
    _once(lambda draft: _respelt(draft, _without_debug_info)),
    _once(_detached),
    Move(_surroundings, _cutting(_focus), at_once=False),
)
MOVES = (
    Move(
        _far_from_an_end,
        _cutting(_end),
        at_once=False,
    ),
    Move(_removable, lambda draft, rows: _respelt(draft, lambda _: None, rows)),
    Move(_edges, _cutting(_keep_edge), at_once=False),
    Move(_edges, _cutting(_drop_case), at_once=False),
    Move(lambda draft: list(draft.function.blocks), _cutting(_dissolve), at_once=False),
    _once(_detached),
    _tidying(_completed),
    _tidying(_without_extras),
    _tidying(lambda mi: mi.with_memory(())),
    _tidying(lambda mi: replace(mi, flags=(), text=None) if mi.flags else mi),
    *(_tidying(partial(_without_flags, flags=flags)) for flags in (RENAMABLE | KILL, RENAMABLE, DEAD)),
    Move(_entries, _without_entries),
    *map(_words, ("attributes", "features", "options", "passes")),
)
# Code whose result nothing reads is dead, and a test of it would break with the next cleanup in LLVM.
LAST_MOVE = Move(_unused_results, _cutting(_use_result), at_once=False)
