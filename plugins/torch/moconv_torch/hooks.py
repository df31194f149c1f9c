"""What this plugin gives the core. Nothing heavy is imported until such a model is converted."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moconv import hookimpl
from moconv.formats import Frontend, Operators, Option, Runner

if TYPE_CHECKING:
    from moconv.plugin import Extractor
    from moconv.source import Port, SourceModel

MOCONV_API = 1
FRAMEWORK = "torch"

_OPTIONS = [
    Option("example_input", "For a live module: its arguments.", object),
    Option("dynamic_shapes", "For a live module: as torch.export takes them.", object),
]
_RUNNER = Runner(
    "PyTorch",
    Path(__file__).with_name("runner.py"),
    "Install torch, or name an environment that has it with --reference.",
)


def _detect(path: Path, head: bytes) -> bool:
    """Pickles count too, so that they get the advice on exporting."""
    archive = rb"(?s:PK\x03\x04.{26}[^/]*/(data/|data\.pkl|models/|archive_format|\.data/|code/))"
    return re.match(archive + rb"|\x80\x02\x8a\nl\xfc\x9cF", head) is not None


def _load(path: Path, **for_exporting: Any) -> SourceModel:
    from moconv_torch.reader import read

    return read(path)


def _export(model: object, folder: Path, inputs: Sequence[Port], **options: Any) -> Path | None:
    if "torch" not in sys.modules:
        return None
    from moconv_torch.live import export

    return export(model, folder, inputs, **options)


def _listing(operators: Operators) -> Operators:
    """Without those that the reader makes up."""
    return {family: {x for x in names if "." in x} for family, names in operators.items()}


@hookimpl
def frontends() -> Iterable[Frontend]:
    suffixes = [".pt", ".pt2", ".pth"]
    yield Frontend(FRAMEWORK, _detect, _load, suffixes, _OPTIONS, _listing, _RUNNER, export=_export)


@hookimpl
def extract(framework: str) -> Iterable[Extractor]:
    if framework == FRAMEWORK:
        from moconv_torch.extractors import ALL

        yield from ALL
