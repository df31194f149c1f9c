"""Ops that combine the elements along axes."""

from functools import partial

from moconv import ops
from moconv.graph import Value, types
from moconv.lowerings.basics import cast, scalar, vector
from moconv_onnx.output.native import FORMS, form, long, native, wide


def _reduce(operator: str, x: Value, axes: Value, *, keep_dims: bool) -> Value:
    if axes.shape == (0,):
        return ops.Abs(x) if operator in ("ReduceL1", "ReduceL2") else x
    listed = ops.FloorMod(vector(axes), x.rank)  # onnxruntime misses a negative axis of an empty x
    return native(operator, wide(x), listed, keepdims=keep_dims)


for _op in (
    ops.ReduceL1, ops.ReduceL2, ops.ReduceMax, ops.ReduceMean, ops.ReduceMin, ops.ReduceProd,
    ops.ReduceSum,
):  # fmt: skip
    FORMS[_op] = partial(_reduce, _op.name)


@form(ops.ReduceLogicalOr)
def any_(x: Value, axes: Value, *, keep_dims: bool) -> Value:
    return ops.ReduceSum(cast(x, types.i32), axes, keep_dims=keep_dims) > 0


@form(ops.ReduceLogicalAnd)
def all_(x: Value, axes: Value, *, keep_dims: bool) -> Value:
    return ~ops.ReduceLogicalOr(~x, axes, keep_dims=keep_dims)


@form(ops.CumSum)
def running_sums(x: Value, axis: Value, *, exclusive: bool, reverse: bool) -> Value:
    return native("CumSum", wide(x), long(scalar(axis)), exclusive=exclusive, reverse=reverse)
