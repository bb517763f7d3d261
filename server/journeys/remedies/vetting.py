"""Decides whether edits may be offered: they compile, bring no new warning, and keep the meaning."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from ....ir.llvm.locations import SourceLocation
from ....ir.llvm.module import Module
from ...toolchain.choice import Language
from ...toolchain.drivers import CompileError
from ...toolchain.process import ToolError
from ..capture.compiles import Compiles
from ..syntax.tree import ancestors
from .bench import Bench, ChangedBuild
from .rewrite import Rewrite
from .sources import EditedSources, Sources

# A library's users may build it with more warnings than its authors do.
_MORE_WARNINGS = ("-Wall", "-Wextra", "-Wno-error", "-fno-caret-diagnostics", "-ferror-limit=0")
# `a.c:3:9: warning: unused variable 'x' [-Wunused-variable]`
_CLANG = re.compile(r"^(?P<file>.*?):(?P<line>\d+):\d+: (?P<level>warning|error): (?P<text>.*)", re.MULTILINE)
# `error[E0308]: mismatched types`, and on the next line ` --> a.rs:3:9`
_RUSTC = re.compile(
    r"^(?P<level>warning|error)(?:\[\w+\])?: (?P<text>.*)\n *--> (?P<file>.*?):(?P<line>\d+):\d+$",
    re.MULTILINE,
)
_ACCESSES = (
    "subscript_expression",
    "field_expression",
    "pointer_expression",
    "index_expression",
    "unary_expression",
)


class Clearance(NamedTuple):
    objection: str = ""
    """Why the edit is withheld. It follows "because"."""
    assumes: tuple[str, ...] = ()


class _Message(NamedTuple):
    file: str
    line: int
    text: str


def _messages(errors: str, level: str) -> Iterator[_Message]:
    for match in (*_CLANG.finditer(errors), *_RUSTC.finditer(errors)):
        if match["level"] == level:
            yield _Message(PurePath(match["file"]).name, int(match["line"]), match["text"])


class Vetting:
    def __init__(self, compiles: Compiles, sources: Sources, bench: Bench) -> None:
        self._compiles, self._sources, self._bench = compiles, sources, bench
        self._is_rust = compiles.driver.build.language is Language.RUST

    @cached_property
    def _unedited(self) -> tuple[tuple[str, ...], Counter[_Message]]:
        """The flags that edits are compiled with, and the warnings that the file has under them already."""
        flags = () if self._is_rust else _MORE_WARNINGS
        try:
            errors = self._bench.front(ChangedBuild(flags)).errors
        except CompileError:
            flags, errors = (), self._compiles.outputs[0].errors
        return flags, Counter(_messages(errors, "warning"))

    def prepare(self) -> None:
        _ = self._unedited

    def variant(self, edited: EditedSources) -> ChangedBuild:
        return ChangedBuild(self._unedited[0], edited.files)

    def compiling(self, rewrites: Collection[Rewrite]) -> list[Rewrite]:
        """Those that the front end takes together. An error that names none of them rules out all."""
        left = list(rewrites)
        while left:
            edited = EditedSources(self._sources, left)
            try:
                self._bench.front(self.variant(edited))
                break
            except CompileError as error:
                blamed = {
                    r for m in _messages(error.diagnostics, "error") for r in edited.on_line(m.file, m.line)
                }
                left = [rewrite for rewrite in left if blamed and rewrite not in blamed]
        return left

    def clear(self, rewrites: Sequence[Rewrite]) -> dict[Rewrite, Clearance]:
        found = self._each(rewrites, ())
        if self._is_rust and (doubted := [rewrite for rewrite in rewrites if found[rewrite].objection]):
            # rustc's own optimiser lets an edit change how the code around it keeps its variables.
            given = " ".join(self._compiles.driver.flags)
            flags = ("-Copt-level=0", *["-Cdebug-assertions=off"] * ("debug-assertions" not in given))
            found |= {
                r: clearance for r, clearance in self._each(doubted, flags).items() if not clearance.objection
            }
        return found

    def _each(self, rewrites: Sequence[Rewrite], flags: tuple[str, ...]) -> dict[Rewrite, Clearance]:
        """They are tried together, and again in smaller groups where one's fault hides the others."""
        if not rewrites:
            return {}
        found = self._together(rewrites, flags)
        left = [rewrite for rewrite in rewrites if rewrite not in found]
        half = 0 if found else len(left) // 2
        return found | self._each(left[:half], flags) | self._each(left[half:], flags)

    def _together(self, rewrites: Sequence[Rewrite], flags: tuple[str, ...]) -> dict[Rewrite, Clearance]:
        # The solver takes a while to load, and most runs have no edit to offer.
        from .meaning.verdicts import compare_meanings
        from .meaning.versions import ModuleVersion

        edited = EditedSources(self._sources, rewrites)
        alone = rewrites[:1] if len(rewrites) == 1 else []
        try:
            front = self._bench.front(ChangedBuild(flags, edited.files) if flags else self.variant(edited))
            before = (
                Module([self._bench.front(ChangedBuild(flags)).text])
                if flags
                else self._compiles.front.module
            )
        except ToolError:
            return dict.fromkeys(alone, Clearance("it does not compile"))
        if warnings := self._new_warnings(edited, front.errors):
            blamed = ((r, m) for m in warnings for r in alone or edited.on_line(m.file, m.line))
            return {rewrite: Clearance(f"it brings a new warning: {m.text}") for rewrite, m in blamed}
        old = ModuleVersion(before, edited.unedited)
        new = ModuleVersion(Module([front.text]), edited.origin)
        return {
            rewrite: Clearance(meaning.doubt, self._worded(rewrite, meaning.assumptions))
            for rewrite, meaning in compare_meanings(old, new, rewrites).items()
        }

    def _new_warnings(self, edited: EditedSources, errors: str) -> list[_Message]:
        """An old warning inside an edited span may have moved to another line, and is not new."""

        def key(message: _Message) -> object:
            return tuple(edited.on_line(message.file, message.line)) or message[:2], message.text

        known = Counter(map(key, self._unedited[1].elements()))
        found = list(_messages(errors, "warning"))
        added = Counter(map(key, found)) - known
        return [message for message in found if key(message) in added]

    def _worded(
        self, rewrite: Rewrite, assumptions: Sequence[tuple[str, SourceLocation | None]]
    ) -> tuple[str, ...]:
        if self._is_rust and not self._is_unsafe(rewrite):
            return ()

        def named(at: SourceLocation | None, is_part: Callable[[str], bool], otherwise: str) -> str:
            if not at or not at.column or not (tree := self._sources.tree(self._sources.path_of(at.file))):
                return otherwise
            token = node = tree.node_at(at.line, at.column)
            # The load of `a[i]` is located at `a`, and that of `p->x` at `x`.
            while (
                node.parent
                and is_part(node.parent.type)
                and (node == token or node == node.parent.children[0])
            ):
                node = node.parent
            return f"`{' '.join(tree.text(node).split())}`" if node.is_named else otherwise

        def access(at: SourceLocation | None) -> str:
            return named(at, _ACCESSES.__contains__, "the memory that its arms use")

        written = [access(at) for kind, at in assumptions if kind == "write"]
        read = [access(at) for kind, at in assumptions if kind == "read" and access(at) not in written]
        sentences = [f"{text} can always be written, and no other thread uses it" for text in written]
        sentences += (f"{text} can always be read" for text in read)
        if any(kind not in ("read", "write") for kind, _ in assumptions):
            sentences.append("the arithmetic that the test now skips is defined too")
        return tuple(dict.fromkeys(sentences))

    def _is_unsafe(self, rewrite: Rewrite) -> bool:
        """Outside `unsafe`, rustc has checked that memory can be used, so an edit assumes nothing."""
        if not (tree := self._sources.tree(rewrite.path)):
            return True
        around = ancestors(tree.node_at(*tree.position(rewrite.span.start)))
        heads = (
            tree.text(n).partition("{")[0] for n in around if n.type in ("unsafe_block", "function_item")
        )
        return any(re.search(r"\bunsafe\b", text) for text in (tree.between(*rewrite.span), *heads))
