"""llc for LLVM IR, after opt if passes are named. clang would use its own pipeline and target."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ....ir.llvm.module import Module
from ....ir.text.source import NotText, decode
from ...errors import InputError
from ..build import Build
from ..control import Control
from ..opt import Opt, opt_beside
from ..opt_command import bearing_options, opt_command
from ..process import Finished, ToolError
from ..tools import Tool
from .base import PATIENCE_FOR_DUMPS, CompileRequest, CompileStage, Driver, Output, scratch_file, without
from .lines import with_line_numbers

_OUTPUTS = re.compile(r"--?(?:o|filetype|split-dwarf-\w+|pass-remarks-output|asm-verbose)=.*|-[cS]")
_OUTPUTS_WITH_VALUE = re.compile(r"--?(?:o|filetype|split-dwarf-\w+|pass-remarks-output)")
_LEVELS = {"-O": "-O1", "-Og": "-O1", "-Os": "-O2", "-Oz": "-O2", "-Ofast": "-O3"}
_PASSES = re.compile(r"--?passes=(.*)", re.DOTALL)
_TARGET = re.compile(r"--?(?:mtriple|march)\b")
_CLANGS_OWN = re.compile(r"-(?:f(?:PI[CE]|pi[ce]|no-.*|lto.*)|[DIW][^-]*|std=.*|g)")


def _respelled(flags: Iterable[str]) -> Iterator[str]:
    """clang's spelling is taken too."""
    for flag in flags:
        if _CLANGS_OWN.fullmatch(flag):
            raise InputError(f"'{flag}' does not apply to LLVM IR; llc's options, --target= and -mllvm do")
        if flag != "-mllvm":
            flag = re.sub(r"^--?target(?==|$)", "-mtriple", flag.removeprefix("-mllvm="))
            yield "-O3" if re.fullmatch(r"-O[4-9]", flag) else _LEVELS.get(flag, flag)


class Llc(Driver):
    def __init__(self, build: Build, tool: Tool) -> None:
        super().__init__(build, tool)
        self.flags = without(_respelled(build.flags), _OUTPUTS, _OUTPUTS_WITH_VALUE)
        try:
            self.text = decode(build.path.read_bytes()).text.removeprefix("\ufeff").replace("\r\n", "\n")
        except NotText as error:
            raise InputError(f"{build.file}: {error}") from None
        self._passes = self._take_passes()
        self.optimises = bool(self._passes)
        if self.level == "0":
            self.notes.append("At -O0 nothing is converted; give the -O level of your build.")

    def _take_passes(self) -> str:
        """The user's flags have the last word, and the file's `RUN:` line fills in what they leave open."""
        given = [found[1] for flag in self.flags if (found := _PASSES.fullmatch(flag))]
        self.flags = [flag for flag in self.flags if not _PASSES.fullmatch(flag)]
        command = opt_command(self.text)
        has_target = any(map(_TARGET.match, self.flags))
        self.flags[:0] = (o for o in command.options if not (has_target and o in command.target_options))
        if command.dropped and not given:
            self.notes.append(
                f"Left out of the RUN line, since a file never runs anything: {' '.join(command.dropped)}. "
                "--passes names any pipeline."
            )
        return given[-1] if given else command.passes

    @property
    def passes(self) -> str:
        return self._passes

    @cached_property
    def _opt(self) -> Opt:
        if found := opt_beside(self.tool, self.build.timeout):
            return found
        raise InputError(f"{self.build.file}: its passes need the opt of {self.tool}; --passes= runs none")

    @cached_property
    def _module(self) -> str:
        return with_line_numbers(self.text, str(self.build.file))

    @property
    def level(self) -> str:
        return next((flag[-1] for flag in self.flags[::-1] if re.fullmatch(r"-O=?\d", flag)), "2")

    def llvm_flags(self, options: Iterable[str]) -> list[str]:
        return list(options)

    def level_flags(self, level: str) -> list[str]:
        return [f"-O{level}"]

    def remark_flags(self, pass_name: str) -> list[str]:
        return [f"-pass-remarks{kind}={pass_name}" for kind in ("", "-missed", "-analysis")]

    def llvm_options(self, control: Control) -> list[str]:
        return self.flags

    def words(self, request: CompileRequest, scratch: Path) -> list[str]:
        module = scratch_file(scratch, "part.ll", request.module or self._module)
        return [*self.flags, *request.flags, *request.llvm, module, "-o", str(scratch / "output")]

    def compile(self, request: CompileRequest, control: Control) -> Output:
        if self.optimises and request.stage is CompileStage.OPTIMISED:
            return self._optimise(request, control)
        if self.optimises and request.stage is CompileStage.ASSEMBLY and not request.module:
            optimised = self._optimise(CompileRequest(CompileStage.OPTIMISED, flags=request.flags), control)
            request = request._replace(module=optimised.text)
        if request.stage is not CompileStage.ASSEMBLY:
            # llc reads the user's own text first, so that an error has their lines and columns.
            reading = CompileRequest(
                CompileStage.ASSEMBLY, ["-stop-before=pre-isel-intrinsic-lowering"], module=self.text or " "
            )
            super().compile(reading, control)
            if not (Module([self.text]).triple or any(map(_TARGET.match, self.flags))):
                raise InputError(
                    f"{self.build.file}: the module names no target; give --target= or -mtriple="
                )
            return Output(self._module, "", (self.build.path,))
        return super().compile(request, control)

    def _optimise(self, request: CompileRequest, control: Control) -> Output:
        remarks = [flag for flag in request.flags if flag.startswith("-pass-remarks")]
        options = [*bearing_options([*self.flags, *request.flags]), *remarks, *request.llvm]
        opt = replace(
            self._opt, seconds=self.build.timeout * (PATIENCE_FOR_DUMPS if request.prints_passes else 1)
        )
        finished = opt.run(request.module or self._module, self._passes, options, control, request.listen)
        if finished.status:
            raise opt.tool.failure(finished)
        return Output(finished.output, finished.errors, (self.build.path,))

    def failure(self, finished: Finished, scratch: Path) -> ToolError:
        errors = finished.errors.replace(str(scratch / "part.ll"), str(self.build.file))
        return super().failure(finished._replace(errors=errors), scratch)
