"""Conditions that a model checks as it runs."""

from moconv import ops
from moconv.graph import Value
from moconv.lowerings.assertions import split_unless
from moconv.lowerings.basics import is_known_true
from moconv_onnx.output.native import form


@form(ops.Require)
def require(x: Value, condition: Value) -> Value:
    """An ONNX model cannot be reshaped, so a size that is pinned needs no check."""
    return x if is_known_true(condition) else split_unless(x, condition)
