"""Converts trained models to OpenVINO IR: `moconv.convert("model.onnx").save("model.xml")`."""

from importlib import import_module
from typing import TYPE_CHECKING

from moconv.conversion.watcher import Watcher
from moconv.errors import (
    ConversionError,
    MoconvError,
    OutputError,
    PluginError,
    UnsupportedError,
    UsageError,
    VerificationError,
)

if TYPE_CHECKING:
    from moconv.api import convert
    from moconv.conversion.inspection import inspect
    from moconv.conversion.model import Model
    from moconv.hookspecs import hookimpl
    from moconv.registry import Registry
    from moconv.verification import verify

__all__ = [
    "ConversionError", "MoconvError", "Model", "OutputError", "PluginError", "Registry",
    "UnsupportedError", "UsageError", "VerificationError", "Watcher", "convert", "hookimpl",
    "inspect", "verify",
]  # fmt: skip

# Imports are half of a small conversion, so each command pays only for those that it needs.
_MODULES = {
    "Model": "conversion.model", "Registry": "registry", "convert": "api", "hookimpl": "hookspecs",
    "inspect": "conversion.inspection", "verify": "verification",
}  # fmt: skip


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return getattr(import_module(f"moconv.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'moconv' has no attribute {name!r}")
