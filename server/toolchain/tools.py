"""Finds llc, clang and rustc, and puts their failures into one line."""

from __future__ import annotations

import asyncio
import os
import re
import shutil
import signal
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from ..printable import printable
from .children import kill_on_termination
from .process import Finished, Invocation, ToolError, run_async
from .rustup import Pin, pin_toolchain

T = TypeVar("T")
MODELLED_VERSION = 22
_LONGEST_COMPLAINT = 240
# The most telling first.
_COMPLAINTS = (
    r"\*\*\* (Bad machine code: .*) \*\*\*",
    r"(?:^| )(\S+:\d+:\d+: )(?:fatal )?error: (.*)",
    r"(?:error|ERROR): (.*)",
    r"(Assertion .*|Unknown command line argument '.*?')",
    r"\A\s*(?!PLEASE submit)(\S.*)",
)
_PLACE_IN_INPUT = re.compile(r"(?:<stdin>|YAML):\d+:\d+: (?:error: )?|<stdin>: (?:error: )?")


class WrongProgram(ToolError):
    """The program that was chosen or found cannot serve as `kind`. The caller knows where it was named."""

    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind


@dataclass(eq=False)
class Tool:
    """One build of a program."""

    kind: str
    path: str
    version: str = ""
    unknown_keys: set[str] = field(default_factory=set)
    """The YAML keys of other versions that it has refused, and is no longer sent."""
    llvm: str = ""
    """The release inside it, which for rustc is not its own."""
    environment: tuple[tuple[str, str], ...] = ()
    """Every run needs these, to be a run of this same program."""
    rustc: str = ""
    """The program that rustup starts, where `path` is its proxy."""

    def __str__(self) -> str:
        return f"{self.kind} {self.version}" if self.version else printable(Path(self.path).name)

    @property
    def major(self) -> int:
        """One that does not say is taken for the modelled version."""
        match = re.match(r"\d+", self.llvm or self.version)
        return int(match[0]) if match else MODELLED_VERSION

    @property
    def is_older(self) -> bool:
        return self.major < MODELLED_VERSION

    async def run(
        self, words: Sequence[str], text: str, seconds: float, folder: Path | None = None
    ) -> Finished:
        return await run_async(Invocation([self.path, *words], seconds, folder, dict(self.environment), text))

    def failure(self, finished: Finished) -> ToolError:
        matches = (re.search(pattern, finished.errors, re.MULTILINE) for pattern in _COMPLAINTS)
        complaint = next(("".join(match.groups()) for match in matches if match), "")
        complaint = printable(_PLACE_IN_INPUT.sub("", complaint).strip()[:_LONGEST_COMPLAINT])
        # llc aborts on purpose after an "LLVM ERROR".
        if finished.status < 0 and "LLVM ERROR" not in finished.errors:
            what = f"crashed ({signal.strsignal(-finished.status) or -finished.status})"
        else:
            what = "failed" if complaint else f"failed with status {finished.status}"
        complaint = complaint.removeprefix(f"{self.path}: ")
        return ToolError(f"{self} {what}" + f": {complaint}" * bool(complaint))


_known: dict[object, Tool] = {}


def blocking(work: Coroutine[Any, Any, T]) -> T:
    """In a thread, since the caller's may already run an event loop."""
    kill_on_termination()
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work).result()


async def find_rustc(chosen: str, seconds: float, crate: Path, allows_own: bool, named: str = "") -> Tool:
    """As rustup resolves it in the folder `crate`, wherever it runs later."""
    pin = Pin()
    try:
        path = _locate("rustc", chosen)
        pin = await pin_toolchain(path, crate, allows_own, seconds, named)
        return await _identify("rustc", path, seconds, pin)
    except ToolError as error:
        raise ToolError(pin.refusal) if pin.refusal else WrongProgram(str(error), "rustc") from None


async def find(kind: str, chosen: str, seconds: float) -> Tool:
    """`chosen` is a path or a name on PATH; without it, PATH is searched."""
    if kind == "rustc":
        return await find_rustc(chosen, seconds, Path.cwd(), allows_own=False)
    try:
        tool = await _identify(kind, _locate(kind, chosen), seconds, Pin())
    except ToolError as error:
        raise WrongProgram(str(error), kind) from None
    # The bare name is often a distribution's old default.
    if not chosen and tool.is_older and shutil.which(modelled := f"{kind}-{MODELLED_VERSION}"):
        return await find(kind, modelled, seconds)
    return tool


async def _identify(kind: str, path: str, seconds: float, pin: Pin) -> Tool:
    """A rebuilt program is a new tool."""
    key = kind, path, pin, *(Path(file).stat().st_mtime_ns for file in (path, pin.rustc) if file)
    if key not in _known:
        tool = Tool(kind, path, environment=pin.environment, rustc=pin.rustc)
        finished = await tool.run(["-vV" if kind == "rustc" else "--version"], "", seconds)
        banner = finished.output
        if "Free Software Foundation" in banner and re.search(r"GCC|gcc|[cg]\+\+|^cc ", banner):
            raise ToolError(f"{tool} is GCC, and mirls follows only LLVM's passes, so it needs {kind}")
        if finished.status in (126, 127) or (finished.status and kind == "rustc"):  # from a loader or wrapper
            raise tool.failure(finished)
        release = re.search(r"(LLVM version:?|clang version|LLD) (\d[\w.+-]*)", banner)
        if kind == "llc" and "clang version" in banner:
            raise ToolError(f"'{printable(path)}' is clang, not llc")
        if banner.strip() and not re.search(rf"LLVM|{kind}", banner, re.IGNORECASE * (kind == "lld")):
            said = printable(banner.strip().partition("\n")[0][:80])
            raise ToolError(f"{tool} is not {kind}: it calls itself '{said}'")
        tool.llvm = release[2] if release else ""
        own = re.match(r"rustc (\S+)", banner)
        tool.version = own[1] if own else tool.llvm
        _known.setdefault(key, tool)
    return _known[key]


async def find_beside(compiler: Tool, kind: str, name: str, seconds: float) -> Tool | None:
    """The nearest program of that name which has the compiler's major release of LLVM."""
    path = Path(compiler.rustc or compiler.path)
    real = path.resolve()
    candidates = [
        # `/usr/bin/clang-22` links into a folder where the names are plain.
        real.with_name(name),
        path.with_name(name + "".join(re.findall(r"-\d+$", path.stem))),
        # Where rustup puts lld, and its llvm-tools component the others.
        *real.parent.parent.glob(f"lib/rustlib/*/bin/**/{name}"),
        f"{name}-{compiler.major}",
        name,
    ]
    for program in filter(None, (shutil.which(str(candidate)) for candidate in candidates)):
        with suppress(WrongProgram):
            if (tool := await find(kind, program, seconds)).major == compiler.major:
                return tool
    return None


def _locate(kind: str, chosen: str) -> str:
    if chosen:
        expanded = "" if "\0" in chosen else os.path.expanduser(chosen)  # noqa: PTH111
        if not (path := expanded and shutil.which(expanded)):
            raise ToolError(f"cannot run '{printable(chosen)}' as {kind}: {_why_not(expanded)}")
    else:
        path = shutil.which(kind) or shutil.which(f"{kind}-{MODELLED_VERSION}") or _newest(kind)
        if not path:
            others = "" if kind == "rustc" else f" (as {kind}, {kind}-{MODELLED_VERSION}, ...)"
            raise ToolError(f"no {kind} on PATH{others}; give its path")
    # Not resolved: a multi-call binary goes by the name of its link.
    return str(Path(path).absolute())


def _why_not(name: str) -> str:
    with suppress(OSError):
        if name and Path(name).name == name:
            return "no such program on PATH"
        if name and Path(name).is_dir():
            return "it is a folder"
        if name and Path(name).exists():
            return "the file is not executable"
    return "no such program"


def _newest(kind: str) -> str | None:
    versions = {
        int(number)
        for folder in filter(None, os.get_exec_path())
        for file in Path(folder).glob(f"{kind}-[0-9]*")
        if (number := file.stem.removeprefix(f"{kind}-")).isdecimal()
    }
    return next(filter(None, (shutil.which(f"{kind}-{n}") for n in sorted(versions, reverse=True))), None)
