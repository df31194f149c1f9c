"""What this plugin gives the core. Nothing heavy is imported until such a model is converted."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moconv import hookimpl
from moconv.formats import Frontend, Operators, Option, Runner
from moconv_tf.files.kinds import kind_of

if TYPE_CHECKING:
    from moconv.graph import Declaration
    from moconv.plugin import Extractor, Replacement
    from moconv.source import SourceModel

MOCONV_API = 1
FRAMEWORK = "tf"

_OPTIONS = [
    Option("signature", "The signature of a SavedModel to convert.", str, "NAME"),
    Option("saved_model_tags", "The tags of a SavedModel's MetaGraph.", str, "TAG,..."),
    Option("input_checkpoint", "The checkpoint that holds the variables.", str, "PATH"),
    Option("detection_output", "Pack detections into rows of 7 numbers.", bool),
]
_RUNNER = Runner(
    "TensorFlow",
    Path(__file__).with_name("runner.py"),
    "Install tensorflow, or name an environment that has it with --reference.",
)


def _detect(path: Path, head: bytes) -> bool:
    return kind_of(path, head) is not None


def _load(path: Path, **options: Any) -> SourceModel:
    from moconv_tf.reader import Options, read

    return read(path, Options(**options))


def _listing(operators: Operators) -> Operators:
    """Without those that the reader makes up."""
    return {family: names - {"DetectionOutput", "Refused"} for family, names in operators.items()}


def _describe(path: Path) -> dict[str, list[str]]:
    from moconv_tf.files.containers import describe

    return describe(path)


@hookimpl
def frontends() -> Iterable[Frontend]:
    yield Frontend(
        FRAMEWORK,
        _detect,
        _load,
        [".meta", ".pb", ".pbtxt"],
        _OPTIONS,
        _listing,
        _RUNNER,
        _describe,
    )


@hookimpl
def extract(framework: str) -> Iterable[Extractor]:
    if framework == FRAMEWORK:
        from moconv_tf.extractors import ALL

        yield from ALL


@hookimpl
def infer(framework: str) -> Iterable[Declaration]:
    if framework == FRAMEWORK:
        from moconv_tf import own_ops

        yield from own_ops.ALL


@hookimpl
def replace_op(framework: str) -> Iterable[Replacement]:
    if framework == FRAMEWORK:
        from moconv_tf import replacements

        yield from replacements.OF_OPS


@hookimpl
def replace_pattern(framework: str) -> Iterable[Replacement]:
    if framework == FRAMEWORK:
        from moconv_tf import replacements

        yield from replacements.OF_PATTERNS
