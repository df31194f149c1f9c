"""Operators that combine the elements along axes."""

from collections.abc import Sequence
from typing import Literal

from moconv import ops
from moconv.graph import Op, Value, types
from moconv.lowerings.accurate import at_least_f32
from moconv.lowerings.arithmetic import log_sum_exp
from moconv.lowerings.basics import cast, element_count, sizes
from moconv.lowerings.ranking import argmax_or_argmin
from moconv.plugin import Extractors
from moconv.source import SourceNode
from moconv_torch.extractors.arithmetic import combined
from moconv_torch.extractors.conventions import Axes, as_numbers, axes_of, reduced, result_type

extractor = Extractors(by_name=True)


_REDUCTIONS = {"mean": ops.ReduceMean, "prod": ops.ReduceProd, "sum": ops.ReduceSum}
_OF_BOOLEANS = {ops.ReduceProd: ops.ReduceLogicalAnd, ops.ReduceSum: ops.ReduceLogicalOr}


@extractor.each(_REDUCTIONS, prefix="aten.")
def reduction(op: Op, x: Value, node: SourceNode, dim: Axes = (), keepdim: bool = False) -> Value:
    x = cast(x, result_type(node))
    return reduced(_OF_BOOLEANS[op] if x.type is types.boolean else op, x, dim, keepdim)


@extractor.each({"aten.all": ops.ReduceLogicalAnd, "aten.any": ops.ReduceLogicalOr})
def logical_reduction(op: Op, x: Value, dim: Axes | None = None, keepdim: bool = False) -> Value:
    """Unlike the others, it reduces nothing over an empty list of axes."""
    x = cast(x, types.boolean)
    return x if dim == () else reduced(op, x, () if dim is None else dim, keepdim)


@extractor.each({"aten.argmax": "max", "aten.argmin": "min"})
def arg_extreme(
    mode: Literal["max", "min"], x: Value, dim: int | None = None, keepdim: bool = False
) -> Value:
    if dim is None:
        return ops.Reshape(arg_extreme(mode, ops.Reshape(x, [-1]), 0), [1] * x.rank * keepdim)
    found = argmax_or_argmin(as_numbers(x), dim, mode)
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
    y = reduced(ops.ReduceMax if mode == "max" else ops.ReduceMin, as_numbers(x), dim, keepdim)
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
    squares = reduced(ops.ReduceSum, (x - reduced(ops.ReduceMean, x, dim, True)) ** 2, dim, keepdim)
    count = cast(element_count(sizes(x, axes_of(x, dim))), x.type)
    y = squares / ops.Maximum(count - (unbiased if correction is None else correction), 0)
    return ops.Sqrt(y) if "std" in node.operator else y, reduced(ops.ReduceMean, x, dim, keepdim)


@extractor("aten.logsumexp")
def logsumexp(x: Value, dim: Axes, node: SourceNode, keepdim: bool = False) -> Value:
    return log_sum_exp(at_least_f32(cast(x, result_type(node))), axes_of(x, dim), keepdim)


@extractor("aten.aminmax")
def aminmax(x: Value, dim: Axes = (), keepdim: bool = False) -> Sequence[Value]:
    return [reduced(op, as_numbers(x), dim, keepdim) for op in (ops.ReduceMin, ops.ReduceMax)]


@extractor("aten.count_nonzero")
def count_nonzero(x: Value, dim: Axes = (), keepdim: bool = False) -> Value:
    return reduced(ops.ReduceSum, cast(cast(x, types.boolean), types.i64), dim, keepdim)


@extractor("aten.nansum")
def nansum(x: Value, node: SourceNode, dim: Axes = (), keepdim: bool = False) -> Value:
    x = ops.Select(ops.IsNaN(x), 0, x) if x.type.is_float else x
    return reduction(ops.ReduceSum, x, node, dim, keepdim)


@extractor("aten.nanmean")
def nanmean(x: Value, node: SourceNode, dim: Axes = (), keepdim: bool = False) -> Value:
    total = nansum(x, node, dim, keepdim)
    return total / cast(count_nonzero(~ops.IsNaN(x), dim, keepdim), total.type)
