"""What this plugin gives the core. Every command imports this module, so it stays light."""

from collections.abc import Iterable
from pathlib import Path

from moconv import hookimpl
from moconv.formats import Frontend, Option, Runner, lazy_function, lazy_hook
from moconv_caffe.files.kinds import is_prototxt, is_weights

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


@hookimpl
def frontends() -> Iterable[Frontend]:
    yield Frontend(
        FRAMEWORK,
        _detect,
        lazy_function("moconv_caffe.reader:read"),
        suffixes=[".caffemodel", ".prototxt"],
        options=_OPTIONS,
        runner=_RUNNER,
    )


extract = lazy_hook(FRAMEWORK, "moconv_caffe.extractors:ALL")
