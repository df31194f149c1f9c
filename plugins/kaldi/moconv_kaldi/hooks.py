"""What this plugin gives the core. Nothing heavy is imported until a Kaldi model is converted."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moconv import hookimpl
from moconv.formats import Frontend, Operators, Option, Runner

if TYPE_CHECKING:
    from moconv.graph import Declaration
    from moconv.plugin import Extractor, Replacement
    from moconv.source import SourceModel

MOCONV_API = 1
FRAMEWORK = "kaldi"

_OPTIONS = [
    Option("frame_subsampling_factor", "Compute one row for every N frames.", int, "N"),
    Option("streaming", "Take a chunk of frames in each call, and keep state.", bool),
    Option("remove_memory", "Stream, with the state as inputs and outputs.", bool),
    Option("counts", "Subtract the log priors of these counts; '' takes the model's.", str, "FILE"),
    Option("remove_output_softmax", "Drop the last layer if it is a softmax.", bool),
]
_RUNNER = Runner(
    "Kaldi",
    Path(__file__).with_name("runner.py"),
    "Put its programs on the PATH, or name their folder with --reference.",
    needs_its_python=False,
)


def _detect(path: Path, head: bytes) -> bool:
    """Binary files have a mark. Text opens with a model's tag, or an nnet1 component's."""
    text = rb"(\xef\xbb\xbf)?\s*(?i:<(TransitionModel|Nnet3?)>|<\w+>\s+\d+\s+\d+\s)"
    return re.match(rb"\0B<|" + text, head) is not None


def _load(path: Path, **options: Any) -> SourceModel:
    from moconv_kaldi.reader import Options, read

    return read(path, Options(**options))


def _listing(operators: Operators) -> Operators:
    """The components as files name them. The reader takes some apart into operators of its own."""
    from moconv_kaldi.files.nnet1 import TYPES

    later = {name for names in operators.values() for name in names if "Component" in name}
    return {"nnet1": set(TYPES.values()), "nnet2 and nnet3": later | {"DistributeComponent"}}


@hookimpl
def frontends() -> Iterable[Frontend]:
    yield Frontend(
        FRAMEWORK, _detect, _load, [".mdl", ".nnet", ".raw"], _OPTIONS, _listing, _RUNNER
    )


@hookimpl
def extract(framework: str) -> Iterable[Extractor]:
    if framework == FRAMEWORK:
        from moconv_kaldi.extractors import ALL

        yield from ALL


@hookimpl
def infer(framework: str) -> Iterable[Declaration]:
    if framework == FRAMEWORK:
        from moconv_kaldi import feature_maps

        yield from feature_maps.OPS


@hookimpl
def replace_op(framework: str) -> Iterable[Replacement]:
    if framework == FRAMEWORK:
        from moconv_kaldi import replacements

        yield from replacements.OF_OPS


@hookimpl
def replace_pattern(framework: str) -> Iterable[Replacement]:
    if framework == FRAMEWORK:
        from moconv_kaldi import replacements

        yield from replacements.OF_PATTERNS
