"""For a plugin's hook module. Every command imports that, so the rest waits until it is needed.

A reference is written as in an entry point: `package.module:name`.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from moconv.hookspecs import hookimpl


def lazy_function(reference: str) -> Callable[..., Any]:
    return lambda *arguments, **keywords: _resolved(reference)(*arguments, **keywords)


def lazy_hook(own_framework: str, reference: str) -> Callable[[str], Any]:
    """A hook that contributes this list to one framework. It takes the name of its variable."""

    @hookimpl
    def hook(framework: str) -> Any:
        return _resolved(reference) if framework == own_framework else None

    return hook


def _resolved(reference: str) -> Any:
    module, _, name = reference.partition(":")
    return getattr(import_module(module), name)
