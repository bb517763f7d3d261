"""One machine function as text that llc can read. llc refuses much of the MIR that it writes itself."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from ...ir.model.operand import UNDEF, Operand
from ...ir.verifier.instruction import missing_implicit_operands
from ..workspace.analysis import FunctionAnalysis

_UNKNOWN_FLAG = "target-flags(<unknown target flag>) "
_TARGET_CONSTANT = re.compile(r"(value: +)\S.*(\n(?: +alignment:.*\n)? +isTargetSpecific: +)true")
_STAND_IN = 0x5EED0000
_TOC_POINTER = "$x2"
_HEADER_MENDS = (
    # Variables that share a stack slot are printed with nothing between them.
    (re.compile(r"(debug-info-(?:variable|location): +'!\d+)(?:!\d+)+'"), r"\1'"),
    (re.compile(r"(debug-info-(?:expression|location): +'!DI\w+\([^']*?\))!DI[^']*'"), r"\1'"),
    # A bare global is not taken for a constant. This expression is, and folds to the global.
    (re.compile(r"(value: +)'(ptr @[^']+)'"), r"\1'ptr getelementptr (i8, \2, i32 0)'"),
    # Strings in some versions and lists in others.
    (re.compile(r"^ +(?:save|restore)Point: +(?:''|\[\s*\]) *\r?\n", re.MULTILINE), ""),
)
# Later additions to instructions and their inline debug locations, which no late pass reads.
_RECENT = re.compile(r'("[^"\n]*")|, atom(?:Group|Rank): \d+|(?<= )(?:samesign|nusw|inbounds) ')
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
    """The mends that may change what llc makes of the function."""
    loss: str
    """What llc cannot read and had to go, though the assembly needs it."""


def mend(analysis: FunctionAnalysis, refusals: Refusals, for_older_llc: bool) -> Mended:
    lines, changes = list(analysis.section.lines), []
    # MIR does not record that a PowerPC function reserves its TOC pointer, so reading it looks undefined.
    has_toc = analysis.inputs.subtarget and analysis.inputs.subtarget.backend.name == "PowerPC"
    for row, (_, mi) in analysis.instrs.items():
        operands = []
        for op in mi.operands:
            if op.is_implicit and op.reg in refusals.registers:
                changes.append(f"`{op.reg}` dropped")
            else:
                operands.append(op.with_flag(UNDEF) if has_toc and _reads_toc(op) else op)
        for op in missing_implicit_operands(mi) if refusals.operands else ():
            if op.spell() in refusals.operands:
                operands.append(op)
                changes.append(f"`{op.spell()}` added to {mi.opcode}")
        if tuple(operands) != mi.operands and mi.text:
            lines[row] = lines[row].replace(mi.text, str(mi.with_operands(operands)), 1)

    start = analysis.section.body_rows.start or len(lines)
    stop = analysis.section.body_rows.stop or len(lines)
    header, body, rest = ("".join(part) for part in (lines[:start], lines[start:stop], lines[stop:]))
    if for_older_llc:
        body = _BUNDLE_MEMORY.sub(r"\1 {", _RECENT.sub(r"\1", body))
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


def _reads_toc(operand: Operand) -> bool:
    return operand.reg == _TOC_POINTER and not operand.is_def


def _mend_keys(text: str, unknown_keys: Collection[str], changes: list[str]) -> str:
    for pattern, replacement in _HEADER_MENDS:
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
