"""What this plugin gives the core. Nothing heavy is imported until a Caffe model is converted."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from moconv import hookimpl
from moconv.formats import Frontend, Option, Runner
from moconv_caffe.kinds import is_prototxt, is_weights

if TYPE_CHECKING:
    from moconv.graph import Declaration
    from moconv.plugin import Extractor
    from moconv.source import SourceModel

MOCONV_API = 1
FRAMEWORK = "caffe"

_OPTIONS = [Option("input_proto", "The prototxt that goes with a caffemodel.", str, "PATH", ["-d"])]
_RUNNER = Runner(
    "Caffe",
    Path(__file__).with_name("runner.py"),
    "Name an environment that has caffe, or OpenCV 4, with --reference.",
)


def _detect(path: Path, head: bytes) -> bool:
    return is_prototxt(head) or is_weights(head)


def _load(path: Path, input_proto: str | None = None) -> SourceModel:
    from moconv_caffe.reader import read

    return read(path, input_proto)


@hookimpl
def frontends() -> Iterable[Frontend]:
    yield Frontend(
        FRAMEWORK, _detect, _load, [".caffemodel", ".prototxt"], _OPTIONS, runner=_RUNNER
    )


@hookimpl
def extract(framework: str) -> Iterable[Extractor]:
    if framework == FRAMEWORK:
        from moconv_caffe.extractors import ALL

        yield from ALL


@hookimpl
def infer(framework: str) -> Iterable[Declaration]:
    if framework == FRAMEWORK:
        from moconv_caffe.extractors.detection import DetectionOutput

        yield DetectionOutput
