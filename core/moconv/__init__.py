"""Converts trained models to OpenVINO IR: `moconv.convert("model.onnx").save("model.xml")`."""

from importlib import import_module
from typing import TYPE_CHECKING

from moconv.errors import (
    ConversionError,
    MoconvError,
    OutputError,
    PluginError,
    UnsupportedError,
    UsageError,
    VerificationError,
)
from moconv.watcher import Watcher

if TYPE_CHECKING:
    from moconv.api import convert
    from moconv.hookspecs import hookimpl
    from moconv.inspection import inspect
    from moconv.model import Model
    from moconv.registry import Registry
    from moconv.verification import verify

__all__ = [
    "ConversionError", "MoconvError", "Model", "OutputError", "PluginError", "Registry",
    "UnsupportedError", "UsageError", "VerificationError", "Watcher", "convert", "hookimpl",
    "inspect", "verify",
]  # fmt: skip

# Imports are half of a small conversion, so each command pays only for those that it needs.
_MODULES = {
    "Model": "model", "Registry": "registry", "convert": "api", "hookimpl": "hookspecs",
    "inspect": "inspection", "verify": "verification",
}  # fmt: skip


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return getattr(import_module(f"moconv.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'moconv' has no attribute {name!r}")
