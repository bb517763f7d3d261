"""Makes a folder hold the current tables of some of a fork's back ends."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from ...problem import did_you_mean
from ..backend import Backend
from ..tables import FORMAT, SUFFIX, Table, Tables, TargetError
from .build import BuildError, Llvm
from .describe import Describer, backends_in


def _chosen(asked: Sequence[str], known: Sequence[str], llvm: Llvm) -> list[str]:
    by_lower = {name.lower(): name for name in known}
    for name in asked:
        if name.lower() not in by_lower:
            hint = did_you_mean(name, by_lower) or f"; it has {', '.join(known)}"
            raise BuildError(f"{llvm.config} has no back end '{name}'{hint}")
    return [by_lower[name.lower()] for name in asked]


def _held(folder: Path) -> tuple[Table, list[str]]:
    """The index and the back ends of the tables that are there, with no index if any is unusable."""
    tables = Tables(folder)
    names = sorted(file.name.partition(".")[0] for file in folder.glob(f"*.instrs{SUFFIX}"))
    try:
        for name in names:
            backend = Backend(name, tables)
            _ = backend.instrs, backend.registers, [model.resources for model in backend.sched_models]
        for file in folder.glob(f"*{SUFFIX}"):
            tables.load(file.name.removesuffix(SUFFIX))
        return tables.index, names
    except TargetError:
        return {}, names


def update(llvm: Llvm, asked: Sequence[str], folder: Path, tell: Callable[[str], None]) -> list[str]:
    """Returns the back ends that it then holds. Asking for none means those that it has, or else all.

    Tables of another build of this LLVM are all made anew, since they share one index.
    """
    with tempfile.TemporaryDirectory(prefix="mirls-tables-") as scratch:
        describer = Describer(llvm, Path(scratch), lambda warning: tell(f"warning: {warning}"))
        index, held = _held(folder)
        current = held if index.get("stamp") == llvm.stamp else []
        if current and {name.lower() for name in asked} <= {name.lower() for name in current}:
            return current
        # What can be known to fail should do so before the long part.
        built = llvm.ask("--targets-built").split()
        _chosen(asked, built + ["R600"] * ("AMDGPU" in built), llvm)
        _ = llvm.compiler_flags
        folder.mkdir(parents=True, exist_ok=True)
        tell(f"compiling for LLVM {llvm.version}")
        index = describer.index()
        known = backends_in(index)
        wanted = sorted({*_chosen(asked, known, llvm), *(name for name in held if name in known)}) or known
        for name in (name for name in wanted if name not in current):
            tell(f"describing {name}")
            describer.backend(name, index)
        describer.write("index", {**index, "format": FORMAT, "stamp": llvm.stamp})
        install(Path(scratch), folder)
    return wanted


def install(scratch: Path, folder: Path) -> None:
    """The index goes last: a reader takes it for the sign that the rest is there."""
    folder.mkdir(parents=True, exist_ok=True)
    new = sorted(scratch.glob(f"*{SUFFIX}"), key=lambda file: file.name == f"index{SUFFIX}")
    for backend in {file.name.partition(".")[0] for file in new}:
        for old in folder.glob(f"{backend}.*{SUFFIX.removeprefix('.')}"):
            old.unlink()
    for file in new:
        Path(shutil.copyfile(file, folder / f".{file.name}.new")).replace(folder / file.name)
