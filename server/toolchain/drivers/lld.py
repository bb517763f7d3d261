"""lld, as the program that optimises bitcode and makes code of it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..children import scratch_folder
from ..control import Control
from ..process import Invocation, ToolError, run, text_of
from ..tools import Tool
from .base import Crash, response_file

# One thread, so that dumps are not interleaved. Without a `--save-temps`, values lose their names.
_ALWAYS = ("--threads=1", "--thinlto-jobs=1", "--lto-emit-asm", "--save-temps=resolution")
# full.lto.s, full.lto.1.s for a second partition, and full.lto.unit3.s from ThinLTO
_ASSEMBLY = re.compile(r"output\.lto\.(?:(unit\d+)\.|\d+\.)?s")


class Linked(NamedTuple):
    assembly: dict[str, str]
    """By the name of the input for ThinLTO, and under an empty name for full LTO."""
    log: str
    imports: dict[str, list[str]]
    """With `--thinlto-emit-imports-files`: the inputs from which each imports functions."""


def unit_name(index: int) -> str:
    return f"unit{index}"


def llvm_words(options: Iterable[str]) -> list[str]:
    return [f"-mllvm={option}" for option in options]


def link(
    lld: Tool, words: Sequence[str], objects: Mapping[str, bytes], seconds: float, control: Control
) -> Linked:
    """It runs in a scratch folder that holds `objects`, so any other path in `words` must be absolute."""
    with scratch_folder() as scratch:
        for name, content in objects.items():
            (scratch / name).write_bytes(content)
        options = response_file(scratch, [*words, *_ALWAYS, "-o", "output"])
        finished = run(Invocation([lld.path, options], seconds, scratch), control)
        if finished.status:
            error = lld.failure(finished._replace(errors=finished.errors[-(1 << 18) :]))
            raise Crash(str(error)) if finished.status < 0 else ToolError(f"the link failed: {error}")
        assembly: dict[str, str] = {}
        for path in sorted(scratch.iterdir()):
            if match := _ASSEMBLY.fullmatch(path.name):
                assembly[match[1] or ""] = assembly.get(match[1] or "", "") + text_of(path.read_bytes())
        imports = {path.stem: path.read_text().split() for path in scratch.glob("*.imports")}
        # Remarks go to standard output.
        return Linked(assembly, finished.errors + finished.output, imports)


def with_found_inputs(words: Sequence[str]) -> Iterator[str]:
    """Leaves out the libraries and start files that this machine lacks, as it may for another target."""
    folders = [Path(word[2:]) for word in words if word.startswith("-L")]
    for word in words:
        if word.startswith("-l"):
            names = [word[3:]] if word.startswith("-l:") else [f"lib{word[2:]}.so", f"lib{word[2:]}.a"]
            if any((folder / name).is_file() for folder in folders for name in names):
                yield word
        elif (
            word.startswith("-")
            or not word.endswith((".o", ".a"))
            or (word[0] == "/" and Path(word).is_file())
        ):
            yield word
