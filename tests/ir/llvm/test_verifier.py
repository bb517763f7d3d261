import random
import subprocess
from pathlib import Path

import pytest

from mirls.ir.llvm import statements
from mirls.ir.llvm.parser import parse
from mirls.ir.llvm.verifier import Verifier, verify
from tests.agreement.corpus import Configuration, Source, to_ir
from tests.ir.llvm.mistakes import KINDS, seeded, tally, total
from tests.support.mir import ROOT
from tests.support.tools import require

EVERY_FORM = Path(__file__).with_name("every_form.ll").read_text()
CLAMP = (ROOT / "examples/clamp.ll").read_text()
# Each is the text, what replaces it, the code, and what the error marks.
MISTAKES = [
    ("sub i32 %limit, 1", "sbu i32 %limit, 1", "syntax", "sbu"),
    ("  br label %done", "  brr label %done", "syntax", "brr"),
    ("(i32 %x, ptr %range)\n  %sum", "(i32 %x, ptr %range\n  %sum", "syntax", "("),
    ("sub i32 %limit, 1", "sub i32 %limit 1", "syntax", None),
    ("ptr %field, align 4", "ptr %field align 4", "syntax", None),
    ("  br label %done", "  switch i8 0, label %done [\n 7, label %done\n ]", "syntax", "7, label %done"),
    ("define i32 @twice", "defin i32 @twice", "syntax", "defin"),
    ("icmp sgt i32 %x, %limit\n  br", "icmp i32 %x, %limit\n  br", "syntax", "icmp"),
    ("icmp sgt i32 %x, %limit\n  br", "icmp gt i32 %x, %limit\n  br", "unknown-keyword", "gt"),
    ("sub i32", "sub exact i32", "unknown-keyword", "exact"),
    ("{ nounwind", "{ nounwnd", "unknown-keyword", "nounwnd"),
    (
        "attributes #0",
        '!0 = !DIFile(filname: "a", directory: "")\nattributes #0',
        "unknown-keyword",
        "filname",
    ),
    ("sub i32 %limit", "sub i32 %limt", "undefined-name", "%limt"),
    ("  br label %done", "  br label %dune", "undefined-name", "%dune"),
    ("%once = call i32 @clamp", "%once = call i32 @clam", "undefined-name", "@clam"),
    ("getelementptr %struct.range", "getelementptr %struct.rang", "undefined-name", "%struct.rang"),
    ("ret i32 %sum", "ret i32 %sum, !note !4", "undefined-name", "!4"),
    ("  ret i32 %sum", "  %once = add i32 1, 2\n  ret i32 %sum", "duplicate-name", "%once"),
    ("@twice(i32 %x, ptr %range) #0", "@clamp(i32 %x, ptr %range) #0", "duplicate-name", "@clamp"),
    ("  ret i32 %sum", "  %3 = add i32 1, 2\n  %2 = add i32 1, 2\n  ret i32 %sum", "numbering", "%2"),
    ("[ %x, %entry ]", "[ %x, %done ]", "phi", "%done"),
    (", [ %x, %entry ]", "", "phi", "phi"),
    ("[ %x, %entry ]", "[ %x, %entry ], [ %x, %entry ]", "phi", "%entry"),
    (
        "  ret i32 %result",
        "  fence acquire\n  %late = phi i8 [ 0, %then ], [ 0, %entry ]\n  ret i32 0",
        "phi",
        "phi",
    ),
    ("  br label %done\n", "", "terminator", "%below = sub i32 %limit, 1"),
    ("  ret i32 %sum", "  ret i32 %sum\n  fence acquire", "terminator", "fence acquire"),
    ("  ret i32 %result", "  br label %entry", "terminator", "%entry"),
    ("ret i32 %result", "ret i32 %below", "dominance", "%below"),
    ("[ %x, %entry ]", "[ %below, %entry ]", "dominance", "%below"),
    ("add i32 %once, %once", "add i32 %once, %sum", "dominance", "%sum"),
    ("sub i32 %limit", "sub i32 %over", "type", "%over"),
    ("sub i32 %limit", "sub i32 %then", "type", "%then"),
    ("sub i32 %limit, 1", "sub i32 %limit, 1.0", "type", "1.0"),
    ("ret i32 %sum", "ret void", "type", "void"),
    ("  ret i32 %sum", "  %no = store i32 0, ptr %range\n  ret i32 %sum", "type", "%no"),
]


def mistaken(old, new):
    start = CLAMP.rindex(old)
    return CLAMP[:start] + new + CLAMP[start + len(old) :]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_every_form_is_read(line_end):
    assert verify("\ufeff" + EVERY_FORM.replace("\n", line_end).replace("  ", "\t")) == []


def test_the_grammar_takes_a_whole_file():
    assert not parse(EVERY_FORM).has_error


@pytest.mark.parametrize(("old", "new", "code", "marked"), MISTAKES)
def test_one_mistake_gives_one_error(old, new, code, marked):
    text = mistaken(old, new)
    (problem,) = verify(text)
    line = text.split("\n")[problem.line]
    assert problem.code == code
    assert line[problem.start : problem.end] == marked if marked else new in line


def test_llvm_agrees():
    def is_accepted(text):
        command = [require("llvm-as-22"), "--disable-output"]
        return not subprocess.run(command, input=text, text=True, capture_output=True).returncode

    assert is_accepted(EVERY_FORM)
    assert [new for old, new, _, _ in MISTAKES if is_accepted(mistaken(old, new))] == []


def test_julia_as_code_llvm_prints_it():
    text = """\
;  @ int.jl:87 within `f`
define nonnull {} addrspace(10)* @"julia_f!_123"({} addrspace(10)* noundef nonnull align 16 %"x::Vector") #0 {
top:
; ┌ @ essentials.jl:13 within `getindex`
   %0 = addrspacecast {} addrspace(10)* %"x::Vector" to { i8 addrspace(13)*, i64 } addrspace(11)*
   %1 = call swiftcc {}*** inttoptr (i64 4096 to {}*** ()*)()
; └
  ret ptr addrspace(10) %"x::Vector"
}
"""
    assert [(p.code, p.severity) for p in verify(text)] == [("undefined-name", "warning")]


def test_the_words_of_a_later_release_are_only_warned_of():
    text = mistaken("{ nounwind", "{ notinvented") + '!llvm.ident = !{!0}\n!0 = !{!"clang version 23.0.0"}\n'
    assert [(p.code, p.severity) for p in verify(text)] == [("unknown-keyword", "warning")]


def test_an_edit_rereads_one_function_and_moves_the_others_errors(monkeypatch):
    verifier, text = Verifier(), mistaken("add i32 %once, %once", "add i32 %once, %sum")
    list(verifier.steps(text))
    (before,), seen, read = verifier.problems, [], statements.read
    monkeypatch.setattr(statements, "read", lambda text: seen.append(text) or read(text))
    list(verifier.steps(text.replace("then:\n", "then:\n  fence acquire\n")))
    assert verifier.problems == [before._replace(line=before.line + 1)]
    assert "  fence acquire" in seen and not any("%once" in text for text in seen)


def test_seeded_mistakes_in_what_clang_writes():
    require("clang-22")
    source = Source("stb_rect_pack", "/usr/include/stb/stb_rect_pack.h", ("STB_RECT_PACK_IMPLEMENTATION",))
    rng, text = random.Random(1), to_ir(source, Configuration("g", "-Os -g"))
    assert verify(text) == []
    counts = tally(filter(None, (seeded(rng, text, kind) for kind in KINDS * 6)), require("opt-22"))
    assert total(counts, "false") == 0
    assert total(counts, "found") >= max(35, 0.95 * total(counts, "found", "elsewhere", "missed"))
