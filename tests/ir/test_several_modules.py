"""The IR and the dumps of several modules, read as those of one."""

import subprocess

from mirls.ir.dumps.machine import MachineCode
from mirls.ir.dumps.modules import CopyFilter, renamed_in_dumps, with_numbered_copies
from mirls.ir.dumps.stream import dumps_in
from mirls.ir.llvm.merge import merged_modules
from mirls.ir.llvm.module import Module
from mirls.ir.target.backend import backend_for
from tests.support.tools import require

CALLER = 'int g(const char *);\nint f(void) { return g("!0 #0 @g"); }'
CALLEE = 'int puts(const char *);\n\n__attribute__((cold)) int g(const char *s) { return puts("other"); }'


def test_merged_modules_are_valid_and_keep_their_own_metadata():
    words = [require("clang-22"), "-xc", "-", "-g", "-S", "-emit-llvm", "-o-"]
    text = merged_modules([subprocess.check_output(words, input=c, text=True) for c in (CALLER, CALLEE)])
    subprocess.run(
        [require("opt-22"), "-passes=verify", "-disable-output"], input=text, text=True, check=True
    )
    module = Module(text)
    lines = {d.name: module.frames(d.attachments["dbg"])[0].location.line for d in module.definitions()}
    assert lines == {"f": 2, "g": 3}
    assert [module.function(name).get("cold") is not None for name in "fg"] == [False, True]
    assert 'c"!0 #0 @g\\00"' in text and 'c"other\\00"' in text


def dump(title, *functions):
    bodies = "".join(f"define {head}() {{\n  %add = add i32 1, 2\n}}\n" for head in functions)
    return f"; *** IR Dump {title} ***\n{bodies}"


def test_a_function_is_followed_in_the_first_module_that_owns_it():
    log = dump("Before 1-First on [module]", "void @f", "available_externally void @g")
    log += dump("After GVNPass on g", "void @g") + dump("After InlinerPass on (f, g)", "void @f", "void @g")
    log += dump("Before 1-First on [module]", "internal void @f", "void @g")
    log += dump("After SROAPass on f", "void @f") + dump("After DSEPass on g", "void @g")
    kept = [(d.pass_name, [name for name, *_ in d.functions()]) for d in dumps_in(CopyFilter()(log))]
    assert kept == [("inliner", ["f"]), ("dse", ["g"])]


def test_a_function_that_is_named_like_an_opcode_is_renamed_alone():
    before = dump("After LICMPass on loop %add in function add", "void @add")
    after = dump("After LICMPass on loop %add in function add.b.c", "void @add.b.c")
    assert renamed_in_dumps(before, {"add": "add.b.c"}.get) == after


def test_each_copy_of_a_function_keeps_its_final_code():
    module = "Pass Arguments:  -tti -machinemoduleinfo\n# *** IR Dump Before X86 (x86-asm-printer) ***:\n"
    module += "# Machine code for function f: NoPHIs\n\n# End machine code for function f.\n"
    dumps = dumps_in(with_numbered_copies(module * 2))
    assert [name for d in dumps for name, *_ in d.functions()] == ["f", "f.copy2"]


def test_a_jump_whose_location_is_printed_in_full_is_read():
    place = "!DILocation(line: 7, scope: !4, inlinedAt: !DILocation(line: 0, scope: !5)); a.c:7 @[ b.c:0 ]"
    text = "# Machine code for function f: NoPHIs\nbb.0:\n"
    text += f"  JCC_1 %bb.0, 5, implicit $eflags, debug-location {place}\n"
    assert [mi.opcode for mi in MachineCode(text, backend_for("x86_64")).instrs] == ["JCC_1"]
