"""A node's attributes as plain values, without those that change no result."""

from typing import Any

from moconv_tf import operators
from moconv_tf.files import tensors


def read_attributes(stored: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _value(value)
        for key, value in stored.items()
        if key[:1] != "_" and key not in operators.HINTS
        if key in operators.RESULT_TYPES or not (value.type or value.list.type)
    }


def is_on_complex(stored: dict[str, Any]) -> bool:
    return any(code in tensors.COMPLEX_PARTS for value in stored.values() for code in value.type)


def _value(proto: Any) -> Any:
    """No extractor accepts the Ellipsis that stands for a kind we do not read."""
    if numbers := proto.i or proto.b or proto.f:
        return numbers[-1]
    if proto.s:
        return proto.s[-1].decode(errors="replace")
    if proto.type:
        return tensors.element_type(proto.type[-1]) or tensors.COMPLEX_PARTS.get(
            proto.type[-1], ...
        )
    if proto.HasField("shape"):
        return tensors.shape(proto.shape)
    if proto.HasField("list") and not (proto.list.s or proto.list.shape or proto.list.func):
        return tuple(proto.list.i or proto.list.f or proto.list.b)
    return ...
