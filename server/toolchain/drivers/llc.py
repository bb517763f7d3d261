"""llc, for LLVM IR. clang would optimise it again, and put its own target in."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from ....ir.llvm.module import Module
from ....ir.text.source import NotText, decode
from ...errors import InputError
from ..build import Build
from ..control import Control
from ..process import Finished, ToolError
from ..tools import Tool
from .base import CompileRequest, CompileStage, Driver, Output, scratch_file, without
from .lines import with_line_numbers

_OUTPUTS = re.compile(r"--?(?:o|filetype|split-dwarf-\w+|pass-remarks-output|asm-verbose)=.*|-[cS]")
_OUTPUTS_WITH_VALUE = re.compile(r"--?(?:o|filetype|split-dwarf-\w+|pass-remarks-output)")
_LEVELS = {"-O": "-O1", "-Og": "-O1", "-Os": "-O2", "-Oz": "-O2", "-Ofast": "-O3"}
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
    optimises = False

    def __init__(self, build: Build, tool: Tool) -> None:
        super().__init__(build, tool)
        self.flags = without(_respelled(build.flags), _OUTPUTS, _OUTPUTS_WITH_VALUE)
        try:
            self.text = decode(build.path.read_bytes()).text.removeprefix("\ufeff").replace("\r\n", "\n")
        except NotText as error:
            raise InputError(f"{build.file}: {error}") from None
        if self.level == "0":
            self.notes.append("At -O0 nothing is converted; give the -O level of your build.")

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
        return [f"-pass-remarks={pass_name}", f"-pass-remarks-missed={pass_name}"]

    def llvm_options(self, control: Control) -> list[str]:
        return self.flags

    def words(self, request: CompileRequest, scratch: Path) -> list[str]:
        module = scratch_file(scratch, "part.ll", request.module or self._module)
        return [*self.flags, *request.flags, *request.llvm, module, "-o", str(scratch / "output")]

    def compile(self, request: CompileRequest, control: Control) -> Output:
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

    def failure(self, finished: Finished, scratch: Path) -> ToolError:
        errors = finished.errors.replace(str(scratch / "part.ll"), str(self.build.file))
        return super().failure(finished._replace(errors=errors), scratch)
