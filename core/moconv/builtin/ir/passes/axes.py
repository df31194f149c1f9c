"""Ops whose axes the runtime would lose, or with which it would not compile."""

from moconv import ops
from moconv.builtin.ir.passes.placement import expansion, guard
from moconv.graph import Node, Op, Value, types
from moconv.graph.dims import static
from moconv.lowerings.basics import (
    arange,
    cast,
    scalar,
    shape_of,
    unsqueeze,
    vector,
)
from moconv.plugin import op_replacement


@op_replacement("ir.logical-axes", ops.ReduceLogicalAnd, ops.ReduceLogicalOr, **expansion())
def logical_axes(node: Node) -> Value | None:
    """A logical reduction over computed axes becomes a count.

    Logical reductions compile only with constant axes.
    """
    x, axes = node.inputs
    if axes.tensor:
        return None
    is_all = node.op is ops.ReduceLogicalAnd
    count = ops.ReduceSum(cast(~x if is_all else x, types.f32), axes, **node.attributes)
    return ops.Equal(count, 0) if is_all else count > 0


@op_replacement("ir.computed-axes", ops.Squeeze, ops.Unsqueeze, *ops.REDUCTIONS, **guard())
def computed_axes(node: Node) -> Value | None:
    """Squeeze, Unsqueeze or a reduction over computed axes ends in a Reshape.

    The runtime would lose the rank, which the length of the Reshape's target tells.
    """
    (x, axes), (y,) = node.inputs, node.outputs
    if y.shape is None or node.attributes.get("keep_dims") or static(axes.elements()) is not None:
        return None
    if node.op is ops.Unsqueeze:
        is_old = _is_unlisted(axes, y.rank)
        return ops.Reshape(x, ops.Gather(vector(1, shape_of(x)), ops.CumSum(is_old, 0) * is_old, 0))
    assert isinstance(node.op, Op)
    reduced = x if node.op is ops.Squeeze else node.op(x, axes, keep_dims=True)
    if not y.rank:
        return ops.Reshape(reduced, [])
    _, kept = ops.TopK(_is_unlisted(axes, x.rank), y.rank, axis=0, mode="max")
    return ops.Reshape(reduced, ops.Gather(shape_of(x), kept, 0))


def _is_unlisted(axes: Value, rank: int) -> Value:
    """1 or 0 for each axis."""
    listed = ops.Unsqueeze(vector(axes) % rank, [1])
    return cast(~ops.ReduceLogicalOr(ops.Equal(listed, arange(rank)), [0]), types.i64)


@op_replacement("ir.added-axes", *(op for op in ops.STANDARD if op.elementwise), **guard())
def added_axes(node: Node) -> Value | None:
    """`x * [[c]]` becomes `Unsqueeze(x * c)`, for every elementwise op.

    A constant of one element is taken for a scalar, so the result lacks the axes that it adds.
    """
    shape = node.outputs[0].shape
    others = [x for x in node.inputs if x.tensor is None or set(x.tensor.shape) - {1}]
    if not shape or not others or not (added := len(shape) - max([x.rank for x in others])):
        return None
    assert isinstance(node.op, Op)
    operands = [x if x in others else scalar(x) for x in node.inputs]
    return unsqueeze(node.op(*operands, **node.attributes), range(added))
