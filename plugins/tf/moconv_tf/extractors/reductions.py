"""Operators that combine or rank the elements along axes."""

from collections.abc import Callable

from moconv import ops
from moconv.graph import ElementType, Value, constant, types
from moconv.lowerings.basics import cast, element_count, scalar, shape_of, vector
from moconv.lowerings.ranking import argmax_or_argmin
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_tf.extractors.shaping import axis_of

extractor = Extractors()


def _mean(x: Value, axes: Value, keep_dims: bool) -> Value:
    if x.type.is_float:
        return ops.ReduceMean(x, axes, keep_dims=keep_dims)
    count = element_count(ops.Gather(shape_of(x), axes, 0))
    return cast(ops.ReduceSum(cast(x, types.i64), axes, keep_dims=keep_dims) / count, x.type)


_REDUCTIONS: dict[str, Callable[..., Value]] = {
    "Sum": ops.ReduceSum, "Mean": _mean, "Prod": ops.ReduceProd, "Max": ops.ReduceMax,
    "Min": ops.ReduceMin, "All": ops.ReduceLogicalAnd, "Any": ops.ReduceLogicalOr,
    "EuclideanNorm": ops.ReduceL2,
}  # fmt: skip


@extractor(*_REDUCTIONS)
def reduction(x: Value, axes: Value, *, keep_dims: bool = False, node: SourceNode) -> Value:
    if axes.shape == (0,):
        return ops.Abs(x) if node.operator == "EuclideanNorm" else x
    return _REDUCTIONS[node.operator](x, vector(axes), keep_dims=keep_dims)


@extractor("L2Loss")
def l2_loss(x: Value) -> Value:
    return ops.ReduceSum(ops.Reshape(x * x, [-1]), [0]) / 2


@extractor("Cumsum")
def cumsum(x: Value, axis: Value, *, exclusive: bool = False, reverse: bool = False) -> Value:
    return ops.CumSum(x, scalar(axis), exclusive=exclusive, reverse=reverse)


@extractor("ArgMax", "ArgMin")
def arg_extreme(
    x: Value, axis: Value, *, output_type: ElementType = types.i64, node: SourceNode
) -> Value:
    at = axis_of(axis, x.rank)
    x = cast(x, types.i32) if x.type is types.boolean else x
    index = argmax_or_argmin(x, at, "max" if node.operator == "ArgMax" else "min")
    return cast(ops.Squeeze(index, [at]), output_type)


@extractor("TopKV2")
def top_k(
    x: Value, k: Value, *, sorted: bool = True, index_type: ElementType = types.i32
) -> tuple[Value, Value]:
    """Without `sorted` any order will do, so the sorted one does."""
    values, indices = ops.TopK(x, scalar(k), axis=-1, mode="max")
    return values, cast(indices, index_type)


@extractor("TopK")
def top_k_by_attribute(x: Value, *, k: int, sorted: bool = True) -> tuple[Value, Value]:
    return top_k(x, constant(k))
