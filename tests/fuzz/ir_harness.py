"""Damages LLVM IR as some bytes dictate, and holds its features to what must be true of any text."""

import re
from contextlib import suppress
from functools import cache

from mirls.ir.llvm.extract import extract
from mirls.ir.llvm.operations import operation_of, parse_operation, split_instruction
from mirls.ir.llvm.printed import origins_of
from mirls.ir.llvm.verifier import verify
from mirls.ir.llvm.verifier.complaints import tagged
from mirls.ir.text.document import Position
from mirls.ir.text.ir_document import IRDocument
from mirls.server.features.cfg import ir_dot
from mirls.server.features.language import navigation, outline
from mirls.server.features.language.about_ir import about_ir_name
from mirls.server.features.language.completion import completions
from mirls.server.features.language.rename import RenameError, rename
from mirls.server.features.language.semantic_tokens import tokens_by_line
from mirls.server.workspace.snapshot import Snapshot
from tests.fuzz.harness import damaged
from tests.support.mir import ROOT, apply_edits


@cache
def seeds():
    """A byte chooses the line to damage, so none has more than 256."""
    paths = [ROOT / "examples/clamp.ll", *sorted(ROOT.glob("tests/ir/**/*.ll"))]
    return [path.read_text() for path in paths]


def error_count(text):
    return sum(problem.severity == "error" for problem in verify(text))


def exercise_ir(data):
    text, row = damaged(data, seeds())
    lines, snapshot = text.split("\n"), Snapshot(document := IRDocument.parse(text))
    problems = verify(text)
    for problem in problems:
        assert 0 <= problem.start <= problem.end <= len(lines[problem.line]) + 1, problem
    # The shortcut by shape gives what the grammar does.
    assert operation_of(lines[row]) == parse_operation(split_instruction(lines[row])[0])
    assert tagged(text).count("\n") == text.count("\n")
    list(outline.document_symbols(snapshot)), outline.folding_ranges(snapshot)
    list(tokens_by_line(snapshot, row, row))
    if function := document.module.definition_at(row):
        ir_dot(document.module, function), origins_of(f"{function.text}\n", function)
        document.module.function(function.name), extract(document.module, [function.name])
    is_sound = not any(problem.severity == "error" for problem in problems)
    for name in list(re.finditer(r"[%@!#]|$", lines[row]))[:4]:
        at = Position(row, name.end())
        about_ir_name(document, at), completions(snapshot, at)
        navigation.definition(snapshot, at), navigation.references(snapshot, at)
        with suppress(RenameError):
            renamed = apply_edits(text, rename(snapshot, at, "fresh"))
            assert not (is_sound and error_count(renamed)), "a rename broke the file"
