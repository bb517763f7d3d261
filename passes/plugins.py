"""Tables of classes by name, loaded on demand, which other packages extend through entry points."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, cached_property
from inspect import isabstract
from pkgutil import resolve_name
from traceback import walk_tb
from typing import Generic, NamedTuple, TypeVar

from ..ir.target.installed import entry_points

T = TypeVar("T")


class PluginError(Exception):
    """The message is one line, fit for the user."""


class Plugin(NamedTuple):
    name: str
    path: str
    """Its `module:Class`."""

    def __str__(self) -> str:
        return f"the plug-in '{self.name}' ({self.path})"


_resolve_built_in = cache(resolve_name)
_in_use: dict[str, Plugin] = {}
"""By the top package of their code. Only these can be on a stack."""


def blame(error: BaseException) -> PluginError | None:
    """Names the innermost line of a plug-in that the exception passed through, if there is one."""
    if isinstance(error, PluginError):
        return error
    for frame, line in reversed(list(walk_tb(error.__traceback__))):
        if plugin := _in_use.get(frame.f_globals.get("__name__", "").partition(".")[0]):
            return PluginError(f"{plugin} failed at {frame.f_code.co_filename}:{line} with {error!r}")
    return None


@contextmanager
def blaming(*passing: type[Exception]) -> Iterator[None]:
    """An exception out of a plug-in, unless it is one of `passing`, becomes a PluginError."""
    try:
        yield
    except Exception as error:
        if not isinstance(error, (PluginError, *passing)) and (blamed := blame(error)):
            raise blamed from error
        raise


class Table(Generic[T]):
    """A plug-in under a built-in name takes that one's place."""

    def __init__(self, group: str, base: type[T], built_in: Mapping[str, str]) -> None:
        self.group, self._base = group, base
        self.built_in = built_in
        """Each name's `module:Class`."""

    @cached_property
    def added(self) -> dict[str, list[Plugin]]:
        found: dict[str, list[Plugin]] = {}
        for name, path in sorted({(entry.name, entry.value) for entry in entry_points(self.group)}):
            found.setdefault(name, []).append(Plugin(name, path))
        return found

    def names(self) -> list[str]:
        return list(dict.fromkeys((*self.built_in, *self.added)))

    def own(self, name: str) -> type[T]:
        """The built-in class, whether or not a plug-in replaces it."""
        if name not in self.built_in:
            raise PluginError(f"'{name}' is not built in; these are: {', '.join(self.built_in)}")
        found: type[T] = _resolve_built_in(self.built_in[name])
        return found

    def get(self, name: str) -> type[T] | None:
        if name not in self.added:
            return self.own(name) if name in self.built_in else None
        plugin, *rivals = self.added[name]
        if rivals:
            raise PluginError(f"{plugin.path} and {rivals[0].path} both claim '{name}'; uninstall one")
        return self._load(plugin)

    def _load(self, plugin: Plugin) -> type[T]:
        if (package := plugin.path.partition(":")[0].partition(".")[0]) != "mirls":
            _in_use[package] = plugin
        try:
            found = resolve_name(plugin.path)
        except Exception as error:
            raise blame(error) or PluginError(f"cannot load {plugin}: {error}") from error
        if not (isinstance(found, type) and issubclass(found, self._base)):
            raise PluginError(f"{plugin} is no subclass of {self._base.__name__}")
        if isabstract(found):
            raise PluginError(f"{plugin} lacks {', '.join(sorted(vars(found)['__abstractmethods__']))}")
        return found
