"""What the user says about a project: on the command line, in the editor, or in its `mirls.toml`."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from itertools import chain, islice, product
from pathlib import Path
from typing import NamedTuple

from ...errors import InputError
from ..choice import Language
from .database import read_text, split_words
from .vetting import command_line, vet_clang, vet_rustc

SETTINGS = "mirls.toml"
_MOST_BUILDS = 256
_CHOICES = re.compile(r"\{([^{},]*(?:,[^{},]*)+)\}")
# A name on PATH, or one of rustup's toolchains. A path could lead into the project.
_INSTALLED = re.compile(r"(?:clang|llc)(?:-\d+)?|rustc|\+[\w.-]+")


class Project(NamedTuple):
    """Where the project is described, what it is allowed, and what the user adds to its builds."""

    database: Path | None = None
    """A compilation database or its folder. None to search for one."""
    own_compiler: bool = False
    """Whether a clang that the database names, or a toolchain that Rust's files name, may run."""
    run_cargo: bool = False
    """Whether Cargo may run build scripts and procedural macros."""
    flags: tuple[str, ...] = ()
    """The flags after `--`. As in clang's tools, they replace the project's, unless a database is named."""
    builds: tuple[str, ...] = ()
    """Each `--build`: flags to add, which may start with a compiler."""
    link: str = ""
    """The name of what is linked, or the link command."""
    together: tuple[Path, ...] = ()
    """The files to link where no link command is known."""
    last_flags: tuple[str, ...] = ()
    """Flags that are put after all others, and never replace the project's."""
    wants_one: bool = False
    """Whether to settle for the first of several includers or links, as an editor does."""


class Variant(NamedTuple):
    """One of the builds that the user lists."""

    name: str = ""
    compiler: str = ""
    flags: tuple[str, ...] = ()


def variants_of(builds: Sequence[str], source: Path | str) -> list[Variant]:
    """The builds that `--build` values stand for. `-O{2,3}` is two, as it would be in a shell."""

    def spelled_out(text: str) -> list[str]:
        parts = [part.split(",") if index % 2 else [part] for index, part in enumerate(_CHOICES.split(text))]
        return ["".join(choice) for choice in islice(product(*parts), _MOST_BUILDS + 1)]

    texts = dict.fromkeys(re.sub(" +(?= -|$)", "", text).strip() for text in chain(*map(spelled_out, builds)))
    if len(texts) > _MOST_BUILDS:
        raise InputError(f"{source}: more than {_MOST_BUILDS} builds")
    variants = []
    for text in texts:
        words = split_words(text, source) or []
        compiler = words.pop(0) if words and not words[0].startswith(("-", "@", "+")) else ""
        variants.append(Variant(text, compiler, tuple(words)))
    return variants


class ProjectSettings(NamedTuple):
    variants: Sequence[Variant] = ()
    link: str = ""
    folder: Path | None = None


def settings_places(file: Path) -> list[Path]:
    return [folder / SETTINGS for folder in file.parents]


def read_settings(file: Path, language: Language, project: Project) -> ProjectSettings:
    """The settings of the nearest `mirls.toml`. The project is not trusted, so its builds are vetted."""
    if not (path := next(filter(Path.is_file, settings_places(file)), None)):
        return ProjectSettings()
    try:
        table = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None
    link, lists = table.pop("link", ""), {key: table.pop(key, []) for key in ("builds", "rust-builds")}
    are_texts = (
        isinstance(given, list) and all(isinstance(b, str) for b in given) for given in lists.values()
    )
    if table or not isinstance(link, str) or not all(are_texts):
        raise InputError(
            f"{path}: it takes `builds` and `rust-builds`, which are lists of strings, and `link`"
        )
    is_rust = language is Language.RUST
    variants = variants_of(lists["rust-builds" if is_rust else "builds"], path)
    for name, compiler, flags in variants:
        programs = [word for word in (compiler, *flags[:1]) if word and not word.startswith(("-", "@"))]
        refused = [word for word in programs if not (_INSTALLED.fullmatch(word) or project.own_compiler)]
        vetted = (vet_rustc if is_rust else vet_clang)(word for word in flags if word not in programs)
        if refused := [*refused, *vetted.dropped]:
            raise InputError(f"{path}: a project may not give '{refused[0]}'; give '{name}' with --build")
    passed = [variant._replace(flags=_passed(variant.flags, is_rust)) for variant in variants]
    return ProjectSettings(passed, link, path.parent)


def _passed(flags: Sequence[str], is_rust: bool) -> tuple[str, ...]:
    """The flags without those that have no bearing on the code, some of which write files."""
    toolchain = [flag for flag in flags[:1] if flag.startswith("+")]
    if is_rust:
        return (*toolchain, *chain(*vet_rustc(flags[len(toolchain) :]).options))
    return command_line(vet_clang(flags).options)
