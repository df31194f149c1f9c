"""Reductions and rankings."""

from collections.abc import Sequence
from typing import Literal

from moconv import ops
from moconv.graph import Ints, Value, constant, types
from moconv.graph.dims import normal_axes
from moconv.lowerings.basics import cast, element_count, size, sizes
from moconv.lowerings.ranking import argmax_or_argmin
from moconv.plugin import Extractors, listed
from moconv.source import SourceNode
from moconv_mxnet.extractors.conventions import at_least_vector, flat, in_type, is_numpy

extractor = Extractors()


_REDUCTIONS = {
    "sum": ops.ReduceSum, "sum_axis": ops.ReduceSum, "mean": ops.ReduceMean, "prod": ops.ReduceProd,
    "max": ops.ReduceMax, "max_axis": ops.ReduceMax,
    "min": ops.ReduceMin, "min_axis": ops.ReduceMin,
}  # fmt: skip


def _axes(x: Value, axis: int | Ints | None) -> list[int]:
    if axis is None:
        return list(range(x.rank))
    return list(normal_axes(listed(axis), x.rank))


@extractor(*_REDUCTIONS)
def reduction(
    x: Value,
    *,
    axis: int | Ints | None = None,
    keepdims: bool = False,
    exclude: bool = False,
    node: SourceNode,
) -> Value:
    axes = _axes(x, None if axis == () else axis)
    if exclude and axis not in (None, ()):
        axes = [other for other in range(x.rank) if other not in axes]
    return at_least_vector(_REDUCTIONS[node.operator](x, axes, keep_dims=keepdims)) if axes else x


@extractor("_np_sum", "_np_prod", "_np_max", "_np_min", "_npi_mean")
def numpy_reduction(
    x: Value,
    *,
    axis: int | Ints | None = None,
    keepdims: bool = False,
    dtype: str | None = None,
    node: SourceNode,
) -> Value:
    name = node.operator.rpartition("_")[2]
    if name == "mean" and not x.type.is_float:
        x = cast(x, types.f32)
    elif name == "sum" and x.type is types.boolean:
        x = cast(x, types.i64)
    axes = _axes(x, axis)
    return in_type(_REDUCTIONS[name](x, axes, keep_dims=keepdims) if axes else x, dtype)


@extractor("_npi_var", "_npi_std")
def spread(
    x: Value,
    *,
    axis: int | Ints | None = None,
    ddof: int = 0,
    keepdims: bool = False,
    dtype: str | None = None,
    node: SourceNode,
) -> Value:
    x, axes = x if x.type.is_float else cast(x, types.f32), _axes(x, axis)
    deviations = x - ops.ReduceMean(x, axes, keep_dims=True)
    count = cast(element_count(sizes(x, axes)) - ddof, x.type)
    variance = ops.ReduceSum(deviations * deviations, axes, keep_dims=keepdims) / count
    return in_type(variance if node.operator == "_npi_var" else ops.Sqrt(variance), dtype)


@extractor("norm")
def norm(
    x: Value,
    *,
    ord: Literal[1, 2] = 2,
    axis: int | Ints | None = None,
    keepdims: bool = False,
    out_dtype: str | None = None,
) -> Value:
    op = ops.ReduceL1 if ord == 1 else ops.ReduceL2
    y = op(x, _axes(x, None if axis == () else axis), keep_dims=keepdims)
    return in_type(at_least_vector(y), out_dtype)


@extractor("_np_cumsum")
def cumsum(x: Value, *, axis: int | None = None, dtype: str | None = None) -> Value:
    return ops.CumSum(in_type(flat(x) if axis is None else x, dtype), axis or 0)


@extractor("argmax", "argmin", "_npi_argmax", "_npi_argmin")
def arg_extreme(
    x: Value, *, axis: int | None = None, keepdims: bool = False, node: SourceNode
) -> Value:
    """The classic ones give the index in the data's type."""
    mode: Literal["max", "min"] = "max" if node.operator.endswith("max") else "min"
    y = argmax_or_argmin(flat(x) if axis is None else x, axis or 0, mode)
    if not keepdims:
        y = ops.Squeeze(y, [axis or 0])
    elif axis is None:
        y = ops.Reshape(y, [1] * x.rank)
    return cast(y, types.i64) if is_numpy(node) else cast(at_least_vector(y), x.type)


@extractor("topk")
def topk(
    x: Value,
    *,
    axis: int | None = -1,
    k: int = 1,
    ret_typ: Literal["indices", "value", "both"] = "indices",
    is_ascend: bool = False,
    dtype: str = "float32",
) -> Sequence[Value]:
    """A k below 1 takes all."""
    x, axis = (flat(x), 0) if axis is None else (x, axis)
    count = constant(k) if k > 0 else size(x, axis)
    values, indices = ops.TopK(x, count, axis=axis, mode="min" if is_ascend else "max")
    return [in_type(indices, dtype)] if ret_typ == "indices" else [values, in_type(indices, dtype)]


@extractor("sort")
def sort(x: Value, *, axis: int | None = -1, is_ascend: bool = True) -> Value:
    return topk(x, axis=axis, k=0, ret_typ="value", is_ascend=is_ascend)[0]


@extractor("argsort")
def argsort(
    x: Value, *, axis: int | None = -1, is_ascend: bool = True, dtype: str = "float32"
) -> Value:
    return topk(x, axis=axis, k=0, is_ascend=is_ascend, dtype=dtype)[0]
