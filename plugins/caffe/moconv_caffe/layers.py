"""A prototxt's layers for the test phase, each with its settings as plain attributes."""

from typing import Any, NamedTuple

from moconv import ConversionError
from moconv_caffe.files.prototxt import Message

_FOR_TRAINING = {
    "bias_filler", "blob_share_mode", "blobs_lr", "engine", "exclude", "filler", "force_nd_im2col",
    "include", "loss_weight", "moving_average_fraction", "param", "phase", "propagate_down",
    "scale_filler", "weight_decay", "weight_filler",
}  # fmt: skip
_OLD_TYPES = {"ABSVAL": "AbsVal", "ARGMAX": "ArgMax", "RELU": "ReLU", "TANH": "TanH"}
_OLD_TYPES |= {name: name for name in ("BNLL", "LRN", "MVN")}


class Layer(NamedTuple):
    name: str
    type: str
    bottoms: list[str]
    tops: list[str]
    attributes: dict[str, Any]
    shared: list[str]
    """The name under which each blob is shared, if it is."""


def texts(message: Message, field: str) -> list[str]:
    values = message.get(field, [])
    if not all(isinstance(value, str) for value in values):
        raise ConversionError(
            f"a {field!r} in the prototxt is not text", advice="Put it in quotes."
        )
    return values


def messages(message: Message, field: str) -> list[Message]:
    values = message.get(field, [])
    if not all(isinstance(value, dict) for value in values):
        raise ConversionError(
            f"a {field!r} in the prototxt is not in braces", advice="Correct that."
        )
    return values


def layers_of(net: Message) -> list[Layer]:
    old, new = messages(net, "layers"), messages(net, "layer")
    if any("layer" in message for message in old):
        raise ConversionError(
            "it is from before 2014", advice="Run Caffe's upgrade_net_proto_text on it."
        )
    return [_layer(message, bool(old)) for message in (*old, *new) if _is_in_test_phase(message)]


def _is_in_test_phase(layer: Message) -> bool:
    """At level 0, and with no stages."""

    def is_met(rule: Message) -> bool:
        low, high = (rule.get(key, [0])[-1:] for key in ("min_level", "max_level"))
        is_level = all(isinstance(x, int) for x in (*low, *high)) and low <= [0] <= high
        return rule.get("phase", ["TEST"]) in (["TEST"], [1]) and is_level and not rule.get("stage")

    if included := messages(layer, "include"):
        return any(map(is_met, included))
    return not any(map(is_met, messages(layer, "exclude")))


def _layer(message: Message, is_old: bool) -> Layer:
    name, type = ("".join(texts(message, field)[-1:]) for field in ("name", "type"))
    if is_old and type.isupper():
        type = _OLD_TYPES.get(type) or type.title().replace("_", "")
    settings: Message = {}
    for field, values in message.items():
        if field.endswith("_param"):
            for group in messages(message, field):
                settings |= group
        elif field not in ("name", "type", "bottom", "top"):
            settings[field] = values
    shared = [
        "".join(texts(x, "name")) if isinstance(x, dict) else str(x)
        for x in message.get("param", ())
    ]
    attributes = {key: _plain(x) for key, x in settings.items() if key not in _FOR_TRAINING}
    return Layer(name, type, texts(message, "bottom"), texts(message, "top"), attributes, shared)


def _plain(values: list[Any]) -> Any:
    """One value as itself, and several as a tuple. A shape is the tuple of its sizes."""
    return _single(values[0]) if len(values) == 1 else tuple(map(_single, values))


def _single(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if value.keys() <= {"dim"}:
        return tuple(value.get("dim", ()))
    return {field: _plain(values) for field, values in value.items()}
