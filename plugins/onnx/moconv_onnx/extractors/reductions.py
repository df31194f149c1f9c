"""Operators that combine the elements along axes."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from moconv import ops
from moconv.graph import Ints, Op, Value, constant, types
from moconv.graph.dims import normal_axis
from moconv.lowerings.arithmetic import log_sum_exp
from moconv.lowerings.basics import (
    cast,
    scalar,
)
from moconv.lowerings.cumulative import accumulate
from moconv.plugin import Extractors

extractor = Extractors()


class _Over(NamedTuple):
    """Applies a reduction over a node's axes. With no axes, nothing is combined."""

    axes: Value | None
    keep_dims: bool

    def __call__(self, op: Op, x: Value) -> Value:
        return x if self.axes is None else op(x, self.axes, keep_dims=self.keep_dims)


def _log_sum_exp(x: Value, over: _Over) -> Value:
    return x if over.axes is None else log_sum_exp(x, over.axes, over.keep_dims)


def _euclidean(x: Value, over: _Over) -> Value:
    real = x if x.type.is_float else cast(x, types.f32)
    return cast(ops.Sqrt(over(ops.ReduceSum, real * real)), x.type)


_Formula: TypeAlias = Callable[[Value, _Over], Value]
_FORMULAS: dict[str, _Formula] = {
    "ReduceSum": lambda x, over: over(ops.ReduceSum, x),
    "ReduceMean": lambda x, over: over(ops.ReduceMean, x),
    "ReduceProd": lambda x, over: over(ops.ReduceProd, x),
    "ReduceMax": lambda x, over: over(
        ops.ReduceLogicalOr if x.type is types.boolean else ops.ReduceMax, x
    ),
    "ReduceMin": lambda x, over: over(
        ops.ReduceLogicalAnd if x.type is types.boolean else ops.ReduceMin, x
    ),
    "ReduceL1": lambda x, over: over(ops.ReduceSum, ops.Abs(x)),
    "ReduceL2": _euclidean,
    "ReduceSumSquare": lambda x, over: over(ops.ReduceSum, x * x),
    "ReduceLogSum": lambda x, over: ops.Log(over(ops.ReduceSum, x)),
    "ReduceLogSumExp": _log_sum_exp,
}


@extractor.each(_FORMULAS)
def by_attribute(formula: _Formula, x: Value, *, axes: Ints = (), keepdims: bool = True) -> Value:
    return by_input(formula, x, constant(axes), keepdims=keepdims)


@extractor.each(_FORMULAS, since=18)
@extractor.each({"ReduceSum": _FORMULAS["ReduceSum"]}, since=13)
def by_input(
    formula: _Formula,
    x: Value,
    axes: Value | None = None,
    *,
    keepdims: bool = True,
    noop_with_empty_axes: bool = False,
) -> Value:
    if axes is None or not axes.elements():
        axes = None if noop_with_empty_axes or not x.rank else constant(range(x.rank))
    elif axes.tensor and x.shape is not None:  # an axis that is listed twice counts once
        axes = constant(sorted({normal_axis(axis, x.rank) for axis in axes.ints("the axes")}))
    return formula(x, _Over(axes, keepdims))


@extractor("CumSum", since=11)
def cum_sum(x: Value, axis: Value, *, exclusive: bool = False, reverse: bool = False) -> Value:
    return ops.CumSum(x, scalar(axis), exclusive=exclusive, reverse=reverse)


@extractor("CumProd", since=26)
def cum_prod(x: Value, axis: Value, *, exclusive: bool = False, reverse: bool = False) -> Value:
    return accumulate(ops.Multiply, 1, x, axis, exclusive, reverse)
