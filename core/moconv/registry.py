"""Finds plugins and collects what their hooks contribute."""

from collections.abc import Mapping
from typing import Any

import importlib_metadata
import pluggy

from moconv import hookspecs
from moconv.errors import PluginError

ENTRY_POINT_GROUP = "moconv"


class Registry:
    """The installed plugins, and any further ones given by name. No two registries share state."""

    def __init__(self, extra: Mapping[str, object] | None = None) -> None:
        self._manager = pluggy.PluginManager("moconv")
        self._manager.add_hookspecs(hookspecs)
        self.entry_points = list(importlib_metadata.entry_points(group=ENTRY_POINT_GROUP))
        plugins = [(entry.name, entry) for entry in self.entry_points]
        for name, plugin in (*plugins, *(extra or {}).items()):
            try:
                is_installed = isinstance(plugin, importlib_metadata.EntryPoint)
                self._manager.register(plugin.load() if is_installed else plugin, name)  # type: ignore[attr-defined]
                self._manager.check_pending()
            except Exception as error:
                raise PluginError(
                    f"the plugin {name!r} cannot be loaded: {error}. Reinstall or uninstall it."
                ) from error

    def collect(self, hook: str, **arguments: object) -> list[tuple[str, Any]]:
        """Each contribution with its plugin's name, by that name and then as declared."""
        implementations = getattr(self._manager.hook, hook).get_hookimpls()
        return [
            (plugin.plugin_name, contribution)
            for plugin in sorted(implementations, key=lambda plugin: plugin.plugin_name)
            for contribution in plugin.function(*(arguments[key] for key in plugin.argnames)) or ()
        ]

    def each(self, hook: str, **arguments: object) -> list[Any]:
        return [contribution for _, contribution in self.collect(hook, **arguments)]

    def hooks_of(self, plugin_name: str) -> list[str]:
        callers = self._manager.get_hookcallers(self._manager.get_plugin(plugin_name))
        return sorted(caller.name for caller in callers or ())
