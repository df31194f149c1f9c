"""What this plugin gives the core. Nothing heavy is imported until such a model is converted."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from moconv import hookimpl
from moconv.formats import Frontend, Option, Runner
from moconv_mxnet.files.pairs import is_parameters, is_symbol

if TYPE_CHECKING:
    from moconv.plugin import Extractor
    from moconv.source import SourceModel

MOCONV_API = 1
FRAMEWORK = "mxnet"

_OPTIONS = [Option("input_symbol", "The symbol file that goes with a .params file.", str, "PATH")]
_RUNNER = Runner(
    "MXNet",
    Path(__file__).with_name("runner.py"),
    "Install mxnet, or name an environment that has it with --reference.",
)


def _detect(path: Path, head: bytes) -> bool:
    return is_parameters(head) or is_symbol(head)


def _load(path: Path, input_symbol: str | None = None) -> SourceModel:
    from moconv_mxnet.reader import read

    return read(path, input_symbol)


@hookimpl
def frontends() -> Iterable[Frontend]:
    yield Frontend(FRAMEWORK, _detect, _load, [".json", ".params"], _OPTIONS, runner=_RUNNER)


@hookimpl
def extract(framework: str) -> Iterable[Extractor]:
    if framework == FRAMEWORK:
        from moconv_mxnet.extractors import ALL

        yield from ALL
