"""The options of commands that compile. Importing them loads no compiler."""

from ....passes.options import flag, integer, string
from ...toolchain.choice import Toolchain

LLC = string("llc", "LLC", "the llc that compiles .ll files (default: search PATH)")
CLANG = string("clang", "CLANG", "the clang that compiles C and C++ (default: search PATH)")
RUSTC = string("rustc", "RUSTC", "the rustc that compiles Rust (default: search PATH)")
TIMEOUT = integer("llc-timeout", int(Toolchain().timeout), "seconds for each run of a compiler")
COMPILERS = (LLC, CLANG, RUSTC, TIMEOUT)

JSON = flag("json", "print one JSON object for each file")
NO_WHAT_IF = flag("no-what-if", "skip the search for changes that would convert a branch")
VERIFY_WITH = string("verify-with", "LLC", "cross-check each function with this llc; exit 1 if it differs")
FUNCTION = string("function", "NAME", "of a source file: only this function, or else its inlined copies")
LINE = integer("line", 0, "of a source file: only the conditions on this line")
FORMS = flag("forms", "of a source file: only each condition's final form, which is quick")
ALL = flag("all", "of a source file: loop tests, branches around calls and removed conditions too")
MIR = flag("mir", "of a source file: the verdicts on its MIR too")
SAVE_MIR = string("save-mir", "OUT", "of a source file: keep the MIR before if-conversion")
OF_SOURCES = (FUNCTION, LINE, FORMS, ALL, MIR, SAVE_MIR)
