"""Finds plugins and collects what their hooks contribute."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import importlib_metadata
import pluggy
from importlib_metadata import Distribution

from moconv import hookspecs
from moconv.errors import PluginError, UsageError, printable

Files: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str]]

ENTRY_POINT_GROUP = "moconv"
API_VERSION = 1
"""A plugin may state the one that it was written for, as `MOCONV_API`."""


class Registry:
    """The installed plugins, further ones by name, and those in files.

    An installed plugin that cannot be loaded is left out, and listed in `failures`.
    """

    def __init__(
        self, extra: Mapping[str, object] | None = None, files: Iterable[str | PathLike[str]] = ()
    ) -> None:
        self._manager = pluggy.PluginManager("moconv")
        self._manager.add_hookspecs(hookspecs)
        self.failures: dict[str, str] = {}
        self._packages: dict[str, Distribution | None] = {}
        for entry in importlib_metadata.entry_points(group=ENTRY_POINT_GROUP):
            try:
                self._add(entry.name, entry.dist, entry.load)
            except PluginError as error:
                self.failures[entry.name] = (
                    f"{error} Reinstall or uninstall {_release(entry.dist)}."
                )
        for name in extra or {}:
            self._add(name, None, partial((extra or {}).get, name))
        for file in map(str, files):
            self._add(file, None, partial(_module_in, file))

    @classmethod
    def of(cls, registry: "Registry | None", files: Files) -> "Registry":
        """The registry that the keywords `registry` and `plugin` ask for."""
        if registry and files:
            raise UsageError("give the plugin's file to the registry, as in Registry(files=[...])")
        return registry or cls(files=[files] if isinstance(files, str | PathLike) else files)

    @property
    def packages(self) -> dict[str, str]:
        """The package behind each plugin that was loaded."""
        return {name: _release(package) for name, package in self._packages.items()}

    def _add(self, name: str, package: Distribution | None, load: Callable[[], object]) -> None:
        is_taken = name in self._packages
        try:
            plugin = load()
            if (wanted := getattr(plugin, "MOCONV_API", API_VERSION)) != API_VERSION:
                raise ValueError(f"it wants version {wanted} of the plugin API, not {API_VERSION}")
            self._manager.register(plugin, name)
            self._manager.check_pending()
            if not self.hooks_of(name):
                raise ValueError("it has no function marked with @moconv.hookimpl")
            for hook in ("frontends", "output_formats"):  # every command calls these
                list(getattr(plugin, hook, tuple)() or ())
        except Exception as error:
            if not is_taken and self._manager.has_plugin(name):
                self._manager.unregister(name=name)
            cause = printable(str(error) or repr(error))
            raise PluginError(f"the plugin {name!r} cannot be loaded: {cause}.") from error
        self._packages[name] = package

    def collect(self, hook: str, **arguments: object) -> list[tuple[str, Any]]:
        """Each contribution with its plugin's name, by that name and then as declared."""
        found = []
        for plugin in sorted(getattr(self._manager.hook, hook).get_hookimpls(), key=_name):
            try:
                items = plugin.function(*(arguments[key] for key in plugin.argnames)) or ()
                found += [(_name(plugin), item) for item in items]
            except ImportError as error:
                raise PluginError(
                    f"the plugin {_name(plugin)!r} cannot be loaded: {error}."
                ) from error
        return found

    def each(self, hook: str, **arguments: object) -> list[Any]:
        return [contribution for _, contribution in self.collect(hook, **arguments)]

    def hooks_of(self, plugin_name: str) -> list[str]:
        callers = self._manager.get_hookcallers(self._manager.get_plugin(plugin_name))
        return sorted(caller.name for caller in callers or ())


def _release(package: Distribution | None) -> str:
    """Reading it imports a parser of e-mail, which a conversion does without."""
    return f"{package.name} {package.version}" if package else ""


def _name(plugin: pluggy.HookImpl) -> str:
    return plugin.plugin_name


def _module_in(file: str) -> object:
    import importlib.util

    spec = importlib.util.spec_from_file_location(Path(file).stem, file)
    if spec is None or spec.loader is None:
        raise ValueError("it is not a .py file")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
