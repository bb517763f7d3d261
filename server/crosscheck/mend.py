"""One machine function as text that llc can read. llc refuses much of the MIR that it writes itself."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from ...ir.model.operand import UNDEF
from ...ir.verifier.instruction import missing_implicit_operands
from ...passes.analyses.target import target_hooks
from ..workspace.analysis import FunctionAnalysis

_UNKNOWN_FLAG = "target-flags(<unknown target flag>) "
_TARGET_CONSTANT = re.compile(r"(value: +)\S.*(\n(?: +alignment:.*\n)? +isTargetSpecific: +)true")
_STAND_IN = 0x5EED0000
_UNNAMED_SYMBOL = "<mcsymbol >"
# Variables that share a stack slot are printed with nothing between them.
_SHARED_SLOTS = (
    re.compile(r"(debug-info-(?:variable|location): +'!\d+)(?:!\d+)+'"),
    re.compile(r"(debug-info-(?:expression|location): +'!DI\w+\([^']*?\))!DI[^']*'"),
)
# Other spellings of the same thing.
_RESPELLINGS = (
    # A bare global is not taken for a constant. This expression is, and folds to the global.
    (re.compile(r"(value: +)'(ptr @[^']+)'"), r"\1'ptr getelementptr (i8, \2, i32 0)'"),
    # Strings in some versions and lists in others.
    (re.compile(r"^ +(?:save|restore)Point: +(?:''|\[\s*\]) *\r?\n", re.MULTILINE), ""),
)
# Later additions to instructions and their inline debug locations, which no late pass reads.
_RECENT = re.compile(r'("[^"\n]*")|, (atom(?:Group|Rank)): \d+|(?<= )(samesign|nusw|inbounds) ')
_BUNDLE_MEMORY = re.compile(r"(\bBUNDLE\b.*?) :: .*\{")
_EMPTY = ("", "false", "0", "''", "[]", "{}", "none")
# An llc without these keys works them out from the body.
_INFERRED = ("noPhis", "isSSA", "noVRegs")


@dataclass
class Refusals:
    """What an llc has objected to. Versions differ here, so these mends wait until they are asked for."""

    keys: set[str]
    registers: set[str] = field(default_factory=set)
    operands: set[str] = field(default_factory=set)

    def learn(self, errors: str) -> bool:
        """Says whether the messages hold anything new."""
        before = len(self.keys) + len(self.registers) + len(self.operands)
        self.keys.update(re.findall(r"unknown key '([\w-]+)'", errors))
        self.registers.update(f"${name}" for name in re.findall(r"unknown register name '(\w+)'", errors))
        self.operands.update(re.findall(r"missing implicit register operand '([^']+)'", errors))
        return len(self.keys) + len(self.registers) + len(self.operands) > before


class Mended(NamedTuple):
    text: str
    changes: list[str]
    """All that is more than another spelling."""
    loss: str
    """What llc cannot read and had to go, though the assembly needs it."""


def mend(analysis: FunctionAnalysis, refusals: Refusals, for_older_llc: bool) -> Mended:
    changes: list[str] = []
    lines, section = _mend_operands(analysis, refusals, changes), analysis.section
    start, stop = section.body_rows.start or len(lines), section.body_rows.stop or len(lines)
    header, body, rest = ("".join(part) for part in (lines[:start], lines[start:stop], lines[stop:]))
    if for_older_llc:
        changes += (f"`{key or flag}` removed" for _, key, flag in _RECENT.findall(body) if key or flag)
        body, count = _BUNDLE_MEMORY.subn(r"\1 {", _RECENT.sub(r"\1", body))
        changes += ["the memory operands of bundles removed"] * bool(count)
    # What llc would otherwise lose on reading: that labels are distinct, and that the function has left SSA.
    serial = itertools.count()
    body = re.sub(_UNNAMED_SYMBOL, lambda _: f"<mcsymbol .Lunnamed{next(serial)}>", body)
    if "isSSA" not in section.header.spans and not analysis.function.is_ssa:
        header = re.sub(r"(?m)^(?=['\"]?body['\"]?[ \t]*:)", "isSSA: false\n", header, count=1)
    loss = ""
    if _UNKNOWN_FLAG in body:
        body, loss = body.replace(_UNKNOWN_FLAG, ""), "target flags that have no name"
    # Numbers stand in for them, each its own, or llc would merge the entries.
    header, count = _TARGET_CONSTANT.subn(lambda m: f"{m[1]}'i32 {_STAND_IN + m.start()}'{m[2]}false", header)
    loss = "target-specific constants" if count else loss
    changes += [f"its {loss} left out"] * bool(loss)
    header, rest = (_mend_keys(keys, refusals.keys, changes) for keys in (header, rest))
    text = re.sub(
        r"^(?:---|\.\.\.)(?:[ \t\r].*)?$", "", (header + body + rest).lstrip("\ufeff"), flags=re.MULTILINE
    )
    return Mended(f"---\n{text.rstrip()}\n...\n", list(dict.fromkeys(changes)), loss)


def _mend_operands(analysis: FunctionAnalysis, refusals: Refusals, changes: list[str]) -> list[str]:
    lines, hooks = list(analysis.section.lines), analysis.analyses.get(target_hooks)
    reserved = hooks.unrecorded_reserved if hooks else ()
    for row, (_, mi) in analysis.instrs.items():
        operands = []
        for op in mi.operands:
            if op.is_implicit and op.reg in refusals.registers:
                changes.append(f"`{op.reg}` dropped")
            elif op.reg in reserved and op.reads_reg:
                changes.append(f"`{op.reg}` marked `undef`")
                operands.append(op.with_flag(UNDEF))
            else:
                operands.append(op)
        for op in missing_implicit_operands(mi) if refusals.operands else ():
            if op.spell() in refusals.operands:
                operands.append(op)
                changes.append(f"`{op.spell()}` added to {mi.opcode}")
        if tuple(operands) != mi.operands and mi.text:
            lines[row] = lines[row].replace(mi.text, str(mi.with_operands(operands)), 1)
    return lines


def _mend_keys(text: str, unknown_keys: Collection[str], changes: list[str]) -> str:
    for pattern in _SHARED_SLOTS:
        text, count = pattern.subn(r"\1'", text)
        changes += ["only the first debug variable of each stack slot"] * bool(count)
    for pattern, replacement in _RESPELLINGS:
        text = pattern.sub(replacement, text)
    for key in sorted(unknown_keys):
        name = re.escape(key)
        in_braces = rf",\s*{name}:\s*(?P<value>'[^']*'|\[[^\]]*\]|[^,}}\s]*)"
        on_its_own = rf"(?m)^( *){name}:(?P<value>.*\n(?:\1[ -].*\n)*)"
        for form in (in_braces, on_its_own):
            values = ("".join(match["value"].split()) for match in re.finditer(form, text))
            if key not in _INFERRED and any(value not in _EMPTY for value in values):
                changes.append(f"`{key}` dropped")
            text = re.sub(form, "", text)
    return text
