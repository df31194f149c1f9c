"""What this plugin gives the core. Every command imports this module, so it stays light."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from moconv import hookimpl
from moconv.formats import Frontend, Option, Runner, lazy_function, lazy_hook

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
    archive += rb"|(?s:PK\x03\x04.{26})serialized_exported_program"
    return re.match(archive + rb"|\x80\x02\x8a\nl\xfc\x9cF", head) is not None


def _export(*arguments: Any, **options: Any) -> Path | None:
    """No object is PyTorch's unless the user has imported that."""
    export = lazy_function("moconv_torch.live:export")
    return export(*arguments, **options) if "torch" in sys.modules else None


@hookimpl
def frontends() -> Iterable[Frontend]:
    yield Frontend(
        FRAMEWORK,
        _detect,
        lazy_function("moconv_torch.reader:read"),
        suffixes=[".pt", ".pt2", ".pth"],
        options=_OPTIONS,
        runner=_RUNNER,
        describe=lazy_function("moconv_torch.reader:describe"),
        export=_export,
    )


extract = lazy_hook(FRAMEWORK, "moconv_torch.extractors:ALL")
