"""The source files of a build that may be edited, and where a location of an edited file came from."""

from __future__ import annotations

import re
import tomllib
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from ....ir.llvm.locations import SourceLocation
from ...toolchain.choice import Language
from ..capture.compiles import Compiles
from ..model import SourceCondition
from ..syntax.tree import SourceTree
from .candidate import Proposal
from .edits import edit_candidates
from .edits.site import Allowances, EditSite
from .rewrite import EditedFile, Rewrite

_NOT_THE_USERS = ("/usr/", "/opt/", "/Library/", "/Applications/", "/nix/store/")
_MASKED_VECTORS = re.compile(r"\+(?:avx2|sve|v|mve)(?:,|$)")
_FLOATS = re.compile(r"half|bfloat|float|double|fp128|x86_fp80")


class Sources:
    def __init__(self, compiles: Compiles) -> None:
        self._compiles, self._build = compiles, compiles.driver.build
        self.path_of = cache(self._path_of)
        self.tree = cache(self._tree)

    def _path_of(self, spelled: str) -> Path:
        """The compiler may spell one file in several ways."""
        path = self._build.folder / spelled
        return self._build.path if path.resolve() == self._build.path.resolve() else path

    def _tree(self, path: Path) -> SourceTree | None:
        """None for a file that is not the user's to edit."""
        build, real = self._build, path.resolve()
        is_installed = str(real).startswith(_NOT_THE_USERS) or {".cargo", ".rustup"}.intersection(real.parts)
        if build.language is Language.IR or (
            is_installed and not real.is_relative_to(build.path.resolve().parent)
        ):
            return None
        with suppress(OSError):
            return SourceTree(path.read_bytes(), build.language)
        return None

    def proposals(self, function: str, condition: SourceCondition) -> Iterator[Proposal]:
        """A compiler-made condition may come from a mask at any of its places."""
        if self._compiles.driver.level == "0":
            return
        for at in condition.chain[:1] if condition.is_written else dict.fromkeys(condition.places):
            if at.line and (tree := self.tree(path := self.path_of(at.file))):
                allowances = self._allowances(function, at)
                yield from edit_candidates(
                    EditSite(path, tree, tree.node_at(at.line, at.column), condition, allowances)
                )

    def _allowances(self, function: str, at: SourceLocation) -> Allowances:
        compiles = self._compiles
        features = compiles.optimised.module.function(function).get("target-features") or ""
        has_masks = bool(_MASKED_VECTORS.search(features))
        return Allowances(
            is_pedantic=any(re.match(r"-W?pedantic|-Weverything", flag) for flag in compiles.driver.flags),
            rust_version=self._rust_version,
            has_selects=compiles.backend == "AArch64" or "+cmov" in features,
            has_masked_vectors=has_masks,
            has_float_loop=has_masks and at[:2] in self._lines_beside_float_loops,
        )

    @cached_property
    def _lines_beside_float_loops(self) -> set[tuple[str, int]]:
        """Those of any function with a floating-point PHI, so that every instance of a template counts."""
        module = self._compiles.optimised.module
        return {
            frame.location[:2]
            for definition in module.definitions()
            if any(_FLOATS.search(phi.operation.type) for phi in definition.instructions_with("phi"))
            for instruction in definition.instructions()
            for frame in module.frames(instruction.attachments.get("dbg", ""))
        }

    @cached_property
    def _rust_version(self) -> tuple[int, ...]:
        """The crate's `rust-version`, or its workspace's, or else the compiler's own."""
        if self._build.language is not Language.RUST:
            return ()
        wanted, section = self._compiles.driver.tool.version, "package"
        for folder in self._build.path.resolve().parents:
            with suppress(OSError, ValueError):
                manifest = tomllib.loads((folder / "Cargo.toml").read_text("utf-8-sig"))
                stated = manifest.get("package", {}).get("rust-version") if section == "package" else {}
                if isinstance(stated, dict):
                    section, stated = (
                        "workspace",
                        manifest.get("workspace", {}).get("package", {}).get("rust-version", {}),
                    )
                if not isinstance(stated, dict):
                    wanted = stated or wanted
                    break
        return tuple(map(int, re.findall(r"\d+", str(wanted))[:2]))


class EditedSources:
    """The files with some rewrites, none of which meet."""

    def __init__(self, sources: Sources, rewrites: Collection[Rewrite]) -> None:
        self._sources = sources
        self._rewrites: dict[Path, list[Rewrite]] = defaultdict(list)
        for rewrite in rewrites:
            self._rewrites[rewrite.path].append(rewrite)
        self._files = {
            path: EditedFile(tree, own)
            for path, own in self._rewrites.items()
            if (tree := sources.tree(path))
        }

    @property
    def files(self) -> tuple[tuple[Path, bytes], ...]:
        return tuple((path, file.text.data) for path, file in self._files.items())

    def origin(self, at: SourceLocation) -> tuple[SourceLocation, Rewrite | None]:
        """Of a location in an edited file. Text that a rewrite adds has its first line, and column 0."""
        if not at.line or not (file := self._files.get(self._sources.path_of(at.file))):
            return at, None
        line, column, rewrite, is_new = file.origin(at.line, at.column)
        return SourceLocation(at.file, line, 0 if is_new else column), rewrite

    def unedited(self, at: SourceLocation) -> tuple[SourceLocation, Rewrite | None]:
        """As `origin`, for a location in the file as it is."""
        path = self._sources.path_of(at.file)
        if not at.line or path not in self._files or not (tree := self._sources.tree(path)):
            return at, None
        offset = tree.offset(at.line, at.column)
        return at, next((r for r in self._rewrites[path] if r.span.start <= offset < r.span.end), None)

    def on_line(self, file_name: str, line: int) -> list[Rewrite]:
        """By a file's last component, which is all that a message about a scratch copy keeps."""
        return [
            rewrite
            for path, rewrites in self._rewrites.items()
            if path.name == file_name and (tree := self._sources.tree(path))
            for rewrite in rewrites
            if tree.position(rewrite.span.start)[0] <= line <= tree.position(rewrite.span.end)[0]
        ]
