"""clang with link-time optimisation, where the linker makes the final code.

Each linked file is a unit, which clang compiles to bitcode as the project does. lld then optimises the units
and prints assembly, where it would have written an object. Callers see one module: the front end's IR is
that of all units, and the dumps are each unit's before the link, followed by the linker's. ThinLTO runs one
lld for each unit, so that it is known whose dumps and whose static functions these are.

A function has one name in all of this. Where static functions of several units share a name, the build's own
file keeps it, and the others get their file's name as a suffix.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from ....ir.dumps import modules
from ....ir.dumps.modules import PRINT_FIRST, PRINT_LAST, PROMOTED, renamed_in_dumps
from ....ir.llvm.merge import (
    functions_declared,
    functions_defined,
    merged_mir,
    merged_modules,
    renamed,
    unit_file,
)
from ....ir.llvm.module import Module
from ..build import Build, Link, link_time_mode
from ..children import scratch_folder
from ..control import Control
from ..process import run, text_of
from ..tools import Tool
from . import lld
from .base import FILTER, PATIENCE_FOR_DUMPS, CompileRequest, CompileStage, Output, filtered, without
from .clang import Clang
from .lld import Linked, unit_name
from .memo import Memo

T = TypeVar("T")
Rename = Callable[[str], str]
_FOR_LINKER = "-Wl,-mllvm,"
_OF_BACK_END = re.compile(
    r"-(?:x86|aarch64|arm|hexagon|ppc|riscv|systemz)-.*|-.*(?:ifcvt|cgp|select-opt|jump-is-expensive).*"
)
# With more units than this, ThinLTO is followed only in those that hold code of the build's own file.
_FEW_UNITS = 16
_UNITS_A_TIMEOUT = 4


class _Object(NamedTuple):
    bitcode: bytes
    inputs: tuple[Path, ...]
    log: str


class _LinkPlan(NamedTuple):
    """Units go by their index."""

    finished: list[int]
    """Those whose final code is wanted. The build's own is the last."""
    fronts: dict[int, Output]
    """Of those, and of the units whose functions the build's own inlines."""
    statics: dict[int, dict[str, str]]
    """For each of these, the name that callers know each static function by."""
    defined: dict[int, set[str]]
    """For each of these, its functions, by those names."""

    @property
    def has_clash(self) -> bool:
        return any(name != known for names in self.statics.values() for name, known in names.items())


class ClangLto(Clang):
    takes_modules = False
    pass_log_flags = ()

    def __init__(self, build: Build, tool: Tool, linker: Tool, memo: Memo) -> None:
        super().__init__(build, tool, keeps_lto=True)
        self._link, self._linker = build.link or Link(is_guessed=True), linker
        self._memo, self._own_memo = memo, Memo()
        self._mode = link_time_mode(build.flags)
        builds = [item or build for item in self._link.inputs if not isinstance(item, str)]
        self._units = [Clang(unit, tool, keeps_lto=True) for unit in builds]
        self._own = [item for item in self._link.inputs if not isinstance(item, str)].index(None)

    @property
    def program(self) -> Hashable:
        if self._mode == "thin" and len(self._units) > _FEW_UNITS:
            return None
        units = tuple((u.build.path, u.build.folder, *u.flags) for u in self._units)
        options = tuple(item if isinstance(item, str) else None for item in self._link.inputs)
        flags = tuple(self.flags) if self._link.flags is None else self._link.flags
        return self.tool, self._mode, units, options, flags, self._link.is_guessed

    def settle(self, control: Control) -> None:
        self._own_memo.get("plan", lambda: self._plan(control))

    def llvm_flags(self, options: Iterable[str]) -> list[str]:
        """clang passes no `-mllvm` on to the linker. The optimiser runs on both sides of the link."""
        return [
            word
            for option in options
            for word in (*["-mllvm", option] * (not _OF_BACK_END.fullmatch(option)), _FOR_LINKER + option)
        ]

    def remark_flags(self, pass_name: str) -> list[str]:
        return [f"{_FOR_LINKER}-pass-remarks{kind}={pass_name}" for kind in ("", "-missed", "-analysis")]

    def llvm_options(self, control: Control) -> list[str]:
        spelled = (re.fullmatch(r"-(?:plugin-opt|mllvm)=(-.*)", word) for word in self._job((), control))
        return [match[1] for match in spelled if match]

    def compile(self, request: CompileRequest, control: Control) -> Output:
        plan = self._own_memo.get("plan", lambda: self._plan(control))
        if request.stage is CompileStage.FRONT_END:
            return self._front(request, plan, control)
        if request.stage is CompileStage.OPTIMISED:
            if request.listen:
                self._watch_optimiser(request, request.listen, plan, control)
            printed = self._renamed_runs(request._replace(llvm=[PRINT_LAST]), plan, control)
            texts = [renamed(m, name) for _, log, name in printed for m in modules.last_modules(log)[:1]]
            return Output(merged_modules(texts[::-1]), "", ())
        runs = self._renamed_runs(request, plan, control)
        log = "".join(renamed_in_dumps(log, name) for _, log, name in runs)
        if request.listen:
            request.listen(log.encode(errors="surrogateescape"))
        if any(option.startswith("-stop-") for option in request.llvm):
            return Output(merged_mir([renamed_in_dumps(mir, name) for mir, _, name in runs[::-1]]), log, ())
        return Output("".join(modules.renamed_labels(text, name) for text, _, name in runs[::-1]), log, ())

    # Before the link

    def _for_unit(self, index: int, request: CompileRequest, control: Control) -> CompileRequest:
        """Without what cannot bear on this unit, so that its plain result can be used again."""
        flags = tuple(flag for flag in request.flags if not flag.startswith(_FOR_LINKER))
        read = self._object(index, CompileRequest(request.stage), control).inputs if request.edits else ()
        real = set(map(os.path.realpath, read))
        edits = {path: text for path, text in request.edits.items() if os.path.realpath(path) in real}
        return CompileRequest(request.stage, flags=flags, edits=edits)

    def _shared(self, what: str, index: int, request: CompileRequest, make: Callable[[], T]) -> T:
        unit = self._units[index]
        key = what, self.tool, unit.build.path, unit.build.folder, (*unit.flags, *request.flags)
        if request.edits:
            return self._own_memo.get((key, tuple(request.edits.items())), make)
        return self._memo.get(key, make)

    def _object(self, index: int, request: CompileRequest, control: Control) -> _Object:
        def make() -> _Object:
            unit, log = self._units[index], list[bytes]()
            with scratch_folder() as scratch:
                unit.run(request._replace(stage=CompileStage.BITCODE, listen=log.append), scratch, control)
                inputs = tuple(unit.inputs_in(scratch))
                return _Object((scratch / "output").read_bytes(), inputs, text_of(b"".join(log)))

        return make() if request.llvm else self._shared("object", index, request, make)

    def _front_of(self, index: int, request: CompileRequest, control: Control) -> Output:
        own = self._for_unit(index, request, control)
        return self._shared("front", index, own, lambda: self._units[index].compile(own, control))

    def _plan(self, control: Control) -> _LinkPlan:
        plain = CompileRequest(CompileStage.FRONT_END)
        # The errors of the user's own file come first.
        self._front_of(self._own, plain, control)
        alike = [i for i, unit in enumerate(self._units) if link_time_mode(unit.build.flags) == self._mode]
        finished = sources = [index for index in alike if index != self._own]
        if self._mode == "thin" and len(alike) > _FEW_UNITS:
            only_index = ["--thinlto-index-only", "--thinlto-emit-imports-files"]
            imports, own = self._linked(plain, only_index, control).imports, unit_name(self._own)
            finished = [index for index in sources if own in imports.get(unit_name(index), ())]
            sources = [i for i in sources if i in finished or unit_name(i) in imports.get(own, ())]
        sources = [self._own, *sources]
        fronts = dict(zip(sources, _each(lambda i: self._front_of(i, plain, control), sources), strict=True))
        defined = {index: list(functions_defined(front.text)) for index, front in fronts.items()}
        taken = {f.name for functions in defined.values() for f in functions if not f.is_local}
        statics: dict[int, dict[str, str]] = {}
        for index, functions in defined.items():
            suffix = re.sub(r"[^A-Za-z0-9_.]", "_", self._units[index].build.file.name)
            statics[index] = {}
            for name in (function.name for function in functions if function.is_local):
                choices = name, f"{name}.{suffix}", f"{name}.{index}.{suffix}"
                taken.add(statics[index].setdefault(name, next(c for c in choices if c not in taken)))
        if self._link.is_guessed:
            self._judge_guess(fronts[self._own], control)
        known = {i: {statics[i].get(f.name, f.name) for f in functions} for i, functions in defined.items()}
        return _LinkPlan([*finished, self._own], fronts, statics, known)

    def _judge_guess(self, own: Output, control: Control) -> None:
        """Says what was assumed of a link for which there is no command, and what speaks against it."""
        defined, file = self._external_names(control), self.build.file.name
        is_library = "-shared" in self.flags
        exported = "every external function"
        if is_library or "main" in defined:
            exported = "what is not hidden" if is_library else "only `main`"
        self.notes.append(f"No link command is known, so {exported} is taken to be used from outside.")
        advice = "name the files that are linked with it too, or give --link"
        called = set(functions_declared(own.text)) - set(defined)
        if missing := sorted(
            called & _declared_by_project(own.inputs, called, self._system_headers(control))
        ):
            self.doubts.append(f"{file} calls `{missing[0]}`, which no linked file defines; {advice}.")
        elif len(self._units) == 1 and not (is_library or "main" in defined):
            self.doubts.append(f"With LTO the callers of {file} decide its code; {advice}.")

    def _system_headers(self, control: Control) -> list[Path]:
        """The folders that clang searches by itself."""
        own = without(self.flags, re.compile(r"-(?:I|iquote).+"), re.compile(r"-I|-iquote|-include"))
        words = [*own, f"-x{self.build.language}", "-E", "-v", os.devnull]
        listed = run(self.invocation(words, self.build.timeout), control).errors.partition("<...>")[2]
        return [(self.build.folder / line[1:]).resolve() for line in listed.split("\n") if line[:1] == " "]

    def _external_names(self, control: Control) -> list[str]:
        plain = CompileRequest(CompileStage.FRONT_END)
        fronts = _each(lambda index: self._front_of(index, plain, control), range(len(self._units)))
        functions = (function for front in fronts for function in functions_defined(front.text))
        return [function.name for function in functions if function.linkage in ("external", "weak")]

    def _front(self, request: CompileRequest, plan: _LinkPlan, control: Control) -> Output:
        fronts = _each(lambda index: self._front_of(index, request, control), list(plan.fronts))
        texts = [renamed(f.text, _by(plan.statics[i])) for i, f in zip(plan.fronts, fronts, strict=True)]
        objects = _each(
            lambda i: self._object(i, CompileRequest(request.stage), control), range(len(self._units))
        )
        inputs = (*fronts[0].inputs, *(path for made in objects for path in made.inputs))
        return Output(merged_modules(texts), fronts[0].errors, tuple(dict.fromkeys(inputs)))

    def _watch_optimiser(
        self, request: CompileRequest, listen: Callable[[bytes], None], plan: _LinkPlan, control: Control
    ) -> None:
        options = [*request.llvm, PRINT_FIRST]

        def before_link(index: int) -> str:
            names = plan.statics[index]
            local = {known: name for name, known in names.items()}
            llvm = filtered(options, lambda name: [local.get(name, name)] * (name in plan.defined[index]))
            if llvm is None:
                return ""
            own = self._for_unit(index, request, control)._replace(llvm=llvm, prints_passes=True)
            return renamed_in_dumps(self._object(index, own, control).log, _by(names))

        one_copy = modules.CopyFilter()
        logs = _each(before_link, list(plan.fronts))
        runs = self._renamed_runs(request._replace(llvm=options), plan, control, until_back_end=True)
        for log in (*logs, *(renamed_in_dumps(log, name) for _, log, name in runs)):
            listen(one_copy(log).encode(errors="surrogateescape"))

    # The link

    def _job(self, flags: Sequence[str], control: Control) -> list[str]:
        """lld's arguments, as clang would choose them. The null device stands for the inputs."""

        def ask() -> list[str]:
            given = self.flags if self._link.flags is None else self._link.flags
            words = [*given, *flags, f"-flto={self._mode}", "-fuse-ld=lld", f"--ld-path={self._linker.path}"]
            command = self.invocation(["-###", *words, "-xnone", os.devnull], self.build.timeout)
            last = run(command, control).errors.strip().rpartition("\n")[2]
            program, *job = shlex.split(last) if last.startswith(' "') else [""]
            # For some bare-metal targets clang would have GCC run the linker.
            if program != self._linker.path:
                return [f"--lto-O{self.level if self.level.isdecimal() else 2}", os.devnull]
            return [*job[: job.index("-o")], *job[job.index("-o") + 2 :]]

        return self._own_memo.get(("job", *flags), ask)

    def _linked(self, request: CompileRequest, more: Sequence[str], control: Control) -> Linked:
        indices = range(len(self._units))
        requests = [self._for_unit(index, request, control) for index in indices]
        made = _each(lambda index: self._object(index, requests[index], control).bitcode, indices)
        names = map(unit_name, indices)
        inputs = [item if isinstance(item, str) else next(names) for item in self._link.inputs]
        job = self._job(requests[self._own].flags, control)
        words = [word for part in job for word in (inputs if part == os.devnull else [part])]
        llvm = [flag.removeprefix(_FOR_LINKER) for flag in request.flags if flag.startswith(_FOR_LINKER)]
        words = [*lld.with_found_inputs(words), *self._roots(control), *lld.llvm_words(llvm), *more]
        seconds = self.build.timeout * (1 + len(indices) // _UNITS_A_TIMEOUT)
        seconds *= PATIENCE_FOR_DUMPS if request.prints_passes else 1
        objects = dict(zip(map(unit_name, indices), made, strict=True))

        def link() -> Linked:
            return lld.link(self._linker, words, objects, seconds, control)

        key = "link", self._linker, *words, *made
        return link() if request.listen else (self._own_memo if request.edits else self._memo).get(key, link)

    def _roots(self, control: Control) -> list[str]:
        """The functions that code outside the link is taken to call."""
        if not self._link.is_guessed or "-shared" in self.flags:
            return ["--undefined=main"]
        names = self._own_memo.get("external", lambda: self._external_names(control))
        return [f"--undefined={name}" for name in (["main"] if "main" in names else names)]

    def _runs(self, plan: _LinkPlan, functions: Collection[str]) -> list[int | None]:
        """The units that make these functions' code, or all. None stands for the one module of full LTO."""
        if self._mode != "thin":
            return [None]
        homes = [[unit for unit in plan.finished if name in plan.defined[unit]] for name in functions]
        # A clone, such as `f.specialized.1`, is in no unit as written.
        if not homes or not all(homes):
            return [*plan.finished]
        return [unit for unit in plan.finished if any(unit in own for own in homes)]

    def _run(
        self, unit: int | None, request: CompileRequest, more: Sequence[str], control: Control
    ) -> Linked:
        only = [] if unit is None else [f"--thinlto-single-module={unit_name(unit)}"]
        return self._linked(request, [*only, *lld.llvm_words(request.llvm), *more], control)

    def _renamed_runs(
        self, request: CompileRequest, plan: _LinkPlan, control: Control, until_back_end: bool = False
    ) -> list[tuple[str, str, Rename]]:
        """The assembly and the log of each run of the linker, and what callers know its functions as."""
        units = self._runs(plan, request.functions)
        spellings = self._spellings(request, plan, control)

        def one(unit: int | None) -> tuple[str, str, Rename]:
            names, has_clash = spellings[unit], plan.has_clash

            def rename(name: str) -> str:
                return names.get(name) or (name if has_clash else PROMOTED.sub("", name))

            def spelled(name: str) -> list[str]:
                return [raw for raw, known in names.items() if known == name] + [name] * (name not in names)

            # A unit that lacks all of the wanted functions still has its code made.
            llvm = filtered(request.llvm, spelled)
            llvm = [f"{FILTER}."] if llvm is None else llvm
            more = ["--lto-emit-llvm"] * until_back_end
            linked = self._run(unit, request._replace(llvm=llvm), more, control)
            return linked.assembly.get("" if unit is None else unit_name(unit), ""), linked.log, rename

        return _each(one, units)

    def _spellings(
        self, request: CompileRequest, plan: _LinkPlan, control: Control
    ) -> dict[int | None, dict[str, str]]:
        """For each run, what callers know a static function as, by the name that the linker gives it."""
        # Where names clash, a callee's can be told only from the unit that defines it.
        units = self._runs(plan, () if plan.has_clash else request.functions)
        is_filtered = any(option.startswith(FILTER) for option in request.llvm)
        if not (plan.has_clash or (is_filtered and self._mode == "thin")):
            return {unit: {} for unit in units}
        plain = CompileRequest(request.stage, [PRINT_FIRST], request.flags, edits=request.edits)
        logs = _each(lambda unit: self._run(unit, plain, ["--lto-emit-llvm"], control).log, units)
        starts = ["".join(modules.first_modules(log)[:1]) for log in logs]
        files = {str(self._units[index].build.file): index for index in reversed(plan.fronts)}
        own = [dict(_statics_in(start, plan, files)) for start in starts]
        promoted = {name: known for names in own for name, known in names.items() if PROMOTED.search(name)}
        return {unit: promoted | names for unit, names in zip(units, own, strict=True)}


def _declared_by_project(inputs: Sequence[Path], symbols: set[str], system: Sequence[Path]) -> set[str]:
    """Those that the project's files name and no system header does, so that no system library has them."""
    words: dict[bool, set[str]] = {False: set(), True: set()}
    for path in inputs if symbols else ():
        with suppress(OSError):
            is_system = any(map(path.resolve().is_relative_to, system))
            words[is_system].update(re.findall(r"\w+", path.read_text("latin-1")))
    own = words[False] - words[True]

    def identifiers(symbol: str) -> list[str]:
        """`_ZN2ns4pickEj` has `ns` and `pick`. A macro may have pasted a C name together."""
        return [symbol[size.end() :][: int(size[0])] for size in re.finditer(r"\d+", symbol)]

    plain = {s for s in symbols if not s.startswith("_") and s not in words[True]}
    return plain | {s for s in symbols if s.startswith("_Z") and not own.isdisjoint(identifiers(s))}


def _statics_in(start: str, plan: _LinkPlan, files: dict[str, int]) -> Iterator[tuple[str, str]]:
    """Full LTO numbers a name that is taken, and ThinLTO adds a hash. Debug information tells whose it is."""
    module = Module(start)
    for function in functions_defined(start):
        unit = files.get(unit_file(module, function.subprogram))
        names = {} if unit is None else plan.statics[unit]
        plain = PROMOTED.sub("", function.name)
        if known := names.get(plain) or names.get(re.sub(r"\.\d+$", "", plain)):
            yield function.name, known


def _by(names: dict[str, str]) -> Rename:
    return lambda name: names.get(name, name)


def _each(work: Callable[..., T], items: Sequence[object]) -> list[T]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, items))
