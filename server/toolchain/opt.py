"""The user's `opt`, which runs a pipeline of IR passes on a module's text.

It has no setting of its own. It is looked for beside the compiler, so that both are one build of LLVM.
"""

from __future__ import annotations

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .children import scratch_folder
from .choice import Toolchain
from .control import Control
from .drivers.base import scratch_file
from .process import Finished, Invocation, run
from .tools import Tool, WrongProgram, blocking, find

INPUT = "input.ll"
"""What opt's messages call the text."""


@dataclass(frozen=True)
class Opt:
    tool: Tool
    seconds: float

    def run(self, text: str, passes: str, options: Sequence[str], control: Control) -> Finished:
        """The output is the module afterwards. A file that a pass writes goes to a scratch folder."""
        with scratch_folder() as scratch:
            scratch_file(scratch, INPUT, text)
            words = [self.tool.path, "-S", f"-passes={passes}", *options, INPUT]
            return run(Invocation(words, self.seconds, scratch), control)

    def transform(self, text: str, passes: str, options: Sequence[str], control: Control) -> str:
        """Raises `ToolError` with opt's complaint."""
        if (finished := self.run(text, passes, options, control)).status:
            raise self.tool.failure(finished)
        return finished.output


def _find(kind: str, chosen: str, seconds: float) -> Tool:
    return blocking(find(kind, chosen, seconds))


def _candidates(compiler: Tool) -> Iterator[str]:
    """The nearest first: `/usr/bin/clang-22` links into a folder that holds a plain `opt`."""
    path = Path(compiler.path)
    real = path.resolve()
    yield str(real.with_name("opt"))
    yield str(path.with_name("opt" + "".join(re.findall(r"-\d+$", path.stem))))
    # Where rustup's llvm-tools component puts it.
    yield from map(str, real.parent.parent.glob("lib/rustlib/*/bin/opt"))
    yield from (f"opt-{compiler.major}", "opt")


def opt_beside(compiler: Tool, seconds: float) -> Opt | None:
    """None where no `opt` has the compiler's major release of LLVM."""
    for path in filter(None, map(shutil.which, _candidates(compiler))):
        with suppress(WrongProgram):
            if (tool := _find("opt", path, seconds)).major == compiler.major:
                return Opt(tool, seconds)
    return None


def find_opt(toolchain: Toolchain) -> Opt:
    """For a `.ll` file: the one beside the llc or clang that the user chose, or else PATH's.

    Raises `WrongProgram` where there is none.
    """
    for kind, chosen in (("llc", toolchain.llc), ("clang", toolchain.clang)):
        if chosen and (found := opt_beside(_find(kind, chosen, toolchain.timeout), toolchain.timeout)):
            return found
    try:
        return Opt(_find("opt", "", toolchain.timeout), toolchain.timeout)
    except WrongProgram:
        raise WrongProgram("no opt beside llc or on PATH", "llc") from None
