"""Converts trained models to OpenVINO IR: `moconv.convert("model.onnx").save("model.xml")`."""

from typing import TYPE_CHECKING

from moconv.errors import ConversionError, MoconvError, PluginError, UsageError
from moconv.hookspecs import hookimpl
from moconv.registry import Registry

if TYPE_CHECKING:
    from moconv.pipeline import Model, convert

__all__ = [
    "ConversionError", "MoconvError", "Model", "PluginError", "Registry", "UsageError", "convert",
    "hookimpl",
]  # fmt: skip


def __getattr__(name: str) -> object:
    # The pipeline brings in numpy, which `moconv --help` and `moconv plugins` can do without.
    if name in ("Model", "convert"):
        from moconv import pipeline

        return getattr(pipeline, name)
    raise AttributeError(f"module 'moconv' has no attribute {name!r}")
