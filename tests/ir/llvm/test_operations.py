import pytest

from mirls.ir.llvm import operations
from mirls.ir.llvm.blocks import IRDefinition
from mirls.ir.llvm.operations import operation_of, parse_operation

CASES = {
    "%c = icmp samesign ult i32 %a, -7": {
        "result": "c",
        "flags": ("samesign",),
        "predicate": "ult",
        "type": "i32",
        "operands": ["local i32 %a", "constant i32 -7"],
    },
    '%"a b" = select nnan <2 x i1> %c, <2 x float> splat (float 1.0), <2 x float> %"07"': {
        "result": "a b",
        "type": "<2 x float>",
        "uses": ["c", "07"],
    },
    "%1 = trunc nuw i64 %0 to i1": {"type": "i64", "to_type": "i1", "flags": ("nuw",)},
    "%p = getelementptr inbounds nuw %struct.S, ptr @g, i64 0, i32 %i": {
        "type": "%struct.S",
        "operands": ["global ptr @g", "constant i64 0", "local i32 %i"],
    },
    "store atomic i8 %v, ptr addrspace(1) %p seq_cst, align 1": {
        "flags": ("atomic",),
        "operands": ["local i8 %v", "local ptr addrspace(1) %p"],
        "options": ("seq_cst", "align 1"),
    },
    "%o = atomicrmw volatile add ptr %p, i16 1 monotonic": {"predicate": "add", "type": "i16"},
    "%x = phi ptr [ null, %a ], [ blockaddress(@f, %no), %b ]": {"labels": ("a", "b"), "successors": ()},
    "br i1 %c, label %then, label %else": {"successors": ("then", "else"), "uses": ["c"]},
    "switch i8 %x, label %d [ i8 1, label %a i8 2, label %a ]": {"successors": ("d", "a", "a")},
    '%r = tail call i32 (ptr, ...) @"p f"(ptr byval(%T) %s, metadata !1) #3 [ "deopt"(i32 %b) ]': {
        "opcode": "call",
        "callee": "p f",
        "operands": ["local ptr %s", "metadata metadata !1"],
        "uses": ["s", "b"],
        "options": ("#3",),
    },
    "call void %pointer(ptr @g)": {"callee": "", "uses": ["pointer"]},
    'call void asm "mov %0, @x; 100%", "r,!i"(i32 %a)': {"callee": "", "uses": ["a"]},
    "%e = extractvalue { i32, i1 } %pair, 1": {"options": ("1",)},
    "%x = add newflag i32 %a, %b": {"flags": ("newflag",), "is_valid": True},
    "%x = add i32 %a %b": {"result": "x", "opcode": "add", "is_valid": False},
    "br i1, label %a, label %b": {"successors": ("a", "b"), "is_valid": False},
}


@pytest.mark.parametrize("text", CASES)
def test_an_instruction_is_read(text):
    found = operation_of(f"  {text}, !dbg !12 ; a.c:1:2")
    assert found == parse_operation(text)
    for key, expected in CASES[text].items():
        written = [f"{o.kind} {o.type} {o.text}" for o in found.operands]
        assert (written if key == "operands" else getattr(found, key)) == expected


def test_attachments_and_comments_do_not_reach_the_cache():
    first = operation_of("  %x = load i32, ptr %p, align 4, !dbg !1, !tbaa !9 ; a.c:1:2")
    assert first is operation_of("%x = load i32, ptr %p, align 4, !dbg !77 ; a.c:1:2 @[ b.c:3 ]")


def test_a_body_opens_without_parsing_its_instructions(monkeypatch):
    parsed = []
    monkeypatch.setattr(operations, "_by_text", {})
    monkeypatch.setattr(operations, "_by_shape", {})
    monkeypatch.setattr(
        operations, "parse_operation", lambda code: parsed.append(code) or parse_operation(code)
    )
    f = IRDefinition("define void @f() {\n  %a = add i8 1, 2\n  br label %b\nb:\n  br label %b\n}")
    assert [(block.name, block.successors) for block in f.blocks] == [("0", ["b"]), ("b", ["b"])]
    assert f.values["a"].row == 1
    assert parsed == ["br label %0"]


def test_blocks_without_labels_or_terminators():
    f = IRDefinition("define void @f(i8) {\n switch i8 0, label %a [\n ]\n call void @g()\na:\nb: ret void }")
    assert [(b.name, b.row, len(b.instructions), bool(b.terminator)) for b in f.blocks] == [
        ("1", 1, 1, True),
        ("", 3, 1, False),
        ("a", 4, 0, False),
        ("b", 5, 1, True),
    ]
