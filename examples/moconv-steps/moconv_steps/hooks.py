"""What this plugin gives the core. Every command imports this module, so it stays light."""

from collections.abc import Iterable
from pathlib import Path

from moconv import hookimpl
from moconv.formats import Frontend, lazy_function, lazy_hook

MOCONV_API = 1
FRAMEWORK = "steps"


def _detect(path: Path, head: bytes) -> bool:
    return head.startswith(b"steps ")


@hookimpl
def frontends() -> Iterable[Frontend]:
    yield Frontend(FRAMEWORK, _detect, lazy_function("moconv_steps.reader:read"), [".steps"])


extract = lazy_hook(FRAMEWORK, "moconv_steps.extractors:extractor")
