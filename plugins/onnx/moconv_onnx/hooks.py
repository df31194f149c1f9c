"""What this plugin gives the core. Nothing heavy is imported until ONNX is read or written."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moconv import hookimpl
from moconv.formats import Frontend, OutputFormat, Runner

if TYPE_CHECKING:
    from moconv.graph import Declaration
    from moconv.plugin import Extractor, Replacement
    from moconv.source import SourceModel

MOCONV_API = 1
FRAMEWORK = "onnx"
_RUNNER = Runner(
    "onnxruntime",
    Path(__file__).with_name("runner.py"),
    "Install onnxruntime, or name an environment that has it with --reference.",
)


def _detect(path: Path, head: bytes) -> bool:
    """A model begins with its IR version, 3 or later, and then another of its fields."""
    return re.match(rb"\x08[\x03-\x3f][\x12\x1a\x22\x28\x32\x3a\x42]", head) is not None


def _load(path: Path) -> SourceModel:
    from moconv_onnx.reader import read

    return read(path)


def _describe(path: Path) -> dict[str, list[str]]:
    from moconv_onnx.reader import describe

    return describe(path)


def _write(*arguments: Any, **options: Any) -> None:
    from moconv_onnx.output.writer import write

    write(*arguments, **options)


@hookimpl
def output_formats() -> Iterable[OutputFormat]:
    yield OutputFormat("onnx", (".onnx", ".onnx.data"), _write, _RUNNER, optional=1)


@hookimpl
def frontends() -> Iterable[Frontend]:
    yield Frontend(FRAMEWORK, _detect, _load, [".onnx"], runner=_RUNNER, describe=_describe)


@hookimpl
def extract(framework: str) -> Iterable[Extractor]:
    if framework == FRAMEWORK:
        from moconv_onnx.extractors import ALL

        yield from ALL


@hookimpl
def infer(framework: str) -> Iterable[Declaration]:
    if framework == FRAMEWORK:
        from moconv_onnx.integer_products import Whole
        from moconv_onnx.replacements import Resize
        from moconv_onnx.sequences.values import Held

        yield from (Held, Resize, Whole)


@hookimpl
def replace_op(framework: str) -> Iterable[Replacement]:
    if framework == FRAMEWORK:
        from moconv_onnx.integer_products import lower_whole
        from moconv_onnx.replacements import lower_resize
        from moconv_onnx.sequences.values import refuse_sequences

        yield from (refuse_sequences, lower_resize, lower_whole)


@hookimpl
def replace_pattern(framework: str) -> Iterable[Replacement]:
    if framework == FRAMEWORK:
        from moconv_onnx.integer_products import keep_products_real
        from moconv_onnx.replacements import resize_spatial_axes

        yield from (resize_spatial_axes, keep_products_real)
