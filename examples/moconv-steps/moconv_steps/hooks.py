"""What this plugin gives the core. Every command imports this module, so it stays light."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from moconv import hookimpl
from moconv.formats import Frontend

if TYPE_CHECKING:
    from moconv.plugin import Extractor
    from moconv.source import SourceModel

MOCONV_API = 1


def _load(path: Path) -> SourceModel:
    from moconv_steps.reader import read

    return read(path)


@hookimpl
def frontends() -> Iterable[Frontend]:
    yield Frontend("steps", lambda path, head: head.startswith(b"steps "), _load, [".steps"])


@hookimpl
def extract(framework: str) -> Iterable[Extractor]:
    if framework == "steps":
        from moconv_steps.extractors import extractor

        yield from extractor
