"""Operators that combine or rank the elements along axes."""

from collections.abc import Sequence
from math import inf, nan
from typing import Any, Literal

from moconv import ops
from moconv.graph import Op, Value, types
from moconv.lowerings.accurate import at_least_f32
from moconv.lowerings.arithmetic import log_sum_exp
from moconv.lowerings.basics import cast, concat, element_count, size, sizes, slice_axis
from moconv.lowerings.ranking import argmax_or_argmin
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.arithmetic import combined
from moconv_torch.extractors.conventions import Axes, Size, axes_of, result_type

extractor = Extractors(by_name=True)


def _reduced(op: Op, x: Value, dim: Axes, keepdim: bool) -> Value:
    if not x.rank:
        return x
    y = op(x, axes := axes_of(x, dim), keep_dims=keepdim)
    is_mean_of_nothing = op is ops.ReduceMean and any(x.dims[axis] == 0 for axis in axes)
    return y * nan if is_mean_of_nothing else y


_REDUCTIONS = {"mean": ops.ReduceMean, "prod": ops.ReduceProd, "sum": ops.ReduceSum}
_OF_BOOLEANS = {ops.ReduceProd: ops.ReduceLogicalAnd, ops.ReduceSum: ops.ReduceLogicalOr}


@extractor.each(_REDUCTIONS, prefix="aten.")
def reduction(op: Op, x: Value, node: SourceNode, dim: Axes = (), keepdim: bool = False) -> Value:
    x = cast(x, result_type(node))
    return _reduced(_OF_BOOLEANS[op] if x.type is types.boolean else op, x, dim, keepdim)


@extractor.each({"aten.all": ops.ReduceLogicalAnd, "aten.any": ops.ReduceLogicalOr})
def logical_reduction(op: Op, x: Value, dim: Axes | None = None, keepdim: bool = False) -> Value:
    """Unlike the others, it reduces nothing over an empty list of axes."""
    x = cast(x, types.boolean)
    return x if dim == () else _reduced(op, x, () if dim is None else dim, keepdim)


def _as_numbers(x: Value) -> Value:
    return cast(x, types.i32) if x.type is types.boolean else x


@extractor.each({"aten.argmax": "max", "aten.argmin": "min"})
def arg_extreme(
    mode: Literal["max", "min"], x: Value, dim: int | None = None, keepdim: bool = False
) -> Value:
    if dim is None:
        return ops.Reshape(arg_extreme(mode, ops.Reshape(x, [-1]), 0), [1] * x.rank * keepdim)
    found = argmax_or_argmin(_as_numbers(x), dim, mode)
    return found if keepdim else ops.Squeeze(found, [dim])


@extractor.each({"max": "max", "amax": "max", "min": "min", "amin": "min"}, prefix="aten.")
def extreme(
    mode: Literal["max", "min"],
    x: Value,
    node: SourceNode,
    other: Value | None = None,
    dim: Axes = (),
    keepdim: bool = False,
) -> Sequence[Value]:
    if other is not None:
        return [combined(ops.Maximum if mode == "max" else ops.Minimum, x, other, node)]
    y = _reduced(ops.ReduceMax if mode == "max" else ops.ReduceMin, _as_numbers(x), dim, keepdim)
    return [y, arg_extreme(mode, x, dim, keepdim)] if isinstance(dim, int) else [y]


@extractor("aten.std", "aten.std_mean", "aten.var", "aten.var_mean")
def spread(
    x: Value,
    node: SourceNode,
    dim: Axes = (),
    unbiased: bool = True,
    correction: float | None = None,
    keepdim: bool = False,
) -> tuple[Value, Value]:
    x = at_least_f32(x)
    squares = _reduced(
        ops.ReduceSum, (x - _reduced(ops.ReduceMean, x, dim, True)) ** 2, dim, keepdim
    )
    count = cast(element_count(sizes(x, axes_of(x, dim))), x.type)
    y = squares / ops.Maximum(count - (unbiased if correction is None else correction), 0)
    return ops.Sqrt(y) if "std" in node.operator else y, _reduced(ops.ReduceMean, x, dim, keepdim)


@extractor("aten.linalg_vector_norm")
def vector_norm(
    x: Value, node: SourceNode, ord: float = 2, dim: Axes = (), keepdim: bool = False
) -> Value:
    x = at_least_f32(cast(x, result_type(node)))
    if op := {1: ops.ReduceSum, 2: ops.ReduceL2, inf: ops.ReduceMax, -inf: ops.ReduceMin}.get(ord):
        return _reduced(op, ops.Abs(x), dim, keepdim)
    if ord == 0:
        return _reduced(ops.ReduceSum, cast(~ops.Equal(x, 0), x.type), dim, keepdim)
    return _reduced(ops.ReduceSum, ops.Abs(x) ** ord, dim, keepdim) ** (1 / ord)


@extractor("aten.norm")
def norm(x: Value, node: SourceNode, p: float = 2, dim: Axes = (), keepdim: bool = False) -> Value:
    return vector_norm(x, node, p, dim, keepdim)


@extractor("aten.logsumexp")
def logsumexp(x: Value, dim: Axes, node: SourceNode, keepdim: bool = False) -> Value:
    return log_sum_exp(at_least_f32(cast(x, result_type(node))), axes_of(x, dim), keepdim)


@extractor("aten.cumsum")
def cumsum(x: Value, dim: int, node: SourceNode) -> Value:
    return ops.CumSum(cast(x, result_type(node)), dim)


@extractor("aten.diff")
def diff(
    x: Value,
    node: SourceNode,
    n: Literal[1, 2, 3, 4] = 1,
    dim: int = -1,
    prepend: Value | None = None,
    append: Value | None = None,
) -> Value:
    x = concat([cast(y, result_type(node)) for y in (prepend, x, append) if y is not None], dim)
    subtract = ops.LogicalXor if x.type is types.boolean else ops.Subtract
    for _ in range(n):
        x = subtract(slice_axis(x, dim, 1), slice_axis(x, dim, 0, -1))
    return x


@extractor("aten.topk")
def topk(
    x: Value, k: Size, dim: int = -1, largest: bool = True, sorted: bool = True
) -> Sequence[Value]:
    return ops.TopK(x, k, axis=dim, mode="max" if largest else "min")


@extractor("aten.sort")
def sort(x: Value, dim: int = -1, descending: bool = False, stable: bool = True) -> Sequence[Value]:
    return topk(x, size(x, dim), dim, descending)


@extractor("aten.argsort", passes_on=sort)
def argsort(**arguments: Any) -> Value:
    return sort(**arguments)[1]
