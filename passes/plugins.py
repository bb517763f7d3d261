"""Tables of classes by name, loaded on demand, which other packages extend through entry points."""

from collections.abc import Mapping
from functools import cached_property
from pkgutil import resolve_name
from typing import Generic, TypeVar

T = TypeVar("T")


class PluginError(Exception):
    """The message is one line, fit for the user."""


class Table(Generic[T]):
    def __init__(self, group: str, built_in: Mapping[str, str]) -> None:
        self.group = group
        self.built_in = built_in
        """Each name's `module:Class`."""

    @cached_property
    def _added(self) -> dict[str, str]:
        from importlib.metadata import entry_points  # slow, and most runs need only what is built in

        return {entry.name: entry.value for entry in entry_points(group=self.group)}

    def names(self) -> list[str]:
        return list({**self.built_in, **self._added})

    def get(self, name: str) -> type[T] | None:
        path = self.built_in.get(name) or self._added.get(name)
        if path is None:
            return None
        try:
            found: type[T] = resolve_name(path)
        except Exception as error:
            raise PluginError(f"cannot load '{name}' from {path}: {error}") from error
        return found
