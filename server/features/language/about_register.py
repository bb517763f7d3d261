"""What a hover says of a register, as paragraphs of Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....ir.llvm.names import name_of
from ....ir.model.operand import NOREG
from ....ir.syntax.drafts import T, Token, draft_of
from ....ir.target.registers import RegisterInfo
from ...explain.wording.text import Span, markdown
from ...workspace.analysis import FunctionAnalysis
from ...workspace.snapshot import Snapshot
from .flow import Flow, backend_of
from .search import Place, find
from .symbols import Role, Space, Symbol

_LONGEST_LIST = 8


def about_register(snapshot: Snapshot, analysis: FunctionAnalysis, row: int, token: Token) -> Iterator[str]:
    reg, backend, start = token.text, backend_of(analysis), snapshot.start_of(analysis)
    draft, flow = draft_of(analysis.section.lines[row]), Flow(analysis, reg)
    if reg in ("$", NOREG) or (token.kind is T.PHYSICAL and backend and reg not in backend.registers.numbers):
        return
    operand = next(((s, d) for i in draft.instrs for t, s, d in i.registers() if t == token), None)
    if token.kind is T.VIRTUAL:
        yield from _virtual(snapshot, analysis, reg)
    elif backend:
        yield from _physical(reg, backend.registers)
        if reg in backend.registers.constant:
            return
        if operand and not operand[1] and not operand[0].has("undef"):
            if sources := flow.definitions(row, internal=operand[0].has("internal")):
                yield f"Its value here comes from {_lines([start + source.row for source in sources])}."
    else:
        # Without the target's aliases and masks, liveness would be a guess.
        yield f"**{_code(reg)}**: physical register"
        return
    if operand or draft.keyword == "liveins":
        where = "after this instruction" if operand else "into this block"
        if reader := flow.next_reader(row):
            yield f"Live {where}: line {start + reader.row + 1} reads it."
        elif token.kind is T.VIRTUAL:
            yield f"Dead {where}."
        else:
            # It may still be the caller's, as a restored callee-saved register is.
            yield f"No instruction reads the value that it has {'after this one' if operand else 'here'}."


def _code(text: str) -> str:
    return markdown((Span(text, code=True),))


def _some(items: Sequence[str]) -> str:
    rest = len(items) - _LONGEST_LIST
    return ", ".join(items[:_LONGEST_LIST]) + f" and {rest} more" * (rest > 0)


def _lines(lines: Sequence[int]) -> str:
    numbers = [str(line + 1) for line in dict.fromkeys(lines)]
    return f"line{'s' * (len(numbers) > 1)} {_some(numbers)}"


def _physical(reg: str, registers: RegisterInfo) -> Iterator[str]:
    kind = (
        "constant" if reg in registers.constant else "reserved" if reg in registers.reserved else "physical"
    )
    yield f"**{_code(reg)}**: {kind} register"
    subs, supers = registers.sub_regs(reg), registers.super_regs(reg)
    nested = {*subs, *supers}
    lists = {
        "Contains": subs,
        "Part of": sorted(supers, key=lambda wide: len(registers.units(wide))),
        "Overlaps": [alias for alias in registers.aliases(reg) if alias not in nested],
        "Classes": [
            c.name for c in registers.classes.values() if reg in c.members and "_with_" not in c.name
        ],
    }
    if rows := [f"- {title}: {_some(list(map(_code, names)))}" for title, names in lists.items() if names]:
        yield "\n".join(rows)


def _class_and_type(place: Place) -> tuple[str, str]:
    """The `gpr` and `s32` of `%0:gpr(s32)`."""
    line = place.section.lines[place.row]
    slots = (slot for instr in draft_of(line).instrs for slot in (*instr.defs, *instr.operands))
    after = next((s.tokens for s in slots if s.start <= place.mention.start < s.end), ())
    reg_class = next((token.text for token in after if token.kind is T.CLASS), "")
    groups = zip((t for t in after if t.text == "("), (t for t in after if t.text == ")"), strict=False)
    inside = (line[opening.end : closing.start] for opening, closing in groups)
    return reg_class, next((text for text in inside if not text.startswith("tied-def")), "")


def _virtual(snapshot: Snapshot, analysis: FunctionAnalysis, reg: str) -> Iterator[str]:
    section, name = analysis.section, name_of(reg[1:])
    places = find(snapshot.document, Symbol(Space.VIRTUAL, name), section)
    places = [place for place in places if place.row in section.body_rows]
    suffixes = [_class_and_type(place) for place in places]
    classes = [name for name, _ in suffixes if name] or [
        str(record.get("class", "_"))
        for record in section.header.records("registers")
        if record.get("id") == name
    ]
    facts = [f"in {_code(c)}" for c in classes[:1] if c != "_"]
    facts += [f"of type {_code(type_)}" for _, type_ in suffixes if type_][:1]
    yield " ".join([f"**{_code(reg)}**: virtual register", *facts])
    defs = [place.line for place in places if place.role is Role.DEFINITION]
    uses = [place.line for place in places if place.role is Role.USE]
    defined = f"Defined on {_lines(defs)}." if defs else "Never defined."
    yield f"{defined} {f'Used on {_lines(uses)}.' if uses else 'Never used.'}"
