"""Converts trained models to OpenVINO IR: `moconv.convert("model.onnx").save("model.xml")`."""

from importlib import import_module
from typing import TYPE_CHECKING

from moconv.api import convert
from moconv.errors import (
    ConversionError,
    MoconvError,
    OutputError,
    PluginError,
    UnsupportedError,
    UsageError,
    VerificationError,
)
from moconv.hookspecs import hookimpl
from moconv.registry import Registry
from moconv.watcher import Watcher

if TYPE_CHECKING:
    from moconv.inspection import inspect
    from moconv.model import Model
    from moconv.verification import verify

__all__ = [
    "ConversionError", "MoconvError", "Model", "OutputError", "PluginError", "Registry",
    "UnsupportedError", "UsageError", "VerificationError", "Watcher", "convert", "hookimpl",
    "inspect", "verify",
]  # fmt: skip

# These bring in numpy, which `moconv --help` and `moconv plugins` can do without.
_MODULES = {"Model": "model", "inspect": "inspection", "verify": "verification"}


def __getattr__(name: str) -> object:
    if name in _MODULES:
        return getattr(import_module(f"moconv.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'moconv' has no attribute {name!r}")
