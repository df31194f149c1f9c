"""Ops that read a shape, or give elements another one."""

from moconv import ops
from moconv.graph import Value, types
from moconv.graph.dims import bounds
from moconv.lowerings.basics import vector
from moconv_onnx.output.native import form, native


@form(ops.ShapeOf)
def shape_of_(x: Value) -> Value:
    return native("Shape", x, type=types.i64)


@form(ops.Reshape)
def reshape(x: Value, target: Value, *, special_zero: bool) -> Value:
    may_be_zero = any(low <= 0 <= high for low, high in map(bounds, target.elements()))
    return native("Reshape", x, vector(target), allowzero=may_be_zero and not special_zero)


@form(ops.Squeeze)
def squeeze(x: Value, axes: Value) -> Value:
    return x if axes.shape == (0,) else native("Squeeze", x, vector(axes))


@form(ops.Unsqueeze)
def unsqueeze_(x: Value, axes: Value) -> Value:
    return x if axes.shape == (0,) else native("Unsqueeze", x, vector(axes))
