"""Makes the dumps of several modules read like those of one, in which a function has one history.

With ThinLTO or several codegen units, LLVM optimises a copy of a function in each module that inlines it, and
gives a local function a suffix when another module needs it. Dumps do not say which module they are of, so
the compiler is asked to print each module as a pipeline starts on it. That tells which copies to leave out.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from ..llvm.merge import functions_defined, renamed
from .stream import dumps_in

PRINT_FIRST = "-print-before-pass-number=1"
"""Prints each module as the optimiser gets it."""
PRINT_LAST = "-print-before=pre-isel-intrinsic-lowering"
"""Prints each module as the back end gets it."""
PRINT_PIPELINE = "-debug-pass=Arguments"
"""Prints a line as the back end starts on a module."""
PROMOTED = re.compile(r"\.llvm\.\d+")
"""ThinLTO's suffix, which is a hash of the module that defines the function."""

_PIECE = re.compile(r"^(?=[#; ]{0,2}\*\*\* IR (?:Dump|Deleted|Pass) |Pass Arguments: )", re.MULTILINE)
# ; *** IR Dump Before 1-Annotation2MetadataPass on [module] ***
_FIRST = re.compile(r"[; ]*\*\*\* IR Dump Before 1-(\S+)")
_LAST = re.compile(r"\*\*\* IR Dump Before .*\(pre-isel-intrinsic-lowering\)")
_BACK_END = re.compile(r"^(?=Pass Arguments: .* -machinemoduleinfo)", re.MULTILINE)
_DEFINITION = re.compile(r"^define .*\n(?:.*\n)*?\}\n", re.MULTILINE)
# The places where a function's name has no `@`: a banner, the header and footer of a dump of machine code,
# and a MIR file's `name:`.
_BARE_NAMES = re.compile(
    r"^([#; ]{0,2}\*\*\* IR .*? on (?:.* in function )?\(?|# (?:End m|M)achine code for function |name: +'?)"
    r"([-\w.$]+(?:, [-\w.$]+)*?)(?=\)? [*a-z(]|: |\.$|'?$)",
    re.MULTILINE,
)
_LABEL = re.compile(r'^("?)([-\w.$]+)(?=\1:)', re.MULTILINE)


def _printed(log: str, banner: re.Pattern[str]) -> list[str]:
    pieces = (piece.partition("\n")[2] for piece in _PIECE.split(log) if banner.match(piece))
    return [piece for piece in pieces if piece.startswith("; ModuleID")]


def first_modules(log: str) -> list[str]:
    return _printed(log, _FIRST)


def last_modules(log: str) -> list[str]:
    return _printed(log, _LAST)


def renamed_in_dumps(text: str, rename: Callable[[str], str]) -> str:
    """Renames globals throughout a log of dumps, or throughout a MIR file."""
    text = _BARE_NAMES.sub(lambda bare: bare[1] + ", ".join(map(rename, bare[2].split(", "))), text)
    return renamed(text, rename)


def renamed_labels(assembly: str, rename: Callable[[str], str]) -> str:
    """Renames only the labels that start functions: elsewhere a symbol may equal a mnemonic or register."""
    return _LABEL.sub(lambda label: label[1] + rename(label[2]), assembly)


class CopyFilter:
    """Keeps a function's dumps from the first module that defines it, in each pipeline of the optimiser."""

    def __init__(self) -> None:
        self._shown: dict[str, set[str]] = defaultdict(set)
        """The functions already seen in each pipeline. The key is its first pass, which the link changes."""

    def __call__(self, log: str) -> str:
        """The log without the dumps of later copies. The compiler must have run with `PRINT_FIRST`."""
        return "".join(self._kept(log))

    def _kept(self, log: str) -> Iterator[str]:
        hidden: set[str] = set()

        def unless_hidden(definition: re.Match[str]) -> str:
            return "" if any(f.name in hidden for f in functions_defined(definition[0])) else definition[0]

        for piece in _PIECE.split(log):
            banner = piece[: piece.find("\n")]
            if first := _FIRST.match(banner):
                shown, functions = self._shown[first[1]], list(functions_defined(piece))
                hidden = {f.name for f in functions if f.is_imported or f.name in shown}
                shown.update(f.name for f in functions if not f.is_imported)
            elif _BACK_END.match(banner):
                hidden = set()
                yield piece
            elif "IR Dump At Start" not in banner:
                about = _BARE_NAMES.match(banner)
                if not (about and hidden.issuperset(about[2].split(", "))):
                    yield _DEFINITION.sub(unless_hidden, piece) if hidden else piece


class CopyNames:
    """Numbers the second and later copies of a function, where several modules make code of it."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self.originals: dict[str, str] = {}

    def next_module(self, defined: set[str]) -> Callable[[str], str]:
        self._counts.update(defined)
        names = {name: f"{name}.copy{self._counts[name]}" for name in defined if self._counts[name] > 1}
        self.originals |= {copy: name for name, copy in names.items()}
        return lambda name: names.get(name, name)


def with_numbered_copies(log: str) -> str:
    """Gives each later copy of a function its own name. The compiler must have run with `PRINT_PIPELINE`."""
    copies = CopyNames()
    start, *modules = _BACK_END.split(log)
    for index, module in enumerate(modules):
        functions = (function for dump in dumps_in(module) for function in dump.functions())
        rename = copies.next_module({name for name, is_machine, _, _ in functions if is_machine})
        modules[index] = renamed_in_dumps(module, rename)
    return "".join([start, *modules])
