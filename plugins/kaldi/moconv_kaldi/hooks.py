"""What this plugin gives the core. Every command imports this module, so it stays light."""

import re
from collections.abc import Iterable
from pathlib import Path

from moconv import hookimpl
from moconv.formats import Frontend, Operators, Option, Runner, lazy_function, lazy_hook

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
    keeps_state=True,
)


def _detect(path: Path, head: bytes) -> bool:
    """Binary files have a mark. Text opens with a model's tag, or an nnet1 component's."""
    text = rb"(\xef\xbb\xbf)?\s*(?i:<(TransitionModel|Nnet3?)>|<\w+>\s+\d+\s+\d+\s)"
    return re.match(rb"\0B<|" + text, head) is not None


def _listing(operators: Operators) -> Operators:
    """The components as files name them. The reader takes some apart into operators of its own."""
    from moconv_kaldi.files.nnet1 import TYPES

    later = {name for names in operators.values() for name in names if "Component" in name}
    return {"nnet1": set(TYPES.values()), "nnet2 and nnet3": later | {"DistributeComponent"}}


@hookimpl
def frontends() -> Iterable[Frontend]:
    yield Frontend(
        FRAMEWORK,
        _detect,
        lazy_function("moconv_kaldi.reader:read"),
        suffixes=[".mdl", ".nnet", ".raw"],
        options=_OPTIONS,
        listing=_listing,
        runner=_RUNNER,
    )


extract = lazy_hook(FRAMEWORK, "moconv_kaldi.extractors:ALL")
infer = lazy_hook(FRAMEWORK, "moconv_kaldi.own_ops:ALL")
replace_op = lazy_hook(FRAMEWORK, "moconv_kaldi.replacements:OF_OPS")
replace_pattern = lazy_hook(FRAMEWORK, "moconv_kaldi.replacements:OF_PATTERNS")
