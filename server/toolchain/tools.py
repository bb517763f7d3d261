"""Finds llc, clang and rustc, and puts their failures into one line."""

from __future__ import annotations

import os
import re
import shutil
import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ..printable import printable
from .process import Finished, Invocation, ToolError, run_async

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
        return await run_async(Invocation([self.path, *words], seconds, folder, input=text))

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


_known: dict[tuple[str, str, int], Tool] = {}


async def find(kind: str, chosen: str, seconds: float) -> Tool:
    """`chosen` is a path or a name on PATH; without it, PATH is searched."""
    try:
        tool = await _identify(kind, _locate(kind, chosen), seconds)
    except ToolError as error:
        raise WrongProgram(str(error), kind) from None
    # The bare name is often a distribution's old default.
    if not chosen and tool.is_older and shutil.which(modelled := f"{kind}-{MODELLED_VERSION}"):
        return await find(kind, modelled, seconds)
    return tool


async def _identify(kind: str, path: str, seconds: float) -> Tool:
    """A rebuilt program is a new tool."""
    key = kind, path, Path(path).stat().st_mtime_ns
    if key not in _known:
        finished = await run_async(Invocation([path, "-vV" if kind == "rustc" else "--version"], seconds))
        banner, tool = finished.output, Tool(kind, path)
        if "Free Software Foundation" in banner and re.search(r"GCC|gcc|[cg]\+\+|^cc ", banner):
            raise ToolError(f"{tool} is GCC, and mirls follows only LLVM's passes, so it needs {kind}")
        if finished.status in (126, 127):  # the loader's, or a wrapper script's
            raise tool.failure(finished)
        release = re.search(r"(LLVM|clang) version:? (\d[\w.+-]*)", banner)
        if kind == "llc" and "clang version" in banner:
            raise ToolError(f"'{printable(path)}' is clang, not llc")
        if banner.strip() and not re.search(rf"LLVM|{kind}", banner):
            said = printable(banner.strip().partition("\n")[0][:80])
            raise ToolError(f"{tool} is not {kind}: it calls itself '{said}'")
        tool.llvm = release[2] if release else ""
        own = re.match(r"rustc (\S+)", banner)
        tool.version = own[1] if own else tool.llvm
        _known.setdefault(key, tool)
    return _known[key]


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
