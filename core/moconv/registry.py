"""Finds plugins, and collects and checks what their hooks contribute."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TypeAlias, TypeVar

import importlib_metadata
import pluggy
from importlib_metadata import Distribution

from moconv import hookspecs
from moconv.errors import ContractError, PluginError, UsageError, blaming, printable
from moconv.formats.records import Frontend, OutputFormat

Files: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str]]
Contribution = TypeVar("Contribution")

ENTRY_POINT_GROUP = "moconv"
API_VERSION = 1
"""A plugin may state the one that it was written for, as `MOCONV_API`."""
_CALL_ORDER_OPTIONS = ("wrapper", "hookwrapper", "tryfirst", "trylast")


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
        self._formats: list[tuple[str, Frontend | OutputFormat]] = []
        for entry in importlib_metadata.entry_points(group=ENTRY_POINT_GROUP):
            try:
                self._add(entry.name, entry.dist, entry.load)
            except PluginError as error:
                self.failures[entry.name] = (
                    f"{error} Reinstall or uninstall {_release(entry.dist)}."
                )
        for name in extra or {}:
            self._add(name, None, partial((extra or {}).get, name))
        for file in {Path(file).resolve(): str(file) for file in files}.values():
            self._add(file, None, partial(_module_in, file))
        self._refuse_rival_formats()
        formats = sorted((format for _, format in self._formats), key=lambda format: format.name)
        self.frontends = [x for x in formats if isinstance(x, Frontend)]
        self.output_formats = [x for x in formats if isinstance(x, OutputFormat)]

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

    def plugin_of(self, format: Frontend | OutputFormat) -> str:
        return next(plugin for plugin, other in self._formats if other is format)

    def hooks_of(self, plugin: str) -> dict[str, pluggy.HookImpl]:
        callers = self._manager.get_hookcallers(self._manager.get_plugin(plugin)) or ()
        hooks = ((caller.name, hook) for caller in callers for hook in caller.get_hookimpls())
        return {name: hook for name, hook in hooks if hook.plugin_name == plugin}

    def collect(
        self, hook: str, kind: type[Contribution], framework: str
    ) -> list[tuple[str, Contribution]]:
        """What a hook contributes for a framework, each with its plugin's name, as declared."""
        found = []
        implementations = getattr(self._manager.hook, hook).get_hookimpls()
        for implementation in sorted(implementations, key=lambda x: x.plugin_name):
            plugin = implementation.plugin_name
            with blaming(plugin):
                found += [(plugin, x) for x in _call(hook, implementation, kind, framework)]
        return found

    def _add(self, name: str, package: Distribution | None, load: Callable[[], object]) -> None:
        is_taken = name in self._packages
        try:
            plugin = load()
            if (wanted := getattr(plugin, "MOCONV_API", API_VERSION)) != API_VERSION:
                raise ContractError(
                    f"it wants version {wanted} of the plugin API, not {API_VERSION}"
                )
            self._manager.register(plugin, name)
            self._manager.check_pending()
            _check_hooks(hooks := self.hooks_of(name))
            self._formats += [(name, format) for format in _formats_of(hooks)]
        except Exception as error:
            if not is_taken and self._manager.has_plugin(name):
                self._manager.unregister(name=name)
            cause = printable(str(error) or repr(error)).removesuffix(".")
            raise PluginError(f"the plugin {name!r} cannot be loaded: {cause}.") from error
        self._packages[name] = package

    def _refuse_rival_formats(self) -> None:
        owners: dict[str, str] = {}
        for plugin, format in self._formats:
            if isinstance(format, Frontend):
                claims = [f"read {format.name}"]
            else:
                claims = [f"write {format.name}", f"write {format.suffixes[0]} files"]
            for claim in claims:
                if (owner := owners.setdefault(claim, plugin)) != plugin:
                    raise PluginError(
                        f"the plugins {owner!r} and {plugin!r} both {claim}. Leave one of them out."
                    )


def _check_hooks(hooks: Mapping[str, pluggy.HookImpl]) -> None:
    """Each plugin's hook is called by itself, so that we know whose each contribution is."""
    if not hooks:
        raise ContractError("it has no function marked with @moconv.hookimpl")
    for name, hook in hooks.items():
        for option in _CALL_ORDER_OPTIONS:
            if getattr(hook, option):
                raise ContractError(
                    f"its hook `{name}` has {option}=True, which moconv does not support. Order "
                    "passes with run_before and run_after, and take an operator with override=True"
                )


def _formats_of(hooks: Mapping[str, pluggy.HookImpl]) -> Iterator[Frontend | OutputFormat]:
    if hook := hooks.get("frontends"):
        yield from _call("frontends", hook, Frontend)
    if hook := hooks.get("output_formats"):
        yield from _call("output_formats", hook, OutputFormat)


def _call(
    name: str, hook: pluggy.HookImpl, kind: type[Contribution], framework: str = ""
) -> list[Contribution]:
    try:
        result = hook.function(*[framework for _ in hook.argnames])
        items = list(result) if isinstance(result, Iterable) else result
    except Exception as error:  # a hook imports its modules only when it is called
        raise ContractError(f"its hook `{name}` raises {printable(repr(error))}.") from error
    if items is None:
        return []
    if not isinstance(items, list) or (kind is not object and isinstance(result, kind)):
        found = type(result).__name__
        raise ContractError(f"its hook `{name}` returns one {found}. Return a list, or None.")
    for item in items:
        if not isinstance(item, kind):
            raise ContractError(
                f"its hook `{name}` gives {item!r:.80}, which is no {kind.__name__}."
            )
    return items


def _release(package: Distribution | None) -> str:
    """Reading it imports a parser of e-mail, which a conversion does without."""
    return f"{package.name} {package.version}" if package else ""


def _module_in(file: str) -> object:
    """Dataclasses look their module up by name. This name can hide no module that is installed."""
    import importlib.util

    spec = importlib.util.spec_from_file_location(f"{Path(file).stem} (plugin file)", file)
    if spec is None or spec.loader is None:
        raise ContractError("it is not a .py file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
