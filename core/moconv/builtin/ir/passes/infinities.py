"""Ops in which the runtime would lose an infinity."""

from math import inf

import numpy as np

from moconv import ops
from moconv.builtin.ir.passes.placement import expansion
from moconv.graph import Graph, Node, Op, Value, types
from moconv.graph.types import LARGEST_F32
from moconv.lowerings.basics import (
    cast,
)
from moconv.plugin import body_replacement, op_replacement


@op_replacement("ir.infinite-divisors", ops.Mod, ops.FloorMod, **expansion(once=True))
def infinite_divisors(node: Node) -> Value | None:
    """`a % b` becomes `Select(IsInf(b), a, a % b)`, with the sign that the remainder asks for.

    A remainder by infinity is NaN.
    """
    a, b = node.inputs
    if not a.type.is_float or (b.tensor and b.known is not None and np.isfinite(b.known).all()):
        return None
    assert isinstance(node.op, Op)
    wraps = ops.Select(b < 0, a > 0, a < 0) & (node.op is ops.FloorMod)
    is_within = ops.IsInf(b) & ~ops.IsInf(a)
    return ops.Select(is_within, ops.Select(wraps, b, a), node.op(a, b))


@body_replacement("ir.infinite-extremes", **expansion())
def infinite_extremes(graph: Graph) -> Graph:
    """`ReduceMax(x)` becomes -inf where x holds nothing else, and `ReduceMin` likewise +inf.

    The runtime starts from the last finite float.
    """
    changes = {
        y: _with_infinities(node)
        for op, bound in ((ops.ReduceMax, ops.Maximum), (ops.ReduceMin, ops.Minimum))
        for node in graph.nodes_of(op)
        if (y := node.outputs[0]).type.is_float
        and not all(_is_finite_bound(use, bound) for use in graph.uses(y))
    }
    return graph.substitute(changes)


def _is_finite_bound(node: Node | None, op: Op) -> bool:
    if node is None or node.op is not op:
        return False
    return any(x.tensor and x.known is not None and np.isfinite(x.known).all() for x in node.inputs)


def _with_infinities(node: Node) -> Value:
    x, axes = node.inputs
    is_max = node.op is ops.ReduceMax
    is_other = ~(cast(x, types.f32) < -LARGEST_F32 if is_max else cast(x, types.f32) > LARGEST_F32)
    has_other = ops.ReduceSum(cast(is_other, types.f32), axes, **node.attributes) > 0
    extreme = (ops.ReduceMax if is_max else ops.ReduceMin)(x, axes, **node.attributes)
    return ops.Select(has_other, extreme, -inf if is_max else inf)


@op_replacement("ir.infinite-bounds", ops.Clamp, **expansion())
def infinite_bounds(node: Node) -> Value | None:
    """`Clamp(x, low, inf)` becomes `Maximum(x, low)`, and likewise for -inf.

    An attribute cannot be infinite, so an infinite x would be cut to the largest float.
    """
    (y,), low, high = node.inputs, node.attributes["min"], node.attributes["max"]
    if not y.type.is_float or (low > -inf and high < inf):
        return None
    y = y if low == -inf else ops.Maximum(y, low)
    return y if high == inf else ops.Minimum(y, high)
