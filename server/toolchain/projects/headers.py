"""Which of a project's files includes a header. It goes by the text, without running the preprocessor."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from ...errors import InputError
from .database import Command, Database, closeness, read_text
from .vetting import vet_clang

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*(?:include|import)[ \t]*["<]([^">\n\0]+)', re.MULTILINE)
_MOST_FILES = 500


def including_file(header: Path, database: Database) -> Path:
    """The nearest that does, be it through other headers."""

    @cache
    def names_in(path: Path) -> list[str]:
        with suppress(InputError):
            return _INCLUDE.findall(read_text(path))
        return []

    nearest = sorted(sorted(database.files()), key=lambda path: closeness(path, header), reverse=True)
    for source in islice(nearest, _MOST_FILES):
        with suppress(InputError):
            if header in _included(database.command_for(source)[0], names_in):
                return source
    among = f"none of the {_MOST_FILES} nearest files" if len(nearest) > _MOST_FILES else "no file"
    raise InputError(f"{header.name}: {among} of {database.path} includes it")


def _included(command: Command, names_in: Callable[[Path], list[str]]) -> Iterator[Path]:
    options = [
        re.match(r"(?s)(-I|-iquote|-isystem|-include)?(.*)", "".join(o))
        for o in vet_clang(command.flags).options
    ]
    given = [(match[1], match[2]) for match in options if match and match[1]]
    folders = [command.folder / value for kind, value in given if kind != "-include"]
    work = [(command.folder, value) for kind, value in given if kind == "-include"]
    work.append((command.file.parent, command.file.name))
    seen = set()
    while work:
        beside, name = work.pop()
        found = next((path.resolve() for f in (beside, *folders) if (path := f / name).is_file()), None)
        if found and found not in seen:
            seen.add(found)
            yield found
            work += ((found.parent, inner) for inner in names_in(found))
