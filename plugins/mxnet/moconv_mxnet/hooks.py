"""What this plugin gives the core. Every command imports this module, so it stays light."""

from collections.abc import Iterable
from pathlib import Path

from moconv import hookimpl
from moconv.formats import Frontend, Option, Runner, lazy_function, lazy_hook
from moconv_mxnet.files.kinds import is_parameters, is_symbol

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


@hookimpl
def frontends() -> Iterable[Frontend]:
    yield Frontend(
        FRAMEWORK,
        _detect,
        lazy_function("moconv_mxnet.reader:read"),
        suffixes=["-symbol.json", ".params"],
        options=_OPTIONS,
        runner=_RUNNER,
    )


extract = lazy_hook(FRAMEWORK, "moconv_mxnet.extractors:ALL")
