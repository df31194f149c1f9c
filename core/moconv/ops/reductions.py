"""Ops that combine the elements along axes. With `keep_dims`, those stay with a size of 1."""

from collections.abc import Callable
from typing import Any

import numpy as np

from moconv.graph import Array, Op, Shape, Value, op
from moconv.graph.dims import static, unknown_dims
from moconv.graph.op import Traits
from moconv.ops.checks import known_axes, rank_without


def _reduced_shape(x: Value, axes: Value, keep_dims: bool) -> Shape:
    if static(axes.elements()) is None:
        return unknown_dims(x.rank if keep_dims else rank_without(x, axes))
    reduced = known_axes(axes, x.rank)
    if keep_dims:
        return tuple([1 if axis in reduced else dim for axis, dim in enumerate(x.dims)])
    return tuple([dim for axis, dim in enumerate(x.dims) if axis not in reduced])


def _reduction(name: str, opset: int, doc: str, function: Callable[..., Any] | None = None) -> Op:
    def rule(x: Value, axes: Value, *, keep_dims: bool = False) -> Shape:
        return _reduced_shape(x, axes, keep_dims)

    rule.__doc__ = doc
    traits: Traits = {"name": name, "opset": f"opset{opset}"}
    if function is not None:

        def evaluate(x: Array, axes: Array, *, keep_dims: bool) -> Any:
            return function(x, tuple(axes.ravel().tolist()), keepdims=keep_dims) if x.size else None

        traits["evaluate"] = evaluate
        if function in (np.sum, np.prod):
            traits["partial"] = evaluate
    return Op(rule, traits)


ReduceL1 = _reduction("ReduceL1", 4, "The sum of |x| over the axes.")
ReduceL2 = _reduction("ReduceL2", 4, "The root of the sum of squares over the axes.")
ReduceLogicalAnd = _reduction("ReduceLogicalAnd", 1, "Whether all along the axes are true.", np.all)
ReduceLogicalOr = _reduction("ReduceLogicalOr", 1, "Whether any along the axes is true.", np.any)
ReduceMax = _reduction("ReduceMax", 1, "The maximum over the axes.", np.max)
ReduceMean = _reduction("ReduceMean", 1, "The mean over the axes.", np.mean)
ReduceMin = _reduction("ReduceMin", 1, "The minimum over the axes.", np.min)
ReduceProd = _reduction("ReduceProd", 1, "The product over the axes.", np.prod)
ReduceSum = _reduction("ReduceSum", 1, "The sum over the axes.", np.sum)


def _running_sums(x: Array, axis: Array, *, exclusive: bool, reverse: bool) -> Array | None:
    return None if exclusive or reverse else x.cumsum(axis.item())


@op(opset="opset3", evaluate=_running_sums)
def CumSum(x: Value, axis: Value, *, exclusive: bool = False, reverse: bool = False) -> Shape:
    """The running sums along an axis: from its end if `reverse`, and before each if `exclusive`."""
    if axis.tensor:
        known_axes(axis, x.rank)
    return x.shape
