"""Operators that combine each element with those before it."""

from math import inf
from typing import Literal

from moconv import ops
from moconv.graph import Op, Value, types
from moconv.graph.dims import normal_axis
from moconv.lowerings.accurate import at_least_f32
from moconv.lowerings.arithmetic import log_add_exp
from moconv.lowerings.basics import along, arange, cast, concat, size, slice_axis, unsqueeze
from moconv.lowerings.cumulative import accumulate
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.conventions import as_numbers, result_type

extractor = Extractors(by_name=True)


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


@extractor("aten.cumprod")
def cumprod(x: Value, dim: int, node: SourceNode) -> Value:
    return accumulate(ops.Multiply, 1, cast(x, result_type(node)), dim)


@extractor("aten.logcumsumexp")
def logcumsumexp(x: Value, dim: int) -> Value:
    return accumulate(log_add_exp, -inf, at_least_f32(x), dim)


@extractor.each({"aten.cummax": ops.GreaterEqual, "aten.cummin": ops.LessEqual})
def running_extreme(reaches: Op, x: Value, dim: int) -> tuple[Value, Value]:
    """The last of equal elements wins, and a NaN wins over any number."""
    x = as_numbers(x)

    def wins(new: Value, old: Value) -> Value:
        return reaches(new, old) | ops.IsNaN(new) if x.type.is_float else reaches(new, old)

    low, high = (-inf, inf) if x.type.is_float else types.i32.limits
    x = x if x.type.is_float else cast(x, types.i64)
    worst = low if reaches is ops.GreaterEqual else high
    y = accumulate(lambda old, new: ops.Select(wins(new, old), new, old), worst, x, dim)
    places = ops.Select(wins(x, y), along(arange(size(x, dim)), dim, x.rank), 0)
    return y, accumulate(ops.Maximum, 0, places, dim)


@extractor("aten.trapezoid", "aten.cumulative_trapezoid")
def trapezoid(
    y: Value, node: SourceNode, x: Value | None = None, dx: float = 1, dim: int = -1
) -> Value:
    y = cast(y, result_type(node))
    areas = (slice_axis(y, dim, 1) + slice_axis(y, dim, 0, -1)) * (dx / 2)
    axis = normal_axis(dim, y.rank) - y.rank
    if x is not None:
        x = along(x, dim, y.rank) if x.rank == 1 else unsqueeze(x, range(y.rank - x.rank))
        areas = areas * diff(x, node, dim=axis)
    return (
        ops.CumSum(areas, axis) if "cumulative" in node.operator else ops.ReduceSum(areas, [axis])
    )
