"""The dependences among IR values and memory, without a compiler."""

import pytest

from mirls.ir.llvm.module import Module
from mirls.passes.analyses.dependence.leftovers import Leftovers
from mirls.passes.analyses.dependence.regions import FAR, Cell, MemoryRegion, Root
from mirls.passes.analyses.dependence.values import InputArgument, ProgramFlow

HELPERS = """
@G = global i32 0
@Pair = global <{ i32, i32 }> zeroinitializer
declare noalias ptr @malloc(i64)
declare i32 @memcmp(ptr, ptr, i64)
declare i32 @unseen(ptr)
define i32 @second(i32 %x, i32 %y) {
entry:
  ret i32 %y
}
define void @put(ptr %to, i32 %x) {
entry:
  store i32 %x, ptr %to
  ret void
}
define i32 @get() {
entry:
  %x = load i32, ptr @G
  ret i32 %x
}
"""
SECOND = "getelementptr inbounds (<{ i32, i32 }>, ptr @Pair, i32 0, i32 1)"


def program_of(body):
    lines = "\n".join(line if line.endswith(":") else f"  {line}" for line in body.split("; "))
    return ProgramFlow(Module(f"{HELPERS}define i32 @f(i32 %a, i32 %b, ptr %p) {{\nentry:\n{lines}\n}}\n"))


def result_inputs(body):
    flow = program_of(body).of("f")
    assert not flow.unread
    return flow.inputs_behind([flow.result])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("%r = call i32 @second(i32 %a, i32 %b); ret i32 %r", "b"),
        ("%t = alloca i32; call void @put(ptr %t, i32 %a); %r = load i32, ptr %t; ret i32 %r", "a"),
        ("%t = alloca i32; %r = load i32, ptr %t; store i32 %a, ptr %t; ret i32 %r", ""),
        ("store i32 %a, ptr @G; %r = call i32 @get(); ret i32 %r", "a"),
        (
            f"store i32 %a, ptr @Pair; store i32 %b, ptr {SECOND}; %r = load i32, ptr @Pair; ret i32 %r",
            "a",
        ),
        ("%t = alloca i32; store i32 %a, ptr %t; %r = call i32 @unseen(ptr %t); ret i32 %r", "a"),
        # A load in a loop sees the store of the round before.
        (
            "%t = alloca i32; br label %loop; loop:; %r = load i32, ptr %t; store i32 %a, ptr %t; "
            "%c = icmp eq i32 %b, 0; br i1 %c, label %loop, label %out; out:; ret i32 %r",
            "a",
        ),
        # The back end may turn this triangle into a select.
        (
            "%c = icmp eq i32 %a, 0; br i1 %c, label %arm, label %out; arm:; br label %out; out:; "
            "%r = phi i32 [ 1, %entry ], [ 2, %arm ]; ret i32 %r",
            "a",
        ),
    ],
)
def test_the_arguments_that_reach_the_result(body, expected):
    assert "".join(i.name for i in result_inputs(body) if isinstance(i, InputArgument)) == expected


def test_fresh_memory_is_no_input():
    """Its name is that of an IR value, which differs between the front end's IR and the final IR."""
    found = result_inputs(
        "%m = call noalias ptr @malloc(i64 4); store i32 %a, ptr %m; %r = load i32, ptr %m; ret i32 %r"
    )
    assert InputArgument("a") in found and not any(isinstance(input_, Cell) for input_ in found)


def test_a_comparison_of_memory_depends_only_on_what_it_is_given():
    found = result_inputs("%r = call i32 @memcmp(ptr %p, ptr @G, i64 4); ret i32 %r")
    assert all(isinstance(input_, Cell | InputArgument) for input_ in found)


@pytest.mark.parametrize(
    ("first", "second", "meets"),
    [
        ((8, FAR), (64, 68), False),
        ((8, FAR), (8, FAR), True),
        ((0, 8), (4, 8), True),
        ((0, 4), (4, 8), False),
    ],
)
def test_types_only_keep_an_index_from_later_members(first, second, meets):
    region = MemoryRegion(Root.ARGUMENT, "p")
    assert Cell(region, *first, "long").meets(Cell(region, *second, "int")) is meets


@pytest.mark.parametrize(
    ("to", "contexts", "reader", "is_read"),
    [("@G", (), "get", True), ("@Pair", (), "get", False), ("%p", (), "f", True), ("%p", None, "f", False)]
    + [("%row", contexts, "f", bool(contexts)) for contexts in ((), ("p",))],
)
def test_what_a_later_call_reads(to, contexts, reader, is_read):
    program = program_of(
        f"%r = load i32, ptr %p; %row = getelementptr i32, ptr %p, i32 %b; store i32 %a, ptr {to}; ret i32 %r"
    )
    flow = program.of("f")
    left = Leftovers(flow, flow.graph.reach([flow.values["a"]]), contexts, bool)
    assert bool(left.read_by(program.of(reader), left.variables(program))) is is_read
