"""clang, for C and C++."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from ..build import Build
from ..control import Control
from ..process import Invocation, ToolError, run
from ..tools import Tool
from .base import CompileRequest, CompileStage, Driver, response_file, scratch_file, without

# They choose the output, write a file beside it or elsewhere, or rename the source in debug locations.
_OUTPUTS = re.compile(
    r"-(?:[cSE]|MM?D?|M[GPV]|M[FJTQ].+|o(?!bj).+|Wp,-M.*|emit-llvm|emit-ast|fsyntax-only|gsplit-dwarf.*|gz.*"
    r"|-?save-(?:temps|stats).*|ftime-trace.*|ftime-report.*|fproc-stat-report.*|fmodule-output.*|ftest-coverage"
    r"|fsave-optimization-record.*|foptimization-record-.*|fstack-usage|fembed-bitcode.*|"
    r"ffat-lto-objects|fthin-link-bitcode=.*"
    r"|f(?:debug|file)-(?:prefix-map|compilation-dir)=.*|fcrash-diagnostics.*|-(?:output|write-.*dependencies).*)"
)
_OUTPUTS_WITH_VALUE = re.compile(
    r"-(?:o|M[FJTQ]|-?serialize-diagnostics|-output|dependency-(?:file|dot)|gen-cdb-fragment-path|dumpdir)"
)
_FRONT_END_OUTPUTS = ("-dependency-file", "-MT", "-serialize-diagnostic-file", "-diagnostic-log-file")
_LINK_TIME = re.compile(r"-f(?:lto(?:=.*|-.*)?|whole-program-vtables|virtual-function-elimination)")
_NATIVE = re.compile(r"-m.*native")
_CPU_TARGET = re.compile(
    r"x86_64|amd64|i\d86|aarch64|arm|thumb|riscv|p(?:ower)?pc|s390x|loongarch|sparc|mips"
)
_OTHER_JOB = re.compile(r'^ "((?:[^"\\]|\\.)*)" (?!"-cc1(?:as)?")', re.MULTILINE)
_LEVEL = re.compile(r"-O(\d*|[sgz]|fast)")
_STAGES = {
    CompileStage.FRONT_END: ["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"],
    # The order of a block's predecessors is that of its uses, and the back end depends on it.
    CompileStage.OPTIMISED: ["-S", "-emit-llvm", "-Xclang", "-emit-llvm-uselists", "-w"],
    CompileStage.ASSEMBLY: ["-S", "-fverbose-asm", "-w"],
    CompileStage.BITCODE: ["-c", "-w"],
}


def _shielded(flags: Iterable[str]) -> Iterator[str]:
    """Joins an option that is passed on to its carrier, so that it is not taken for one of the driver's."""
    rest = iter(flags)
    for flag in rest:
        if flag not in ("-mllvm", "-Xclang", "-Xassembler", "-Xlinker", "-Xpreprocessor"):
            yield flag
        elif (value := next(rest, "")) in _FRONT_END_OUTPUTS:
            next(rest, None), next(rest, None)
        else:
            yield f"{flag}\0{value}"


def asks_for_a_gpu(words: Sequence[str]) -> bool:
    """For a GPU, clang learns what `native` is from a program in the sysroot, which may be the project's."""
    targets = [after for word, after in pairwise(words) if word in ("-target", "-arch")]
    targets += [word.removeprefix("--target=") for word in words if word.startswith("--target=")]
    return any(map(_NATIVE.match, words)) and not all(map(_CPU_TARGET.match, targets))


def helper_in(jobs: str) -> str:
    """From what `-###` prints: the program other than itself that clang would run, if any."""
    return Path(job[1]).name if (job := _OTHER_JOB.search(jobs)) else ""


class Clang(Driver):
    pass_log_flags: Sequence[str] = ("-Xclang", "-fdebug-pass-manager")
    _implied: list[str] | None = None

    def __init__(self, build: Build, tool: Tool, keeps_lto: bool = False) -> None:
        super().__init__(build, tool)
        flags = without(_shielded(build.flags), _OUTPUTS, _OUTPUTS_WITH_VALUE)
        flags = [flag for flag in flags if keeps_lto or not _LINK_TIME.fullmatch(flag)]
        self.flags = [word for flag in flags for word in flag.split("\0")]
        levels = [match[1] for flag in flags if (match := _LEVEL.fullmatch(flag))] or ["0"]
        self._level = {"": "1", "g": "1", "fast": "3"}.get(levels[-1], levels[-1])
        if self.level == "0":
            self.notes.append(
                "At -O0, which is clang's default, nothing is converted; give the -O level of your build."
            )

    @property
    def level(self) -> str:
        return str(min(int(self._level), 3)) if self._level.isdecimal() else self._level

    def invocation(self, words: Sequence[str], seconds: float) -> Invocation:
        if asks_for_a_gpu(words):
            raise ToolError("for this target, `native` would have clang run another program; name the GPU")
        return super().invocation(words, seconds)

    def llvm_flags(self, options: Iterable[str]) -> list[str]:
        return [word for option in options for word in ("-mllvm", option)]

    def level_flags(self, level: str) -> list[str]:
        return [f"-O{level}"]

    def remark_flags(self, pass_name: str) -> list[str]:
        kinds = ("", "-missed", "-analysis")
        return [*(f"-Rpass{kind}={pass_name}" for kind in kinds), "-fno-caret-diagnostics"]

    def llvm_options(self, control: Control) -> list[str]:
        if self._implied is None:
            command = self.invocation(["-###", *self.flags, "-S", self.file_word], self.build.timeout)
            self._implied = re.findall(r'"-mllvm" "([^"]*)"', run(command, control).errors)
        return self._implied

    def words(self, request: CompileRequest, scratch: Path) -> list[str]:
        lines = ["-gline-tables-only", "-gcolumn-info"]
        flags = [*lines, *self.flags] if request.own_debug_info else [*self.flags, *lines]
        flags += [*request.flags, "-Qunused-arguments", "-fno-crash-diagnostics", "-fno-color-diagnostics"]
        # Otherwise a location's file loses the folders that it shares with the working directory.
        flags += ["-fdebug-compilation-dir=."] * (not request.own_debug_info)
        # Values keep their names from pass to pass, where their numbers and locations change.
        flags += ["-fno-discard-value-names", *_STAGES[request.stage], "-o", str(scratch / "output")]
        if request.stage in (CompileStage.FRONT_END, CompileStage.BITCODE):
            flags += ["-MD", "-MF", str(scratch / "inputs")]
        if request.llvm:
            flags.append(response_file(scratch, Clang.llvm_flags(self, request.llvm)))
        for number, (path, content) in enumerate(request.edits.items()):
            (scratch / f"edited{number}").write_bytes(content)
            flags += ["-Xclang", "-remap-file", "-Xclang", f"{path};{scratch / f'edited{number}'}"]
        if request.module:
            module = scratch_file(scratch, "part.ll", request.module)
            return [
                *flags,
                *["-Xclang", "-disable-llvm-passes"] * (request.stage is CompileStage.ASSEMBLY),
                "-x",
                "ir",
                module,
            ]
        is_header = self.build.file.suffix.lower() in (".h", ".hh", ".hpp", ".hxx")
        return [*[f"-x{self.build.language}"] * is_header, *flags, self.file_word]
