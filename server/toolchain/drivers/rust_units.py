"""rustc with several codegen units or with LTO, which is how it builds unless it is told otherwise.

Asking rustc for assembly or IR makes it use one unit, and naming a number changes how it splits the crate. So
this driver has rustc make objects, as the real build does, and stops it before the link. LLVM prints the IR
and the final MIR on the way. Only the assembly, which is for showing, is made a second time: by lld, from
the bitcode that rustc saves. This takes a few of rustc's unstable options, none of which changes the code.

With LTO, a library's code is made in the program that uses it. The crates from the library up to that program
are then compiled in turn, each against the new ones before it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ....ir.dumps import modules
from ....ir.dumps.modules import PRINT_FIRST, PRINT_LAST, PRINT_PIPELINE, PROMOTED, CopyNames
from ....ir.llvm.merge import functions_declared, functions_defined, merged_mir, merged_modules, renamed
from ..build import Build
from ..children import new_scratch_folder, scratch_folder
from ..control import Control
from ..process import ToolError, run, text_of
from ..tools import Tool, blocking, find_beside
from . import lld
from .base import PATIENCE_FOR_DUMPS, CompileRequest, CompileStage, Output, filtered
from .memo import Memo
from .rustc import UNSTABLE, Rustc

_UNSTABLE = ("-Zno-parallel-backend", "-Zfewer-names=no")
_NOTE = re.compile(r"^(?:note|remark): .*\n", re.MULTILINE)
_COPY = re.compile(r"\.copy\d+$")
_LABEL = re.compile(r'^"?_?(_[ZR][\w.$]+)"?:', re.MULTILINE)
_PATIENCE_FOR_LTO = 10


class RustUnits(Rustc):
    def __init__(self, build: Build, tool: Tool) -> None:
        super().__init__(build, tool)
        later = [unit for unit in (build.link.inputs if build.link else ()) if isinstance(unit, Build)]
        self._crates = [Rustc(crate, tool) for crate in (replace(build, link=None), *later)]
        self._memo = Memo()

    def compile(self, request: CompileRequest, control: Control) -> Output:
        if request.stage is CompileStage.FRONT_END:
            return self._front(request, control)
        if request.stage is CompileStage.ASSEMBLY:
            return self._assembly(request, control)
        if request.listen:
            one_copy, watching = modules.CopyFilter(), request._replace(llvm=[*request.llvm, PRINT_FIRST])
            for index in dict.fromkeys([0, len(self._crates) - 1]):
                with scratch_folder() as scratch:
                    log = self._objects(index, self._spelled(watching, control), scratch, control)
                request.listen(one_copy(PROMOTED.sub("", log)).encode(errors="surrogateescape"))
        copies, texts = CopyNames(), []
        last, notes = self._last_modules(request, control)
        for text in last:
            text = PROMOTED.sub("", text)
            texts.append(renamed(text, copies.next_module({f.name for f in functions_defined(text)})))
        return Output(merged_modules(texts), notes, ())

    def object_files(self, request: CompileRequest, control: Control) -> list[bytes]:
        with scratch_folder() as scratch:
            self._objects(len(self._crates) - 1, request, scratch, control)
            return [path.read_bytes() for path in scratch.glob("*.rcgu.o")]

    def _front(self, request: CompileRequest, control: Control) -> Output:
        """Of the crate, and of the program, in which the crate's generic functions are instantiated."""
        own = self._crates[0].compile(request, control)
        if len(self._crates) == 1:
            return own
        last = self._against(len(self._crates) - 1, self._libraries(request, control)).compile(
            request, control
        )
        return Output(merged_modules([own.text, last.text]), own.errors, (*own.inputs, *last.inputs))

    def _assembly(self, request: CompileRequest, control: Control) -> Output:
        spelled = self._spelled(
            request._replace(llvm=[*dict.fromkeys([*request.llvm, PRINT_PIPELINE])]), control
        )
        with scratch_folder() as scratch:
            log = self._objects(len(self._crates) - 1, spelled, scratch, control, ["-Csave-temps"])
            log = modules.with_numbered_copies(PROMOTED.sub("", log))
            # In the order in which their code was made, which is that of the log.
            units = sorted(scratch.glob("*.rcgu.bc"), key=lambda path: path.stat().st_mtime_ns)
            if any(option.startswith("-stop-") for option in request.llvm):
                files = (text_of(unit.with_suffix(".o").read_bytes()) for unit in units)
                return Output(merged_mir([PROMOTED.sub("", file) for file in files]), log, ())
            if request.listen:
                request.listen(log.encode(errors="surrogateescape"))
                return Output("", log, ())
            return Output(self.with_whole_names("".join(self._listings(units, request, control))), log, ())

    def _listings(self, units: Sequence[Path], request: CompileRequest, control: Control) -> Iterator[str]:
        seconds = self.build.timeout * _PATIENCE_FOR_LTO
        linker = self._memo.get("lld", lambda: blocking(find_beside(self.tool, "lld", "ld.lld", seconds)))
        crate = Rustc(self._crates[-1].build.adding(request.flags), self.tool)
        name, level = lld.unit_name(0), crate.level if crate.level.isdecimal() else "2"
        options = lld.llvm_words(["-trap-unreachable", *crate.llvm_options(control)])
        words, copies = ["--relocatable", name, "--lto-O0", f"--lto-CGO{level}", *options], CopyNames()
        try:
            if not linker:
                raise ToolError("no ld.lld has the LLVM of this rustc")
            for unit in units:
                linked = lld.link(linker, words, {name: unit.read_bytes()}, seconds, control)
                text = PROMOTED.sub("", "".join(linked.assembly.values()))
                yield modules.renamed_labels(text, copies.next_module(set(_LABEL.findall(text))))
        except ToolError as error:
            note = f"The assembly is not shown, unless `codegen-units` is 1 and there is no LTO: {error}."
            self.notes += [note] * (note not in self.notes)

    def _last_modules(self, request: CompileRequest, control: Control) -> tuple[list[str], str]:
        """With the remarks of passes."""

        def make() -> tuple[list[str], str]:
            plain = CompileRequest(request.stage, [PRINT_LAST], request.flags, edits=request.edits)
            with scratch_folder() as scratch:
                log = self._objects(len(self._crates) - 1, plain, scratch, control)
            return modules.last_modules(_NOTE.sub("", log)), "".join(_NOTE.findall(log))

        return make() if request.flags or request.edits else self._memo.get("last", make)

    def _spelled(self, request: CompileRequest, control: Control) -> CompileRequest:
        """With the functions to print under the names that ThinLTO gives them too."""

        def promoted() -> list[str]:
            texts, _ = self._last_modules(CompileRequest(request.stage), control)
            names = {
                n for t in texts for n in (*functions_declared(t), *(f.name for f in functions_defined(t)))
            }
            return sorted(filter(PROMOTED.search, names))

        def spellings(name: str) -> list[str]:
            name = _COPY.sub("", name)
            return [name, *(n for n in self._memo.get("promoted", promoted) if n.startswith(f"{name}.llvm."))]

        return request._replace(llvm=filtered(request.llvm, spellings) or request.llvm)

    def _libraries(self, request: CompileRequest, control: Control) -> TemporaryDirectory[str]:
        """A folder with all of the crates but the last."""

        def make() -> TemporaryDirectory[str]:
            folder = new_scratch_folder()
            plain = CompileRequest(request.stage, flags=request.flags, edits=request.edits)
            for index in range(len(self._crates) - 1):
                self._run(
                    self._against(index, folder), plain, ["--emit=link,metadata"], Path(folder.name), control
                )
            return folder

        return self._memo.get((*request.flags, *request.edits.items()), make)

    def _against(self, index: int, folder: TemporaryDirectory[str]) -> Rustc:
        """The crate, taking those of its dependencies that the folder has from there."""

        def moved(flag: str) -> str:
            name, _, path = flag.rpartition("=")
            new = Path(folder.name, Path(path).name)
            return f"{name}={new}" if path.endswith((".rlib", ".rmeta")) and new.is_file() else flag

        build = self._crates[index].build
        return Rustc(
            replace(build, flags=(*map(moved, build.flags), f"-Ldependency={folder.name}")), self.tool
        )

    def _objects(
        self, index: int, request: CompileRequest, scratch: Path, control: Control, more: Sequence[str] = ()
    ) -> str:
        """Returns what LLVM printed."""
        crate = self._against(index, self._libraries(request, control)) if index else self._crates[0]
        return self._run(crate, request, ["--emit=link", "-Zno-link", *more], scratch, control)

    def _run(
        self, crate: Rustc, request: CompileRequest, emitted: Sequence[str], output: Path, control: Control
    ) -> str:
        seconds = self.build.timeout * (PATIENCE_FOR_DUMPS if request.prints_passes else 1)
        seconds *= _PATIENCE_FOR_LTO if crate.has_lto else 1
        with scratch_folder() as scratch:
            # What is kept of an incremental build would spare LLVM the work that is to be watched.
            given = crate.unit_flags if self.build.link else crate.code_flags
            units = [f"-Cincremental={scratch}" if f.startswith("-Cincremental") else f for f in given]
            flags = [*units, *_UNSTABLE, *emitted, "-Awarnings", f"--out-dir={output}"]
            unstable = Rustc(
                replace(crate.build, environment=(*crate.build.environment, UNSTABLE)), self.tool
            )
            finished = run(
                unstable.invocation(unstable.words_with(flags, request, scratch), seconds), control
            )
            if finished.status:
                raise self.failure(finished._replace(errors=finished.errors[-(1 << 18) :]), scratch)
        return finished.errors
