"""Turns a node's attributes, which are all text, into values."""

import re
from collections.abc import Mapping
from typing import Any

# They steer training, placement or the choice of kernels, and never change a result.
_WITHOUT_EFFECT = re.compile(
    r"__\w+__|(\w+_)?(ctx_group|lr_mult|wd_mult|force_mirroring|mirror_stage)|ctx|cudnn_\w+"
    r"|mkldnn_off|workspace|num_args|momentum|sparse_grad|grad_scale"
)
_LISTS = frozenset({
    "adj", "axes", "dilate", "kernel", "newshape", "output_size", "pad", "pooled_size", "ratios",
    "reps", "shape", "sizes", "stride", "target_shape",
})  # fmt: skip
_WORDS = {"true": True, "false": False, "none": None}


def parse_attributes(texts: Mapping[str, str]) -> dict[str, Any]:
    """None and () ask for the default, except that as an axis they have meanings of their own."""
    attributes = {}
    for name, text in texts.items():
        if _WITHOUT_EFFECT.fullmatch(name):
            continue
        value = parse(text)
        if name in ("axis", "dim") or value not in (None, ()):
            is_bare = name in _LISTS and not isinstance(value, tuple)
            attributes[name] = (value,) if is_bare else value
    return attributes


def parse(text: str) -> Any:
    text = text.strip()
    if text.startswith(("(", "[")) and text.endswith((")", "]")):
        items = text[1:-1].strip().removesuffix(",")
        return tuple(_single(item.strip()) for item in items.split(",")) if items else ()
    return _single(text)


def _single(text: str) -> Any:
    if re.fullmatch(r"[-+]?[0-9]{1,18}L?", text):
        return int(text.removesuffix("L"))
    try:
        return float(text)
    except ValueError:
        return _WORDS.get(text.lower(), text)
