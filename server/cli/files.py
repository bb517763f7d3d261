"""Reading inputs and writing outputs, with `-` for the standard streams."""

import errno
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...ir import limits
from ...ir.problem import did_you_mean
from ...ir.target.backend import TargetError
from ...ir.target.subtarget import make_subtarget
from ...ir.text.document import Document
from ...ir.text.ir_document import read_ll
from ...ir.text.source import NotText, Source, decode
from ...passes.options import Arguments, Options, names, string
from ..configuration.config import FORCE_CPU, MCPU, RUN_LINE, chosen_tables, run_lines_of, triple_of
from ..errors import InputError
from ..printable import printable
from ..workspace.snapshot import Snapshot

_CHUNK = 2**20
FUNCTION = names("function", "NAME,...", "only these functions (default: all)")
OUTPUT = string("o", "OUT", "where to write (default: standard output)")


class Input(NamedTuple):
    name: str
    source: Source
    snapshot: Snapshot


def input_names(arguments: Arguments, only_one: bool = False) -> list[str]:
    if not arguments.positional:
        raise InputError("no input file; `-` reads standard input")
    if only_one and len(arguments.positional) > 1:
        raise InputError(f"one input file at a time, not {len(arguments.positional)}")
    return arguments.positional


def _read_bytes(name: str) -> bytes:
    if name != "-" and Path(name).stat().st_size > limits.FILE_BYTES:
        raise NotText(limits.FILE_TOO_LARGE)
    with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as stream:
        chunks = list(islice(iter(partial(stream.read, _CHUNK), b""), limits.FILE_BYTES // _CHUNK + 1))
    if sum(map(len, chunks)) > limits.FILE_BYTES:
        raise NotText(limits.FILE_TOO_LARGE)
    return b"".join(chunks)


def read_input(name: str, options: Options, takes_ir: bool = False) -> Input:
    is_ll = takes_ir and name.endswith(".ll")
    try:
        source = decode(_read_bytes(name))
        snapshot = Snapshot((read_ll if is_ll else Document.parse)(source.text), options)
        if snapshot.document.is_ir:
            return Input(name, source, snapshot)
        if source.text.strip() and not snapshot.document.is_mir:
            if is_ll:
                raise NotText("not LLVM IR")
            raise NotText("not LLVM Machine IR: it has no machine function and no `--- |` module")
        if refusal := snapshot.document.refusal:
            raise InputError(f"{name}:{refusal.line + 1}: {refusal.message}")
        count = len(run_lines_of(snapshot.document))
        if RUN_LINE in options and not 1 <= options[RUN_LINE] <= count:
            raise InputError(f"{name}: no llc RUN line {options[RUN_LINE]}; the file has {count}")
        # A CPU that the user named must exist, even where every function names its own.
        cpu = options[FORCE_CPU] or options[MCPU]
        if cpu and (triple := triple_of(snapshot.options, snapshot.document.module.triple)):
            make_subtarget(triple, cpu, tables=chosen_tables(options))
    except OSError as error:
        cause = "standard input is closed" if error.errno == errno.EBADF else error.strerror
        raise InputError(f"{name}: {cause}") from None
    except (NotText, TargetError) as error:
        raise InputError(f"{name}: {error}") from None
    return Input(name, source, snapshot)


def chosen_functions(name: str, snapshot: Snapshot, options: Options) -> tuple[str, ...]:
    """Those of `--function`, which must be in the file."""
    check_functions(name, snapshot, options[FUNCTION])
    return options[FUNCTION]


def check_functions(name: str, snapshot: Snapshot, wanted: Sequence[str]) -> None:
    document = snapshot.document
    known = [*(document.module.defined_names if document.is_ir else document.first_named)] if wanted else []
    for missing in (function for function in wanted if function not in known):
        raise InputError(f"{name}: no function '{missing}'{did_you_mean(missing, known)}")


def report_error(error: object) -> int:
    """Returns the exit status."""
    sys.stdout.flush()
    print(f"mirls: error: {printable(str(error))}", file=sys.stderr)
    return 2


def for_each_input(inputs: Iterable[str], work: Callable[[str], int]) -> int:
    """One bad file does not keep the others from being handled. Returns the worst status."""
    status = 0
    for name in inputs:
        try:
            status = max(status, int(work(name)))
        except InputError as error:
            status = max(status, report_error(error))
    return status


def write_output(name: str, data: bytes, made_from: Input | None = None) -> None:
    """A regular file is replaced at one stroke, so a failure leaves the old one whole.

    If it is the input, and has been saved again since it was read, it is left alone.
    """
    if name in ("", "-"):
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        return
    path = Path(name)
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)
        elif path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            # The file is replaced by a rename, which would succeed even though the file is read-only.
            raise InputError(f"{name}: the file is read-only")
        else:
            _replace(path.resolve(), data, made_from)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from None


def _still_holds(path: Path, source: Source) -> bool:
    try:
        return decode(path.read_bytes()) == source
    except NotText:
        return False


def _replace(path: Path, data: bytes, made_from: Input | None) -> None:
    import tempfile  # slow to import, and most commands write no file

    with tempfile.TemporaryDirectory(prefix=".mirls-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(data)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        if made_from and Path(made_from.name).resolve() == path and made_from.name != "-":
            if not _still_holds(path, made_from.source):
                raise InputError(f"{made_from.name} changed while mirls worked on it, so nothing was written")
        draft.replace(path)
