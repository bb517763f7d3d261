"""The user's `opt`, which runs a pipeline of IR passes on a module's text.

It has no setting of its own. It is looked for beside the compiler, so that both are one build of LLVM.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .children import scratch_folder
from .choice import Toolchain
from .control import Control
from .process import Finished, Invocation, run
from .tools import Tool, WrongProgram, blocking, find, find_beside

INPUT = "input.ll"
"""What opt's messages call the text."""


@dataclass(frozen=True)
class Opt:
    tool: Tool
    seconds: float

    def run(
        self,
        text: str,
        passes: str,
        options: Sequence[str],
        control: Control,
        listen: Callable[[bytes], None] | None = None,
    ) -> Finished:
        """The output is the module afterwards. A file that a pass writes goes to a scratch folder."""
        with scratch_folder() as scratch:
            (scratch / INPUT).write_bytes(text.encode(errors="surrogateescape"))
            words = [self.tool.path, "-S", f"-passes={passes}", *options, INPUT]
            return run(Invocation(words, self.seconds, scratch), control, listen)

    def transform(self, text: str, passes: str, options: Sequence[str], control: Control) -> str:
        """Raises `ToolError` with opt's complaint."""
        if (finished := self.run(text, passes, options, control)).status:
            raise self.tool.failure(finished)
        return finished.output


def _find(kind: str, chosen: str, seconds: float) -> Tool:
    return blocking(find(kind, chosen, seconds))


def opt_beside(compiler: Tool, seconds: float) -> Opt | None:
    """None where no `opt` has the compiler's major release of LLVM."""
    tool = blocking(find_beside(compiler, "opt", "opt", seconds))
    return Opt(tool, seconds) if tool else None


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
