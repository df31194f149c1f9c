"""What this plugin gives the core. Every command imports this module, so it stays light."""

from collections.abc import Iterable
from pathlib import Path

from moconv import hookimpl
from moconv.formats import Confidence, Frontend, Option, Runner, lazy_function, lazy_hook
from moconv_tf.files.kinds import kind_of

MOCONV_API = 1
FRAMEWORK = "tf"

_OPTIONS = [
    Option("signature", "The signature of a SavedModel to convert.", str, "NAME"),
    Option("saved_model_tags", "The tags of a SavedModel's MetaGraph.", str, "TAG,..."),
    Option("input_checkpoint", "The checkpoint that holds the variables.", str, "PATH"),
    Option("detection_output", "Pack detections into rows of 7 numbers.", bool),
]
_RUNNER = Runner(
    "TensorFlow",
    Path(__file__).with_name("runner.py"),
    "Install tensorflow, or name an environment that has it with --reference.",
)


def _detect(path: Path, head: bytes) -> Confidence | bool:
    """A Keras file is claimed only so that it gets the advice on exporting."""
    kind = kind_of(path, head)
    return Confidence.GUESS if kind == "Keras" else kind is not None


@hookimpl
def frontends() -> Iterable[Frontend]:
    yield Frontend(
        FRAMEWORK,
        _detect,
        lazy_function("moconv_tf.reader:read"),
        suffixes=[".meta", ".pb", ".pbtxt"],
        options=_OPTIONS,
        runner=_RUNNER,
        describe=lazy_function("moconv_tf.files.containers:describe"),
    )


extract = lazy_hook(FRAMEWORK, "moconv_tf.extractors:ALL")
infer = lazy_hook(FRAMEWORK, "moconv_tf.own_ops:ALL")
replace_op = lazy_hook(FRAMEWORK, "moconv_tf.replacements:OF_OPS")
replace_pattern = lazy_hook(FRAMEWORK, "moconv_tf.replacements:OF_PATTERNS")
