"""What all compilers have in common: a request, a scratch folder for every output, and failure."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from ..build import Build
from ..children import scratch_folder
from ..control import Control
from ..process import Finished, Invocation, ToolError, run, text_of
from ..tools import Tool

# A compile that prints its passes may take this many times as long as a plain one.
PATIENCE_FOR_DUMPS = 20
FILTER = "-filter-print-funcs="
_DEPENDENCY = re.compile(r"(?:\\[ #]|[^ ])+")
_CRASH = re.compile(r"PLEASE submit a bug report|command failed due to signal|Stack dump:")
_DIAGNOSTIC = re.compile(r"^(?:.*: )?(?:fatal )?error\b", re.MULTILINE)


class CompileError(ToolError):
    """The user's code or flags are wrong."""

    def __init__(self, message: str, diagnostics: str = "", inputs: Iterable[Path] = ()) -> None:
        super().__init__(message)
        self.inputs = tuple(inputs)
        """The files that the compiler had read, as far as it says."""
        self.diagnostics = diagnostics
        """As the compiler wrote them."""


class Crash(ToolError):
    """The compiler died."""


class CompileStage(Enum):
    FRONT_END = auto()
    """LLVM IR, before any pass."""
    OPTIMISED = auto()
    """LLVM IR, as the back end gets it."""
    ASSEMBLY = auto()
    """Or MIR, with `-stop-before`."""
    BITCODE = auto()
    """What clang hands to the linker for LTO."""


class CompileRequest(NamedTuple):
    stage: CompileStage
    llvm: Sequence[str] = ()
    """Options for LLVM itself."""
    flags: Sequence[str] = ()
    """The compiler's, after the user's own."""
    module: str = ""
    """IR from the stage before, to compile in place of the file."""
    edits: Mapping[Path, bytes] = {}
    """What some files are to hold for this compile."""
    listen: Callable[[bytes], None] | None = None
    prints_passes: bool = False
    own_debug_info: bool = False
    """Whether the user's `-g` wins over plain line tables."""
    functions: Collection[str] = ()
    """If any are named, the result may lack others."""


class Output(NamedTuple):
    text: str
    errors: str
    inputs: tuple[Path, ...]
    """Of the front end: the files that it read."""


class Driver(ABC):
    takes_modules = True
    """Whether it can compile a part of the IR."""
    optimises = True
    """Whether passes run before the back end."""
    pass_log_flags: Sequence[str] = ()
    """They make the optimiser log each pass, with the function's size and what it invalidates."""
    alone: Sequence[str] = ()
    """The functions that are compiled alone, of which the real build has no code."""
    flags: list[str]
    """The user's, without those that choose or write an output."""

    def __init__(self, build: Build, tool: Tool) -> None:
        self.build, self.tool = build, tool
        self.notes = list(build.notes)
        """What the user's flags mean for a trace."""
        self.doubts = list(build.doubts)
        """Why this may not be the code that ships. It is complete once the front end has run."""

    @property
    @abstractmethod
    def level(self) -> str:
        """Such as `2` or `z`."""

    @property
    def passes(self) -> str:
        """The optimiser's pipeline, as opt spells it."""
        return f"default<O{self.level}>"

    @property
    def program(self) -> Hashable:
        """Equal for the drivers of linked files that all make the same code. None if no other can."""
        return None

    def settle(self, control: Control) -> None:
        """Completes `notes` and `doubts`, for a file whose code another driver of its `program` makes."""
        self.compile(CompileRequest(CompileStage.FRONT_END), control)

    @abstractmethod
    def llvm_flags(self, options: Iterable[str]) -> list[str]:
        """How the user would pass these options to LLVM."""

    @abstractmethod
    def level_flags(self, level: str) -> list[str]: ...

    @abstractmethod
    def remark_flags(self, pass_name: str) -> list[str]: ...

    @abstractmethod
    def llvm_options(self, control: Control) -> list[str]:
        """Those that reach LLVM in this build, from the user or from the compiler itself."""

    @abstractmethod
    def words(self, request: CompileRequest, scratch: Path) -> list[str]:
        """They write `scratch/output`, and for the front end `scratch/inputs`."""

    def compile(self, request: CompileRequest, control: Control) -> Output:
        with scratch_folder() as scratch:
            errors = self.run(request, scratch, control).errors
            return Output(text_of((scratch / "output").read_bytes()), errors, tuple(self.inputs_in(scratch)))

    def run(self, request: CompileRequest, scratch: Path, control: Control) -> Finished:
        seconds = self.build.timeout * (PATIENCE_FOR_DUMPS if request.prints_passes else 1)
        finished = run(self.invocation(self.words(request, scratch), seconds), control, request.listen)
        if finished.status:
            raise self.failure(finished, scratch)
        if not (scratch / "output").is_file():
            raise ToolError(f"{self.tool} wrote no code; one of the flags asks it for something else")
        return finished

    def invocation(self, words: Sequence[str], seconds: float) -> Invocation:
        environment = dict(self.build.environment + self.tool.environment)
        return Invocation([self.tool.path, *words], seconds, self.build.folder, environment)

    def failure(self, finished: Finished, scratch: Path) -> ToolError:
        error = self.tool.failure(finished)
        if finished.status < 0 or _CRASH.search(finished.errors):
            return Crash(str(error))
        if finished.status > 0 and _DIAGNOSTIC.search(finished.errors) and "IR Dump" not in finished.errors:
            return CompileError(str(error), finished.errors, self.inputs_in(scratch))
        return error

    def inputs_in(self, scratch: Path) -> Iterator[Path]:
        yield self.build.path
        if (rules := scratch / "inputs").is_file():
            first = text_of(rules.read_bytes()).replace("\\\n", " ").partition("\n")[0]
            for word in _DEPENDENCY.findall(first.partition(": ")[2]):
                yield self.build.folder / re.sub(r"\\([ #])", r"\1", word).replace("$$", "$")

    @property
    def file_word(self) -> str:
        name = str(self.build.file)
        return f"./{name}" if name.startswith(("-", "@")) else name


def without(flags: Iterable[str], alone: re.Pattern[str], with_value: re.Pattern[str]) -> list[str]:
    """Drop the flags that match, and the word that follows each one of the second kind."""
    kept, rest = [], iter(flags)
    for flag in rest:
        if with_value.fullmatch(flag):
            next(rest, None)
        elif not alone.fullmatch(flag):
            kept.append(flag)
    return kept


def scratch_file(scratch: Path, name: str, text: str) -> str:
    (scratch / name).write_bytes(text.encode(errors="surrogateescape"))
    return str(scratch / name)


def response_file(scratch: Path, words: Iterable[str]) -> str:
    """A word that stands for them all. A list of functions or files may be too long for a command line."""
    quoted = (re.sub(r'([\\"])', r"\\\1", word) for word in words)
    return "@" + scratch_file(scratch, "options", "\n".join(f'"{word}"' for word in quoted))


def filtered(options: Sequence[str], spelled: Callable[[str], list[str]]) -> list[str] | None:
    """With the functions to print as one module spells them. None where it has none of them."""
    wanted = [n for o in options if o.startswith(FILTER) for n in o.removeprefix(FILTER).split(",")]
    names = [raw for name in wanted for raw in spelled(name)]
    others = [option for option in options if not option.startswith(FILTER)]
    return [*others, FILTER + ",".join(names)] if names else None if wanted else others
