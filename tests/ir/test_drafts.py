"""The draft rules take any text, and read a finished line as the grammar's other rules do."""

import random
import re

import pytest

from mirls.ir.model.operand import NOREG, Kind
from mirls.ir.syntax.blocks import number_of
from mirls.ir.syntax.drafts import MARK, T, draft_of, operand_tokens, pattern_of
from mirls.ir.syntax.parser import PARSER, parse_line
from mirls.ir.syntax.statements import Instruction, Invalid, Label, LiveIns, Successors
from tests.support.body_lines import damaged, written

SCRAPS = [
    *"%$@&!{}()[]<>\"'`:;#,=.-+*/\\é😀\t\0\1\f\ufeff\udc80 ",
    *"bb.1 %bb. :: /* !{ liveins dead".split(),
]


def by_draft(line):
    draft = draft_of(f" {line}")
    found = [int(number_of(draft.label))] if draft.label else []
    if draft.keyword:
        first = [slot.tokens[0] for slot in draft.entries if slot.tokens]
        found.append([int(number_of(token)) if token.kind is T.BLOCK else token.text for token in first])
    for instr in draft.instrs:
        slots = [
            s for s in (*instr.defs, *instr.operands) if s.tokens and s.tokens[0].kind is not T.ATTACHMENT
        ]
        registers = [(t.text, is_def) for t, _, is_def in instr.registers() if t.text not in ("$", NOREG)]
        found.append(instr.name if instr.name == "CFI_INSTRUCTION" else (instr.name, len(slots), registers))
    return found


def by_statements(line):
    for found in parse_line(line).statements:
        match found:
            case Label():
                yield found.id
            case Successors():
                yield [block for block, _ in found.edges]
            case LiveIns():
                yield [reg for reg, _ in found.registers]
            case Instruction(opcode="CFI_INSTRUCTION"):
                yield found.opcode
            case Instruction():
                registers = [op for op in found.operands if op.kind is Kind.REGISTER and op.reg != NOREG]
                yield found.opcode, len(found.operands), [(op.reg, op.is_def) for op in registers]


def test_finished_lines_read_the_same_either_way():
    lines = [line for line in written() if not any(type(s) is Invalid for s in parse_line(line).statements)]
    assert len(lines) > 500
    assert [line for line in lines if by_draft(line) != list(by_statements(line))] == []


@pytest.mark.parametrize("seed", range(2))
def test_any_text_is_a_draft(seed):
    rng = random.Random(seed)
    noise = ("".join(rng.choices(SCRAPS, k=rng.randint(1, 8))) for _ in range(4000))
    cut = (line[: rng.randint(0, len(line))] for line in rng.sample(written(), 500))
    for line in (*noise, *cut, *(damaged(rng) for _ in range(2000))):
        assert not PARSER.parse(MARK + pattern_of(line).encode()).root_node.has_error, line
        code = re.sub(r"^\s*(\+?\d+B|\+)?", "", line)
        for text, tokens in (code, draft_of(f" {line}").tokens), (line, operand_tokens(line)):
            assert "".join("".join(token.text for token in tokens).split()) == "".join(text.split()), line


@pytest.mark.parametrize(
    ("line", "kinds"),
    [
        ("  $r0 = ", "PHYSICAL EQUALS"),
        ("  %0.lo:gpr(s32), dead", "VIRTUAL SUBREGISTER CLASS WORD SEPARATOR REGISTER_FLAG"),
        ("  nsw", "FLAG"),
        ("  newflag ADD %bb.", "FLAG OPCODE"),
        ("  A shufflemask(undef, 1), 2", "OPCODE WORD WORD NUMBER SEPARATOR NUMBER"),
        ("  A !{}, debug-location {", "OPCODE SEPARATOR ATTACHMENT BUNDLE_START"),
        ("  A target-flags(x :: (load", "OPCODE WORD WORD MEMORY WORD"),
        ('  A &"a, b ; c', "OPCODE OPEN_STRING"),
        ("  bb.1.é (align", "LABEL WORD"),
        ("+16B\t  A <regmask $r4>, $0:[imm]", "OPCODE DUMPED_MASK SEPARATOR"),
        ("-16B\t  A $r0", "COMMENT"),
    ],
)
def test_the_roles_of_an_unfinished_line(line, kinds):
    assert [token.kind.name for token in draft_of(line).tokens if token.kind is not T.OTHER] == kinds.split()
