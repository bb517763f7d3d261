"""The options of commands that compile. Importing them loads no compiler."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....passes.options import Option, OptionError, Options, flag, integer, string
from ...configuration.pipeline_range import PASSES
from ...toolchain.choice import LONGEST_TIMEOUT, Language, Toolchain, is_compiled, language_of

LLC = string("llc", "LLC", "the llc that compiles .ll files (default: search PATH)")
CLANG = string("clang", "CLANG", "the clang that compiles C and C++ (default: search PATH)")
RUSTC = string("rustc", "RUSTC", "the rustc that compiles Rust (default: search PATH)")
TIMEOUT = integer("llc-timeout", int(Toolchain().timeout), "seconds for each run of a compiler")
DATABASE = string(
    "p", "BUILD", "compile_commands.json or its folder (default: search, unless there are FLAGS)"
)
OWN_COMPILER = flag("project-compiler", "let the clang or rustc that the project names run")
CARGO = flag("cargo", "ask Cargo how it builds a Rust file, which runs the build scripts")
BUILD: Option[tuple[str, ...]] = Option(
    "build", (), "one more build: a compiler, flags or both; -O{2,3} makes two", lambda text: (text,), "FLAGS"
)
ENTRY = integer("entry", 0, "only this one of a file's builds, from 1")
LINK = string("link", "NAME|COMMAND", "with LTO: what the file is linked into, or the link command")
COMPILERS = (LLC, CLANG, RUSTC, TIMEOUT, DATABASE, OWN_COMPILER, CARGO, BUILD, ENTRY, LINK)
COMPILER_MADE = flag("compiler-made", "also fail on each jump that the source does not have")

JSON = flag("json", "print one JSON object for each file")
NO_WHAT_IF = flag("no-what-if", "skip the search for changes that would convert a branch")
VERIFY_WITH = string("verify-with", "LLC", "cross-check each function with this llc; exit 1 if it differs")
FUNCTION = string("function", "NAME", "only this function, or a source function's inlined copies")


@dataclass(frozen=True)
class ChosenLine:
    header: str = ""
    number: int = 0


def _line(text: str) -> ChosenLine:
    header, _, number = text.rpartition(":")
    if not number.isdecimal() or not 0 < len(number.lstrip("0")) < 10:
        raise ValueError("a line from 1, or HEADER:LINE")
    return ChosenLine(header, int(number))


LINE = Option("line", ChosenLine(), "of a source file: only the conditions on this line", _line, "[HEADER:]N")
FORMS = flag("forms", "of a source file: only each condition's final form, which is quick")
ALL = flag("all", "of a source file: loop tests, branches around calls and removed conditions too")
MIR = flag("mir", "of a source file: the verdicts on its MIR too")
SAVE_MIR = string("save-mir", "OUT", "of a source file: keep the MIR before if-conversion")
PROFILE = string("profile", "FILE", "of a source file: rank by cachegrind's or perf script's mispredictions")
DIFF = flag("diff", "of a source file: print the edits that remove jumps as a patch")
OF_SOURCES = (LINE, FORMS, ALL, MIR, SAVE_MIR, PROFILE, DIFF, PASSES)


def with_passes(names: Sequence[str], options: Options, flags: Sequence[str]) -> Sequence[str]:
    """The flags with `--passes` added. It travels as a flag of the build, which llc's driver gives to opt."""
    if PASSES not in options:
        return flags
    for name in (name for name in names if language_of(name) is not Language.IR):
        raise OptionError(f"--passes needs a .ll file, and {name} is none")
    return [*flags, f"-passes={','.join(options[PASSES])}"]


def check_compilers(names: Sequence[str], options: Options, flags: Sequence[str]) -> None:
    if flags and not any(map(is_compiled, names)):
        raise OptionError(
            "what follows `--` is for clang, rustc or llc, but no input is a C, C++, Rust or .ll file"
        )
    if BUILD in options and not any(map(is_compiled, names)):
        raise OptionError("--build needs a C, C++, Rust or .ll file")
    if not 0 < options[TIMEOUT] <= LONGEST_TIMEOUT:
        raise OptionError(f"--llc-timeout takes 1 to {LONGEST_TIMEOUT} seconds")
