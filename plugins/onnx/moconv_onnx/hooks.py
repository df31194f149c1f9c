"""What this plugin gives the core. Every command imports this module, so it stays light."""

import re
from collections.abc import Iterable
from pathlib import Path

from moconv import hookimpl
from moconv.formats import Frontend, OutputFormat, Runner, lazy_function, lazy_hook

MOCONV_API = 1
FRAMEWORK = "onnx"
_RUNNER = Runner(
    "onnxruntime",
    Path(__file__).with_name("runner.py"),
    "Install onnxruntime, or name an environment that has it with --reference.",
)


def _detect(path: Path, head: bytes) -> bool:
    """A model begins with its IR version, 3 or later, and then another of its fields."""
    return re.match(rb"\x08[\x03-\x3f][\x12\x1a\x22\x28\x32\x3a\x42]", head) is not None


@hookimpl
def output_formats() -> Iterable[OutputFormat]:
    write = lazy_function("moconv_onnx.output.writer:write")
    script = Path(__file__).parent / "output" / "runner.py"
    advice = "Run: pip install onnxruntime"
    runner = Runner("onnxruntime", script, advice, keeps_state=True, has_shortcuts=True)
    decompress = lazy_function("moconv_onnx.output.decompression:decompress")
    yield OutputFormat(
        "onnx", (".onnx", ".onnx.data"), write, runner, optional=1, decompress=decompress
    )


@hookimpl
def frontends() -> Iterable[Frontend]:
    yield Frontend(
        FRAMEWORK,
        _detect,
        lazy_function("moconv_onnx.reader:read"),
        suffixes=[".onnx"],
        runner=_RUNNER,
        describe=lazy_function("moconv_onnx.reader:describe"),
    )


extract = lazy_hook(FRAMEWORK, "moconv_onnx.extractors:ALL")
infer = lazy_hook(FRAMEWORK, "moconv_onnx.own_ops:ALL")
replace_op = lazy_hook(FRAMEWORK, "moconv_onnx.replacements:OF_OPS")
replace_pattern = lazy_hook(FRAMEWORK, "moconv_onnx.replacements:OF_PATTERNS")
